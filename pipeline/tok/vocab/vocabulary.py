"""A vocabulary, whoever made it."""

import functools
import os
import re
import threading
from collections.abc import Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.base.errors import UsageError
from tok.base.hashing import checksum
from tok.vocab.engines import NativeEngine, TokenizersEngine, core_covers
from tok.vocab.tokenizer_json import TokenizerJson, parse

SENTINEL = "<extra_id_{}>"


class Vocab:
    """Made by `load_vocab` and `learn_vocab`. Safe to share between threads, and to pickle.

    Members with an underscore are for the rest of tok, and are no promise.
    """

    def __init__(
        self,
        source: bytes,
        roles: dict[str, str],
        parse_special: bool = False,
        shown: str = "the vocabulary",
        spec: TokenizerJson | None = None,
    ) -> None:
        self.source = source  # tokenizer.json, byte for byte
        self.roles = roles
        self.parse_special = parse_special
        self._shown = shown
        self._spec = spec or parse(source, shown)
        self.ids = self._spec.ids()
        self._origin = ""  # the folder or file that it was loaded from
        self.report: Any = None  # learn_vocab's VocabResult
        self._size = max(self.ids.values()) + 1
        self._encoder: NativeEngine | TokenizersEngine | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<tok.Vocab of {len(self):,} pieces, engine {self.engine}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.source, tuple(self.roles.items()), self.parse_special, self._shown)

    def _id_of(self, role: str) -> int | None:
        return self.ids[self.roles[role]] if role in self.roles else None

    @property
    def pad_id(self) -> int | None:
        """The end token's, where there is no pad token."""
        return self._id_of("pad" if "pad" in self.roles else "eos")

    @property
    def unk_id(self) -> int | None:
        return self._id_of("unk")

    @property
    def bos_id(self) -> int | None:
        return self._id_of("bos")

    @property
    def eos_id(self) -> int | None:
        return self._id_of("eos")

    @property
    def mask_id(self) -> int | None:
        return self._id_of("mask")

    @property
    def special_ids(self) -> list[int]:
        special = (token.content for token in self._spec.added_tokens if token.special)
        return sorted({self.ids[piece] for piece in (*special, *self.roles.values())})

    @property
    def sentinel_ids(self) -> list[int]:
        """Sentinel 0 first."""
        ids: list[int] = []
        while (piece := SENTINEL.format(len(ids))) in self.ids:
            ids.append(self.ids[piece])
        return ids

    @functools.cached_property
    def pieces(self) -> list[str]:
        """By id; an empty string where no piece has that id."""
        pieces = [""] * len(self)
        for piece, index in self.ids.items():
            pieces[index] = piece
        return pieces

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint16 if len(self) <= 1 << 16 else np.uint32)

    @property
    def engine(self) -> str:
        return "native" if core_covers(self._spec, self.parse_special) else "tokenizers"

    @functools.cached_property
    def checksum(self) -> str:
        return checksum(self.source)

    @functools.cached_property
    def _tokenizers(self) -> TokenizersEngine:
        return TokenizersEngine(self.source, self.dtype, self.parse_special, self._shown)

    def _encode_block(self, texts: Texts) -> tuple[Array, Int64s]:
        """All ids, and each document's offset in them, with their total last."""
        with self._lock:
            if self._encoder is None:
                self._encoder = (
                    NativeEngine(self._spec, self.dtype) if self.engine == "native" else self._tokenizers
                )
        return self._encoder.encode(texts)

    @overload
    def encode(self, text: str) -> list[int]: ...  # type: ignore[overload-overlap]
    @overload
    def encode(self, text: Iterable[str]) -> list[list[int]]: ...
    def encode(self, text: str | Iterable[str]) -> list[int] | list[list[int]]:
        """The ids of a text, or of each of several, with no start or end token."""
        if isinstance(text, str):
            return self.encode([text])[0]
        ids, offsets = self._encode_block(Texts.from_strings(text))
        flat, edges = ids.tolist(), offsets.tolist()
        return [flat[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]

    def decode(self, ids: ArrayLike, *, skip_special: bool = False) -> str:
        values: Any = ids.tolist() if hasattr(ids, "tolist") else list(ids)  # type: ignore[arg-type]
        if values and np.ndim(values[0]):
            raise UsageError("decode takes one sequence of ids, and was given several", "Decode each row.")
        if values and not 0 <= min(values) <= max(values) < len(self):
            bad = next(value for value in values if not 0 <= value < len(self))
            raise UsageError(
                f"{bad} is not an id: the vocabulary has 0 to {len(self) - 1:,}",
                "Use the vocabulary that made the ids.",
            )
        return self._tokenizers.decode(values, skip_special)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a folder that tok, `tokenizers` and `transformers` all load."""
        from tok.vocab.folder import save_vocab

        save_vocab(self, folder)

    def _continues_word(self) -> Array:
        """For each id, whether its piece carries on the word before it."""
        model = self._spec.model
        if model.is_wordpiece:
            prefix = model.continuing_subword_prefix or "##"
            return np.array([piece.startswith(prefix) and piece != prefix for piece in self.pieces])
        if not any(piece.startswith(("Ġ", "▁")) for piece in self.pieces):
            return np.zeros(len(self), bool)
        return np.array([bool(re.match(r"(?![ĠĊĉč])\w", piece)) for piece in self.pieces])


@functools.lru_cache(maxsize=4)
def _shared(source: bytes, roles: tuple[tuple[str, str], ...], parse_special: bool, shown: str) -> Vocab:
    """A process that gets the same vocabulary with every job builds it, and warms its caches, once."""
    return Vocab(source, dict(roles), parse_special, shown)
