"""Cutting a source's bytes into blocks of whole lines, and a block into its lines.

A line ends at LF, CRLF or CR, and nowhere else. It belongs to the range of bytes in which it begins, so the ranges of
a plain file can be read in any order and give each line once.
"""

import codecs
import re
import select
from collections.abc import Iterator
from contextlib import closing, nullcontext
from typing import Any, NamedTuple

import numpy as np

from tok import _native
from tok.base.arrays import Bytes, Int64s, offsets_of
from tok.base.hashing import checksum
from tok.corpus.formats.interface import Extent
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES, Budget, too_large
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.compression import UncopiedStream
from tok.corpus.sources.ranges import ReadAhead
from tok.corpus.sources.source import Oversized, Source

SLACK_BYTES = 1 << 15  # read past a block's end, which usually finds the end of its last line
PARAGRAPH_END = re.compile(rb"(?:\r\n|\n|\r(?!\n))[ \t\v\f]*(?:\r\n|\n|\r(?=[^\n]))")
NOT_BLANK = re.compile(rb"\S")
FILLED_LINE = re.compile(rb"\S[^\r\n]*")
# The mark comes first, and then the look behind it, because a search for a literal start is far quicker.
INNER_BOM = re.compile(rb"\xef\xbb\xbf(?<![^\r\n]...)(?:\xef\xbb\xbf)*")


class LineBlock(NamedTuple):
    """Some whole lines of a stream. The flags are those of the `Chunk` that is made of it."""

    data: memoryview
    ends_shard: bool = False
    urgent: bool = False


class Lines(NamedTuple):
    """A block of bytes, and where each of its lines starts and ends."""

    data: memoryview
    starts: Int64s
    ends: Int64s
    numbers: Int64s  # from 0, counting the blank lines that were left out
    total: int  # with those blank lines
    digest_suffix: str = ""  # marks bytes that were cut in another way than usual, and so give other records

    def digest(self) -> str:
        return checksum(self.data) + self.digest_suffix


def lines_of(data: memoryview, reading: Reading, keep_blank: bool) -> Lines:
    """Return a block's lines, without the byte order marks that `cat` leaves at the start of some."""
    lines = split_lines(data, keep_blank, reading.keep_cr)
    if _may_have_marks(lines) and INNER_BOM.search(data):
        unmarked = INNER_BOM.sub(b"", data)
        if keep_blank and unmarked[-1:] in (b"", b"\n", b"\r") and data[-1] not in b"\r\n":
            unmarked += b"\n"  # the last line was only a mark, and keeps its place
        lines = split_lines(memoryview(unmarked), keep_blank, reading.keep_cr)
    check_sizes(lines, reading)
    return lines


def _may_have_marks(lines: Lines) -> bool:
    first_byte = codecs.BOM_UTF8[0]
    owner: Any = lines.data.obj
    if len(owner) < 8 * SLACK_BYTES and first_byte not in owner:  # for a small file, quicker than numpy
        return False
    return first_byte in np.frombuffer(lines.data, np.uint8).take(lines.starts).tobytes()


def split_lines(data: memoryview, keep_blank: bool, keep_cr: bool) -> Lines:
    """Return a block's lines. With `keep_cr`, which needs `keep_blank`, a lone CR is text and does not end one."""
    lines = Lines(data, *_native.split_lines(data, keep_blank))
    if not keep_cr:
        return lines
    after_feed = np.frombuffer(data, np.uint8)[lines.starts[1:] - 1] == ord("\n")
    if after_feed.all():
        return lines
    starts, ends = lines.starts[np.append(True, after_feed)], lines.ends[np.append(after_feed, True)]
    return Lines(data, starts, ends, np.arange(len(starts)), len(starts), digest_suffix="+cr")


def joined_lines(lines: Lines, indices: Int64s) -> Bytes:
    """Return the bytes of those lines, each ended by LF."""
    starts = lines.starts[indices]
    sizes = lines.ends[indices] - starts
    places = offsets_of(sizes + 1)
    out = np.empty(places[-1], np.uint8)
    _native.copy_spans(
        out, [np.frombuffer(lines.data, np.uint8)], np.zeros_like(sizes), starts, sizes, places[:-1]
    )
    out[places[1:] - 1] = ord("\n")
    return out


def check_sizes(lines: Lines, reading: Reading) -> None:
    if len(lines.data) > reading.max_document_bytes:
        over = lines.numbers[lines.ends - lines.starts > reading.max_document_bytes]
        if over.size:
            raise Oversized(int(over[0]))


def line_end(data: bytes | bytearray, start: int) -> int | None:
    """Return the index just past the first line end at or after `start`, or None if there is none yet.

    A CR that ends `data` does not count, as an LF may follow it.
    """
    feed = data.find(b"\n", start)
    search_end = len(data) - 1 if feed < 0 else max(start, feed - 1)
    lone_cr = data.find(b"\r", start, search_end)
    if lone_cr >= 0:
        return lone_cr + 1
    return feed + 1 if feed >= 0 else None


def count_lines(data: Bytes) -> int:
    return _native.split_lines(data, False)[3]


def without_bom(data: memoryview) -> memoryview:
    return data[3:] if bytes(data[:3]) == codecs.BOM_UTF8 else data


