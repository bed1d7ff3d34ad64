"""Lanes: equal stretches of a source's files, each shuffled by itself, so that a machine needs only its own.

A source's position i is in lane i mod N. So that a rank stays in its lanes whatever the mixture, sources are dealt
in rounds of N positions.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import key_of, permute


class LaneFiles(NamedTuple):
    """A lane's files in order. Its first and its last may be only a part of a file."""

    files: Int64s
    firsts: Int64s  # among the source's rows
    sizes: Int64s


def rows_in_lane(rows: int, lane: int, lanes: int) -> int:
    return len(range(lane, rows, lanes))


class Lane:
    def __init__(
        self, file_rows: Sequence[int], seed: tuple[int, ...] | None, number: int = 0, of: int = 1
    ) -> None:
        """With no seed, the files stay in their order."""
        self._sizes, self._seed, self._is_whole = np.array(file_rows, np.int64), seed, of == 1
        self._starts = offsets_of(self._sizes)
        total = int(self._starts[-1])
        self.count = rows_in_lane(total, number, of)
        self.start = number * (total // of) + min(number, total % of)  # among the rows of the permuted files
        self.pieces = functools.lru_cache(4)(self._pieces)

    def _pieces(self, epoch: int) -> LaneFiles:
        files = np.arange(len(self._sizes))
        if self._seed is not None:
            files = permute(key_of("file order", *self._seed, epoch), len(files))
        if self._is_whole:
            return LaneFiles(files, self._starts[files], self._sizes[files])
        edges = offsets_of(self._sizes[files])
        low, high = np.maximum(edges[:-1], self.start), np.minimum(edges[1:], self.start + self.count)
        own = low < high
        return LaneFiles(files[own], (self._starts[files] + low - edges[:-1])[own], (high - low)[own])


class Dealing(Protocol):
    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        """Each of these rows' source, and how many rows that source gave before it."""

    def counts(self, rows: int) -> Int64s:
        """How many of the first `rows` rows each source gives."""


@dataclass(frozen=True)
class InRounds:
    """Each of the dealer's rows stands for `lanes` rows in a row, all from its source."""

    dealer: Dealing
    lanes: int

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        rounds, places = np.divmod(numbers, self.lanes)
        sources, given = self.dealer.deal(rounds)
        return sources, given * self.lanes + places

    def counts(self, rows: int) -> Int64s:
        rounds, rest = divmod(rows, self.lanes)
        counts = self.dealer.counts(rounds) * self.lanes
        counts[self.dealer.deal(np.array([rounds]))[0]] += rest
        return counts


def in_rounds(dealer: Dealing, lanes: int) -> Dealing:
    return dealer if lanes == 1 else InRounds(dealer, lanes)
