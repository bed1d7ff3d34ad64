"""Estimating the tokens in a whole corpus from those in a random sample of its records, with the error of that.

A record that was chosen and then left out, as by --where, counts as one with no tokens.
"""

import math
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Int64s

Z = 1.96  # standard errors, for 95% confidence


@dataclass(frozen=True)
class TokenSums:
    """The sum of some documents' tokens, and the sum of their squares."""

    tokens: int = 0
    squares: float = 0.0

    @staticmethod
    def of(lengths: Int64s) -> "TokenSums":
        return TokenSums(int(lengths.sum()), float(np.square(lengths, dtype=np.float64).sum()))

    def __add__(self, other: "TokenSums") -> "TokenSums":
        return TokenSums(self.tokens + other.tokens, self.squares + other.squares)

    def estimate(self, chosen: int, records: int) -> int:
        return round(self.tokens * records / chosen)

    def error(self, chosen: int, records: int) -> int:
        """Return how far the estimate may be from the truth, 19 times in 20."""
        if chosen >= records or not self.tokens:
            return 0
        spread = self.squares - self.tokens**2 / chosen if chosen > 1 else self.squares
        deviation = records / chosen * math.sqrt(max(0.0, spread) * (1 - chosen / records))
        # If a few documents hold most of the tokens, the spread is itself poorly known. This widens the interval as
        # Wilson's score interval does for a count of that many.
        effective = self.tokens**2 / self.squares
        widening = Z / (2 * math.sqrt(effective)) + math.sqrt(1 + Z**2 / (4 * effective))
        return math.ceil(Z * deviation * widening)
