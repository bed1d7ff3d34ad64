"""The pass of `tok compare` over one corpus.

Each block is read once and measured with every vocabulary. Documents of a vocabulary's sample are only tokenized, and
those that were not chosen are only sized, for the estimate of all tokens.
Each block gives counts, which add up in any order.
"""

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.progress import Reporter
from tok.corpus.options import Reading
from tok.corpus.reading.dividing import SelectedJobs
from tok.corpus.reading.intake import CountedBlock, Intake, add_block, parse_chosen
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.reading.reader import PlacedChunk, chosen_indices, read_job
from tok.corpus.reading.skips import Skips
from tok.corpus.records import Fault, Records
from tok.reports.compare.estimate import TokenSums
from tok.reports.compare.held_out import KnownSample
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.vocab.vocabulary import Vocab, encode_block
from tok.vocab.windowed_decoding import decodes_to

NO_SIZES = np.empty(0, np.int64)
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


class Avoidance(NamedTuple):
    """Which documents are measured: those that are in none of these vocabularies' samples."""

    vocabs: frozenset[int] = frozenset()
    only_if_sure: bool = False  # whether to leave out also those that cannot be looked up in a large sample


@dataclass(frozen=True)
class Figures:
    """The counts for the documents that one avoidance leaves."""

    by_field: list[Measured]  # empty if there are none
    found: Int64s  # by vocabulary: how many of them are in its sample
    looked_up: Int64s  # likewise, how many could be looked for there

    @property
    def documents(self) -> int:
        return self.by_field[0].documents if self.by_field else 0

    def __add__(self, other: "Figures") -> "Figures":
        by_field = list(map(operator.add, self.by_field, other.by_field)) or self.by_field or other.by_field
        return Figures(by_field, self.found + other.found, self.looked_up + other.looked_up)


@dataclass(frozen=True)
class Totals:
    """What one pass found, in one block or in all."""

    figures: list[Figures]  # for each avoidance
    sums: list[list[TokenSums]]  # by field and vocabulary, of all documents, measured or not
    in_samples: Int64s  # by vocabulary: how many of the chosen documents are in its sample
    looked_up: Int64s

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            list(map(operator.add, self.figures, other.figures)),
            [list(map(operator.add, *pair)) for pair in zip(self.sums, other.sums, strict=True)],
            self.in_samples + other.in_samples,
            self.looked_up + other.looked_up,
        )


