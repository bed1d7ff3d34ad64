"""Cutting a block of CoNLL into sentences, and their lines into cells.

Whole sentences go in as bytes, and arrays of places in those bytes come out. The work is done for all lines at once,
so no word becomes a Python object unless a whole record is asked for.
"""

import enum
from typing import NamedTuple

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, ranges_joined
from tok.corpus.formats.conll.columns import DOCUMENT_MARK, ConllColumns
from tok.corpus.formats.lines import Lines

SPACE, TAB = ord(" "), ord("\t")


class LineKind(enum.IntEnum):
    """What a line that is not blank holds."""

    WORD = 0
    COMMENT = 1
    NO_WORD = 2  # a multiword token or an empty node of CoNLL-U
    DOCUMENT_MARK = 3
    HEADER = 4


class _Gaps(NamedTuple):
    line_starts: Int64s  # for each word
    line_ends: Int64s
    starts: Int64s  # for each gap in the block
    ends: Int64s
    firsts: Int64s  # for each word, the index of its line's first gap
    widths: Int64s  # and its number of cells


class Sentences:
    """The sentences of a block. `offsets` divides `words`, the indices of the lines that hold one, among them."""

    def __init__(self, lines: Lines, columns: ConllColumns) -> None:
        self.lines, self.columns = lines, columns
        self._bytes = np.frombuffer(lines.data, np.uint8)
        self.kinds = np.zeros(len(lines.starts), np.uint8)
        self.kinds[self._opening_with(DOCUMENT_MARK.encode())] = LineKind.DOCUMENT_MARK
        if header := columns.header.encode():
            alike = self._opening_with(header)
            self.kinds[alike[lines.ends[alike] - lines.starts[alike] == len(header)]] = LineKind.HEADER
        is_first = (np.diff(lines.numbers, prepend=-2) > 1) | (self.kinds != LineKind.WORD)
        self._paragraphs = np.cumsum(is_first)
        self._mark_comments(is_first)
        if columns.is_numbered:
            self._mark_lines_without_words()
        self.words = np.flatnonzero(self.kinds == LineKind.WORD)
        firsts = np.flatnonzero(np.diff(self._paragraphs[self.words], prepend=0))
        self.offsets = np.append(firsts, len(self.words))
        self._first_words = self.words[firsts]
        self._gaps = self._find_gaps()

    @property
    def first_lines(self) -> Int64s:
        """Return the line of each sentence's first word."""
        return self.lines.numbers[self._first_words]

    def sizes(self) -> Int64s:
        last_words = self.words[self.offsets[1:] - 1]
        sizes: Int64s = self.lines.ends[last_words] - self.lines.starts[self._first_words]
        return sizes

    def having(self, kind: LineKind) -> Array:
        """Tell for each sentence whether it has a line of that kind."""
        return np.isin(self._paragraphs[self._first_words], self._paragraphs[self.kinds == kind])

    def has_apart(self, kind: LineKind) -> bool:
        """Tell whether some line of that kind belongs to no sentence."""
        return not np.isin(self._paragraphs[self.kinds == kind], self._paragraphs[self._first_words]).all()

    def _opening_with(self, prefix: bytes) -> Int64s:
        """Return the indices of the lines that begin with these bytes."""
        starts = self.lines.starts
        found = np.flatnonzero(self._bytes[starts] == prefix[0])
        found = found[self.lines.ends[found] - starts[found] >= len(prefix)]
        for place, byte in enumerate(prefix[1:], 1):
            found = found[self._bytes[starts[found] + place] == byte]
        return found

    def _mark_comments(self, is_first: Array) -> None:
        """Mark the comments. Where a line begins with its word, that may be #, and comments only open a sentence."""
        candidates = self._opening_with(b"#")
        if self.columns.is_numbered:
            self.kinds[candidates] = LineKind.COMMENT
            return
        for index in candidates.tolist():
            opens = is_first[index] or self.kinds[index - 1] != LineKind.WORD
            if opens and self.columns.is_comment(self.line(index).decode(errors="replace")):
                self.kinds[index] = LineKind.COMMENT

    def _mark_lines_without_words(self) -> None:
        """Mark the lines whose number goes on with - or a full stop."""
        found = np.flatnonzero(self.kinds == LineKind.WORD)
        places = self.lines.starts[found]
        for digits in range(10):
            byte = self._bytes.take(places + digits, mode="clip")
            if digits:
                self.kinds[found[(byte == ord("-")) | (byte == ord("."))]] = LineKind.NO_WORD
            is_digit = (byte >= ord("0")) & (byte <= ord("9"))
            found, places = found[is_digit], places[is_digit]

    def line(self, index: int) -> bytes:
        return bytes(self.lines.data[self.lines.starts[index] : self.lines.ends[index]])

    def _find_gaps(self) -> _Gaps:
        """Return what separates the cells, as `cells_of` would cut a line."""
        data, separator = self._bytes, self.columns.separator
        starts, ends = self.lines.starts[self.words], self.lines.ends[self.words]
        inner_starts, ends = self._stripped(starts, ends)
        if separator == " ":
            edges = np.flatnonzero(np.diff(_is_space(data), prepend=False, append=False))
            starts, gap_starts, gap_ends = inner_starts, edges[::2].copy(), edges[1::2]
        else:
            gap_starts = np.flatnonzero(data == ord(separator))
            gap_ends = gap_starts + 1
        firsts = np.searchsorted(gap_starts, starts)
        return _Gaps(
            starts, ends, gap_starts, gap_ends, firsts, np.searchsorted(gap_starts, ends) - firsts + 1
        )

    def _stripped(self, starts: Int64s, ends: Int64s) -> tuple[Int64s, Int64s]:
        """Return those spans without the spaces and tabs at their ends."""
        data = self._bytes
        if not (_is_space(data.take(starts, mode="clip")).any() or _is_space(data[ends - 1]).any()):
            return starts, ends
        filled = np.concatenate(([-1], np.flatnonzero(~_is_space(data)), [len(data)]))
        starts = np.minimum(filled[np.searchsorted(filled, starts)], ends)
        return starts, np.maximum(filled[np.searchsorted(filled, ends) - 1] + 1, starts)

    @property
    def widths(self) -> Int64s:
        """Return the number of cells on the line of each word."""
        return self._gaps.widths

    def words_of(self, sentences: Int64s) -> tuple[Int64s, Int64s]:
        """Return the words of those sentences, as indices into `words`, and how many each sentence has."""
        counts = np.diff(self.offsets)[sentences]
        return ranges_joined(self.offsets[sentences], counts), counts

    def _spans(self, column: int, words: Int64s) -> tuple[Int64s, Int64s]:
        gaps = self._gaps
        after = gaps.firsts[words] + column
        starts = gaps.ends[after - 1] if column else gaps.line_starts[words]
        ends = gaps.line_ends[words]
        has_more = np.flatnonzero(gaps.widths[words] > column + 1)
        ends[has_more] = gaps.starts[after[has_more]]
        return (starts, ends) if self.columns.separator == " " else self._stripped(starts, ends)

    def cells(self, column: int, words: Int64s) -> _native.Texts:
        """Return one column of those words, whose lines must be good."""
        texts = _native.Texts.from_plain(self.lines.data, *self._spans(column, words))
        assert texts is not None
        return texts


def _is_space(data: Array) -> Array:
    is_space: Array = (data == SPACE) | (data == TAB)
    return is_space
