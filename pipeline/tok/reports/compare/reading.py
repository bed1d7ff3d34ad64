"""The pass of `tok compare` over one corpus.

Each block is read once and measured with every vocabulary. Sampled records are left out before they are parsed.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.progress import Reporter
from tok.corpus.conditions import Matches
from tok.corpus.options import Reading
from tok.corpus.reading.dividing import SelectedJobs
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.reading.reader import PlacedChunk, parse_chosen, read_job
from tok.corpus.reading.skips import Skips
from tok.corpus.records import Fault, Parsed, Records
from tok.corpus.selection.where import report_matches, require_matches
from tok.reports.compare.fitting import Measured, measure
from tok.reports.compare.held_out import Overlap, unseen
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.vocab.vocabulary import Vocab


@dataclass(frozen=True)
class Totals:
    """The counts for all documents that were measured in one corpus."""

    by_field: list[Measured]
    records: int  # in the splits that were read, chosen or not
    skipped: int
    unmatched: int  # of the chosen records, by --where

    @property
    def documents(self) -> int:
        return self.by_field[0].documents


@dataclass(frozen=True)
class Measuring:
    """The settings for measuring every vocabulary on one corpus."""

    name: str
    reading: Reading
    vocabs: list[list[Vocab]]  # by field
    workers: int | None
    reporter: Reporter

    def read(self, selection: SelectedJobs, overlaps: Sequence[Overlap]) -> Totals:
        """Measure the selected documents, without those that the overlaps can avoid, and return the totals."""
        jobs = _job_for_each_split(selection)
        size = None if any(job.once for job in jobs) else sum(job.size for job in jobs)
        numbered = any(overlap.avoidable for overlap in overlaps)
        totals = [measure(Texts.from_strings([]), vocabs) for vocabs in self.vocabs]
        records, skips, matches = 0, Skips(None), Matches()
        with Workers(self.workers) as workers:
            runtime = Runtime(workers, self.reporter.step(f"measuring {self.name}", size))
            for job in jobs:
                work = functools.partial(self._measure_block, job, overlaps)
                for block in read_job(job, self.reading, runtime, work, to_end=True, numbered=numbered):
                    by_field, faults, block_matches = block.value
                    matches += block_matches
                    for field, measured in enumerate(by_field):
                        totals[field] += measured
                    records += block.records
                    for fault in faults:
                        skips.add(*block.place(fault), fault.cause)
        skips.report(self.reporter)
        require_matches(matches)
        report_matches(matches, self.reporter, self.name)
        return Totals(totals, records, skips.count, matches.records - matches.matched)

    def _measure_block(
        self, job: ReadJob, overlaps: Sequence[Overlap], records: Records, placed: PlacedChunk
    ) -> tuple[list[Measured], Sequence[Fault], Matches | None]:
        def parse_unseen(indices: Int64s) -> Parsed:
            first, source = (placed.first or 0) - placed.source_first, job.extents[placed.extent].source
            return records.parse(unseen(indices, len(records.lines), first, source, overlaps))

        parsed = parse_chosen(records._replace(parse=parse_unseen), placed.first, job, self.reading)
        if not len(parsed.indices):  # counts by id are large, and a small sample has many such blocks
            return [], parsed.faults, parsed.matches
        return list(map(measure, parsed.texts, self.vocabs)), parsed.faults, parsed.matches


def _job_for_each_split(selection: SelectedJobs) -> list[ReadJob]:
    """Return one job for each whole split, since within one job records are numbered as they are read."""
    jobs = []
    for name, split in selection.splits.items():
        extents = tuple(extent for job in split.jobs for extent in job.extents)
        jobs.append(replace(split.jobs[0], extents=extents, choice=selection.choice_in(name)))
    return jobs
