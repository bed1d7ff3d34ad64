"""Where each document goes in a packed file: pure arithmetic on lengths.

A placement keeps a few numbers for each document, and works out the segments of any rows when it is asked. So
short rows, of which a file has many millions, cost little memory.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, offsets_of, ranges_joined
from tok.base.hashing import permute
from tok.tokens.packed.manifest import Frame, Packing

ROWS_SHUFFLED_AT_ONCE = 1 << 18


class Segments(msgspec.Struct, frozen=True):
    """The segments of some rows, in order. Each array but `firsts` has an entry for each segment."""

    firsts: Int64s  # each row's first segment, with their total last
    documents: Int64s  # indices in the lengths that were placed
    starts: Int64s  # in the document as its shard holds it
    counts: Int64s  # of its tokens, without the frame
    opens: Array  # whether the start token comes first
    closes: Array  # whether the end token comes last

    @property
    def sizes(self) -> Int64s:
        """The tokens of each segment, with its frame."""
        sizes: Int64s = self.counts + self.opens + self.closes
        return sizes


class _Spans(NamedTuple):
    """The spans of documents that a strategy puts in some rows, measured in the lengths that it was given."""

    in_each_row: Int64s
    documents: Int64s
    starts: Int64s
    sizes: Int64s


class Placement:
    """The rows of one packed file, as a function of the lengths of its documents.

    The documents are already shuffled, and none is empty. `key` shuffles the rows. `framed` tells for each document
    whether it has its own frame already, and so gets none here; a frame around each segment allows no such document.
    """

    def __init__(self, lengths: Int64s, packing: Packing, frame: Frame, key: int, framed: Array) -> None:
        self._gets_frame = ~framed
        self._frame, self._frames_segments = frame, packing.frame == "segment"
        self._lengths = lengths if self._frames_segments else lengths + frame.size * self._gets_frame
        self._strategy: _BestFit | _Concatenation
        if packing.strategy == "concat":
            self._strategy = _Concatenation(self._lengths, packing.seq_len)
        else:
            spent = frame.size if self._frames_segments else 0
            self._strategy = _BestFit(self._lengths, packing.seq_len, spent)
        self.rows = self._strategy.rows
        self.documents_cut = self._strategy.documents_cut
        self._unshuffled = _inverse_permutation(key, self.rows)

    def segments(self, start: int, stop: int) -> Segments:
        """Return the segments of that range of the file's rows."""
        rows = self._unshuffled[start:stop].astype(np.int64)
        in_each_row, documents, starts, sizes = self._strategy.spans(rows)
        gets_frame = self._gets_frame[documents]
        opens = gets_frame & (self._frame.start is not None)
        closes = gets_frame & (self._frame.end is not None)
        if not self._frames_segments:  # the spans were cut from documents with their frame, and count it
            follows_start_token = opens & (starts > 0)
            opens &= starts == 0
            closes &= starts + sizes == self._lengths[documents]
            starts, sizes = starts - follows_start_token, sizes - opens - closes
        return Segments(offsets_of(in_each_row), documents, starts, sizes, opens, closes)


class _BestFit:
    """A document is cut into spans that fill a row each, and a tail. The tails share the rows after those.

    The table has an entry for each document that fills rows, and then one for each tail, in the order of the rows.
    """

    def __init__(self, lengths: Int64s, seq_len: int, spent_on_frame: int) -> None:
        room = self._room = seq_len - spent_on_frame
        full_spans = lengths // room
        long = np.flatnonzero(full_spans)
        self._first_full_rows = offsets_of(full_spans[long])
        self._full_rows = int(self._first_full_rows[-1])

        tail_sizes = lengths - full_spans * room
        tails = np.flatnonzero(tail_sizes)
        rows = _native.best_fit(tail_sizes[tails] + spent_on_frame, seq_len)
        self._tails_in_row = np.bincount(rows)
        self._first_tails = offsets_of(self._tails_in_row) + len(long)
        narrow = rows.astype(np.min_scalar_type(len(self._tails_in_row)))  # 16 bits get a radix sort
        tails = tails[np.argsort(narrow, kind="stable")]

        self._documents = np.concatenate([long, tails])
        self._sizes = np.concatenate([np.full(len(long), room), tail_sizes[tails]])
        self._starts = np.concatenate([np.zeros_like(long), full_spans[tails] * room])
        self.rows = self._full_rows + len(self._tails_in_row)
        self.documents_cut = int(np.count_nonzero(lengths > room))

    def spans(self, rows: Int64s) -> _Spans:
        is_full = rows < self._full_rows
        full, shared = rows[is_full], rows[~is_full] - self._full_rows
        first_entries, in_each_row = np.ones((2, len(rows)), np.int64)
        owners = self._first_full_rows.searchsorted(full, "right") - 1  # the entry that fills each full row
        first_entries[is_full] = owners
        first_entries[~is_full], in_each_row[~is_full] = self._first_tails[shared], self._tails_in_row[shared]
        entries = ranges_joined(first_entries, in_each_row)
        starts = self._starts[entries]
        # A full row starts in its document where the earlier full rows of that document end.
        starts[offsets_of(in_each_row)[:-1][is_full]] = (full - self._first_full_rows[owners]) * self._room
        return _Spans(in_each_row, self._documents[entries], starts, self._sizes[entries])


class _Concatenation:
    """The documents run on from row to row. A row ends with the token that begins the next."""

    def __init__(self, lengths: Int64s, seq_len: int) -> None:
        self._edges, self._seq_len = offsets_of(lengths), seq_len
        self.rows = len(range(0, int(self._edges[-1]) - 1, seq_len))
        first_rows = np.maximum(self._edges[:-1] - 1, 0) // seq_len
        last_rows = np.minimum((self._edges[1:] - 1) // seq_len, self.rows - 1)
        self.documents_cut = int(np.count_nonzero(last_rows > first_rows))

    def spans(self, rows: Int64s) -> _Spans:
        edges = self._edges
        begins = rows * self._seq_len
        ends = np.minimum(begins + self._seq_len + 1, edges[-1])
        first_documents = edges.searchsorted(begins, "right") - 1
        in_each_row = edges.searchsorted(ends) - first_documents
        documents = ranges_joined(first_documents, in_each_row)
        starts = np.maximum(edges[documents], np.repeat(begins, in_each_row))
        stops = np.minimum(edges[documents + 1], np.repeat(ends, in_each_row))
        return _Spans(in_each_row, documents, starts - edges[documents], stops - starts)


def _inverse_permutation(key: int, size: int) -> Array:
    """Return, for each place after the shuffle, the number that its row had before."""
    inverse = np.empty(size, np.min_scalar_type(size))
    for start in range(0, size, ROWS_SHUFFLED_AT_ONCE):
        indices = np.arange(start, min(start + ROWS_SHUFFLED_AT_ONCE, size))
        inverse[permute(key, size, indices)] = indices
    return inverse
