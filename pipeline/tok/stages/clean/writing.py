"""The second round's job: read the same input again, and write the records that are kept, whole.

Copying costs no more than proving the input unchanged. So a job whose record does not have its inputs' present hints
is simply done again, which gives the same files.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.hashing import digest
from tok.corpus.reading.reader import Block, PlacedChunk, read_job
from tok.corpus.records import Records
from tok.corpus.sources.cleaned import CleanFile, CorpusManifest
from tok.run.jobs import Runtime
from tok.stages.clean.grouping.verdicts import Verdicts
from tok.stages.clean.outputs import output_for
from tok.stages.clean.preparing import Cleaning, CleanJob, SigningPlan
from tok.stages.clean.signing import Signed
from tok.stages.clean.subjects import quoted
from tok.stages.clean.work_files import Cause, read_rows
from tok.stages.driver.drive import Plan
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note


@dataclass(frozen=True)
class WriteJob(CleanJob):
    stem: str  # of its files' names
    blocks: list[int]  # as in Signed
    causes: File
    to_quote: list[int]  # the records that the report shows


class Written(msgspec.Struct):
    """A job's record."""

    hint: str
    files: list[CleanFile]
    quotes: dict[int, str]


class _Kept(NamedTuple):
    documents: int
    records: Any  # as Records.whole gives them
    quotes: dict[int, str]


WritingPlan = Plan[CorpusManifest, Cleaning, WriteJob]


def plan_writing(plan: SigningPlan, signed: Sequence[Signed], verdicts: Verdicts) -> WritingPlan:
    reading = msgspec.structs.replace(plan.settings.reading, where=(), all_columns=True)
    jobs, first_of_split = [], {job.split: index for index, job in reversed(list(enumerate(plan.jobs)))}
    for index, (job, record, verdict) in enumerate(zip(plan.jobs, signed, verdicts.jobs, strict=True)):
        name = (
            "part" if list(first_of_split) == ["train"] else job.split
        )  # as the input, it then names no split
        stem = f"{name}-{index - first_of_split[job.split]:06}"
        to_quote = [group.record for group in verdicts.groups if group.job == index]
        key = digest(job.key, stem, record.fingerprints, verdict.causes, to_quote)
        jobs.append(
            WriteJob(job.read, job.split, key, job.fates, stem, record.blocks, verdict.causes, to_quote)
        )
    return Plan(
        replace(plan.settings, reading=reading, excluded=None), jobs, plan.target, at_once=plan.at_once
    )


def write_job(settings: Cleaning, job: WriteJob, runtime: Runtime) -> Written:
    folder = settings.folder
    record = read_note(folder.path, job.record, Written)
    is_current = record and job.read.hint and record.hint == job.read.hint
    if record and is_current and all(_is_written(folder, entry.file) for entry in record.files):
        runtime.advance(job.size)
        return record
    causes = np.concatenate([np.empty(0, np.uint8), *read_rows(folder, job.causes, np.dtype("u1"), 1 << 24)])
    keep = functools.partial(_keep, settings, job, causes, offsets_of(job.blocks))
    record = Written(job.read.hint, [], {})
    blocks = read_job(job.read, settings.reading, runtime, keep)
    block = _next_kept(blocks)
    while block is not None:
        with output_for(folder, block.value.records) as output:
            documents, shard = 0, block.shard
            while block is not None and block.shard == shard and output.takes(block.value.records):
                output.add(block.value.records)
                record.quotes |= block.value.quotes
                documents, block = documents + block.value.documents, _next_kept(blocks)
            file = output.publish(f"{job.stem}-{len(record.files):04}")
        record.files.append(CleanFile(job.split, documents, file))
    if sum(entry.documents for entry in record.files) != np.count_nonzero(causes == Cause.KEPT):
        raise job.read.extents[0].source.changed()
    folder.store.flush()
    folder.write_note(job.record, record)
    return record


def _is_written(folder: Folder, file: File) -> bool:
    return folder.holds(file) or folder.holds_staged(file)


def _next_kept(blocks: Iterator[Block[_Kept]]) -> Block[_Kept] | None:
    return next((block for block in blocks if block.value.documents), None)


def _keep(
    settings: Cleaning, job: WriteJob, causes: Array, firsts: Int64s, records: Records, item: PlacedChunk
) -> _Kept:
    if job.blocks[item.number : item.number + 1] != [len(records.lines)]:
        raise job.read.extents[item.extent].source.changed()
    first, stop = firsts[item.number : item.number + 2].tolist()
    quotes = {
        record: quoted(settings.subject.of(records.parse(np.array([record - first]))).texts.strings()[0])
        for record in job.to_quote
        if first <= record < stop
    }
    kept = np.flatnonzero(causes[first:stop] == Cause.KEPT)
    if records.whole is not None:
        return _Kept(len(kept), records.whole(kept), quotes)
    rows = zip(*(texts.strings() for texts in records.parse(kept).texts), strict=True)
    lines = msgspec.json.Encoder().encode_lines(
        [dict(zip(settings.reading.names, row, strict=True)) for row in rows]
    )
    return _Kept(len(kept), lines, quotes)
