"""The pass of `tok vocab` over the corpus: count the chosen documents' words, and sample documents for the report.

Workers count each block. A job adds its blocks up in order, and the jobs are added up in order, so the words that
are dropped to stay within --memory are the same for any workers.
"""

import collections
import functools
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tok import _native
from tok.base.account import Account, total
from tok.base.arrays import Array
from tok.base.hashing import hashes, key_of
from tok.base.progress import Advance
from tok.corpus.options import Reading
from tok.corpus.reading.intake import CountedBlock, Intake, add_block, joined, parse_chosen
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.reading.reader import PlacedChunk, read_job
from tok.corpus.reading.skips import Skips
from tok.corpus.records import Fault, Parsed, Records
from tok.run.jobs import Runtime
from tok.run.lender import Lender
from tok.run.scheduler import Scheduler
from tok.run.workers import Workers
from tok.stages.vocab.sample import Draws, ScoringSample, draws_of
from tok.stages.vocab.sampled import SampledHashes
from tok.stages.vocab.sampling.summing import TALLIES, WordSum
from tok.vocab.learn.counter import CountedWords, WordCounter, Words
from tok.vocab.learn.learner import Learner

JOB_BYTES = 128_000_000  # at most
TALLY_SHARE = 0.25  # of --memory, for a job's tallies and again for their sum
TALLY_BYTES_FOR_EACH_BYTE = 10  # of text, if all its words differ


@dataclass(frozen=True)
class Counting:
    """The settings that all counting jobs share."""

    reading: Reading
    learner: Learner
    groups: list[list[int]]  # the fields of each vocabulary; with none, the text is only measured
    seed: int
    in_turn: bool = True  # the jobs run one after another, and number the records as they read them
    memory: int = 0  # for the jobs that run side by side instead
    shares: int = 1  # in which a job gives its words
    own_share: float = 1.0  # the share of the chosen documents that is enough to fill a scoring sample
    spare_share: float = 1.0  # the same for the documents that were not chosen
    portion: float = 1.0  # of the memory for words, if other inputs have the rest
    as_texts: Callable[[Parsed], Parsed] | None = (
        None  # makes the fields of `groups` from those that are read
    )

    def texts_of(self, parsed: Parsed) -> Parsed:
        return parsed if self.as_texts is None else self.as_texts(parsed)

    @property
    def budget(self) -> int:
        """Return the bytes that each tally may take."""
        return int(self.learner.options.memory_bytes * TALLY_SHARE * self.portion) // max(1, len(self.groups))


@dataclass
class Counts:
    """What one job, or all jobs together, found besides the words themselves."""

    own: ScoringSample  # of the chosen documents
    spare: ScoringSample  # of the others
    letters: list[collections.Counter[int]]  # by group
    hashes: list[SampledHashes]  # by group
    dropped: list[int]  # by group: the occurrences of the words that did not fit
    intakes: list[Intake] = field(default_factory=list)
    words: int = 0
    too_long: int = 0
    spelled: collections.Counter[str] = field(default_factory=collections.Counter)  # special tokens
    skipped: list[tuple[str, int, str]] = field(default_factory=list)  # file, line and cause
    text_bytes: collections.Counter[int] = field(default_factory=collections.Counter)  # by field

    @staticmethod
    def of_nothing(groups: int) -> "Counts":
        letters = [collections.Counter[int]() for _ in range(groups)]
        hashes = [SampledHashes() for _ in range(groups)]
        return Counts(ScoringSample(), ScoringSample(), letters, hashes, [0] * groups)

    @property
    def account(self) -> Account:
        return total(intake.account for intake in self.intakes)

    @property
    def records(self) -> int:
        """The number of records that were read past, chosen or not."""
        return sum(intake.records for intake in self.intakes)

    def add(self, job: "Counts") -> None:
        self.own.add(job.own.draws())
        self.spare.add(job.spare.draws())
        for letters, more in zip(self.letters, job.letters, strict=True):
            letters.update(more)
        for own, more_hashes in zip(self.hashes, job.hashes, strict=True):
            own.merge(more_hashes)
        self.intakes += job.intakes
        self.words += job.words
        self.too_long += job.too_long
        self.spelled.update(job.spelled)
        self.text_bytes.update(job.text_bytes)
        self.dropped = [own + more for own, more in zip(self.dropped, job.dropped, strict=True)]


_CountedJob = tuple[Counts, list[list[Words]]]  # with the shares of the words of each group of fields


class _CountedBlock(NamedTuple):
    counted: list[CountedWords]  # by field
    hashes: list[Array]  # by field
    text_bytes: dict[int, int]  # by field
    own: list[Draws]
    spare: list[Draws]
    faults: Sequence[Fault]
    counts: CountedBlock


def count_words(
    settings: Counting,
    jobs: list[ReadJob],
    scheduler: Scheduler,
    advance: Advance,
    skips: Skips | None = None,
) -> tuple[Counts, list[_native.Tally]]:
    """Run the jobs, and return their summed counts, with a tally of words for each group of fields."""
    groups = settings.groups
    summed = Counts.of_nothing(len(groups))
    settings = replace(settings, shares=TALLIES if len(jobs) > 1 else 1)
    sums = [WordSum(settings.shares, settings.budget) for _ in groups]
    with (
        Workers(scheduler.cores) as workers,
        closing(_run_jobs(settings, jobs, scheduler, advance)) as results,
    ):
        for counts, words in results:
            summed.add(counts)
            for own in sums:
                own.add(words.pop(0), workers)
            if skips is not None:
                for skipped in counts.skipped:
                    skips.add(*skipped)
    summed.intakes = joined(summed.intakes)
    summed.dropped = [in_jobs + own.dropped for in_jobs, own in zip(summed.dropped, sums, strict=True)]
    return summed, [own.take_all() for own in sums]