@dataclass(frozen=True)
class Measuring:
    """The settings for measuring every vocabulary on one corpus."""

    name: str
    reading: Reading
    vocabs: list[list[Vocab]]  # by field
    samples: list[list[KnownSample]]  # likewise
    workers: int | None
    reporter: Reporter

    def read(
        self, selection: SelectedJobs, avoidances: Sequence[Avoidance], skips: Skips | None = None
    ) -> tuple[Totals, list[Intake]]:
        """Measure the selected documents once for each avoidance, and return the totals, with what was read."""
        jobs = _job_for_each_split(selection)
        size = None if any(job.once for job in jobs) else sum(job.size for job in jobs)
        totals = self._measure_nothing([NO_SIZES] * len(self.vocabs), avoidances)
        intakes: list[Intake] = []
        with Workers(self.workers) as workers:
            runtime = Runtime(workers, self.reporter.step(f"measuring {self.name}", size))
            for job in jobs:
                work = functools.partial(self._measure_block, job, avoidances)
                for block in read_job(job, self.reading, runtime, work, to_end=True):
                    more, counts, faults = block.value
                    totals += more
                    add_block(intakes, job.extents[block.extent], block, counts)
                    if skips is not None:
                        for fault in faults:
                            skips.add(*block.place(fault), fault.cause)
        return totals, intakes

    def _measure_block(
        self, job: ReadJob, avoidances: Sequence[Avoidance], records: Records, placed: PlacedChunk
    ) -> tuple[Totals, CountedBlock, Sequence[Fault]]:
        other_sizes = self._sizes_of_others(job, records, placed)
        parsed, counts = parse_chosen(records, placed.first, job, self.reading)
        if len(parsed.indices):
            return self._measure_texts(parsed.texts, other_sizes, avoidances), counts, parsed.faults
        return self._measure_nothing(other_sizes, avoidances), counts, parsed.faults

    def _sizes_of_others(self, job: ReadJob, records: Records, placed: PlacedChunk) -> list[Int64s]:
        """Return, by field, the sizes of the documents that are not chosen. A bad record among those is passed over."""
        others = np.delete(np.arange(len(records.lines)), chosen_indices(records, placed.first, job))
        texts = records.parse(others).texts if len(others) else []
        return [one.sizes() for one in texts] or [NO_SIZES] * len(self.vocabs)

    def _measure_nothing(self, other_sizes: list[Int64s], avoidances: Sequence[Avoidance]) -> Totals:
        none = np.zeros(len(self.vocabs[0]), np.int64)
        sums = [[TokenSums.of(NO_SIZES, NO_SIZES, sizes)] * len(none) for sizes in other_sizes]
        return Totals([Figures([], none, none)] * len(avoidances), sums, none, none)

    def _measure_texts(
        self, by_field: list[Texts], other_sizes: list[Int64s], avoidances: Sequence[Avoidance]
    ) -> Totals:
        is_found, is_covered = self._look_up(by_field)
        encoded = [
            [encode_block(vocab, texts) for vocab in vocabs]
            for texts, vocabs in zip(by_field, self.vocabs, strict=True)
        ]
        figures = []
        for avoided, only_if_sure in avoidances:
            is_out = is_found | ~is_covered if only_if_sure else is_found
            chosen = np.flatnonzero(~is_out[sorted(avoided)].any(axis=0))
            # Counts by id are large, so they are made only where there is a document.
            measured = map(_measure, by_field, self.vocabs, encoded, itertools.repeat(chosen))
            counts = is_found[:, chosen].sum(axis=1), is_covered[:, chosen].sum(axis=1)
            figures.append(Figures(list(measured) if len(chosen) else [], *counts))
        sums = [
            [TokenSums.of(np.diff(offsets), texts.sizes(), others) for _, offsets in field]
            for field, texts, others in zip(encoded, by_field, other_sizes, strict=True)
        ]
        return Totals(figures, sums, is_found.sum(axis=1), is_covered.sum(axis=1))

    def _look_up(self, by_field: list[Texts]) -> tuple[Array, Array]:
        """Return, by vocabulary and document, whether its sample has some field's text, and whether that can be told."""
        shape = len(self.vocabs[0]), len(by_field[0])
        is_found, is_covered = np.zeros(shape, bool), np.ones(shape, bool)
        for texts, samples in zip(by_field, self.samples, strict=True):
            hashes = texts.quick_hashes()
            for index, sample in enumerate(samples):
                if sample.sampled is not None:
                    is_found[index] |= sample.sampled.has(hashes) & (texts.sizes() > 0)
                    is_covered[index] &= sample.sampled.covers(hashes)
        return is_found, is_covered | is_found


def _job_for_each_split(selection: SelectedJobs) -> list[ReadJob]:
    """Return one job for each whole split, since within one job records are numbered as they are read."""
    jobs = []
    for name, split in selection.splits.items():
        extents = tuple(extent for job in split.jobs for extent in job.extents)
        jobs.append(replace(split.jobs[0], extents=extents, choice=selection.choice_in(name)))
    return jobs


def _measure(
    texts: Texts, vocabs: list[Vocab], encoded: list[tuple[Array, Int64s]], chosen: Int64s
) -> Measured:
    if len(chosen) < len(texts):
        texts, encoded = texts.take(chosen), [_only(chosen, *pair) for pair in encoded]
    documents = texts.strings()
    usages = [_usage(vocab, *pair, documents) for vocab, pair in zip(vocabs, encoded, strict=True)]
    return Measured(len(documents), texts.nbytes, sum(map(_count_words, documents)), usages)


def _only(chosen: Int64s, ids: Array, offsets: Int64s) -> tuple[Array, Int64s]:
    """Return the ids and the offsets of just those documents."""
    lengths = np.diff(offsets)
    is_chosen = np.zeros(len(lengths), bool)
    is_chosen[chosen] = True
    return ids[np.repeat(is_chosen, lengths)], offsets_of(lengths[chosen])


def _usage(vocab: Vocab, ids: Array, offsets: Int64s, documents: list[str]) -> Usage:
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
