"""Where each document goes in a packed file: pure arithmetic on lengths."""

from dataclasses import dataclass

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, offsets_of, positions_within
from tok.base.hashing import permute
from tok.store.manifests import Packing


@dataclass(frozen=True)
class Layout:
    """A file's segments, in the order of their rows."""

    first_segments: Int64s  # of each row, with their total last
    documents: Int64s  # indices in the lengths that were given
    starts: Int64s  # in the bare document
    counts: Int64s  # of its tokens, without the frame
    opens: Array  # whether the start token comes first
    closes: Array  # whether the end token comes last

    @property
    def rows(self) -> int:
        return len(self.first_segments) - 1


def lay_out(lengths: Int64s, packing: Packing, has_start: bool, key: int) -> Layout:
    """For documents that are not empty, already shuffled. `key` shuffles the rows."""
    head = int(has_start)
    each = packing.frame == "segment"
    if packing.strategy == "concat":
        documents, starts, sizes, rows = _concatenate(lengths + head + 1, packing.seq_len)
    else:
        frame = (head + 1) * each  # what each segment spends on a frame of its own
        documents, starts, sizes = _cut(lengths + head + 1 - frame, packing.seq_len - frame)
        rows = _native.best_fit(sizes + frame, packing.seq_len)
    count = int(rows.max(initial=-1)) + 1
    rows = permute(key, count)[rows]
    order = np.argsort(rows.astype(np.min_scalar_type(count)), kind="stable")  # 16 bits get a radix sort
    documents, starts, sizes = documents[order], starts[order], sizes[order]
    first_segments = offsets_of(np.bincount(rows, minlength=count))
    if each:
        always = np.ones(len(sizes), bool)
        return Layout(first_segments, documents, starts, sizes, always & has_start, always)
    opens, closes = (starts == 0) & has_start, starts + sizes == lengths[documents] + head + 1
    return Layout(
        first_segments, documents, np.maximum(starts - head, 0), sizes - opens - closes, opens, closes
    )


def _cut(lengths: Int64s, most: int) -> tuple[Int64s, Int64s, Int64s]:
    """Each piece's document, start and size."""
    pieces = -(-lengths // most)
    documents = np.repeat(np.arange(len(lengths)), pieces)
    starts = positions_within(pieces) * most
    return documents, starts, np.minimum(lengths[documents] - starts, most)


def _concatenate(lengths: Int64s, seq_len: int) -> tuple[Int64s, Int64s, Int64s, Int64s]:
    """The same, and each piece's row. A row ends with the token that begins the next."""
    edges = offsets_of(lengths)
    begins = np.arange(0, edges[-1] - 1, seq_len)
    ends = np.minimum(begins + seq_len + 1, edges[-1])
    firsts = edges.searchsorted(begins, "right") - 1
    pieces = edges.searchsorted(ends) - firsts
    rows = np.repeat(np.arange(len(begins)), pieces)
    documents = firsts[rows] + positions_within(pieces)
    starts = np.maximum(edges[documents], begins[rows])
    return documents, starts - edges[documents], np.minimum(edges[documents + 1], ends[rows]) - starts, rows
