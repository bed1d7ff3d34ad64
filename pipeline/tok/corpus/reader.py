"""Reading a job: its chunks go to the workers, and come back in order as blocks of documents."""

import functools
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.base.jobs import Runtime
from tok.corpus.formats import range_chunks, stream_chunks
from tok.corpus.lines import count_lines, oversized, read_block
from tok.corpus.options import Reading
from tok.corpus.plan import ReadJob, Span
from tok.corpus.records import BLOCK_BYTES, Budget, Chunk, Fault, Parsed, Records, ready
from tok.corpus.slices import ENDLESS
from tok.corpus.sources import Oversized, check_unchanged

T = TypeVar("T")
MOST_CHUNKS_TOGETHER = 64  # of small files, which a worker gets as one


class Item(NamedTuple):
    span: int  # its index in the job
    shard: int  # likewise
    chunk: Chunk
    first: int | None  # the number of its first record, if the job numbers them


class Block(NamedTuple, Generic[T]):
    """What a worker made of a chunk."""

    span: int
    shard: int
    line: int  # the lines of its span before it
    line_count: int
    records: int
    value: T
    place: Callable[[Fault], tuple[str, int]]  # the file and the line of one of its faults


class BadLine(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def parse_chosen(records: Records, first: int | None, job: ReadJob, reading: Reading) -> Parsed:
    """The records that the job's choice wants. A bad one stops the run, unless bad ones are skipped."""
    count = len(records.lines)
    chosen: Int64s = np.arange(count) if job.choice.is_everything else job.choice.among(first or 0, count)
    parsed = records.parse(chosen)
    if not parsed.faults:
        return parsed
    if not reading.skip_errors:
        raise BadLine(records.placed(parsed.faults[0]))
    return parsed._replace(faults=list(map(records.placed, parsed.faults)))


def read_job(
    job: ReadJob,
    reading: Reading,
    runtime: Runtime,
    work: Callable[[Records, Item], T],
    *,
    to_end: bool = False,
    live: bool = False,
) -> Iterator[Block[T]]:
    """work(records, item) for each chunk. `to_end` reads on past the last record that is chosen."""

    def run(item: Item) -> tuple[Item, int, int, int, T]:
        try:
            records = item.chunk.load()
            return item, records.line_count, len(records.lines), records.size, work(records, item)
        except (BadLine, Oversized) as error:
            raise _InSpan(item.span, error) from None

    def place(span: int, line: int, fault: Fault) -> tuple[str, int]:
        return job.spans[span].source.files[fault.file].shown, lines_before(span) + line + fault.line + 1

    lines_before = functools.cache(lambda span: _first_line(job.spans[span]))
    lines = [0] * len(job.spans)
    shown = [0] * len(job.spans)
    unsized = job.once
    items = _items(job, reading, to_end, live)
    try:
        with closing(runtime.workers.map(run, items, lambda item: item.chunk.urgent, _weight)) as results:
            for item, line_count, records, size, value in results:
                line = lines[item.span]
                locate = functools.partial(place, item.span, line)
                yield Block(item.span, item.shard, line, line_count, records, value, locate)
                lines[item.span] += line_count
                span = job.spans[item.span]
                step = size if unsized else min(_stored(span, size), span.size - shown[item.span])
                shown[item.span] += step
                runtime.advance(step)
    except _InSpan as found:
        source, error, line = job.spans[found.span].source, found.error, lines[found.span]
        if isinstance(error, Oversized):
            raise oversized(source, lines_before(found.span) + line + error.line + 1, reading) from None
        check_unchanged([source])
        raise fault_error(place(found.span, line, error.fault), error.fault) from None
    runtime.advance(max(0, job.size - sum(shown)))


def fault_error(place: tuple[str, int], fault: Fault) -> TokError:
    return TokError(f"{place[0]}:{place[1]}: {fault.cause}", fault.advice)


class _InSpan(Exception):
    def __init__(self, span: int, error: BadLine | Oversized) -> None:
        self.span, self.error = span, error


def _weight(item: Item) -> float:
    size = item.chunk.size
    return 1 if size is None else max(2 * size / BLOCK_BYTES, 1 / MOST_CHUNKS_TOGETHER)


def _stored(span: Span, size: int) -> int:
    """About how many bytes on disk gave `size` bytes of text."""
    return size // 3 if span.source.is_compressed or span.source.suffix == "parquet" else size


def _first_line(span: Span) -> int:
    """The lines of the file before the span. Counting them is left until a message needs them."""
    if span.first_line is not None or span.kind != "bytes":
        return span.first_line or 0
    starts = range(0, span.start, BLOCK_BYTES)
    return sum(
        count_lines(read_block(span.source, s, min(s + BLOCK_BYTES, span.start), ENDLESS)) for s in starts
    )


def _items(job: ReadJob, reading: Reading, to_end: bool, live: bool) -> Iterator[Item]:
    wanted_until = ENDLESS if to_end else max(stop for _, stop in job.choice.ranges)
    numbered = not job.choice.is_everything
    shard = number = 0
    for index, span in enumerate(job.spans):
        number = number if span.first_record is None else span.first_record
        try:
            for chunk in _chunks(span, job.shard_bytes, reading, live):
                if numbered:
                    records = chunk.load()
                    yield Item(index, shard, ready(records, chunk.ends_shard, chunk.urgent), number)
                    number += len(records.lines)
                else:
                    yield Item(index, shard, chunk, None)
                shard += chunk.ends_shard
                if (
                    number >= wanted_until and not span.source.is_compressed
                ):  # an archive's checksum comes last
                    return
        except Oversized as error:
            raise _InSpan(index, error) from None


def _chunks(span: Span, shard_bytes: int, reading: Reading, live: bool) -> Iterator[Chunk]:
    if span.kind == "bytes":
        return range_chunks(span.source, span.start, span.stop, reading)
    if span.kind == "groups":
        from tok.corpus.arrow import parquet_chunks

        return parquet_chunks(span.source, span.start, span.stop, Budget(ENDLESS), reading)
    return stream_chunks(span.source, shard_bytes, reading, live)
