"""tokenizer.json: the parts that tok reads, and writing one in the format of `tokenizers` 0.23."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from tok import _native

PREFIX = "##"


Part = dict[str, Any]  # a normalizer, pre-tokenizer, post-processor or decoder


class AddedToken(msgspec.Struct, frozen=True):
    id: int
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False


class ModelSettings(msgspec.Struct):
    vocab: msgspec.Raw  # this and the merges are left for the core to read
    merges: msgspec.Raw = msgspec.Raw()
    type: str | None = None
    unk_token: str | None = None
    unk_id: int | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_input_chars_per_word: int | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None

    @property
    def kind(self) -> str:
        """Its type, which old files leave to be told from their keys."""
        if self.type:
            return self.type
        if len(self.merges):
            return "BPE"
        if self.max_input_chars_per_word is not None:
            return "WordPiece"
        return "Unigram" if memoryview(self.vocab)[0] == ord("[") else "WordLevel"

    @property
    def is_wordpiece(self) -> bool:
        return self.kind == "WordPiece"


class TokenizerJson(msgspec.Struct):
    model: ModelSettings
    added_tokens: list[AddedToken] = []
    normalizer: Part | None = None
    pre_tokenizer: Part | None = None
    post_processor: Part | None = None
    decoder: Part | None = None


def flattened(part: Part | None) -> list[Part]:
    """The members of a Sequence, at any depth, or else the part itself."""
    if part is None:
        return []
    if part.get("type") != "Sequence":
        return [part]
    members = next((value for value in part.values() if isinstance(value, list)), [])
    return [inner for member in members for inner in flattened(member)]


def amended(source: bytes, **parts: Any) -> bytes:
    """A tokenizer.json with other values for these keys, and the rest as it was written."""
    return msgspec.json.encode(msgspec.json.decode(source, type=dict[str, msgspec.Raw]) | parts)


@dataclass(frozen=True)
class NormalizerSettings:
    """The settings of BertNormalizer."""

    lowercase: bool
    strip_accents: bool
    clean_text: bool = True
    handle_chinese_chars: bool = True

    def native(self) -> _native.Normalizer:
        return _native.Normalizer(
            self.clean_text, self.handle_chinese_chars, self.strip_accents, self.lowercase
        )

    def __str__(self) -> str:
        return f"{'uncased' if self.lowercase else 'cased'}, accents {'stripped' if self.strip_accents else 'kept'}"


def bert_normalizer(spec: TokenizerJson) -> NormalizerSettings | None:
    """None unless the text is split into words as BERT does it."""
    if (spec.pre_tokenizer or {}).get("type") != "BertPreTokenizer":
        return None
    if spec.normalizer is None:
        return NormalizerSettings(False, False, False, False)
    if spec.normalizer.get("type") != "BertNormalizer":
        return None
    setting = spec.normalizer.get
    lowercase, strip = setting("lowercase", True), setting("strip_accents")
    return NormalizerSettings(
        lowercase,
        lowercase if strip is None else strip,
        setting("clean_text", True),
        setting("handle_chinese_chars", True),
    )


def wordpiece_json(
    ids: dict[str, int],
    special: Iterable[str],
    roles: dict[str, str],
    normalizer: NormalizerSettings,
    max_word_length: int = 100,
) -> bytes:
    return _tokenizer_json(
        ids,
        special,
        roles,
        normalizer={"type": "BertNormalizer", **vars(normalizer)},
        pre_tokenizer={"type": "BertPreTokenizer"},
        decoder={"type": "WordPiece", "prefix": PREFIX, "cleanup": True},
        model={
            "type": "WordPiece",
            "unk_token": roles["unk"],
            "continuing_subword_prefix": PREFIX,
            "max_input_chars_per_word": max_word_length,
            "vocab": ids,
        },
    )


def lookup_json(ids: dict[str, int], special: Iterable[str], roles: dict[str, str]) -> bytes:
    """Splits as Python's str.split does, and looks each piece up."""
    return _tokenizer_json(
        ids,
        special,
        roles,
        normalizer={"type": "Replace", "pattern": {"Regex": "[\x1c-\x1f]"}, "content": " "},
        pre_tokenizer={"type": "WhitespaceSplit"},
        decoder=None,
        model={"type": "WordLevel", "unk_token": roles["unk"], "vocab": ids},
    )


def _tokenizer_json(
    ids: dict[str, int], special: Iterable[str], roles: dict[str, str], **parts: Any
) -> bytes:
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    added = [
        {"id": ids[piece], "content": piece, **flags} for piece in sorted(set(special), key=ids.__getitem__)
    ]
    head = {"version": "1.0", "truncation": None, "padding": None, "added_tokens": added}
    whole = head | {"post_processor": template_processor(ids, roles)} | parts
    return msgspec.json.format(msgspec.json.encode(whole), indent=1) + b"\n"


def template_processor(ids: dict[str, int], roles: dict[str, str]) -> Part:
    """The post-processor that puts the "bos" and "eos" of these roles around a text."""

    def token(role: str, type_id: int) -> list[Any]:
        return [{"SpecialToken": {"id": roles[role], "type_id": type_id}}] if role in roles else []

    single = [*token("bos", 0), {"Sequence": {"id": "A", "type_id": 0}}, *token("eos", 0)]
    framing = [roles[role] for role in ("bos", "eos") if role in roles]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}, *token("eos", 1)],
        "special_tokens": {piece: {"id": piece, "ids": [ids[piece]], "tokens": [piece]} for piece in framing},
    }
