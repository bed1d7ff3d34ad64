"""What `tok compare` counts in some documents.

A worker makes these for its block, and they add up in any order. With --by, each value has its own.
"""

import operator
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.reports.compare.estimate import TokenSums

# Some pieces, as a number with a bit for each id. A few are kept as their ids, which take less room than that.
PieceSet = int | Array


def piece_set(ids: Array, vocab_size: int) -> PieceSet:
    return ids.copy() if 8 * ids.nbytes < vocab_size else as_bits(ids)


def as_bits(pieces: PieceSet) -> int:
    if isinstance(pieces, int):
        return pieces
    is_used = np.zeros(int(pieces.max(initial=0)) + 1, bool)
    is_used[pieces] = True
    return int.from_bytes(np.packbits(is_used, bitorder="little").tobytes(), "little")


@dataclass(frozen=True)
class Usage:
    """The tokens that one vocabulary gave some documents, and how many of those documents it decoded exactly."""

    tokens: int = 0
    unknown: int = 0
    single_bytes: int = 0
    pieces: PieceSet = 0
    lossless: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.tokens + other.tokens,
            self.unknown + other.unknown,
            self.single_bytes + other.single_bytes,
            as_bits(self.pieces) | as_bits(other.pieces),
            self.lossless + other.lossless,
        )


@dataclass(frozen=True)
class Measured:
    """The counts for some documents of one field."""

    documents: int
    bytes: int
    words: int
    usages: list[Usage]  # by vocabulary

    def __add__(self, other: "Measured") -> "Measured":
        return Measured(
            self.documents + other.documents,
            self.bytes + other.bytes,
            self.words + other.words,
            [one + more for one, more in zip(self.usages, other.usages, strict=True)],
        )


@dataclass(frozen=True)
class Figures:
    """The counts for the documents that one avoidance leaves."""

    by_field: list[Measured]  # empty if there are none
    found: Int64s  # by vocabulary: how many of them are in its sample
    looked_up: Int64s  # likewise, how many could be looked for there

    @property
    def documents(self) -> int:
        return self.by_field[0].documents if self.by_field else 0

    def __add__(self, other: "Figures") -> "Figures":
        by_field = list(map(operator.add, self.by_field, other.by_field)) or self.by_field or other.by_field
        return Figures(by_field, self.found + other.found, self.looked_up + other.looked_up)


@dataclass(frozen=True)
class Totals:
    """What one pass found, in one block or in all."""

    figures: list[Figures]  # for each avoidance
    sums: list[list[TokenSums]]  # by field and vocabulary, of all documents, measured or not
    in_samples: Int64s  # by vocabulary: how many of the chosen documents are in its sample
    looked_up: Int64s

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            list(map(operator.add, self.figures, other.figures)),
            [list(map(operator.add, *pair)) for pair in zip(self.sums, other.sums, strict=True)],
            self.in_samples + other.in_samples,
            self.looked_up + other.looked_up,
        )
