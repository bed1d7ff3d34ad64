"""The first round's job: judge each record by itself, and note what it takes to compare it with the others."""

import functools
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.base.hashing import digest, key_of
from tok.corpus.conditions import Matches
from tok.corpus.reading.reader import PlacedChunk, parse_chosen, read_job
from tok.corpus.records import Parsed, Records
from tok.run.jobs import Runtime
from tok.stages.clean.excluded_inputs import Fate
from tok.stages.clean.preparing import Cleaning, CleanJob
from tok.stages.clean.subjects import Subjects
from tok.stages.clean.work_files import FACTS, Cause, WorkWriter, are_there
from tok.storage.folders.files import File
from tok.storage.folders.notes import read_note


class BadRecordAt(msgspec.Struct, array_like=True):
    extent: int
    line: int  # from the extent's start
    file: int  # which of the paired files
    cause: str


class Signed(msgspec.Struct):
    """A job's record."""

    hint: str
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
    parsed: Parsed


def signed_already(settings: Cleaning, job: CleanJob, runtime: Runtime) -> Signed | None:
    record = read_note(settings.folder.path, job.record, Signed)
    if record is None or not are_there(settings.folder, [record.facts, record.signatures]):
        return None
    if record.bad and not settings.reading.skip_errors:
        return None
    if job.read.hint and record.hint == job.read.hint:
        return record
    return record if record.fingerprints == _fingerprints(settings, job, runtime) else None


def _fingerprints(settings: Cleaning, job: CleanJob, runtime: Runtime) -> list[str]:
    """By reading the input without parsing it."""
    quiet = Runtime(runtime.workers, lambda count: None)
    digests: list[list[str]] = [[] for _ in job.read.extents]
    for block in read_job(job.read, settings.reading, quiet, lambda records, item: records.digest()):
        digests[block.extent].append(block.value)
    return list(map(digest, digests))


def sign_job(settings: Cleaning, job: CleanJob, runtime: Runtime) -> Signed:
    if record := signed_already(settings, job, runtime):
        runtime.advance(job.size)
        return record
    digests: list[list[str]] = [[] for _ in job.read.extents]
    lines, blocks, bad, matches, candidates = [0] * len(digests), [], [], Matches(), 0
    with WorkWriter(settings.folder) as facts, WorkWriter(settings.folder) as signatures:
        for block in read_job(job.read, settings.reading, runtime, functools.partial(_judge, settings, job)):
            judged = block.value
            judged.facts["line"] += block.line
            facts.append(judged.facts)
            signatures.append(judged.signatures)
            blocks.append(block.records)
            digests[block.extent].append(judged.digest)
            lines[block.extent] += block.line_count
            bad += [
                BadRecordAt(block.extent, block.line + f.line, f.file, f.cause) for f in judged.parsed.faults
            ]
            matches += judged.parsed.matches
            candidates += int(np.count_nonzero(judged.facts["cause"] == Cause.KEPT))
        files = facts.publish(), signatures.publish()
    record = Signed(
        job.read.hint, *files, candidates, blocks, lines, list(map(digest, digests)), matches, bad
    )
    settings.folder.write_note(job.record, record)
    return record


def _judge(settings: Cleaning, job: CleanJob, records: Records, item: PlacedChunk) -> _Judged:
    facts = np.zeros(len(records.lines), FACTS)
    facts["cause"], facts["extent"], facts["line"] = Cause.UNCHOSEN, item.extent, records.lines
    found: list[Subjects] = []
    fate = job.fates.get(item.extent)
    if fate is Fate.STAYS_WHOLE:
        settings = replace(settings, excluded=None, min_chars=0, max_chars=None)
        records = records._replace(parse=records.parse_any or records.parse, parse_any=None)

    def parse(indices: Int64s) -> Parsed:
        """A conversation that makes no sense is as bad as a record that cannot be read."""
        parsed = records.parse(indices)
        found.append(subjects := settings.subject.of(parsed))
        faults = sorted([*parsed.faults, *subjects.faults])
        if records.parse_any is not None:
            unmatched = np.setdiff1d(indices, [*parsed.indices, *(fault.record for fault in faults)])
            others = settings.subject.of(records.parse_any(unmatched))
            facts["cause"][unmatched], facts["bytes"][others.indices] = Cause.WHERE, others.sizes()
        return parsed._replace(texts=[], faults=faults)

    parsed = parse_chosen(records._replace(parse=parse), item.first, job.read, settings.reading)
    facts["cause"][[fault.record for fault in parsed.faults]] = Cause.SKIPPED
    return _Judged(facts, _judge_texts(settings, found[0], facts, fate), records.digest(), parsed)


def _judge_texts(settings: Cleaning, subjects: Subjects, facts: Array, fate: Fate | None) -> Array:
    """Fills in their facts, and returns the signatures of those that are kept so far."""
    indices, texts = subjects.indices, subjects.texts
    causes = np.full(len(indices), Cause.KEPT, np.uint8)
    if settings.excluded is not None:
        facts["item"][indices] = items = settings.excluded.find(texts)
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
    return _native.min_hashes(texts.take(np.flatnonzero(causes == Cause.KEPT)) if causes.any() else texts)
