"""The pass of `tok vocab` over the corpus: count the chosen documents' words, and sample the others."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tok import _native
from tok.base.hashing import hashes, key_of
from tok.base.jobs import Runtime, Scheduler
from tok.base.progress import Advance
from tok.corpus.options import Reading
from tok.corpus.plan import ReadJob
from tok.corpus.reader import Item, parse_chosen, read_job
from tok.corpus.records import Fault, Records
from tok.corpus.skips import Skips
from tok.stages.sample import MOST_CHARACTERS, Draw, Sample, draws_of
from tok.vocab.engines import Pool
from tok.vocab.learning import Learning

JOB_BYTES = 128_000_000
TALLY_SHARE = 0.25  # of --memory, for a job's tallies and again for their sum


@dataclass(frozen=True)
class Counting:
    reading: Reading
    learning: Learning
    groups: list[list[int]]  # the fields of each vocabulary
    seed: int
    own_share: float = 1.0  # of the chosen documents, enough to fill a sample
    spare_share: float = 1.0  # likewise of the others

    @property
    def budget(self) -> int:
        return int(self.learning.memory_bytes * TALLY_SHARE) // len(self.groups)


@dataclass
class Counts:
    """Of one job, or of all."""

    own: Sample
    spare: Sample
    letters: list[collections.Counter[int]]  # by group
    words: list[Any]  # by group: arrays from a job, a Tally in the sum
    documents: int = 0
    records: int = 0
    total_words: int = 0
    too_long: int = 0
    dropped: int = 0
    skipped: list[tuple[str, int, str]] = field(default_factory=list)


@dataclass(frozen=True)
class _Counted:
    words: list[tuple[Any, int]]  # by field
    documents: int
    own: list[Draw]
    spare: list[Draw]
    faults: Sequence[Fault]


def count_job(settings: Counting, job: ReadJob, runtime: Runtime) -> Counts:
    learning, reading = settings.learning, settings.reading
    counters = Pool(lambda: _native.Counter(learning.normalizer.native(), learning.max_word_length))
    tallies = [_native.Tally() for _ in settings.groups]
    counts = Counts(Sample(settings.own_share), Sample(settings.spare_share), [], [])

    def work(records: Records, item: Item) -> _Counted:
        parsed = parse_chosen(records, item.first, job, reading)
        with counters.borrowed() as counter:
            words = [counter.count(texts) for texts in parsed.texts]
        salt = records.size if item.first is None else 0  # blocks that are not numbered must still differ
        lots = hashes(
            key_of("report", settings.seed, salt), (item.first or 0) + np.arange(len(records.lines))
        )
        wanted = counts.own.wants(lots[parsed.indices])
        own = draws_of(lots[parsed.indices[wanted]], [texts.take(wanted) for texts in parsed.texts])
        spare: list[Draw] = []
        if not job.choice.is_everything:
            left = np.ones(len(lots), bool)
            left[job.choice.among(item.first or 0, len(lots))] = False
            wanted = counts.spare.wants(lots)
            others = records.parse(wanted[left[wanted]])  # a bad record here is only left out of the report
            spare = draws_of(lots[others.indices], others.texts)
        return _Counted(words, len(parsed.indices), own, spare, parsed.faults)

    for block in read_job(job, reading, runtime, work, to_end=True):
        found = block.value
        for tally, group in zip(tallies, settings.groups, strict=True):
            for words, too_long in (found.words[index] for index in group):
                tally.add(*words, settings.budget)  # type: ignore[call-arg]
                counts.total_words += int(words[2].sum()) + too_long
                counts.too_long += too_long
        counts.documents += found.documents
        counts.records += block.records
        counts.own.add(found.own)
        counts.spare.add(found.spare)
        counts.skipped += [(*block.place(fault), fault.cause) for fault in found.faults]
    counts.dropped = sum(tally.dropped for tally in tallies)
    counts.letters = [collections.Counter(tally.letters()) for tally in tallies]
    counts.words = [tally.take_words() for tally in tallies]
    return counts


def count_words(
    settings: Counting, jobs: list[ReadJob], scheduler: Scheduler, advance: Advance, skips: Skips | None
) -> Counts:
    groups = settings.groups
    total = Counts(
        Sample(), Sample(), [collections.Counter() for _ in groups], [_native.Tally() for _ in groups]
    )
    for counts in scheduler.run(count_job, settings, jobs, advance, at_once=1):
        for index, tally in enumerate(total.words):
            tally.add(*counts.words[index], settings.budget)
            total.letters[index] += counts.letters[index]
        counts.words.clear()
        total.own.add(counts.own.draws())
        total.spare.add(counts.spare.draws())
        for name in ("documents", "records", "total_words", "too_long", "dropped"):
            setattr(total, name, getattr(total, name) + getattr(counts, name))
        for skipped in counts.skipped if skips else ():
            skips.add(*skipped)  # type: ignore[union-attr]
    return total


def enough_share(input_bytes: float) -> float:
    """Of documents that take this many bytes, a share that is likely to fill a sample."""
    return min(1.0, 1.5 * MOST_CHARACTERS / input_bytes) if input_bytes > 0 else 1.0
