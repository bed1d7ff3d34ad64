"""A job of the first round of `tok clean`: records go in, and three work files come out.

Each record is judged by itself, and what it takes to compare it with the others is noted: a hash of its text,
for near duplicates a MinHash signature, and its overlaps with what is excluded. So the grouping never reads the corpus.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.base.hashing import digest, key_of
from tok.corpus.reading.intake import CountedBlock, Intake, add_block, count_block
from tok.corpus.reading.reader import PlacedChunk, chosen_indices, placed_faults, read_job, release_input
from tok.corpus.records import Fault, Records
from tok.run.jobs import Runtime
from tok.stages.clean.excluding.index import ExclusionIndex
from tok.stages.clean.excluding.own_inputs import Fate
from tok.stages.clean.preparing import Cleaning, CleanJob
from tok.stages.clean.subjects import Subjects
from tok.stages.clean.work_files import FACTS, OVERLAPS, Cause, WorkWriter, holds_work_file
from tok.stages.driver.jobs import JobRecord, Round
from tok.storage.folders.files import File

NO_OVERLAPS = np.empty(0, OVERLAPS)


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
    overlaps: File
    candidates: int  # the records that only a duplicate or an overlap could remove
    blocks: list[int]  # the records in each
    lines: list[int]  # by extent
    fingerprints: list[str]  # likewise
    intakes: list[Intake]  # as they stand before any record is judged
    bad: list[BadRecordAt]

    def files(self) -> list[File]:
        return [self.facts, self.signatures, self.overlaps]


class _Judged(NamedTuple):
    facts: Array
    signatures: Array
    overlaps: Array
    digest: str
    faults: list[Fault]
    counts: CountedBlock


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
    intakes, records, candidates = list[Intake](), 0, 0
    folder = settings.folder
    with WorkWriter(folder) as facts, WorkWriter(folder) as signatures, WorkWriter(folder) as overlaps:
        for block in read_job(job.read, settings.reading, runtime, functools.partial(_judge, settings, job)):
            judged = block.value
            judged.facts["line"] += block.line
            facts.append(judged.facts)
            signatures.append(judged.signatures)
            if len(judged.overlaps):
                judged.overlaps["record"] += records
                judged.overlaps["candidate"] += candidates
                overlaps.append(judged.overlaps)
            blocks.append(block.records)
            records += block.records
            digests[block.extent].append(judged.digest)
            lines[block.extent] += block.line_count
            for fault in judged.faults:
                bad.append(BadRecordAt(block.extent, block.line + fault.line, fault.file, fault.cause))
            add_block(intakes, job.read.extents[block.extent], block, judged.counts)
            candidates += int(np.count_nonzero(judged.facts["cause"] == Cause.KEPT))
        files = facts.finish(), signatures.finish(), overlaps.finish()
    fingerprints = list(map(digest, digests))
    signed = Signed(*files, candidates, blocks, lines, fingerprints, intakes, bad)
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
    signatures, overlaps = _judge_texts(settings, subjects, facts, fate)
    counts = count_block(
        records, parsed, read=len(chosen), kept=len(subjects.indices), faults=faults, unread=subjects.unread
    )
    return _Judged(facts, signatures, overlaps, records.digest(), faults, counts)


def _judge_texts(
    settings: Cleaning, subjects: Subjects, facts: Array, fate: Fate | None
) -> tuple[Array, Array]:
    """Fill in the facts of these records, and return the signatures and the overlaps of those that are kept so far."""
    indices = subjects.indices
    causes = np.full(len(indices), Cause.EXCLUDED if fate is Fate.ALL_GOES else Cause.KEPT, np.uint8)
    facts["item"] = -1
    if settings.min_chars or settings.max_chars is not None:
        characters = subjects.characters()
        longest = np.inf if settings.max_chars is None else settings.max_chars
        causes[(characters < settings.min_chars) | (characters > longest)] = Cause.LENGTH
    facts["cause"][indices], facts["bytes"][indices] = causes, subjects.sizes()
    if settings.dedup != "none":
        identities = subjects.identities()
        for half in range(2):
            facts["hash"][indices, half] = identities.hashes(key_of("exact duplicates", half))
    signatures, overlaps = np.empty(0, np.uint16), NO_OVERLAPS
    if settings.dedup == "near" or settings.excluded is not None:
        kept = subjects.take(np.flatnonzero(causes == Cause.KEPT)) if causes.any() else subjects
        if settings.dedup == "near":
            signatures = kept.signatures()
        if settings.excluded is not None:
            overlaps = _overlaps(settings.excluded, kept.searched(), kept.indices)
    return signatures, overlaps


def _overlaps(index: ExclusionIndex, texts: _native.Texts, records: Int64s) -> Array:
    documents, firsts, stops = index.find(texts)
    rows = np.zeros(len(documents), OVERLAPS)
    rows["record"], rows["candidate"] = records[documents], documents
    rows["first"], rows["stop"] = firsts, stops
    overlapping, of_row = np.unique(documents, return_inverse=True)
    rows["hash"] = texts.take(overlapping).quick_hashes()[of_row]
    return rows
