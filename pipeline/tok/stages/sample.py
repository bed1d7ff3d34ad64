"""A bounded random sample of documents, which a vocabulary is scored on."""

from collections.abc import Iterable

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array

MOST_DOCUMENTS = 10_000
MOST_CHARACTERS = 4_000_000
DOCUMENT_CHARACTERS = 250_000

Draw = tuple[int, tuple[str, ...]]  # a document's hash and its fields


class Sample:
    """The documents with the lowest hashes, so it does not depend on the order in which they are offered."""

    def __init__(self, share: float = 1.0) -> None:
        self.threshold = min(int(share * 2**64), 2**64 - 1)  # nothing above it can get in
        self._draws: list[Draw] = []
        self._characters = 0

    def wants(self, hashes: Array) -> Array:
        return np.flatnonzero(hashes <= np.uint64(self.threshold))

    def add(self, draws: Iterable[Draw]) -> None:
        for draw in draws:
            self._draws.append(draw)
            self._characters += sum(map(len, draw[1]))
        if len(self._draws) > 2 * MOST_DOCUMENTS or self._characters > 2 * MOST_CHARACTERS:
            self.draws()

    def draws(self) -> list[Draw]:
        self._draws.sort()
        self._characters = 0
        for count, (value, fields) in enumerate(self._draws):
            if count == MOST_DOCUMENTS or self._characters >= MOST_CHARACTERS:
                self.threshold = value
                del self._draws[count:]
                break
            self._characters += sum(map(len, fields))
        return self._draws

    def texts(self, fields: Iterable[int]) -> Texts:
        return Texts.from_strings(draw[1][field] for field in fields for draw in self.draws())


def draws_of(hashes: Array, fields: list[Texts]) -> list[Draw]:
    columns = ([text[:DOCUMENT_CHARACTERS] for text in texts.strings()] for texts in fields)
    return list(zip(hashes.tolist(), zip(*columns, strict=True), strict=True))
