"""A task's view of one source of data: how many rows there are, and copying some of them out."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError, UsageError, require_integer
from tok.base.hashing import checksum
from tok.base.manifest import REPAIR
from tok.loader.memory import Recycler
from tok.loader.order import BlockOrder, Order, RowOrder
from tok.store.npy import advise
from tok.store.packed import Packed
from tok.vocab.vocabulary import Vocab

START, PADDING = 1, 2  # the bits of a mark

# Arrays with a line for each row, in their stored width. Only these cross the bus to a device.
Compact = dict[str, Array]
Widths = tuple[int, ...]  # of each side of a row: one for a document, two for a source and a target


class Rows:
    count: int
    fingerprint: str
    widths: Widths  # the widest that a row can be
    facts: dict[str, Any]  # what the task's batches depend on; equal for all sources of a mixture
    filler: Mapping[str, int] = {}  # what a row that carries no loss holds, where that is not 0
    sides: Mapping[
        str, tuple[int, int]
    ] = {}  # the arrays that a bucket narrows: their side, and extra columns
    left_out: Mapping[str, int] = {}  # documents, by reason

    def vocabs(self) -> dict[str, Vocab]:
        """By field."""
        return {}

    def labels(self) -> dict[str, list[str]]:
        return {}

    def shuffled(self, seed: tuple[int, ...], window_rows: int) -> Order:
        return RowOrder(self.count, seed)

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        """`key` is for the task's random choices."""
        raise NotImplementedError

    def lengths(self, rows: Int64s) -> list[Int64s]:
        """The width that each side needs; for tasks with buckets."""
        raise NotImplementedError

    def read_ahead(self, start: int, stop: int) -> None:
        pass


def _map_file(packed: Packed, file: int) -> tuple[int, Array, Array, Array]:
    tokens, firsts, lengths = map(packed.array, packed.layout(file)[:3])
    return int(packed.starts[file]), tokens, firsts, lengths


class PackedRows(Rows):
    """`tokens` and `marks` have one column more than a batch, for the last target."""

    def __init__(self, packed: Packed) -> None:
        self.packed, packing = packed, packed.packing
        self.count, self.fingerprint, self.widths = len(packed), packed.fingerprint, (packing.seq_len,)
        self.stored = packed.manifest.vocabs[0]
        self.facts = {
            "vocabulary": self.stored.file,
            "row length": packing.seq_len,
            "strategy": packing.strategy,
        }
        self.filler = {"tokens": self.stored.ids["pad"], "marks": PADDING}
        self._memory = Recycler()
        self._file = functools.lru_cache(64)(functools.partial(_map_file, packed))

    def vocabs(self) -> dict[str, Vocab]:
        return {self.packed.manifest.fields[0]: self.packed.vocab}

    def shuffled(self, seed: tuple[int, ...], window_rows: int) -> Order:
        row_bytes = self.packed.packing.width * np.dtype(self.stored.dtype).itemsize
        return BlockOrder([file.rows for file in self.packed.manifest.files], row_bytes, window_rows, seed)

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        shape, starts = (len(rows), self.widths[0] + 1), self.packed.starts
        tokens, marks = self._memory.empty(shape, self.stored.dtype), self._memory.empty(shape, np.uint8)
        files = np.flatnonzero(np.bincount(starts[1:].searchsorted(rows, "right")))
        try:
            _native.gather_rows(
                tokens, marks, list(map(self._file, files.tolist())), self.packed.packing.width, rows
            )
        except IndexError as error:
            raise self.damaged(error) from None
        return {"tokens": tokens, "marks": marks, "row": rows}

    def damaged(self, error: IndexError) -> TokError:
        return TokError(f"{self.packed.path} is damaged: {error}", REPAIR)

    def read_ahead(self, start: int, stop: int) -> None:
        starts = self.packed.starts
        for file in range(int(starts.searchsorted(start, "right")) - 1, int(starts.searchsorted(stop))):
            _, tokens, firsts, lengths = self._file(file)
            first, last = max(0, start - starts[file]), min(len(tokens), stop - starts[file])
            advise(tokens[first:last])
            advise(firsts[first : last + 1])
            # Where its segments lie is estimated, since looking it up would wait for the disk.
            share, margin = len(lengths) / max(1, len(tokens)), 4096
            advise(lengths[max(0, int(first * share) - margin) : int(last * share) + margin])


class ListRows(Rows):
    """Lists of ids joined with no separator, as rows that overlap by one."""

    filler = {"marks": PADDING}  # noqa: RUF012

    def __init__(self, lists: Iterable[Any], seq_len: int) -> None:
        require_integer("seq_len", seq_len, 1)
        arrays = [array for array in map(np.asarray, lists) if array.size]
        for array in arrays:
            if array.ndim != 1 or array.dtype.kind not in "iu" or not 0 <= array.min() <= array.max() < 2**31:
                raise UsageError(
                    f"data holds {str(array)[:60]}, which is not a list of ids",
                    "Give a folder, {folder: weight}, or lists of whole numbers from 0 to 2^31 - 1.",
                )
        dtype = np.uint16 if all(array.max() < 1 << 16 for array in arrays) else np.uint32
        self._tokens = np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")
        starts = offsets_of(list(map(len, arrays)))[:-1]
        self._marks = np.zeros(len(self._tokens), np.uint8)
        self._marks[starts] = START
        self.count, self.widths = max(0, len(self._tokens) - 1) // seq_len, (seq_len,)
        self.fingerprint = checksum(self._tokens.view(np.uint8)) + checksum(self._marks) + f"/{seq_len}"
        self.facts = {"row length": seq_len, "strategy": "concat"}

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        window = np.lib.stride_tricks.sliding_window_view
        tokens, marks = (
            window(a, self.widths[0] + 1)[rows * self.widths[0]] for a in (self._tokens, self._marks)
        )
        marks[:, 0] = START
        return {"tokens": tokens, "marks": marks, "row": rows}
