"""A tokenizer.json that has been read: its bytes, its settings, and its pieces by text and by id.

The pieces stay in the core until someone asks for all of them, since a dict of 200,000 would double the start-up.
"""

import functools
from collections.abc import Mapping
from typing import Any

import msgspec

from tok import _native
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.vocab.files.tokenizer_json import AddedToken, TokenizerJson


class TokenizerFile:
    def __init__(self, source: bytes, shown: str = "the vocabulary") -> None:
        self.source = source
        self.shown = shown
        try:
            self.spec = msgspec.json.decode(source, type=TokenizerJson)
            self.model_pieces = _native.Pieces(memoryview(self.spec.model.vocab))
        except ValueError as error:
            raise TokError(
                f"{shown} is not a tokenizer.json: {error}",
                "Give a vocabulary folder, a tokenizer.json or a vocab.txt.",
            ) from error
        self.added = self._numbered(self.spec.added_tokens)  # by content
        added_ids = [
            token.id for token in (*self.spec.added_tokens, *self.added.values()) if self._is_new(token)
        ]
        self.size = max([self.model_pieces.id_limit, *(index + 1 for index in added_ids)])
        if not 0 < self.size <= 2**31:
            raise TokError(f"{shown} has no pieces, or an id outside 0 to 2^31 - 1", "Check the file.")
        self.framing = framing_of(self.spec.post_processor or {})

    def _is_new(self, token: AddedToken) -> bool:
        return self.model_pieces.find(token.content) is None

    def _numbered(self, tokens: list[AddedToken]) -> dict[str, AddedToken]:
        """`tokenizers` ignores the ids that a file gives added tokens, and counts on from the model's size."""
        is_list = self.spec.model.kind == "Unigram"
        next_id = len(self.model_pieces) if is_list else self.model_pieces.distinct
        added: dict[str, AddedToken] = {}
        for token in tokens:
            if not token.content:
                continue
            earlier = added.get(token.content)
            index = earlier.id if earlier else self.model_pieces.find(token.content)
            if index is None:
                index, next_id = next_id, next_id + 1
            special = token.special or bool(earlier and earlier.special)
            added[token.content] = msgspec.structs.replace(token, id=index, special=special)
        return added

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TokenizerFile) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.checksum)

    def __contains__(self, piece: object) -> bool:
        return isinstance(piece, str) and self.find(piece) is not None

    def find(self, piece: str) -> int | None:
        if piece in self.added:
            return self.added[piece].id
        return self.model_pieces.find(piece.encode(errors="surrogatepass"))

    def id_of(self, piece: str) -> int:
        if (index := self.find(piece)) is None:
            raise KeyError(piece)
        return index

    @property
    def specials(self) -> list[AddedToken]:
        return [token for token in self.added.values() if token.special]

    @property
    def unknown_piece(self) -> str | None:
        model = self.spec.model
        if model.kind != "Unigram":
            return model.unk_token
        known = model.unk_id is not None and 0 <= model.unk_id < len(self.model_pieces)
        return self.model_pieces[model.unk_id or 0] if known else None

    @functools.cached_property
    def checksum(self) -> str:
        return checksum(self.source)

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return dict(self._listed())

    @functools.cached_property
    def pieces(self) -> list[str]:
        """By id; an empty string where no piece has that id."""
        pieces = [""] * self.size
        for piece, index in self._listed():
            pieces[index] = piece
        return pieces

    def _listed(self) -> list[tuple[str, int]]:
        of_model = zip(self.model_pieces.texts().strings(), self.model_pieces.ids().tolist(), strict=True)
        return [*of_model, *((token.content, token.id) for token in self.added.values())]


def framing_of(processor: Mapping[str, Any]) -> dict[str, str]:
    """The "bos" and "eos" pieces that a post-processor puts around a text."""
    if "cls" in processor and "sep" in processor:
        return {"bos": processor["cls"][0], "eos": processor["sep"][0]}
    roles: dict[str, str] = {}
    for inner in processor.get("processors", ()):
        roles |= framing_of(inner)
    if single := processor.get("single"):
        ends = {"bos": single[0], "eos": single[-1]}
        roles |= {role: item["SpecialToken"]["id"] for role, item in ends.items() if "SpecialToken" in item}
    return roles
