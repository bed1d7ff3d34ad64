"""The order of rows: a pure function of the data, the seed, the epoch and the position."""

import functools
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from tok.base.arrays import Int64s, offsets_of, positions_within
from tok.base.hashing import key_of, permute

BLOCK_BYTES = 1 << 20
TABLE_ROWS = 8192  # positions that are worked out together, since a call costs far more than a row
FILES_AT_A_TIME = 4
FEWEST_BLOCKS_IN_A_WINDOW = 8


class Order(Protocol):
    def rows(self, epoch: int, positions: Int64s) -> Int64s: ...

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        """The ranges of rows that one window reads, where it reads ranges at all."""


def groups_of(values: Int64s) -> Iterator[tuple[int, Int64s]]:
    """Each distinct value, and the indices that have it."""
    if len(values) and (values == values[0]).all():
        yield int(values[0]), np.arange(len(values))
    elif len(values):
        order = np.argsort(values, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
            yield int(values[indices[0]]), indices


class StoredOrder:
    def __init__(self, count: int, window_rows: int) -> None:
        self._count, self._window_rows = count, window_rows

    def rows(self, epoch: int, positions: Int64s) -> Int64s:
        return positions

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        return [(window * self._window_rows, min(self._count, (window + 1) * self._window_rows))]


class RowOrder:
    """One permutation of all rows, for data that is not mixed yet."""

    def __init__(self, count: int, seed: tuple[int, ...]) -> None:
        self._count, self._seed = count, seed

    def rows(self, epoch: int, positions: Int64s) -> Int64s:
        return permute(key_of("row order", *self._seed, epoch), self._count, positions)

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        return []


class BlockOrder:
    """Permute the files, take them a few at a time, permute their blocks, then shuffle within windows."""

    def __init__(
        self, file_rows: Sequence[int], row_bytes: int, window_rows: int, seed: tuple[int, ...]
    ) -> None:
        self._sizes = np.array(file_rows, np.int64)
        self._starts = offsets_of(self._sizes)
        self._count = int(self._starts[-1])
        self._block_rows = max(1, min(BLOCK_BYTES // row_bytes, window_rows // FEWEST_BLOCKS_IN_A_WINDOW))
        self._window_rows, self._seed = window_rows, seed
        self._files = functools.lru_cache(4)(self._permuted_files)
        self._blocks = functools.lru_cache(8)(self._permuted_blocks)
        self._tables = functools.lru_cache(4)(self._table)

    def _permuted_files(self, epoch: int) -> tuple[Int64s, Int64s]:
        """The files in order, and where each group of them begins."""
        files = permute(key_of("file order", *self._seed, epoch), len(self._sizes))
        return files, offsets_of(self._sizes[files])[:-1:FILES_AT_A_TIME].copy()

    def _permuted_blocks(self, epoch: int, group: int) -> tuple[Int64s, Int64s]:
        """Each block's first row, and where each begins in the epoch, with the group's end last."""
        files, begins = self._files(epoch)
        files = files[group * FILES_AT_A_TIME :][:FILES_AT_A_TIME]
        counts = -(-self._sizes[files] // self._block_rows)
        owners = np.repeat(files, counts)
        firsts = self._starts[owners] + positions_within(counts) * self._block_rows
        sizes = np.minimum(self._starts[owners + 1] - firsts, self._block_rows)
        order = permute(key_of("block order", *self._seed, epoch, group), len(firsts))
        return firsts[order], begins[group] + offsets_of(sizes[order])

    def rows(self, epoch: int, positions: Int64s) -> Int64s:
        """For rising positions."""
        table, first = divmod(int(positions[0]), TABLE_ROWS)
        if positions[-1] - positions[0] + first < TABLE_ROWS:
            return self._tables(epoch, table)[positions - table * TABLE_ROWS]
        return self._compute(epoch, positions)

    def _table(self, epoch: int, table: int) -> Int64s:
        return self._compute(epoch, np.arange(table * TABLE_ROWS, min(self._count, (table + 1) * TABLE_ROWS)))

    def _compute(self, epoch: int, positions: Int64s) -> Int64s:
        places = np.empty_like(positions)
        for window, at in groups_of(positions // self._window_rows):
            base, key = window * self._window_rows, key_of("window order", *self._seed, epoch, window)
            places[at] = base + permute(key, min(self._window_rows, self._count - base), positions[at] - base)
        rows = np.empty_like(places)
        for group, at in groups_of(self._files(epoch)[1].searchsorted(places, "right") - 1):
            firsts, begins = self._blocks(epoch, group)
            blocks = begins.searchsorted(places[at], "right") - 1
            rows[at] = firsts[blocks] + places[at] - begins[blocks]
        return rows

    def stretches(self, epoch: int, window: int) -> list[tuple[int, int]]:
        start, stop = window * self._window_rows, min(self._count, (window + 1) * self._window_rows)
        groups = self._files(epoch)[1]
        stretches: list[tuple[int, int]] = []
        for group in range(int(groups.searchsorted(start, "right")) - 1, int(groups.searchsorted(stop))):
            firsts, begins = self._blocks(epoch, group)
            low, high = np.maximum(begins[:-1], start), np.minimum(begins[1:], stop)
            inside, shift = low < high, firsts - begins[:-1]
            stretches += zip((low + shift)[inside].tolist(), (high + shift)[inside].tolist(), strict=True)
        return stretches


def mixture_sources(weights: Sequence[int], numbers: Int64s) -> tuple[Int64s, Int64s]:
    """For row n of an endless mixture: its source, and how many rows that source gave before it.

    The first source takes its share as evenly as whole rows allow, the second its share of the rest, and so on.
    """
    sources, counts = np.full(len(numbers), -1), np.zeros(len(numbers), np.int64)
    left = sum(weights)
    for source, weight in enumerate(weights):
        periods, rest = np.divmod(numbers, left)
        given = (rest * weight + left // 2) // left
        takes = (sources < 0) & (((rest + 1) * weight + left // 2) // left > given)
        given += periods * weight
        sources[takes], counts[takes] = source, given[takes]
        numbers, left = numbers - given, left - weight
    return sources, counts
