"""A tokenizer.json that has been read: its bytes, its settings, and its pieces by text and by id.

The pieces stay in the core until someone asks for all of them, since a dict of 200,000 would double the start-up.
"""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import msgspec

from tok import _native
from tok.base.errors import TokError
from tok.vocab.files.tokenizer_json import AddedToken, amended, parse_tokenizer_json

M = TypeVar("M", bound=_native.Model)


def id_dtype(size: int) -> str:
    """Return the dtype in which the ids of a vocabulary of this size are stored."""
    return "<u2" if size <= 1 << 16 else "<u4"


class TokenizerFile:
    """One parsed tokenizer.json. Two are equal if their bytes are; `shown` is its name in messages."""

    def __init__(self, source: bytes, shown: str = "the vocabulary") -> None:
        self.source = source
        self.shown = shown
        try:
            self.spec = parse_tokenizer_json(source)
            self.model_pieces = _native.Pieces(memoryview(self.spec.model.vocab))
        except ValueError as error:
            raise TokError(
                f"{shown} is not a tokenizer.json: {error}",
                "Give a vocabulary folder, a tokenizer.json or a vocab.txt.",
            ) from error
        self.added = self._numbered(self.spec.added_tokens)  # by content
        # The size covers both the id that the file gives an added token and the one that it really gets.
        tokens = (*self.spec.added_tokens, *self.added.values())
        limits = [token.id + 1 for token in tokens if self.model_pieces.find(token.content) is None]
        self.size = max([self.model_pieces.id_limit, *limits])
        if not 0 < self.size <= 2**31:
            raise TokError(f"{shown} has no pieces, or an id outside 0 to 2^31 - 1", "Check the file.")
        self.framing = framing_of(self.spec.post_processor or {})
        self._models: dict[Hashable, Any] = {}

    def built_model(self, settings: Hashable, build: Callable[[], M]) -> M:
        """Return the core's model, which is built only once for the same settings from outside "model"."""
        if settings not in self._models:
            self._models[settings] = build()
        return self._models[settings]  # type: ignore[no-any-return]

    def around_same_model(self, **parts: Any) -> "TokenizerFile":
        """Return a file with other values for these keys, none of which is "model"."""
        file = TokenizerFile(amended(self.source, **parts), self.shown)
        file._models = self._models
        return file

    def _numbered(self, tokens: list[AddedToken]) -> dict[str, AddedToken]:
        """Return the added tokens by content, with the ids that `tokenizers` gives them.

        It ignores the ids in the file, and counts on from the model's size.
        """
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
        """Return a piece's id, or None if there is no such piece."""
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
        """Return the piece that the model gives for unknown text, if it has one."""
        model = self.spec.model
        if model.kind != "Unigram":
            return model.unk_token
        if model.unk_id is None or not 0 <= model.unk_id < len(self.model_pieces):
            return None
        return self.model_pieces[model.unk_id]

    @functools.cached_property
    def checksum(self) -> str:
        from tok.base.hashing import checksum  # it brings numpy, which preloading must not wait for

        return checksum(self.source)

    @functools.cached_property
    def pieces_checksum(self) -> str:
        """Return a checksum of what each id stands for, which stays the same when another tool writes the file anew."""
        import numpy as np

        from tok.base.hashing import checksum

        by_id = np.zeros(self.size, "<u8")
        by_id[self.model_pieces.ids()] = self.model_pieces.texts().hashes(0)
        by_id[[token.id for token in self.added.values()]] = _native.Texts.from_strings(self.added).hashes(0)
        return checksum(by_id.tobytes())

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return dict(self._listed())

    @functools.cached_property
    def pieces(self) -> list[str]:
        """Return the pieces by id, with an empty string for an id that has none."""
        pieces = [""] * self.size
        for piece, index in self._listed():
            pieces[index] = piece
        return pieces

    def _listed(self) -> list[tuple[str, int]]:
        of_model = zip(self.model_pieces.texts().strings(), self.model_pieces.ids().tolist(), strict=True)
        return [*of_model, *((token.content, token.id) for token in self.added.values())]


def framing_of(processor: Mapping[str, Any]) -> dict[str, str]:
    """Return the "bos" and "eos" pieces that a post-processor puts around a text."""
    if "cls" in processor and "sep" in processor:
        return {"bos": processor["cls"][0], "eos": processor["sep"][0]}
    roles: dict[str, str] = {}
    for inner in processor.get("processors", ()):
        roles |= framing_of(inner)
    if single := processor.get("single"):
        ends = {"bos": single[0], "eos": single[-1]}
        roles |= {role: item["SpecialToken"]["id"] for role, item in ends.items() if "SpecialToken" in item}
    return roles
