"""The pass of `tok compare` over one corpus.

Each block is read once and measured with every vocabulary. Sampled records are left out before they are parsed.
Each block gives counts, which add up in any order.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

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
from tok.reports.compare.held_out import Overlap, unseen
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.vocab.vocabulary import Vocab, encode_block
from tok.vocab.windowed_decoding import decodes_to

AT_ONCE = 1 << 20  # ids or characters; a very long document is gone through in parts, to bound its copies


@dataclass(frozen=True)
class Usage:
    """How often one vocabulary used each piece on some documents, and how many of them it decoded exactly."""

    uses: Int64s  # by id
    lossless: int  # documents

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.uses + other.uses, self.lossless + other.lossless)


@dataclass(frozen=True)
class Measured:
    """The counts for some documents of one field."""

    documents: int
    bytes: int
    words: int
    usages: list[Usage]  # by vocabulary

    def __add__(self, other: "Measured") -> "Measured":
        return Measured(
            self.documents + other.documents,
            self.bytes + other.bytes,
            self.words + other.words,
            [one + more for one, more in zip(self.usages, other.usages, strict=True)],
        )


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
        totals = [_measure(Texts.from_strings([]), vocabs) for vocabs in self.vocabs]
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
        return list(map(_measure, parsed.texts, self.vocabs)), parsed.faults, parsed.matches


def _job_for_each_split(selection: SelectedJobs) -> list[ReadJob]:
    """Return one job for each whole split, since within one job records are numbered as they are read."""
    jobs = []
    for name, split in selection.splits.items():
        extents = tuple(extent for job in split.jobs for extent in job.extents)
        jobs.append(replace(split.jobs[0], extents=extents, choice=selection.choice_in(name)))
    return jobs


def _measure(texts: Texts, vocabs: list[Vocab]) -> Measured:
    documents = texts.strings()
    usages = [_usage(vocab, texts, documents) for vocab in vocabs]
    return Measured(len(documents), texts.nbytes, sum(map(_count_words, documents)), usages)


def _usage(vocab: Vocab, texts: Texts, documents: list[str]) -> Usage:
    ids, offsets = encode_block(vocab, texts)
    with_edges = zip(documents, offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    lossless = sum(decodes_to(vocab, ids[start:end], text) for text, start, end in with_edges)
    uses = np.bincount(ids[:AT_ONCE], minlength=len(vocab))
    for start in range(AT_ONCE, len(ids), AT_ONCE):
        uses += np.bincount(ids[start : start + AT_ONCE], minlength=len(vocab))
    return Usage(uses, lossless)


def _count_words(text: str) -> int:
    words = len(text[:AT_ONCE].split())
    for start in range(AT_ONCE, len(text), AT_ONCE):
        cuts_a_word = not text[start - 1].isspace() and not text[start].isspace()
        words += len(text[start : start + AT_ONCE].split())
        if cuts_a_word:
            words -= 1
    return words
