"""Estimating the tokens in a whole corpus from those in a random sample of its documents, with the error of that.

Documents differ in size by factors of thousands, and a sample usually misses the largest. So every document's size is
counted, and the sample gives only the tokens for each byte.
"""

import math
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Array, Int64s

Z = 1.96  # standard errors, for 95% confidence
FEWEST = 10  # documents, for their spread to mean anything


@dataclass(frozen=True)
class Sums:
    """The count, the sum and the sum of the squares of some numbers."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    @staticmethod
    def of(values: Array) -> "Sums":
        return Sums(len(values), float(values.sum()), float(np.square(values, dtype=np.float64).sum()))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.count + other.count, self.total + other.total, self.squares + other.squares)


@dataclass(frozen=True)
class TokenSums:
    """What is known of the tokens in some documents, of which only the chosen were tokenized."""

    tokens: int  # in the chosen
    rates: Sums  # the tokens for each byte, of those that are not empty
    chosen: Sums  # their sizes in bytes
    others: Sums  # the sizes of the rest

    @staticmethod
    def of(lengths: Int64s, sizes: Int64s, other_sizes: Int64s) -> "TokenSums":
        rates = lengths[sizes > 0] / sizes[sizes > 0]
        return TokenSums(int(lengths.sum()), Sums.of(rates), Sums.of(sizes), Sums.of(other_sizes))

    def __add__(self, other: "TokenSums") -> "TokenSums":
        return TokenSums(
            self.tokens + other.tokens,
            self.rates + other.rates,
            self.chosen + other.chosen,
            self.others + other.others,
        )

    def estimate(self) -> int | None:
        """Return the tokens in all the documents, or None if none of their text was chosen."""
        if self.others.total and not self.chosen.total:
            return None
        return self.tokens + round(self.tokens * self.others.total / max(1, self.chosen.total))

    def error(self) -> int | None:
        """Return how far the estimate may be from the truth, 19 times in 20, or None if too few were chosen to say.

        Each document's rate is taken to stray from the mean by itself. So a large one adds much to the error, whether
        it was chosen or not.
        """
        count = self.rates.count
        if not self.others.total:
            return 0
        if count < FEWEST:
            return None
        variance = max(0.0, self.rates.squares - self.rates.total**2 / count) / (count - 1)
        weight = self.others.squares + self.chosen.squares * (self.others.total / self.chosen.total) ** 2
        student = Z + 3 / (count - 1)  # just above the quantile of Student's t, for so many
        return math.ceil(student * math.sqrt(variance * weight))