def _run_jobs(
    settings: Counting, jobs: list[ReadJob], scheduler: Scheduler, advance: Advance
) -> Generator[_CountedJob, None, None]:
    """Yield each job's result in order."""
    work = functools.partial(count_job, Lender(settings.learner.counter))
    if not settings.in_turn:
        sizes, at_once = [job.known_size for job in jobs], _affordable_jobs(settings, jobs)
        yield from scheduler.run(work, settings, jobs, advance, sizes=sizes, at_once=at_once)
        return
    number = 0
    for job in jobs:
        if job.extents[0].first_record is not None:
            number = job.extents[0].first_record
        [(counts, words)] = scheduler.run(work, settings, [job.numbered_from(number)], advance)
        number += counts.records
        yield counts, words


def _affordable_jobs(settings: Counting, jobs: list[ReadJob]) -> int:
    """Return how many jobs may be open at once, if each fills the largest tallies that any of them could."""
    text_bytes = max(job.text_bytes(settings.reading) for job in jobs)
    tally_bytes = min(settings.budget * len(settings.groups), TALLY_BYTES_FOR_EACH_BYTE * text_bytes)
    return max(1, int(settings.memory * TALLY_SHARE) // max(1, tally_bytes))


def count_job(
    counters: Lender[WordCounter], settings: Counting, job: ReadJob, runtime: Runtime
) -> _CountedJob:
    """Read one job's records, and return its counts, with the words of each group of fields."""
    tallies = [_native.Tally() for _ in settings.groups]
    samples = ScoringSample(settings.own_share), ScoringSample(settings.spare_share)
    counts = Counts(*samples, [], [SampledHashes() for _ in settings.groups], [])

    def count_block(records: Records, placed: PlacedChunk) -> _CountedBlock:
        parsed, block_counts = parse_chosen(records, placed.first, job, settings.reading)
        parsed = settings.texts_of(parsed)
        with counters.borrowed() as counter:
            by_field = [counter.count(texts) for texts in parsed.texts] if settings.groups else []
        lots = _lots(records, placed, settings.seed)
        wanted = counts.own.wants(lots[parsed.indices])
        return _CountedBlock(
            counted=by_field,
            hashes=[texts.quick_hashes() for texts in parsed.texts],
            text_bytes={index: texts.nbytes for index, texts in enumerate(parsed.texts)},
            own=draws_of(lots[parsed.indices[wanted]], [texts.take(wanted) for texts in parsed.texts]),
            spare=_draw_spare(settings, counts.spare, lots, records, placed, job),
            faults=parsed.faults,
            counts=block_counts,
        )

    for block in read_job(job, settings.reading, runtime, count_block, to_end=True):
        found = block.value
        for tally, sampled, group in zip(tallies, counts.hashes, settings.groups, strict=True):
            for index in group:
                sampled.add(found.hashes[index])
                tally.add(*found.counted[index].words, settings.budget)
        for words, too_long, spelled in found.counted:
            counts.words += int(words.counts.sum()) + too_long
            counts.too_long += too_long
            counts.spelled.update(spelled)
        counts.text_bytes.update(found.text_bytes)
        add_block(counts.intakes, job.extents[block.extent], block, found.counts)
        counts.own.add(found.own)
        counts.spare.add(found.spare)
        counts.skipped += [(*block.place(fault), fault.cause) for fault in found.faults]
    counts.dropped = [tally.dropped for tally in tallies]
    counts.letters = [
        collections.Counter(settings.learner.letters(tally, counts.spelled)) for tally in tallies
    ]
    by_group = [
        tally.take_shares(settings.shares) if settings.shares > 1 else [tally.take_words()]
        for tally in tallies
    ]
    return counts, [[Words(*share) for share in shares] for shares in by_group]


def _lots(records: Records, placed: PlacedChunk, seed: int) -> Array:
    """Return a random number for each record, which decides whether it gets into a scoring sample."""
    salt = records.size if placed.first is None else 0  # blocks that are not numbered must still differ
    return hashes(key_of("report", seed, salt), (placed.first or 0) + np.arange(len(records.lines)))


def _draw_spare(
    settings: Counting, spare: ScoringSample, lots: Array, records: Records, placed: PlacedChunk, job: ReadJob
) -> list[Draws]:
    """Return documents to score on from the records that were not chosen. A bad record is only left out."""
    if job.choice.is_everything:
        return []
    wanted = spare.wants(lots)
    if len(wanted):
        left_out = np.ones(len(lots), bool)
        left_out[job.choice.among(placed.first or 0, len(lots))] = False
        wanted = wanted[left_out[wanted]]
    if not len(wanted):  # and if all were chosen, the block's input may have been freed
        return []
    others = settings.texts_of(records.parse(wanted))
    return draws_of(lots[others.indices], others.texts)
