"""The engine for every vocabulary that the core cannot run: the library `tokenizers`, version 0.23 or 1.0.

It takes the same blocks and gives the same arrays as the core, with truncation, padding and dropout turned off.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.engines.stand_ins import StandIns
from tok.vocab.files.tokenizer_file import id_dtype
from tok.vocab.files.tokenizer_json import amended


def tokenizers_major() -> int:
    import tokenizers

    return int(tokenizers.__version__.partition(".")[0])


class TokenizersEngine:
    """One vocabulary, loaded in `tokenizers`."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._dtype = id_dtype(definition.file.size)
        self._encoder = self._load(_with_specials_hidden(definition))

    def encode(self, texts: Texts, special_at: Int64s | None = None) -> tuple[Array, Int64s]:
        if special_at is None or self._definition.parse_special:
            return self._encode(self._encoder, texts.strings(), self._dtype)
        stand_ins, encoder = self._with_stand_ins
        ids, offsets = self._encode(encoder, stand_ins.written_into(texts, special_at), np.uint32)
        return stand_ins.real_ids[ids].astype(self._dtype), offsets

    @functools.cached_property
    def _with_stand_ins(self) -> tuple[StandIns, Any]:
        stand_ins = StandIns(self._definition.file, _with_specials_hidden(self._definition))
        return stand_ins, self._load(stand_ins.source)

    def _encode(self, encoder: Any, texts: list[str], dtype: Any) -> tuple[Array, Int64s]:
        with self._naming_errors():
            if tokenizers_major() == 0:
                encodings = encoder.encode_batch_fast(texts, add_special_tokens=False)
            else:
                encodings = encoder.encode_batch(
                    texts,
                    add_special_tokens=False,
                    encode_special_tokens=not self._definition.parse_special,
                )
        offsets = offsets_of(list(map(len, encodings)))
        ids = itertools.chain.from_iterable(encoding.ids for encoding in encodings)
        return np.fromiter(ids, dtype, offsets[-1]), offsets

    def decode(self, ids: Sequence[int], skip_special: bool) -> str:
        return str(self._decoder.decode(ids, skip_special_tokens=skip_special))

    @functools.cached_property
    def _decoder(self) -> Any:
        return self._load(self._definition.file.source) if self._definition.hidden_ids else self._encoder

    def _load(self, source: bytes) -> Any:
        import tokenizers

        with self._naming_errors():
            tokenizer: Any = tokenizers.Tokenizer.from_str(source.decode())
            if getattr(tokenizer.model, "dropout", None):
                tokenizer.model.dropout = None
            if tokenizers_major() > 0:
                tokenizer.truncation = tokenizer.padding = None
                return tokenizer.compile()
            tokenizer.no_truncation()
            tokenizer.no_padding()
            tokenizer.encode_special_tokens = not self._definition.parse_special
            return tokenizer

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the class that `tokenizers` raises
            raise TokError(
                f"`tokenizers` cannot use {self._definition.shown}: {error}", "Check the vocabulary."
            ) from error


def _with_specials_hidden(definition: Definition) -> bytes:
    """Return the tokenizer.json, with a name that no text has for each special token that its model would find."""
    file = definition.file
    names = {index: f"\U0010ffff{file.checksum}-{index}" for index in definition.hidden_ids}
    if not names:
        return file.source
    whole = msgspec.json.decode(file.source, type=dict[str, msgspec.Raw])
    model = msgspec.json.decode(whole["model"], type=dict[str, msgspec.Raw])
    pieces = msgspec.json.decode(model["vocab"], type=list[tuple[str, msgspec.Raw]])
    renamed = [(names.get(index, piece), score) for index, (piece, score) in enumerate(pieces)]
    added = [msgspec.structs.replace(t, content=names.get(t.id, t.content)) for t in file.added.values()]
    return amended(file.source, model={**model, "vocab": renamed}, added_tokens=added, post_processor=None)
