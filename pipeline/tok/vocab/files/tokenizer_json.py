"""The schema of tokenizer.json as far as tok reads it, and functions that write one as `tokenizers` 0.23 would.

A vocabulary is known by the checksum of this file, so the keys that are written must keep their order.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from tok import _native

PREFIX = "##"  # marks the pieces of WordPiece that continue a word
NO_MERGE = "#version"  # among merges that are strings, one that begins so is passed over
LOOKUP_NORMALIZER = {"type": "Replace", "pattern": {"Regex": "[\x1c-\x1f]"}, "content": " "}

Component = dict[str, Any]  # a normalizer, pre-tokenizer, post-processor or decoder
Merge = tuple[str, str]  # the two pieces that BPE joins


class AddedToken(msgspec.Struct, frozen=True):
    """A token that is matched whole in the text before the model sees it. The fields are those of the file."""

    id: int
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False


class ModelSettings(msgspec.Struct):
    """The "model" object of a tokenizer.json."""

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
        """Return the model's "type". Old files have none, and their other keys then tell it."""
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

    @property
    def prefix(self) -> str:
        """Return what marks a piece of WordPiece as continuing a word."""
        return self.continuing_subword_prefix or PREFIX

    @property
    def longest_word(self) -> int:
        """Return the most characters that a word of WordPiece may have."""
        return 100 if self.max_input_chars_per_word is None else self.max_input_chars_per_word

    def pairs(self) -> list[Merge]:
        """Return the merges in order, whether the file has them as pairs or as strings."""
        listed = msgspec.json.decode(self.merges, type=list[str | Merge])
        return [
            merge if isinstance(merge, tuple) else merge.partition(" ")[::2]
            for merge in listed
            if isinstance(merge, tuple) or not merge.startswith(NO_MERGE)
        ]


class TokenizerJson(msgspec.Struct):
    """The top-level object of a tokenizer.json."""

    model: ModelSettings
    version: Any = None
    added_tokens: list[AddedToken] = []
    normalizer: Component | None = None
    pre_tokenizer: Component | None = None
    post_processor: Component | None = None
    decoder: Component | None = None
    padding: Component | None = None


def parse_tokenizer_json(source: bytes) -> TokenizerJson:
    """Return the file's settings, or raise a ValueError. The core passes over the model's lists, without the GIL."""
    if places := _native.find_model_lists(source):
        outline, position = b"", 0
        for start, end in sorted(places.values()):
            outline += source[position:start] + b"[]"
            position = end
        with contextlib.suppress(ValueError):  # its message would count bytes in the outline
            spec = msgspec.json.decode(outline + source[position:], type=TokenizerJson)
            for key, (start, end) in places.items():
                setattr(spec.model, key, msgspec.Raw(memoryview(source)[start:end]))
            return spec
    return msgspec.json.decode(source, type=TokenizerJson)


def flattened(component: Component | None) -> list[Component]:
    """Return the members of a Sequence at any depth, or else the component by itself."""
    if component is None:
        return []
    if component.get("type") != "Sequence":
        return [component]
    members = next((value for value in component.values() if isinstance(value, list)), [])
    return [inner for member in members for inner in flattened(member)]


def prepend_scheme(metaspace: Component) -> Any:
    """Return a Metaspace's prepend_scheme, which old files give as add_prefix_space."""
    return (
        "never" if metaspace.get("add_prefix_space") is False else metaspace.get("prepend_scheme", "always")
    )


def amended(source: bytes, **parts: Any) -> bytes:
    """Return a tokenizer.json with other values for these keys, and the rest as it was written."""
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
        case = "uncased" if self.lowercase else "cased"
        return f"{case}, accents {'stripped' if self.strip_accents else 'kept'}"


UNCHANGED = NormalizerSettings(False, False, clean_text=False, handle_chinese_chars=False)


def bert_normalizer(spec: TokenizerJson) -> NormalizerSettings | None:
    """Return the normalizer's settings, or None unless the file splits text into words as BERT does."""
    if (spec.pre_tokenizer or {}).get("type") != "BertPreTokenizer":
        return None
    if spec.normalizer is None:
        return UNCHANGED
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
    """Return the tokenizer.json of a WordPiece vocabulary that treats text as BERT does."""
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
    """Return a tokenizer.json that splits text as Python's str.split does, and looks each word up."""
    return _tokenizer_json(
        ids,
        special,
        roles,
        normalizer=LOOKUP_NORMALIZER,
        pre_tokenizer={"type": "WhitespaceSplit"},
        decoder=None,
        model={"type": "WordLevel", "unk_token": roles["unk"], "vocab": ids},
    )


def is_lookup(spec: TokenizerJson) -> bool:
    """Tell whether `lookup_json` wrote this file."""
    return spec.normalizer == LOOKUP_NORMALIZER and spec.model.kind == "WordLevel"


def _tokenizer_json(
    ids: dict[str, int], special: Iterable[str], roles: dict[str, str], **parts: Any
) -> bytes:
    added = special_tokens(ids, special)
    head = {"version": "1.0", "truncation": None, "padding": None, "added_tokens": added}
    whole = head | {"post_processor": template_processor(ids, roles)} | parts
    return msgspec.json.format(msgspec.json.encode(whole), indent=1) + b"\n"


def special_tokens(ids: dict[str, int], pieces: Iterable[str]) -> list[AddedToken]:
    """Return the "added_tokens" that make these pieces special, in the order of their ids."""
    return [AddedToken(ids[piece], piece, special=True) for piece in sorted(set(pieces), key=ids.__getitem__)]


def split_then_bytes(regex: str, byte_level: Component) -> Component:
    """Return the pre-tokenizer that splits text by a regular expression, and then spells each word in bytes."""
    split = {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": False}
    return {"type": "Sequence", "pretokenizers": [split, byte_level | {"use_regex": False}]}


def template_processor(ids: dict[str, int], roles: dict[str, str]) -> Component:
    """Return the post-processor that puts the "bos" and "eos" of these roles around a text."""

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
