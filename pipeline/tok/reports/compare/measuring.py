"""The pass of `tok compare` over one corpus.

Each block is read once and measured with every vocabulary. Documents of a vocabulary's sample are only tokenized, and
those that were not chosen are only sized, for the estimate of all tokens.
With --by, the documents of each value are measured as if they were a block of their own.
"""

import functools
import itertools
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
from tok.corpus.records import Fault, Parsed, Records
from tok.reports.compare.counts import Figures, Measured, Totals, Usage, piece_set
from tok.reports.compare.estimate import TokenSums
from tok.reports.compare.grouping import NO_VALUE, BlockValues, Group, require_few
from tok.reports.compare.held_out import KnownSample
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.vocab.vocabulary import Vocab, definition_of, encode_block, piece_bytes
from tok.vocab.windowed_decoding import decodes_to

NO_SIZES = np.empty(0, np.int64)
AT_ONCE = 1 << 20  # characters; a very long document is gone through in parts, to bound its copies


class Avoidance(NamedTuple):
    """Which documents are measured: those that are in none of these vocabularies' samples."""

    vocabs: frozenset[int] = frozenset()
    only_if_sure: bool = False  # whether to leave out also those that cannot be looked up in a large sample


class Pass(NamedTuple):
    """What one pass over a corpus found."""

    totals: Totals
    by_group: dict[Group, Totals]  # in the order of the rows
    intakes: list[Intake]
    field_names: list[str]  # with --by, those of the first good record


class MeasuredBlock(NamedTuple):
    """What a worker found in one block."""

    by_group: dict[Group, Totals]
    counts: CountedBlock
    faults: Sequence[Fault]
    field_names: list[str]


@dataclass(frozen=True)
class Measuring:
    """The settings for measuring every vocabulary on one corpus."""

    name: str
    reading: Reading
    by: str | None
    vocabs: list[list[Vocab]]  # by field
    samples: list[list[KnownSample]]  # likewise
    workers: int | None
    reporter: Reporter

    @functools.cached_property
    def _single_bytes(self) -> list[list[Array]]:
        return [list(map(_single_bytes, vocabs)) for vocabs in self.vocabs]

    def read(
        self, selection: SelectedJobs, avoidances: Sequence[Avoidance], skips: Skips | None = None
    ) -> Pass:
        """Measure the selected documents once for each avoidance."""
        jobs = _job_for_each_split(selection)
        size = None if any(job.once for job in jobs) else sum(job.size for job in jobs)
        nothing = self._measure_nothing([NO_SIZES] * len(self.vocabs), avoidances)
        by_group: dict[Group, Totals] = {}
        intakes: list[Intake] = []
        field_names: list[str] = []
        with Workers(self.workers) as workers:
            runtime = Runtime(workers, self.reporter.step(f"measuring {self.name}", size))
            for job in jobs:
                work = functools.partial(self._measure_block, job, avoidances)
                for block in read_job(job, self.reading, runtime, work, to_end=True):
                    for group, more in block.value.by_group.items():
                        by_group[group] = by_group.get(group, nothing) + more
                    require_few(by_group, self.by, self.name)
                    field_names = field_names or block.value.field_names
                    add_block(intakes, job.extents[block.extent], block, block.value.counts)
                    if skips is not None:
                        for fault in block.value.faults:
                            skips.add(*block.place(fault), fault.cause)
        by_group = {group: by_group[group] for group in sorted(by_group, key=Group.rank)}
        return Pass(sum(by_group.values(), nothing), by_group, intakes, field_names)

    def _measure_block(
        self, job: ReadJob, avoidances: Sequence[Avoidance], records: Records, placed: PlacedChunk
    ) -> MeasuredBlock:
        values = None if self.by is None else BlockValues(records, self.reading)
        records = values.records if values else records
        others, other_sizes = self._sizes_of_others(job, records, placed)
        parsed, counts = parse_chosen(records, placed.first, job, self.reading)
        if values is None:
            totals = self._measure_texts(parsed.texts, other_sizes, avoidances)
            return MeasuredBlock({NO_VALUE: totals}, counts, parsed.faults, [])

        chosen_in, others_in = values.groups(parsed.indices), values.groups(others)
        require_few(chosen_in | others_in, self.by, self.name)
        by_group = {}
        for group in chosen_in | others_in:
            sizes = [one[others_in.get(group, NO_SIZES)] for one in other_sizes]
            by_group[group] = self._measure_texts(_texts_at(chosen_in.get(group), parsed), sizes, avoidances)
        return MeasuredBlock(by_group, counts, parsed.faults, values.field_names)

    def _sizes_of_others(
        self, job: ReadJob, records: Records, placed: PlacedChunk
    ) -> tuple[Int64s, list[Int64s]]:
        """Return the indices of the documents that are not chosen, and by field their sizes. Bad ones are passed over."""
        others = np.delete(np.arange(len(records.lines)), chosen_indices(records, placed.first, job))
        parsed = records.parse(others) if len(others) else Parsed(others, [])
        return parsed.indices, [one.sizes() for one in parsed.texts] or [NO_SIZES] * len(self.vocabs)

    def _measure_nothing(self, other_sizes: list[Int64s], avoidances: Sequence[Avoidance]) -> Totals:
        none = np.zeros(len(self.vocabs[0]), np.int64)
        sums = [[TokenSums.of(NO_SIZES, NO_SIZES, sizes)] * len(none) for sizes in other_sizes]
        return Totals([Figures([], none, none)] * len(avoidances), sums, none, none)

    def _measure_texts(
        self, by_field: list[Texts], other_sizes: list[Int64s], avoidances: Sequence[Avoidance]
    ) -> Totals:
        if not by_field or not len(by_field[0]):
            return self._measure_nothing(other_sizes, avoidances)
        is_found, is_covered = self._look_up(by_field)
        encoded = [
            [encode_block(vocab, texts) for vocab in vocabs]
            for texts, vocabs in zip(by_field, self.vocabs, strict=True)
        ]
        figures = []
        for avoided, only_if_sure in avoidances:
            is_out = is_found | ~is_covered if only_if_sure else is_found
            chosen = np.flatnonzero(~is_out[sorted(avoided)].any(axis=0))
            measured = map(
                _measure, by_field, self.vocabs, self._single_bytes, encoded, itertools.repeat(chosen)
            )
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


