"""tokenizer.json: the parts that tok reads, and writing one in the format of `tokenizers` 0.23."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from tok import _native
from tok.base.errors import TokError

PREFIX = "##"


class AddedToken(msgspec.Struct):
    id: int
    content: str
    special: bool = False


class Model(msgspec.Struct):
    vocab: dict[str, int] | list[tuple[str, float]]
    type: str | None = None
    unk_token: str | None = None
    unk_id: int | None = None
    continuing_subword_prefix: str | None = None
    max_input_chars_per_word: int | None = None

    @property
    def is_wordpiece(self) -> bool:
        return self.type == "WordPiece" or (self.type is None and self.max_input_chars_per_word is not None)


class TokenizerJson(msgspec.Struct):
    model: Model
    added_tokens: list[AddedToken] = []
    normalizer: dict[str, Any] | None = None
    pre_tokenizer: dict[str, Any] | None = None
    post_processor: dict[str, Any] | None = None

    def ids(self) -> dict[str, int]:
        vocab = self.model.vocab
        known = vocab if isinstance(vocab, dict) else {piece: i for i, (piece, _) in enumerate(vocab)}
        new = {token.content: token.id for token in self.added_tokens if token.content not in known}
        return known | new if new else known

    def unknown_piece(self) -> str | None:
        if isinstance(self.model.vocab, list) and self.model.unk_id is not None:
            return self.model.vocab[self.model.unk_id][0]
        return self.model.unk_token


def parse(data: bytes, shown: str) -> TokenizerJson:
    try:
        spec = msgspec.json.decode(data, type=TokenizerJson)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TokError(
            f"{shown} is not a tokenizer.json: {error}",
            "Give a vocabulary folder, a tokenizer.json or a vocab.txt.",
        ) from error
    ids = spec.ids().values()
    if not ids or min(ids) < 0 or max(ids) >= 2**31:
        raise TokError(f"{shown} has no pieces, or an id outside 0 to 2^31 - 1", "Check the file.")
    return spec


@dataclass(frozen=True)
class Normalizer:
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


def bert_normalizer(spec: TokenizerJson) -> Normalizer | None:
    """None unless the text is split into words as BERT does it."""
    if (spec.pre_tokenizer or {}).get("type") != "BertPreTokenizer":
        return None
    if spec.normalizer is None:
        return Normalizer(False, False, False, False)
    if spec.normalizer.get("type") != "BertNormalizer":
        return None
    setting = spec.normalizer.get
    lowercase, strip = setting("lowercase", True), setting("strip_accents")
    return Normalizer(
        lowercase,
        lowercase if strip is None else strip,
        setting("clean_text", True),
        setting("handle_chinese_chars", True),
    )


def wordpiece_json(
    ids: dict[str, int],
    special: Iterable[str],
    roles: dict[str, str],
    normalizer: Normalizer,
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
    whole = head | {"post_processor": _template(ids, roles)} | parts
    return msgspec.json.format(msgspec.json.encode(whole), indent=1) + b"\n"


def _template(ids: dict[str, int], roles: dict[str, str]) -> dict[str, Any]:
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
