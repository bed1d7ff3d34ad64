"""Dividing a split's sources into jobs of about one shard each.

A large file gives a job for each extent, and small files share one. Only names, sizes and headers decide that, so
every machine lists the same jobs without reading the corpus.
"""

import functools
from dataclasses import dataclass, field, replace

import msgspec

from tok.base.hashing import digest
from tok.corpus.findings import Findings
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.formats.registry import extents_of, reader_of
from tok.corpus.options import Reading
from tok.corpus.selection.slices import RecordChoice
from tok.corpus.sources.source import USUAL_COMPRESSION, Source, files_of

MOST_FILES_IN_A_JOB = 4096
JOB_SIZES = (16_000_000, 32_000_000, 64_000_000, 128_000_000, 256_000_000)
ENOUGH_JOBS = 256
# Raise it with any change to what a file reads as. A rerun then trusts no stored hint. It compares the
# chunks' digests, and reuses just the jobs that read the same.
READERS_REVISION = 4


@dataclass(frozen=True)
class ReadJob:
    """The extents that one job reads in turn, and which of their records it wants."""

    extents: tuple[Extent, ...]
    shard_bytes: int
    choice: RecordChoice = RecordChoice()  # noqa: RUF009 - it is frozen
    findings: Findings = field(default_factory=Findings, compare=False)

    @functools.cached_property
    def size(self) -> int:
        return sum([extent.size for extent in self.extents])

    @property
    def files(self) -> list[Source]:
        return files_of([extent.source for extent in self.extents])

    @property
    def known_size(self) -> int | None:
        """Return its bytes as stored, or None if it reads a stream."""
        return None if self.once else self.size

    @functools.cached_property
    def once(self) -> bool:
        """Tell whether it must be read again on each run, because nothing says whether it changed."""
        return None in [file.size for file in self.files]

    @property
    def hint(self) -> str:
        """Return a digest that changes whenever its files do, or "" if only their content can show a change."""
        hints = [file.settled and file.hint for file in self.files]
        return digest(READERS_REVISION, hints) if all(hints) else ""

    def text_bytes(self, reading: Reading) -> int:
        """Return a guess at its bytes once they are decompressed."""
        return sum(
            extent.size * _expansion(extent.source, reader_of(extent.source, reading))
            for extent in self.extents
        )

    def numbered_from(self, record: int) -> "ReadJob":
        first, *rest = self.extents
        return replace(self, extents=(msgspec.structs.replace(first, first_record=record), *rest))

    def describe(self) -> str:
        first, more = self.extents[0], len(self.extents) - 1
        where = f", {first.kind} {first.start:,} to {first.stop:,}" if first.kind != "stream" else ""
        return first.source.name + where + (f" and {more:,} more" if more else "")

    def identity(self) -> tuple[object, ...]:
        """Return all that decides which records it reads, and where its shards end."""
        numbered = None
        if not self.choice.is_everything:
            numbered = self.choice, [extent.first_record for extent in self.extents]
        return [extent.identity() for extent in self.extents], self.shard_bytes, numbered


def usual_job_bytes(sources: list[Source], reading: Reading, holds_gil: bool = False) -> int:
    """Return the largest of the sizes that leaves enough jobs for a large machine, whichever machine this is.

    Jobs gain nothing by being smaller than a file that one job must read whole. And one job's threads get through a
    small corpus sooner than several jobs would, unless the work holds the GIL.
    """
    total = longest_stream = 0
    for source in sources:
        reader = reader_of(source, reading)
        weight, holds_gil = _weight(source, reader), holds_gil or reader.is_slow
        if weight is None:
            return JOB_SIZES[-1]
        total += weight
        if source.is_compressed:
            longest_stream = max(longest_stream, weight)
        if source.member and source.archive and not source.is_reached_directly:
            longest_stream = max(longest_stream, USUAL_COMPRESSION * (source.archive.size or 0))
    if total <= JOB_SIZES[-1] and not holds_gil:
        return JOB_SIZES[-1]
    wanted = max(total // ENOUGH_JOBS, longest_stream)
    return max((size for size in JOB_SIZES if size <= wanted), default=JOB_SIZES[0])


def divide_into_jobs(sources: list[Source], shard_bytes: int, reading: Reading) -> list[ReadJob]:
    runs: list[list[Extent]] = []
    room = -1  # the bytes that the last job can still take
    for source in sources:
        reader = reader_of(source, reading)
        weight, extents = _weight(source, reader), extents_of(source, reader, shard_bytes, reading)
        if weight is None or len(extents) > 1:
            runs += [[extent] for extent in extents]
            room = -1
        elif weight <= room and len(runs[-1]) < MOST_FILES_IN_A_JOB:
            runs[-1] += extents
            room -= weight
        else:
            runs.append(extents)
            room = shard_bytes - weight
    return [ReadJob(tuple(run), shard_bytes) for run in runs]


def _weight(source: Source, reader: FormatReader) -> int | None:
    """Return a guess at the source's bytes of text, or None if its size is not known."""
    weight = None if source.size is None else source.size * _expansion(source, reader)
    for partner in source.partners:
        more = _weight(partner, reader)
        weight = None if weight is None or more is None else weight + more
    return weight


def _expansion(file: Source, reader: FormatReader) -> int:
    return USUAL_COMPRESSION if reader.compresses or file.is_compressed else 1