def _texts_at(places: Int64s | None, parsed: Parsed) -> list[Texts]:
    if places is None:
        return []
    return [texts if len(places) == len(texts) else texts.take(places) for texts in parsed.texts]


def _measure(
    texts: Texts,
    vocabs: list[Vocab],
    single_bytes: list[Array],
    encoded: list[tuple[Array, Int64s]],
    chosen: Int64s,
) -> Measured:
    if len(chosen) < len(texts):
        texts, encoded = texts.take(chosen), [_only(chosen, *pair) for pair in encoded]
    documents = texts.strings()
    usages = [
        _usage(vocab, is_single, *pair, documents)
        for vocab, is_single, pair in zip(vocabs, single_bytes, encoded, strict=True)
    ]
    return Measured(len(documents), texts.nbytes, sum(map(_count_words, documents)), usages)


def _only(chosen: Int64s, ids: Array, offsets: Int64s) -> tuple[Array, Int64s]:
    """Return the ids and the offsets of just those documents."""
    lengths = np.diff(offsets)
    is_chosen = np.zeros(len(lengths), bool)
    is_chosen[chosen] = True
    return ids[np.repeat(is_chosen, lengths)], offsets_of(lengths[chosen])


def _usage(vocab: Vocab, is_single_byte: Array, ids: Array, offsets: Int64s, documents: list[str]) -> Usage:
    with_edges = zip(documents, offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    lossless = sum(decodes_to(vocab, ids[start:end], text) for text, start, end in with_edges)
    unknown = 0 if vocab.unk_id is None else int(np.count_nonzero(ids == vocab.unk_id))
    single_bytes = int(np.count_nonzero(is_single_byte[ids]))
    return Usage(len(ids), unknown, single_bytes, piece_set(ids, len(vocab)), lossless)


def _single_bytes(vocab: Vocab) -> Array:
    """Return, for each id, whether it stands for one byte of text."""
    model, pieces = definition_of(vocab).file.spec.model, piece_bytes(vocab)
    if model.is_wordpiece:
        prefix = model.prefix.encode()
        pieces = [piece.removeprefix(prefix) for piece in pieces]
    return np.array([len(piece) == 1 for piece in pieces])


def _count_words(text: str) -> int:
    words = len(text[:AT_ONCE].split())
    for start in range(AT_ONCE, len(text), AT_ONCE):
        cuts_a_word = not text[start - 1].isspace() and not text[start].isspace()
        words += len(text[start : start + AT_ONCE].split())
        if cuts_a_word:
            words -= 1
    return words
