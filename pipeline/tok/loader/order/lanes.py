"""Divides a source's files into equal lanes, each shuffled by itself, so that a machine needs only its own files.

A source's position i is in lane i mod N. So that a rank stays in its lanes whatever the mixture, sources are dealt
in sweeps: N positions in a row, one for each lane, all from one source.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import key_of, permute
from tok.loader.order.dealing import Dealer, balanced


class LaneFiles(NamedTuple):
    """A lane's files in the order of one epoch. The lane may have only a part of its first and its last."""

    files: Int64s
    firsts: Int64s  # the first row of each, among the source's rows
    sizes: Int64s  # in rows


class Lane:
    """One of `of` equal parts of a source's rows. The files are permuted before the cut, unless `seed` is None."""

    def __init__(
        self, file_rows: Sequence[int], seed: tuple[int, ...] | None, number: int = 0, of: int = 1
    ) -> None:
        self._sizes, self._seed, self._is_whole = np.array(file_rows, np.int64), seed, of == 1
        self._starts = offsets_of(self._sizes)
        total = int(self._starts[-1])
        self.count = len(range(number, total, of))
        self.start = number * (total // of) + min(number, total % of)  # among the rows of the permuted files
        self.files_in = functools.lru_cache(4)(self._files_in)

    def _files_in(self, epoch: int) -> LaneFiles:
        files = np.arange(len(self._sizes))
        if self._seed is not None:
            files = permute(key_of("file order", *self._seed, epoch), len(files))
        if self._is_whole:
            return LaneFiles(files, self._starts[files], self._sizes[files])
        edges = offsets_of(self._sizes[files])
        low, high = np.maximum(edges[:-1], self.start), np.minimum(edges[1:], self.start + self.count)
        own = low < high
        return LaneFiles(files[own], (self._starts[files] + low - edges[:-1])[own], (high - low)[own])


@dataclass(frozen=True)
class InSweeps:
    """A dealer that turns each row of another dealer into a sweep from the same source."""

    dealer: Dealer
    lanes: int

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        sweeps, lanes = np.divmod(numbers, self.lanes)
        sources, given = self.dealer.deal(sweeps)
        return sources, given * self.lanes + lanes

    def counts(self, rows: int) -> Int64s:
        sweeps, rest = divmod(rows, self.lanes)
        counts = self.dealer.counts(sweeps) * self.lanes
        unfinished_source, _ = self.dealer.deal(np.array([sweeps]))
        counts[unfinished_source] += rest
        return counts


class EachOnce:
    """A dealer whose every epoch has each row of each source once: whole sweeps, then the few rows that fill none."""

    def __init__(self, source_rows: list[int], lanes: int) -> None:
        self._totals, self._epoch_rows = np.array(source_rows, np.int64), sum(source_rows)
        sweeps, rests = np.divmod(self._totals, lanes)
        self._in_sweeps = sweeps * lanes
        self._rests_start = int(self._in_sweeps.sum())
        # A dealer that has no rows to deal still needs some weights.
        self._sweep_dealer = InSweeps(balanced(sweeps.tolist() if sweeps.any() else source_rows), lanes)
        self._rest_dealer = balanced(rests.tolist() if rests.any() else source_rows)

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        epochs, positions = np.divmod(numbers, self._epoch_rows)
        sources, given = self._sweep_dealer.deal(positions)
        late = np.flatnonzero(positions >= self._rests_start)
        sources[late], given_late = self._rest_dealer.deal(positions[late] - self._rests_start)
        given[late] = self._in_sweeps[sources[late]] + given_late
        return sources, epochs * self._totals[sources] + given

    def counts(self, rows: int) -> Int64s:
        epoch, position = divmod(rows, self._epoch_rows)
        early = self._sweep_dealer.counts(min(position, self._rests_start))
        late = self._rest_dealer.counts(max(0, position - self._rests_start))
        return epoch * self._totals + early + late