def read_block(source: Source | ReadAhead, start: int, stop: int, limit: int) -> memoryview:
    """Return the lines of a plain file that begin in [start, stop). `limit` bounds the last one's bytes."""
    base = max(start - 1, 0)
    data: bytes | bytearray = source.read_at(base, stop - base + SLACK_BYTES)
    first = line_end(data, 0) if start else 0
    if first is None or first >= stop - base:
        return memoryview(b"")
    searched = stop - base - 1
    while (last := line_end(data, searched)) is None and base + len(data) < (source.size or 0):
        if len(data) - (stop - base) > limit:
            raise Oversized(count_lines(memoryview(data)[first : stop - base]) - 1)
        searched = len(data) - 1
        more = source.read_at(base + len(data), BLOCK_BYTES // 4)
        if len(data) < 2 * BLOCK_BYTES:
            data = b"".join((data, more))  # a join releases the GIL
        else:  # in place, so that a very long document is held once
            data = data if isinstance(data, bytearray) else bytearray(data)
            data += more
    block = memoryview(data)[first:last]
    return block if start else without_bom(block)


def range_blocks(source: Source, start: int, stop: int, limit: int) -> Iterator[memoryview]:
    """Yield the lines that begin in [start, stop), in blocks. A remote file's blocks are cut from large requests."""
    ahead = ReadAhead(source, max(start - 1, 0), stop + SLACK_BYTES) if source.is_remote else None
    with closing(ahead) if ahead else nullcontext():
        for first in range(start, stop, BLOCK_BYTES):
            yield read_block(ahead or source, first, min(first + BLOCK_BYTES, stop), limit)


def lines_before(extent: Extent) -> int:
    """Return the number of lines, or rows, of the file before the extent. It may have to read all of them."""
    if extent.first_line is not None or extent.kind != "bytes":
        return extent.first_line or 0
    return sum(map(count_lines, range_blocks(extent.source, 0, extent.start, ENDLESS)))


def place_in(extent: Extent, line: int) -> str:
    """Return `file:line` for a message, given a line or row that is counted from 0 at the extent's start."""
    return f"{extent.source.shown}:{lines_before(extent) + line + 1}"


def stream_blocks(
    source: Source, reading: Reading, budget: Budget, unit: str = "line"
) -> Iterator[LineBlock]:
    """Yield blocks of whole units: "line", "feed" (a line that only LF ends), "paragraph" or "file".

    The blocks depend on the bytes alone, unless the budget is live: then a pipe that pauses ends one early.
    """
    small = source.size and source.size <= budget.wanted and reading.encoding == "utf-8"
    if small and (whole := source.read_plain(budget.wanted)):
        yield LineBlock(without_bom(memoryview(whole)), budget.spend(len(whole)))
        return
    with source.open(reading.encoding) as stream:
        feed = _Feed(stream, source.stream if budget.live and unit == "line" else None)
        at_start = True
        while True:
            data, urgent = feed.take(budget.wanted, unit, reading.max_document_bytes)
            if not data:
                return
            ends_shard = budget.spend(len(data))
            if at_start:
                data, at_start = without_bom(data), False
            yield LineBlock(data, ends_shard, urgent)


class _Feed:
    """A stream from which whole units are taken. `pipe` is its file, if a pause in that should end a block."""

    def __init__(self, stream: Any, pipe: Any) -> None:
        self._stream, self._pipe = stream, pipe
        self._data: bytes | bytearray = b""
        self._ended = False
        self._read = stream.read1 if isinstance(stream, UncopiedStream) else stream.read

    def take(self, wanted: int, unit: str, limit: int) -> tuple[memoryview, bool]:
        """Return the bytes up to the first unit's end at or past `wanted`, and whether the pipe has paused."""
        if self._pipe is None:
            self._fill(wanted + SLACK_BYTES)
        searched, unseen = wanted - 1, 0
        while (end := self._find_end(unit, searched)) is None and not self._ended:
            size = len(self._data)
            if self._pipe is not None and self._paused():
                if (end := self._data.rfind(b"\n", unseen) + 1) > 0:
                    break
                unseen = size
            if size - wanted > limit:
                raise Oversized(count_lines(self._data[:wanted]) - 1 if unit in ("line", "feed") else 0)
            searched = max(searched, size - (SLACK_BYTES if unit == "paragraph" else 1))
            self._extend(max(wanted - size, 0) + SLACK_BYTES)
        data, end = self._data, len(self._data) if end is None else end
        self._data = data[end:]
        return memoryview(data)[:end], self._pipe is not None and self._paused()

    def _fill(self, size: int) -> None:
        """Read until `size` bytes are waiting. They are copied just once, by a join, which releases the GIL."""
        parts, missing = [bytes(self._data)], size - len(self._data)
        while missing > 0 and not self._ended:
            parts.append(self._read(missing))
            missing -= len(parts[-1])
            self._ended = not parts[-1]
        self._data = b"".join(parts)

    def _extend(self, count: int) -> None:
        """Read some more, and append it in place, so that a very long document is held once."""
        more = self._stream.read(count) if self._pipe is None else self._stream.read1(count)
        self._ended = not more
        if not isinstance(self._data, bytearray):
            self._data = bytearray(self._data)
        self._data += more

    def _find_end(self, unit: str, start: int) -> int | None:
        if unit == "line":
            return line_end(self._data, start)
        if unit == "feed":
            feed = self._data.find(b"\n", start)
            return feed + 1 if feed >= 0 else None
        match = PARAGRAPH_END.search(self._data, start) if unit == "paragraph" else None
        return match.end() if match else None

    def _paused(self) -> bool:
        return not select.select([self._pipe], [], [], 0)[0]


def oversized(source: Source, line: int, reading: Reading) -> Exception:
    """Return the error for a line, counted from 1, that is over the limit on a document."""
    if "json" in (reading.format, source.suffix):
        advice = "If the file is one JSON array, turn it into JSON Lines with `jq -c '.[]'`"
        return too_large(f"{source.shown}:{line}", reading, "a line", advice)
    return too_large(f"{source.shown}:{line}", reading)
