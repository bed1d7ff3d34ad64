"""Tables that all workers share: in memory while they fit in `room` bytes, and otherwise in temporary files.

A table is mapped as shared, so a process that is forked later writes to the same one. A file has no name, so a kill
leaves nothing behind.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.storage.local import write_at

ZEROS_BYTES = 1 << 22


class ScratchTable:
    """Some rows, at first all zeros. A worker has no more than `room` bytes of them mapped in at a time."""

    def __init__(self, rows: int, dtype: Any, room: int) -> None:
        self._dtype = np.dtype(dtype)
        self._window_rows = max(1, room // self._dtype.itemsize)
        self._descriptor: int | None = None
        size = max(1, rows * self._dtype.itemsize)
        if rows > self._window_rows:
            self._descriptor = _temporary_file(size)
            weakref.finalize(self, os.close, self._descriptor)
        self._map = mmap.mmap(-1 if self._descriptor is None else self._descriptor, size)
        self._values = np.frombuffer(self._map, dtype, rows)

    def read(self, start: int, stop: int) -> Array:
        """Return those rows, which must not be written to."""
        if self._descriptor is None:
            return self._values[start:stop]
        row_bytes = self._dtype.itemsize
        return np.frombuffer(
            os.pread(self._descriptor, (stop - start) * row_bytes, start * row_bytes), self._dtype
        )

    def write(self, start: int, values: Array) -> None:
        # Through the map, since the kernel lets only one process at a time `write` to a file.
        self._values[start : start + len(values)] = values
        self._let_go(start, start + len(values))

    def take(self, rows: Int64s) -> Array:
        if self._descriptor is None:
            return self._values.take(rows, axis=0)
        taken = np.empty((len(rows), *self._values.shape[1:]), self._values.dtype)
        for at in self._by_window(rows):
            taken[at] = self._values.take(rows[at], axis=0)
        return taken

    def update(
        self, operation: Callable[[Int64s, Int64s, Int64s], None], rows: Int64s, values: Int64s
    ) -> None:
        """Apply the core's `raise_at` or `add_at`, which lose no other worker's change."""
        for at in self._by_window(rows):
            operation(self._values, rows[at], values[at])

    def _by_window(self, rows: Int64s) -> Iterator[Int64s]:
        """Yield the indices in `rows` that fall in each window, and unmap its pages before the next."""
        windows = rows // self._window_rows
        order = np.argsort(windows, kind="stable")
        for at in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1) if len(rows) else ():
            yield at
            first = int(windows[at[0]]) * self._window_rows
            self._let_go(first, first + self._window_rows)

    def _let_go(self, start: int, stop: int) -> None:
        if self._descriptor is not None and start < stop:
            first = start * self._dtype.itemsize // mmap.PAGESIZE * mmap.PAGESIZE
            self._map.madvise(mmap.MADV_DONTNEED, first, stop * self._dtype.itemsize - first)


def _temporary_file(size: int) -> int:
    """Return the descriptor of a file in TMPDIR with its space taken, so that a full disk is no crash later."""
    try:
        with tempfile.TemporaryFile(buffering=0) as file:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                for start in range(0, size, ZEROS_BYTES):
                    write_at(file.fileno(), bytes(min(ZEROS_BYTES, size - start)), start)
            return os.dup(file.fileno())
    except OSError as error:
        raise TokError(
            f"cannot write to {tempfile.gettempdir()}: {error.strerror}",
            "Set TMPDIR to a folder with more room, or raise --memory; the signatures are kept.",
        ) from error
