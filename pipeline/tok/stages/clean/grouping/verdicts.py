"""What the grouping decides: a verdict on every record, and the counts and examples for the report."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tok.corpus.reading.lines import LineCounter, known_first_line
from tok.corpus.sources.source import Source
from tok.stages.clean.preparing import CleanJob
from tok.stages.clean.signing import Signed
from tok.storage.folders.files import File


class Verdict(msgspec.Struct):
    """The work files that say what becomes of one job's records."""

    causes: File  # a byte for each record
    dropped: File  # a row of DROPPED for each that is removed or skipped
    kept: int


class DuplicateGroup(msgspec.Struct):
    """Documents that duplicate one another, known by the first of them."""

    documents: int
    job: int  # of its first document
    record: int  # in that job
    extent: int
    line: int


class Removal(msgspec.Struct, array_like=True):
    """How many records of one extent went for one cause, and the first of them as a row of DROPPED."""

    documents: int
    cause: int
    place: tuple[int, int]
    match: tuple[int, int]
    item: int


class SampledRemoval(msgspec.Struct, array_like=True):
    """A record that went once it was compared with the others, and that its cause's sample shows."""

    rank: int
    job: int
    record: int  # in that job
    removal: Removal


class Verdicts(msgspec.Struct):
    """What becomes of every record of the corpus, with the counts and examples for the report."""

    jobs: list[Verdict]
    documents: list[int]  # by cause
    bytes: list[int]
    groups: list[DuplicateGroup]  # the largest
    by_item: dict[int, int]  # the documents that each excluded item took, the most first
    by_earlier: list[int]  # the duplicates of each folder of --after
    removals: list[Removal]
    samples: list[SampledRemoval]
    common_runs: int  # of the excluded items, which were no evidence
    spared: int  # documents that had only those

    def files(self) -> list[File]:
        return [file for verdict in self.jobs for file in (verdict.causes, verdict.dropped)]


class PlacedExtent(NamedTuple):
    """The file that an extent lies in, and how many of its lines come before the extent."""

    source: Source
    lines_before: int


def placed_extents(jobs: Sequence[CleanJob], signed: Sequence[Signed]) -> list[list[PlacedExtent]]:
    """Return the place of each extent, by job."""
    counter = LineCounter()
    placed = []
    for job, found in zip(jobs, signed, strict=True):
        extents = job.read.extents
        firsts = map(counter.take, found.lines, map(known_first_line, extents))
        placed.append(
            [PlacedExtent(extent.source, line) for extent, line in zip(extents, firsts, strict=True)]
        )
    return placed
