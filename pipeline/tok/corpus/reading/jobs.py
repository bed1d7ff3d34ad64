"""Dividing a split into jobs, from names, sizes and headers alone."""

from dataclasses import dataclass, field, replace

import msgspec

from tok.base.hashing import digest
from tok.corpus.findings import Findings
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.formats.registry import extents_of, reader_of
from tok.corpus.options import Reading
from tok.corpus.selection.slices import RecordChoice
from tok.corpus.sources.source import USUAL_COMPRESSION, Source

MOST_FILES_IN_A_JOB = 4096
# Raise it with any change to what a file reads as. Hints from before then prove nothing, so a rerun compares the
# chunks' digests, and reuses just the jobs that read the same.
READERS_REVISION = 3


@dataclass(frozen=True)
class ReadJob:
    extents: tuple[Extent, ...]
    shard_bytes: int
    choice: RecordChoice = RecordChoice()  # noqa: RUF009 - it is frozen
    findings: Findings = field(default_factory=Findings, compare=False)

    @property
    def size(self) -> int:
        return sum(extent.size for extent in self.extents)

    @property
    def once(self) -> bool:
        """Whether it must be read again on each run, because nothing says whether it changed."""
        return any(file.size is None for extent in self.extents for file in extent.source.files)

    @property
    def hint(self) -> str:
        """Empty if only the content can tell."""
        files = [file for extent in self.extents for file in extent.source.files]
        if not all(file.settled and file.hint for file in files):
            return ""
        return digest(READERS_REVISION, [file.hint for file in files])

    def numbered_from(self, record: int) -> "ReadJob":
        first, *rest = self.extents
        return replace(self, extents=(msgspec.structs.replace(first, first_record=record), *rest))

    def describe(self) -> str:
        first, more = self.extents[0], len(self.extents) - 1
        where = f", {first.kind} {first.start:,} to {first.stop:,}" if first.kind != "stream" else ""
        return first.source.name + where + (f" and {more:,} more" if more else "")

    def identity(self) -> tuple[object, ...]:
        numbered = (
            None if self.choice.is_everything else (self.choice, [s.first_record for s in self.extents])
        )
        return [extent.identity() for extent in self.extents], self.shard_bytes, numbered


def divide_into_jobs(sources: list[Source], shard_bytes: int, reading: Reading) -> list[ReadJob]:
    runs: list[list[Extent]] = []
    room = -1  # what the last job can still take
    for source in sources:
        weight = _weight(source, reader_of(source, reading))
        extents = extents_of(source, shard_bytes, reading)
        if (
            len(extents) == 1
            and weight is not None
            and weight <= room
            and len(runs[-1]) < MOST_FILES_IN_A_JOB
        ):
            runs[-1] += extents
            room -= weight
        else:
            runs += [[extent] for extent in extents]
            room = -1 if weight is None or len(extents) > 1 else shard_bytes - weight
    return [ReadJob(tuple(run), shard_bytes) for run in runs]


def _weight(source: Source, reader: FormatReader) -> int | None:
    """A guess at its bytes of text."""
    weight = 0
    for file in source.files:
        if file.size is None:
            return None
        weight += file.size * (USUAL_COMPRESSION if reader.compresses or file.is_compressed else 1)
    return weight
