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
    def __init__(self, file: TokenizerFile, source: bytes) -> None:
        """`source` is what the file is loaded as, and `self.source` the same with the stand-ins."""
        secret, self._spellings = os.urandom(8).hex(), {}
        added, first = list(TokenizerFile(source).added.values()), file.size
        for number, token in enumerate(file.specials):
            spelling = f"<{secret}{number}>"
            added.append(msgspec.structs.replace(token, id=first + number, content=spelling, special=False))
            self._spellings[token.content.encode()] = spelling.encode()
        self.source = amended(source, added_tokens=added)
        given = TokenizerFile(self.source)  # which numbers them as `tokenizers` will
        self.real_ids = np.arange(given.size)
        for token in file.specials:
            self.real_ids[given.id_of(self._spellings[token.content.encode()].decode())] = token.id

    def written_into(self, texts: Texts, special_at: Int64s) -> list[str]:
        data = b"".join(text.encode() + b"\xff" for text in texts.strings())
        parts, position = [], 0
        for start, end in special_at.reshape(-1, 2).tolist():
            parts += [data[position:start], self._spellings[data[start:end]]]
            position = end
        *documents, _ = b"".join([*parts, data[position:]]).split(b"\xff")
        return [document.decode() for document in documents]
