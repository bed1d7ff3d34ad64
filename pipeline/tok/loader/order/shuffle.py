"""The order of one source's rows: a pure function of the data, the seed, the epoch and the position."""

import functools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of, positions_within
from tok.base.hashing import key_of, permute
from tok.loader.order.lanes import Lane

BLOCK_BYTES = 1 << 20
FILES_AT_A_TIME = 4
FEWEST_BLOCKS_IN_A_WINDOW = 8


class Order(Protocol):
    def rows(self, epoch: int, positions: Int64s) -> Int64s: ...

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        """The ranges of rows that one window reads, where it reads ranges at all."""


def groups_of(values: Array) -> Iterator[tuple[int, Int64s]]:
    """Each distinct value, and the indices that have it."""
    if len(values) and (values == values[0]).all():
        yield int(values[0]), np.arange(len(values))
    elif len(values):
        order = np.argsort(values, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
            yield int(values[indices[0]]), indices


class StoredOrder:
    def __init__(self, count: int, window_rows: int, start: int = 0) -> None:
        self._window_rows, self._start, self._stop = window_rows, start, start + count

    def rows(self, epoch: int, positions: Int64s) -> Int64s:
        return self._start + positions

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        start = self._start + window * self._window_rows
        return [(start, min(self._stop, start + self._window_rows))]


class RowOrder:
    """One permutation of all rows, for data that is not mixed yet."""

    def __init__(self, count: int, seed: tuple[int, ...]) -> None:
        self._count, self._seed = count, seed

    def rows(self, epoch: int, positions: Int64s) -> Int64s:
        return permute(key_of("row order", *self._seed, epoch), self._count, positions)

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        return []


class BlockOrder:
    """Take a lane's files a few at a time, permute their blocks, then shuffle within windows."""

    def __init__(self, lane: Lane, row_bytes: int, window_rows: int, seed: tuple[int, ...]) -> None:
        self._lane, self._count = lane, lane.count
        self._block_rows = max(1, min(BLOCK_BYTES // row_bytes, window_rows // FEWEST_BLOCKS_IN_A_WINDOW))
        self._window_rows, self._seed = window_rows, seed
        self._groups = functools.lru_cache(4)(self._group_starts)
        self._blocks = functools.lru_cache(8)(self._permuted_blocks)

    def _group_starts(self, epoch: int) -> Int64s:
        return offsets_of(self._lane.pieces(epoch).sizes)[:-1:FILES_AT_A_TIME].copy()

    def _permuted_blocks(self, epoch: int, group: int) -> tuple[Int64s, Int64s]:
        """Each block's first row, and where each begins in the epoch, with the group's end last."""
        _, starts, lengths = (
            values[group * FILES_AT_A_TIME :][:FILES_AT_A_TIME] for values in self._lane.pieces(epoch)
        )
        counts = -(-lengths // self._block_rows)
        firsts = np.repeat(starts, counts) + positions_within(counts) * self._block_rows
        sizes = np.minimum(np.repeat(starts + lengths, counts) - firsts, self._block_rows)
        order = permute(key_of("block order", *self._seed, epoch, group), len(firsts))
        return firsts[order], self._groups(epoch)[group] + offsets_of(sizes[order])

    def rows(self, epoch: int, positions: Int64s) -> Int64s:
        places = np.empty_like(positions)
        for window, at in groups_of(positions // self._window_rows):
            base, key = window * self._window_rows, key_of("window order", *self._seed, epoch, window)
            places[at] = base + permute(key, min(self._window_rows, self._count - base), positions[at] - base)
        rows = np.empty_like(places)
        for group, at in groups_of(self._groups(epoch).searchsorted(places, "right") - 1):
            firsts, begins = self._blocks(epoch, group)
            blocks = begins.searchsorted(places[at], "right") - 1
            rows[at] = firsts[blocks] + places[at] - begins[blocks]
        return rows

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        start, stop = window * self._window_rows, min(self._count, (window + 1) * self._window_rows)
        groups = self._groups(epoch)
        stretches: list[tuple[int, int]] = []
        for group in range(int(groups.searchsorted(start, "right")) - 1, int(groups.searchsorted(stop))):
            firsts, begins = self._blocks(epoch, group)
            low, high = np.maximum(begins[:-1], start), np.minimum(begins[1:], stop)
            inside, shift = low < high, firsts - begins[:-1]
            stretches += zip((low + shift)[inside].tolist(), (high + shift)[inside].tolist(), strict=True)
        return stretches
