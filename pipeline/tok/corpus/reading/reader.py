"""Reading a job: its chunks go to the workers, and come back in order as blocks.

A worker does not know how many lines came before its chunk. So a fault carries its line within the chunk, and gets its
line in the file here, as the blocks come back in order.
"""

import functools
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.corpus.composing.wrapping import with_composed
from tok.corpus.formats.interface import Extent
from tok.corpus.formats.lines import lines_before, oversized
from tok.corpus.formats.registry import reader_of
from tok.corpus.options import Reading
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.records import BLOCK_BYTES, Budget, Chunk, Fault, Records, ready
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.where import only_matching
from tok.corpus.sources.changes import check_unchanged
from tok.corpus.sources.source import Oversized
from tok.run.jobs import Runtime
from tok.run.workers import Workers

T = TypeVar("T")
MOST_CHUNKS_TOGETHER = 64  # a worker gets up to so many chunks of small files at once
MOST_SAMPLED_TOGETHER = 4  # and so many full chunks, if few of their records are chosen


class PlacedChunk(NamedTuple):
    """A chunk, and where it lies in its job."""

    extent: int  # the index of its extent among the job's
    shard: int  # the index of its shard among the job's
    number: int  # its own index among the job's chunks
    chunk: Chunk
    first: int | None = None  # the number of its first record, if the job numbers them


class Block(NamedTuple, Generic[T]):
    """What a worker made of a chunk."""

    extent: int
    shard: int
    line: int  # the lines of its extent before it
    line_count: int
    records: int
    value: T
    place: Callable[[Fault], tuple[str, int]]  # gives the file and the line of one of its faults


class BadLine(Exception):
    """A bad record stops the run. `read_job` turns this into an error with the file and the line."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def chosen_indices(records: Records, first: int | None, job: ReadJob) -> Int64s:
    count = len(records.lines)
    return np.arange(count) if job.choice.is_everything else job.choice.among(first or 0, count)


def release_input(records: Records, parsed_indices: Int64s) -> None:
    """Free the input of a very long document, if all the records have been parsed."""
    if records.release and len(parsed_indices) == len(records.lines):
        records.release()


def placed_faults(records: Records, faults: Sequence[Fault], reading: Reading) -> list[Fault]:
    """Return the faults with their lines if bad records are skipped, and else raise the first of them."""
    if faults and not reading.skip_errors:
        raise BadLine(records.placed(faults[0]))
    return list(map(records.placed, faults))


def read_job(
    job: ReadJob,
    reading: Reading,
    runtime: Runtime,
    work: Callable[[Records, PlacedChunk], T],
    *,
    to_end: bool = False,
    live: bool = False,
) -> Iterator[Block[T]]:
    """Yield a block for each of the job's chunks, in order, with what `work` made of it on a worker.

    `to_end` reads on past the last record that is chosen. `live` hands on what a pipe has given as soon as it pauses.
    """

    def run(placed: PlacedChunk) -> tuple[PlacedChunk, int, int, int, T]:
        try:
            records = only_matching(with_composed(placed.chunk.load(), reading), reading)
            if records.finding:
                job.findings.add(job.extents[placed.extent].source.shown, records.finding)
            return placed, records.line_count, len(records.lines), records.size, work(records, placed)
        except (BadLine, Oversized) as error:
            raise _InExtent(placed.extent, error) from None

    def place(extent: int, line: int, fault: Fault) -> tuple[str, int]:
        return job.extents[extent].source.files[fault.file].shown, first_line(extent) + line + fault.line + 1

    first_line = functools.cache(lambda extent: lines_before(job.extents[extent]))
    lines = [0] * len(job.extents)  # of each extent, in the blocks that have been yielded
    reported = [0] * len(job.extents)  # the bytes of each that have been reported as progress
    unsized = job.once
    if not job.choice.is_everything:
        chunks = _numbered(job, reading, runtime.workers, to_end, live)
    else:
        chunks = _chunks(job, reading, live)
    weight = functools.partial(_weight, job)
    results = runtime.workers.map(run, chunks, lambda placed: placed.chunk.urgent, weight)
    try:
        with closing(chunks), closing(results):
            for placed, line_count, records, size, value in results:
                line = lines[placed.extent]
                locate = functools.partial(place, placed.extent, line)
                yield Block(placed.extent, placed.shard, line, line_count, records, value, locate)
                lines[placed.extent] += line_count
                if not unsized:
                    extent = job.extents[placed.extent]
                    size = min(_stored(extent, size, reading), extent.size - reported[placed.extent])
                reported[placed.extent] += size
                runtime.advance(size)
    except _InExtent as found:
        source, error, line = job.extents[found.extent].source, found.error, lines[found.extent]
        if isinstance(error, Oversized):
            raise oversized(source, first_line(found.extent) + line + error.line + 1, reading) from None
        check_unchanged([source])  # a file that is being written may end in half a record
        raise fault_error(place(found.extent, line, error.fault), error.fault) from None
    runtime.advance(max(0, job.size - sum(reported)))


def fault_error(place: tuple[str, int], fault: Fault) -> TokError:
    return TokError(f"{place[0]}:{place[1]}: {fault.cause}", fault.advice)


class _InExtent(Exception):
    """An error from a worker, with the index of the extent in which it arose."""

    def __init__(self, extent: int, error: BadLine | Oversized) -> None:
        self.extent, self.error = extent, error


def _weight(job: ReadJob, placed: PlacedChunk) -> float:
    """Return the chunk's share of the least work that is worth handing to a worker."""
    size = placed.chunk.size
    weight = 1 if size is None else max(2 * size / BLOCK_BYTES, 1 / MOST_CHUNKS_TOGETHER)
    return weight * max(job.choice.fraction, 1 / MOST_SAMPLED_TOGETHER)


