"""A job of the first round of `tok clean`: records go in, and two work files come out.

Each record is judged by itself, and what it takes to compare it with the others is noted: a hash of its text, and
for near duplicates a MinHash signature. So the grouping never reads the corpus.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array
from tok.base.hashing import digest, key_of
from tok.corpus.conditions import Matches
from tok.corpus.reading.reader import PlacedChunk, chosen_indices, placed_faults, read_job, release_input
from tok.corpus.records import Fault, Records
from tok.run.jobs import Runtime
from tok.stages.clean.excluding.own_inputs import Fate
from tok.stages.clean.preparing import Cleaning, CleanJob
from tok.stages.clean.subjects import Subjects
from tok.stages.clean.work_files import FACTS, Cause, WorkWriter, holds_work_file
from tok.stages.driver.jobs import JobRecord, Round
from tok.storage.folders.files import File


class BadRecordAt(msgspec.Struct, array_like=True):
    """A bad record that was skipped, and where it lies."""

    extent: int
    line: int  # from the extent's start
    file: int  # which of the paired files
    cause: str


class Signed(msgspec.Struct):
    """What one job of the first round found."""

    facts: File
    signatures: File
    candidates: int  # the records that only a duplicate could remove
    blocks: list[int]  # the records in each
    lines: list[int]  # by extent
    fingerprints: list[str]  # likewise
    matches: Matches
    bad: list[BadRecordAt]


class _Judged(NamedTuple):
    facts: Array
    signatures: Array
    digest: str
    faults: list[Fault]
    matches: Matches | None


def _read_fingerprints(settings: Cleaning, job: CleanJob, runtime: Runtime) -> list[list[str]]:
    """Return the fingerprint of each extent, for the job's one output. The input is read but not parsed."""
    digests: list[list[str]] = [[] for _ in job.read.extents]
    for block in read_job(job.read, settings.reading, runtime, lambda records, placed: records.digest()):
        digests[block.extent].append(block.value)
    return [list(map(digest, digests))]


def _sign_job(settings: Cleaning, job: CleanJob, runtime: Runtime) -> Iterator[JobRecord[Signed]]:
    digests: list[list[str]] = [[] for _ in job.read.extents]
    lines = [0] * len(digests)
    blocks, bad = [], []
    matches, candidates = Matches(), 0
    with WorkWriter(settings.folder) as facts, WorkWriter(settings.folder) as signatures:
        for block in read_job(job.read, settings.reading, runtime, functools.partial(_judge, settings, job)):
            judged = block.value
            judged.facts["line"] += block.line
            facts.append(judged.facts)
            signatures.append(judged.signatures)
            blocks.append(block.records)
            digests[block.extent].append(judged.digest)
            lines[block.extent] += block.line_count
            for fault in judged.faults:
                bad.append(BadRecordAt(block.extent, block.line + fault.line, fault.file, fault.cause))
            matches += judged.matches
            candidates += int(np.count_nonzero(judged.facts["cause"] == Cause.KEPT))
        files = facts.finish(), signatures.finish()
    fingerprints = list(map(digest, digests))
    signed = Signed(*files, candidates, blocks, lines, fingerprints, matches, bad)
    yield JobRecord(signed, [list(files)], fingerprints, has_skips=bool(bad))


SIGNING = Round("comparing", Signed, _sign_job, _read_fingerprints, holds=holds_work_file)


def _judge(settings: Cleaning, job: CleanJob, records: Records, placed: PlacedChunk) -> _Judged:
    facts = np.zeros(len(records.lines), FACTS)
    facts["cause"], facts["extent"], facts["line"] = Cause.UNCHOSEN, placed.extent, records.lines
    fate = job.fates.get(placed.extent)
    if fate is Fate.STAYS_WHOLE:
        settings = replace(settings, excluded=None, min_chars=0, max_chars=None)
        records = records._replace(parse=records.parse_any or records.parse, parse_any=None)
    chosen = chosen_indices(records, placed.first, job.read)
    parsed = records.parse(chosen)
    subjects = settings.subject.of(parsed)
    faults = placed_faults(records, sorted(subjects.faults), settings.reading)
    skipped = [fault.record for fault in faults]
    facts["cause"][skipped] = Cause.SKIPPED
    if records.parse_any is not None:
        unmatched = np.setdiff1d(chosen, [*parsed.indices, *skipped])
        others = settings.subject.of(records.parse_any(unmatched))
        facts["cause"][unmatched], facts["bytes"][others.indices] = Cause.WHERE, others.sizes()
    release_input(records, chosen)
    signatures = _judge_texts(settings, subjects, facts, fate)
    return _Judged(facts, signatures, records.digest(), faults, parsed.matches)


def _judge_texts(settings: Cleaning, subjects: Subjects, facts: Array, fate: Fate | None) -> Array:
    """Fill in the facts of these records, and return the signatures of those that are kept so far."""
    indices, texts = subjects.indices, subjects.texts
    causes = np.full(len(indices), Cause.KEPT, np.uint8)
    if settings.excluded is not None:
        items = settings.excluded.find(texts)
        facts["item"][indices] = items
        causes[(items >= 0) | (fate is Fate.ALL_GOES)] = Cause.EXCLUDED
    if settings.min_chars or settings.max_chars is not None:
        characters = subjects.characters()
        longest = np.inf if settings.max_chars is None else settings.max_chars
        causes[(characters < settings.min_chars) | (characters > longest)] = Cause.LENGTH
    facts["cause"][indices], facts["bytes"][indices] = causes, subjects.sizes()
    if settings.dedup != "none":
        for half in range(2):
            facts["hash"][indices, half] = texts.hashes(key_of("exact duplicates", half))
    if settings.dedup != "near":
        return np.empty(0, np.uint16)
    kept = texts.take(np.flatnonzero(causes == Cause.KEPT)) if causes.any() else texts
    return _native.min_hashes(kept)
