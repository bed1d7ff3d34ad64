"""The reader of files that are paired by line, one for each field.

Line n of every file makes record n. A stray CR must not shift one file against the other, so here it ends a line
only in a file that has no LF.
"""

import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from tok.base.arrays import Int64s
from tok.base.errors import TokError, require
from tok.base.hashing import digest
from tok.corpus.findings import Finding
from tok.corpus.formats.interface import Extent, FormatReader, named_format
from tok.corpus.formats.lines import NOT_BLANK, split_lines, stream_blocks
from tok.corpus.formats.linewise import ToRecords, to_records
from tok.corpus.formats.opening import line_format
from tok.corpus.formats.text import text_records
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES, Budget, Chunk, Parsed, Records
from tok.corpus.sources.source import Source

ONLY_LINES = "Only lines of text or JSON Lines can be paired."
FEED = re.compile(rb"\n")


class _Side:
    """One of the paired files, from which any number of lines can be taken at a time."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source, self._reading = source, reading
        self._blocks = stream_blocks(source, reading, Budget(BLOCK_BYTES), "feed")
        self._convert: ToRecords | None = None
        self._data = memoryview(b"")
        self.ends: Int64s = np.empty(0, np.int64)  # just past each line that is waiting
        self.taken = 0

    def refill(self) -> bool:
        """Read on if no line is waiting, and tell whether any is now."""
        while not len(self.ends) and (block := next(self._blocks, None)):
            self._data = block.data
            if not self.taken and FEED.search(block.data):
                self._reading = replace(self._reading, keep_cr=True)
            starts = split_lines(block.data, True, self._reading.keep_cr).starts
            self.ends = np.append(starts[1:], len(block.data))[: len(starts)]
            if self._convert is None and NOT_BLANK.search(block.data):
                format = line_format(self.source, block.data, self._reading)
                if format == "json":
                    raise TokError(f"{self.source.shown} is JSON whose records are not lines", ONLY_LINES)
                self._convert = to_records(self.source, format, block.data, self._reading, paired=True)
        return bool(len(self.ends))

    def take(self, count: int) -> functools.partial[Records]:
        """Take that many of the waiting lines, and return the function that makes records of them."""
        size = int(self.ends[count - 1])
        data, self._data, self.ends = self._data[:size], self._data[size:], self.ends[count:] - size
        self.taken += count
        convert = self._convert or functools.partial(text_records, reading=self._reading)
        return functools.partial(convert, data)

    def total(self) -> int:
        """Read to the end, and return the number of lines, less any blank ones at the end that were not taken."""
        total = seen = self.taken
        for data in itertools.chain([self._data], (block.data for block in self._blocks)):
            if filled := bytes(data).rstrip():
                total = seen + self._count(memoryview(filled))
            seen += self._count(data)
        return total

    def _count(self, data: memoryview) -> int:
        return split_lines(data, True, self._reading.keep_cr).total


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    source = extent.source
    require(
        reading.docs == "line"
        and not (reading.keep or reading.where)
        and all(named_format(file, reading) in (None, "text", "jsonl") for file in source.files),
        f"{source.shown}: only lines of text or JSON Lines can be paired, with no --keep, --where or --docs",
        "For a table, name its columns instead: --field en --field pt",
    )
    each = Reading(
        format=reading.format,
        encoding=reading.encoding,
        skip_errors=reading.skip_errors,
        max_document_bytes=reading.max_document_bytes,
        keep_blank=True,
    )
    sides = [_Side(file, each) for file in source.files]
    while all([side.refill() for side in sides]):  # noqa: C419 - each side must refill
        count = min(len(side.ends) for side in sides)
        sizes = np.sum([side.ends[:count] for side in sides], axis=0)
        count = min(count, int(np.searchsorted(sizes, budget.wanted)) + 1)
        loads = [side.take(count) for side in sides]
        yield Chunk(functools.partial(_joined, loads), budget.spend(int(sizes[count - 1])))
    totals = [side.total() for side in sides]
    if len(set(totals)) > 1:
        lengths = ", ".join(f"{side.source.shown} has {n:,}" for side, n in zip(sides, totals, strict=True))
        raise TokError(
            f"paired files differ in their number of lines: {lengths}",
            "Line n of each must belong to the same pair; find where they drift apart.",
        )


def _joined(loads: list[functools.partial[Records]]) -> Records:
    """Return records with a field from each side. A record is bad if it is bad on any side."""
    sides = [load() for load in loads]

    def parse(indices: Int64s) -> Parsed:
        parsed = [side.parse(indices) for side in sides]
        faults = {f.record: f._replace(file=i) for i, part in enumerate(parsed) for f in part.faults}
        unread = [name for part in parsed for name in part.unread]
        if not faults:
            return Parsed(indices, [part.texts[0] for part in parsed], unread=unread)
        good = indices[np.all([np.isin(indices, part.indices) for part in parsed], axis=0)]
        texts = [side.parse(good).texts[0] for side in sides]
        return Parsed(good, texts, faults=sorted(faults.values()), unread=unread)

    size = sum(side.size for side in sides)
    doubt = next((side.finding.doubt for side in sides if side.finding and side.finding.doubt), "")
    return Records(
        sides[0].lines,
        sides[0].line_count,
        size,
        parse,
        lambda: digest([side.digest() for side in sides]),
        Finding(doubt=f"in it or its partner, {doubt}") if doubt else None,
    )


READER = FormatReader(chunks)