def _stored(extent: Extent, size: int, reading: Reading) -> int:
    """Return about how many bytes on disk gave `size` bytes of text."""
    return size // 3 if extent.source.is_compressed or reader_of(extent.source, reading).compresses else size


def _numbered(
    job: ReadJob, reading: Reading, workers: Workers, to_end: bool, live: bool
) -> Generator[PlacedChunk, None, None]:
    """Yield the chunks with their records' numbers, and stop once no more records are wanted."""
    wanted_until = ENDLESS if to_end else max(stop for _, stop in job.choice.ranges)
    number = 0
    last_extent: Extent | None = None
    with closing(_loaded(job, reading, workers, live)) as loaded:
        for placed in loaded:
            extent = job.extents[placed.extent]
            if extent is not last_extent:
                number = number if extent.first_record is None else extent.first_record
                last_extent = extent
            yield placed._replace(first=number)
            number += len(placed.chunk.load().lines)
            # A compressed file is read to its end, since its checksum comes last.
            if number >= wanted_until and extent.source.access.has_ranges and not extent.source.is_compressed:
                return


def _loaded(
    job: ReadJob, reading: Reading, workers: Workers, live: bool
) -> Generator[PlacedChunk, None, None]:
    """Yield the chunks loaded, since a record's number needs the count of all before it. The workers load ahead."""

    def load(placed: PlacedChunk) -> PlacedChunk:
        try:
            chunk = placed.chunk
            return placed._replace(chunk=ready(chunk.load(), chunk.ends_shard, chunk.urgent))
        except Oversized as error:
            raise _InExtent(placed.extent, error) from None

    chunks = _chunks(job, reading, live)
    if job.once:
        yield from map(load, chunks)  # reading ahead in a pipe could wait for what is not wanted
    else:
        yield from workers.map(load, chunks, weight=functools.partial(_weight, job))


def _chunks(job: ReadJob, reading: Reading, live: bool) -> Generator[PlacedChunk, None, None]:
    shard, numbers, reading = 0, itertools.count(), reading.for_readers()
    for index, extent in enumerate(job.extents):
        reader, budget = reader_of(extent.source, reading), Budget(job.shard_bytes, live)
        try:
            for chunk in reader.chunks(extent, budget, reading):
                yield PlacedChunk(index, shard, next(numbers), chunk)
                shard += chunk.ends_shard
        except Oversized as error:
            raise _InExtent(index, error) from None
