"""Deals an endless sequence of rows to sources in exact shares, so that any row's source is known at once.

The sources are the leaves of a binary tree. Each fork sends its left side's share of the rows that reach it to the
left, as evenly as whole rows allow. So row n's source, and what that source gave before, follow from n alone.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np

from tok import _native
from tok.base.arrays import Int64s

WEIGHT_STEPS = 1 << 30


class Dealer(Protocol):
    """A rule that gives each row of an endless sequence to one source."""

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        """Return the source of each of these rows, and how many rows that source gave before it."""

    def counts(self, rows: int) -> Int64s:
        """Return how many of the first `rows` rows each source gives."""


class Fork(NamedTuple):
    """An inner node of the tree. Each side is the index of a later fork, or ~source for a leaf."""

    left_weight: int
    weight: int
    left: int
    right: int


@dataclass(frozen=True)
class TreeDealer:
    """A dealer with fixed weights."""

    sources: int
    forks: list[Fork]  # the root first
    only: int = 0  # the source of every row, where there is no fork

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        if not self.forks:
            return np.full(len(numbers), self.only), numbers
        return _native.deal(np.array(self.forks, np.int64), numbers)

    def counts(self, rows: int) -> Int64s:
        counts = np.zeros(self.sources, np.int64)
        reaching = {0 if self.forks else ~self.only: rows}
        for index, fork in enumerate(self.forks):
            arrived = reaching.pop(index)
            reaching[fork.left] = (arrived * fork.left_weight + fork.weight // 2) // fork.weight
            reaching[fork.right] = arrived - reaching[fork.left]
        for leaf, count in reaching.items():
            counts[~leaf] = count
        return counts


def in_turn(weights: Sequence[int]) -> TreeDealer:
    """Return a mixture's dealer: the first source takes its share, the second its share of the rest, and so on."""
    last = max(source for source, weight in enumerate(weights) if weight)
    forks, rest = [], sum(weights)
    for source, weight in enumerate(weights[:last]):
        right = ~last if source + 1 == last else source + 1
        forks.append(Fork(weight, rest, ~source, right))
        rest -= weight
    return TreeDealer(len(weights), forks)


def balanced(weights: Sequence[int]) -> TreeDealer:
    """Return a plan's dealer: Huffman's tree, which keeps any number of sources within two rows of their shares."""
    # A side is its weight, the lowest source beneath it, and the number by which a fork refers to it.
    sides = [(weight, source, ~source) for source, weight in enumerate(weights) if weight]
    heapq.heapify(sides)
    forks = []
    while len(sides) > 1:
        lightest = heapq.heappop(sides), heapq.heappop(sides)
        (left_weight, lowest, left), (right_weight, _, right) = sorted(lightest, key=lambda side: side[1])
        forks.append(Fork(left_weight, left_weight + right_weight, left, right))
        heapq.heappush(sides, (left_weight + right_weight, lowest, len(sides)))
    return TreeDealer(len(weights), forks[::-1], only=sides[0][1])


def whole_weights(weights: Sequence[float]) -> list[int]:
    """Return whole numbers in the same ratio. Only a weight of 0 becomes 0."""
    exact = [Fraction(str(weight)) for weight in weights]
    scale = Fraction(math.lcm(*(weight.denominator for weight in exact)))
    scale = min(scale, WEIGHT_STEPS / sum(exact, Fraction()))
    whole = [max(1, round(weight * scale)) if weight else 0 for weight in exact]
    divisor = math.gcd(*whole)
    return [weight // divisor for weight in whole]
