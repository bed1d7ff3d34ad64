"""Cutting bytes into blocks of whole lines. A line ends at LF, CRLF or CR, and nowhere else."""

import codecs
import re
import select
from collections.abc import Iterator
from typing import Any, NamedTuple

from tok import _native
from tok.base.arrays import Bytes
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES, Budget, too_large
from tok.corpus.sources import Oversized, Source

SLACK_BYTES = 1 << 15  # read past a block's end, in the hope of finding its last line's
PARAGRAPH_END = re.compile(rb"(?:\r\n|\n|\r(?!\n))[ \t\v\f]*(?:\r\n|\n|\r(?=[^\n]))")
NOT_BLANK = re.compile(rb"\S")


class LineBlock(NamedTuple):
    data: memoryview
    ends_shard: bool = False
    urgent: bool = False


def line_end(data: bytes | bytearray, start: int) -> int | None:
    """Just past the first line end at or after `start`. A CR that ends `data` may yet be half of one."""
    feed = data.find(b"\n", start)
    back = data.find(b"\r", start, len(data) - 1 if feed < 0 else max(start, feed - 1))
    return back + 1 if back >= 0 else feed + 1 if feed >= 0 else None


def count_lines(data: Bytes) -> int:
    return _native.split_lines(data, False)[3]


def without_bom(data: memoryview) -> memoryview:
    return data[3:] if bytes(data[:3]) == codecs.BOM_UTF8 else data


def read_block(source: Source, start: int, stop: int, limit: int) -> memoryview:
    """The lines of a plain file that begin in [start, stop)."""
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
        data = data if isinstance(data, bytearray) else bytearray(data)
        data += source.read_at(base + len(data), BLOCK_BYTES // 4)
    block = memoryview(data)[first:last]
    return block if start else without_bom(block)


def stream_blocks(
    source: Source, reading: Reading, budget: Budget, unit: str = "line", live: bool = False
) -> Iterator[LineBlock]:
    """Blocks of whole lines, of whole paragraphs, or the whole file.

    They depend on the bytes alone, unless `live`: then a pipe that pauses ends one early.
    """
    small = source.size and source.size <= budget.wanted and reading.encoding == "utf-8"
    if small and (whole := source.read_plain(budget.wanted)):
        yield LineBlock(without_bom(memoryview(whole)), budget.spend(len(whole)))
        return
    with source.open(reading.encoding) as stream:
        feed = _Feed(stream, source.stream if live and unit == "line" else None)
        at_start = True
        while True:
            data, urgent = feed.take(budget.wanted, unit, reading.max_document_bytes)
            if not data:
                return
            yield LineBlock(without_bom(data) if at_start else data, budget.spend(len(data)), urgent)
            at_start = False


class _Feed:
    def __init__(self, stream: Any, pipe: Any) -> None:
        self._stream, self._pipe = stream, pipe
        self._data = bytearray()
        self._ended = False

    def take(self, wanted: int, unit: str, limit: int) -> tuple[memoryview, bool]:
        """Up to the first unit's end at or past `wanted` bytes, and whether the pipe has paused."""
        data, searched, unseen = self._data, wanted - 1, 0
        while (end := self._find_end(unit, searched)) is None and not self._ended:
            if self._pipe is not None and self._paused():
                if (end := data.rfind(b"\n", unseen) + 1) > 0:
                    break
                unseen = len(data)
            if len(data) - wanted > limit:
                raise Oversized(count_lines(data[:wanted]) - 1 if unit == "line" else 0)
            searched = max(searched, len(data) - (1 if unit == "line" else SLACK_BYTES))
            count = max(wanted - len(data), 0) + SLACK_BYTES
            more = self._stream.read(count) if self._pipe is None else self._stream.read1(count)
            self._ended = not more
            data += more
        end = len(data) if end is None else end
        self._data = data[end:]
        return memoryview(data)[:end], self._pipe is not None and self._paused()

    def _find_end(self, unit: str, start: int) -> int | None:
        if unit == "line":
            return line_end(self._data, start)
        match = PARAGRAPH_END.search(self._data, start) if unit == "paragraph" else None
        return match.end() if match else None

    def _paused(self) -> bool:
        return not select.select([self._pipe], [], [], 0)[0]


def oversized(source: Source, line: int, reading: Reading) -> Exception:
    if "json" in (reading.format, source.suffix):
        advice = "If the file is one JSON array, turn it into JSON Lines with `jq -c '.[]'`"
        return too_large(f"{source.shown}:{line}", reading, "a line", advice)
    return too_large(f"{source.shown}:{line}", reading)
