"""Dividing a split into jobs, from names, sizes and headers alone."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from tok.base.hashing import digest
from tok.corpus.formats import has_byte_ranges, named_format
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES
from tok.corpus.slices import Choice
from tok.corpus.sources import Source

MOST_FILES_IN_A_JOB = 4096
USUAL_COMPRESSION = 4


class Span(msgspec.Struct, frozen=True, gc=False):
    """A stream from start to end, the lines that begin in a range of bytes, or a range of row groups."""

    source: Source
    size: int  # of input as stored, for progress; 0 if unknown
    kind: Literal["stream", "bytes", "groups"] = "stream"
    start: int = 0
    stop: int = 0
    first_record: int | None = None  # in its split; None: follows on from the span before
    first_line: int | None = None  # in its file, from 0, if known

    def identity(self) -> tuple[object, ...]:
        return [(file.name, file.size) for file in self.source.files], self.kind, self.start, self.stop


@dataclass(frozen=True)
class ReadJob:
    spans: tuple[Span, ...]
    shard_bytes: int
    choice: Choice = Choice()  # noqa: RUF009 - it is frozen

    @property
    def size(self) -> int:
        return sum(span.size for span in self.spans)

    @property
    def once(self) -> bool:
        """Whether it must be read again on each run, because nothing says whether it changed."""
        return any(file.size is None for span in self.spans for file in span.source.files)

    @property
    def hint(self) -> str:
        """Empty if only the content can tell."""
        files = [file for span in self.spans for file in span.source.files]
        return digest([file.hint for file in files]) if all(f.settled and f.hint for f in files) else ""

    def describe(self) -> str:
        first, more = self.spans[0], len(self.spans) - 1
        where = f", {first.kind} {first.start:,} to {first.stop:,}" if first.kind != "stream" else ""
        return first.source.name + where + f" and {more:,} more" * bool(more)

    def identity(self) -> tuple[object, ...]:
        numbered = None if self.choice.is_everything else (self.choice, [s.first_record for s in self.spans])
        return [span.identity() for span in self.spans], self.shard_bytes, numbered


def plan_jobs(sources: list[Source], shard_bytes: int, reading: Reading) -> list[ReadJob]:
    runs: list[list[Span]] = []
    room = -1  # what the last job can still take
    for source in sources:
        weight = _weight(source, reading)
        spans = list(_spans(source, weight, shard_bytes, reading))
        if len(spans) == 1 and weight is not None and weight <= room and len(runs[-1]) < MOST_FILES_IN_A_JOB:
            runs[-1] += spans
            room -= weight
        else:
            runs += [[span] for span in spans]
            room = -1 if weight is None or len(spans) > 1 else shard_bytes - weight
    return [ReadJob(tuple(run), shard_bytes) for run in runs]


def _weight(source: Source, reading: Reading) -> int | None:
    """A guess at its bytes of text."""
    packed, weight = named_format(source, reading) == "parquet", 0
    for file in source.files:
        if file.size is None:
            return None
        weight += file.size * (USUAL_COMPRESSION if packed or file.is_compressed else 1)
    return weight


def _spans(source: Source, weight: int | None, shard_bytes: int, reading: Reading) -> Iterator[Span]:
    size = sum(file.size or 0 for file in source.files) if source.partners else source.size or 0
    large = weight is not None and weight > min(shard_bytes, BLOCK_BYTES)
    if large and has_byte_ranges(source, reading):
        count = -(-size // shard_bytes)
        edges = [size * i // count for i in range(count + 1)]  # equal jobs finish together
        for start, stop in itertools.pairwise(edges):
            yield Span(source, stop - start, "bytes", start, stop)
    elif (
        (weight or 0) > shard_bytes
        and named_format(source, reading) == "parquet"
        and not source.is_compressed
    ):
        yield from _group_spans(source, size, shard_bytes)
    else:
        yield Span(source, size)


def _group_spans(source: Source, size: int, shard_bytes: int) -> Iterator[Span]:
    from tok.corpus.arrow import row_groups

    groups = row_groups(source)
    total = max(1, sum(group_bytes for _, group_bytes in groups))
    start = first_row = rows = held = 0
    for stop, (group_rows, group_bytes) in enumerate(groups, 1):
        rows, held = rows + group_rows, held + group_bytes
        if held >= shard_bytes or stop == len(groups):
            yield Span(source, size * held // total, "groups", start, stop, first_line=first_row)
            start, first_row, held = stop, rows, 0
    if not groups:
        yield Span(source, size)
