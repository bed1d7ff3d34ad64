"""The engine for every vocabulary that the core cannot run: the library `tokenizers`, version 0.23 or 1.0.

It takes the same blocks and gives the same arrays as the core, with truncation, padding and dropout turned off.
"""

import functools
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.files.tokenizer_file import TokenizerFile, id_dtype
from tok.vocab.files.tokenizer_json import amended


def tokenizers_major() -> int:
    import tokenizers

    return int(tokenizers.__version__.partition(".")[0])


class StandIns:
    """A tokenizer.json with stand-ins, in `source`, and the table `real_ids` that changes their ids back.

    They let special tokens be matched only at given places, which `tokenizers` cannot do by itself. A stand-in is an
    ordinary added token with the special token's settings, whose spelling no text can know. It is written at those
    places, and its id is changed back afterwards.
    """

    def __init__(self, file: TokenizerFile, source: bytes) -> None:
        """Add the stand-ins to `source`, which is the file as `tokenizers` is to load it."""
        secret, added = os.urandom(8).hex(), list(TokenizerFile(source).added.values())
        self._spellings: dict[bytes, bytes] = {}  # a special token -> its stand-in
        for number, token in enumerate(file.specials):
            spelling = f"<{secret}{number}>"
            added.append(
                msgspec.structs.replace(token, id=file.size + number, content=spelling, special=False)
            )
            self._spellings[token.content.encode()] = spelling.encode()
        self.source = amended(source, added_tokens=added)
        given = TokenizerFile(self.source)  # which numbers them as `tokenizers` will
        self.real_ids = np.arange(given.size)
        for number, token in enumerate(file.specials):
            self.real_ids[given.id_of(f"<{secret}{number}>")] = token.id

    def written_into(self, texts: Texts, special_at: Int64s) -> list[str]:
        """Return the documents with a stand-in for the special token at each of those places."""
        data = b"".join(text.encode() + b"\xff" for text in texts.strings())
        parts, position = [], 0
        for start, end in special_at.reshape(-1, 2).tolist():
            parts += [data[position:start], self._spellings[data[start:end]]]
            position = end
        *documents, _ = b"".join([*parts, data[position:]]).split(b"\xff")
        return [document.decode() for document in documents]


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

    def encode_text(self, text: str) -> list[int]:
        ids, _ = self.encode(Texts.from_strings([text]))
        return ids.tolist()  # type: ignore[no-any-return]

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
