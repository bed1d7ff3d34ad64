"""Files paired by line: one for each field."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.base.errors import TokError, require
from tok.base.hashing import digest
from tok.corpus.formats import ToRecords, line_format, named_format, to_records
from tok.corpus.lines import NOT_BLANK, count_lines, stream_blocks
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES, Budget, Chunk, Parsed, Records
from tok.corpus.sources import Source
from tok.corpus.text import text_records


class _Side:
    """One file, handed out by the line."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source, self._reading = source, reading
        self._blocks = stream_blocks(source, reading, Budget(BLOCK_BYTES))
        self._convert: ToRecords | None = None
        self._data = memoryview(b"")
        self.ends: Int64s = np.empty(0, np.int64)  # just past each line that is waiting
        self.taken = 0

    def refill(self) -> bool:
        while not len(self.ends) and (block := next(self._blocks, None)):
            self._data = block.data
            starts = _native.split_lines(block.data, True)[0]
            self.ends = np.append(starts[1:], len(block.data))[: len(starts)]
            if self._convert is None and NOT_BLANK.search(block.data):
                format = line_format(self.source, block.data, self._reading)
                self._convert = to_records(self.source, format, block.data, self._reading, paired=True)
        return bool(len(self.ends))

    def take(self, count: int) -> functools.partial[Records]:
        size = int(self.ends[count - 1])
        data, self._data, self.ends = self._data[:size], self._data[size:], self.ends[count:] - size
        self.taken += count
        return functools.partial(
            self._convert or functools.partial(text_records, reading=self._reading), data
        )

    def total(self) -> int:
        """Its number of lines, not counting blank ones past those that were taken."""
        total = seen = self.taken
        for data in itertools.chain([self._data], (block.data for block in self._blocks)):
            filled = _native.split_lines(data, False)[2]
            total = seen + int(filled[-1]) + 1 if len(filled) else total
            seen += count_lines(data)
        return total


def paired_chunks(source: Source, shard_bytes: int, reading: Reading) -> Iterator[Chunk]:
    require(
        reading.docs == "line"
        and not reading.keep
        and all(named_format(file, reading) in (None, "text", "jsonl") for file in source.files),
        f"{source.shown}: only lines of text or JSON Lines can be paired, with no --keep or --docs",
        "For a table, name its columns instead: --field en --field pt",
    )
    each = Reading(
        format=reading.format,
        encoding=reading.encoding,
        skip_errors=reading.skip_errors,
        max_document_bytes=reading.max_document_bytes,
        keep_blank=True,
    )
    sides, budget = [_Side(file, each) for file in source.files], Budget(shard_bytes)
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
    sides = [load() for load in loads]

    def parse(indices: Int64s) -> Parsed:
        parsed = [side.parse(indices) for side in sides]
        faults = {f.record: f._replace(file=i) for i, part in enumerate(parsed) for f in part.faults}
        if not faults:
            return Parsed(indices, [part.texts[0] for part in parsed])
        good = indices[np.all([np.isin(indices, part.indices) for part in parsed], axis=0)]
        return Parsed(good, [side.parse(good).texts[0] for side in sides], faults=sorted(faults.values()))

    size = sum(side.size for side in sides)
    return Records(
        sides[0].lines, sides[0].line_count, size, parse, lambda: digest([s.digest() for s in sides])
    )
