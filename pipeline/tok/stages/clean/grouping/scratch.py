"""Arrays that are held in memory while they fit in `room` bytes, and otherwise in temporary files.

A `ScratchTable` is read and written at random, through a window on a mapped file. `KeyPiles` is the first step of an
external sort: it brings equal keys together in piles that are small enough to sort in memory.
"""

import mmap
import os
import tempfile
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError

ZEROS_BYTES = 1 << 22


class _TemporaryFile:
    """A file in TMPDIR that has no name, so that a kill leaves nothing behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - its owner closes it
        self.descriptor, self.close, self.size = self._file.fileno(), self._file.close, 0

    def append(self, data: memoryview) -> None:
        try:
            while data:
                written = self._file.write(data)
                data, self.size = data[written:], self.size + written
        except OSError as error:
            raise TokError(
                f"cannot write to {tempfile.gettempdir()}: {error.strerror}",
                "Set TMPDIR to a folder with more room, or raise --memory; the signatures are kept.",
            ) from error


class ScratchTable:
    """A row for each document, at first all zeros. No more than `room` bytes of it are mapped in at a time."""

    def __init__(self, rows: int, dtype: Any, room: int) -> None:
        row_bytes = np.dtype(dtype).itemsize
        self._window_rows = max(1, room // row_bytes)
        self._map: mmap.mmap | None = None
        if rows <= self._window_rows:
            self._values = np.zeros(rows, dtype)
            return
        file = _TemporaryFile()
        try:
            while file.size < rows * row_bytes:  # a full disk is then an error here, and not a crash later
                file.append(memoryview(bytes(min(ZEROS_BYTES, rows * row_bytes - file.size))))
            self._map = mmap.mmap(file.descriptor, file.size)
        finally:
            file.close()
        self._values = np.frombuffer(self._map, dtype)

    def read(self, start: int, count: int) -> Array:
        values = self._values[start : start + count].copy()
        self._let_go()
        return values

    def write(self, start: int, values: Array) -> None:
        self._values[start : start + len(values)] = values
        self._let_go()

    def take(self, rows: Int64s) -> Array:
        if self._map is None:
            return self._values.take(rows, axis=0)
        taken = np.empty((len(rows), *self._values.shape[1:]), self._values.dtype)
        for at in self._by_window(rows):
            taken[at] = self._values.take(rows[at], axis=0)
        return taken

    def update(self, operation: np.ufunc, rows: Int64s, values: Array) -> None:
        for at in self._by_window(rows):
            operation.at(self._values, rows[at], values[at])

    def _by_window(self, rows: Int64s) -> Iterator[Int64s]:
        """Yield the indices in `rows` that fall in each window, and unmap its pages before the next."""
        windows = rows // self._window_rows
        order = np.argsort(windows, kind="stable")
        for at in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1):
            yield at
            self._let_go()

    def _let_go(self) -> None:
        if self._map is not None:
            self._map.madvise(mmap.MADV_DONTNEED)


class KeyPiles:
    """Pairs of a hashed key and a document, sorted into piles by key. A pile keeps the order in which they came."""

    PAIR_BYTES = 16
    PILE_PAIRS = 1 << 17  # so many are sorted within the processor's cache
    MOST_PILES = 1 << 16

    def __init__(self, expected: int, room: int) -> None:
        self._most_held = max(1, room // self.PAIR_BYTES)
        wanted = max(expected // self._most_held + 1, min(256, expected // self.PILE_PAIRS))
        self._count = min(wanted, self.MOST_PILES)
        self._spills = expected > self._most_held
        self._file = _TemporaryFile() if self._spills else None
        self._waiting: list[Array] = []
        self._waiting_pairs = 0
        # For each sorted run: its pairs or their place in the file, and where each pile begins among them.
        self._runs: list[tuple[Array | int, Int64s]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._file:
            self._file.close()

    def add(self, keys: Array, documents: Int64s) -> None:
        self._waiting.append(np.stack((keys, documents.view(np.uint64)), axis=1))
        self._waiting_pairs += len(keys)
        if self._waiting_pairs >= (self._most_held if self._spills else self.PILE_PAIRS):
            self._sort_waiting()

    def _sort_waiting(self) -> None:
        pairs = np.concatenate([np.empty((0, 2), np.uint64), *self._waiting])
        self._waiting, self._waiting_pairs = [], 0
        # A key's pile is its upper 32 bits, scaled down to the number of piles.
        piles = (((pairs[:, 0] >> 32) * self._count) >> 32).astype(np.uint16)
        edges = offsets_of(np.bincount(piles, minlength=self._count))
        pairs = pairs.take(np.argsort(piles, kind="stable"), axis=0)
        if self._file is None:
            self._runs.append((pairs, edges))
        else:
            self._runs.append((self._file.size, edges))
            self._file.append(pairs.reshape(-1).view(np.uint8).data)

    def piles(self) -> Iterator[Iterator[Array]]:
        """Return the piles, each in parts of bounded size, since one key may fill a pile of any size."""
        self._sort_waiting()
        return map(self._parts_of, range(self._count))

    def _parts_of(self, pile: int) -> Iterator[Array]:
        held, pairs = [], 0
        for run, edges in self._runs:
            held.append(self._read(run, int(edges[pile]), int(edges[pile + 1])))
            pairs += len(held[-1])
            if pairs >= self._most_held:
                yield np.concatenate(held)
                held, pairs = [], 0
        if pairs:
            yield np.concatenate(held)

    def _read(self, run: Array | int, start: int, stop: int) -> Array:
        if not isinstance(run, int):
            return run[start:stop]
        assert self._file is not None
        size, at = (stop - start) * self.PAIR_BYTES, run + start * self.PAIR_BYTES
        data = os.pread(self._file.descriptor, size, at)
        return np.frombuffer(data, np.uint64).reshape(stop - start, 2)
