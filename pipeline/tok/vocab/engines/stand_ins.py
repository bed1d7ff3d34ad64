"""Matching special tokens only at given places, which `tokenizers` cannot do by itself.

Each special token gets a stand-in: an ordinary added token with the same settings, whose spelling no text can
know. It is written at those places, and its id is changed back afterwards.
"""

import os

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import amended


class StandIns:
    """A tokenizer.json with stand-ins, in `source`, and the table `real_ids` that changes their ids back."""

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
