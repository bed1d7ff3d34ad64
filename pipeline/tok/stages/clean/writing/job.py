"""A job of the second round of `tok clean`: it reads its input again, and writes the records that are kept, whole.

The verdicts give a cause for each record, in order, so nothing is parsed or judged again. Copying costs no more
than proving the input unchanged, so a job whose hint has changed is simply done again.
"""

import functools
from collections import Counter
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
from tok.stages.clean.preparing import Cleaning, SigningJobs
from tok.stages.clean.signing import Signed
from tok.stages.clean.subjects import quoted
from tok.stages.clean.work_files import Cause, read_rows
from tok.stages.clean.writing.files import output_for
from tok.stages.clean.writing.names import stems_of
from tok.stages.driver.jobs import CorpusJob, JobList, JobRecord, Round
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder, staged


@dataclass(frozen=True)
class WriteJob(CorpusJob):
    split: str
    stem: str  # of its files' names
    blocks: list[int]  # as in Signed
    causes: File
    to_quote: list[int]  # the records that the report shows


class KeptRecords(msgspec.Struct):
    """The files that one job wrote, and the start of each text that the report shows, by its record."""

    files: list[CleanFile]
    quotes: dict[int, str]
    trimmed: dict[str, int] = {}  # as Records.count_trimmed gives it


class _Kept(NamedTuple):
    documents: int
    records: Any  # as Records.whole gives them
    quotes: dict[int, str]
    trimmed: dict[str, int]


WritingJobs = JobList[CorpusManifest, Cleaning, WriteJob]


def prepare_writing(signing: SigningJobs, signed: Sequence[Signed], verdicts: Verdicts) -> WritingJobs:
    """Return the second round's jobs, one for each of the first round's."""
    splits = [job.split for job in signing.jobs]
    is_all_train = set(splits) == {"train"}  # the files then name no split, as the input named none
    stems = {
        split: stems_of(
            "part" if is_all_train else split,
            [job.read.extents[0].source for job in signing.jobs if job.split == split],
        )
        for split in set(splits)
    }
    jobs = []
    for index, (job, found, verdict) in enumerate(zip(signing.jobs, signed, verdicts.jobs, strict=True)):
        stem = next(stems[job.split])
        to_quote = [group.record for group in verdicts.groups if group.job == index]
        key = digest(job.key, stem, found.fingerprints, verdict.causes, to_quote)
        jobs.append(WriteJob.of(job.read, key, job.split, stem, found.blocks, verdict.causes, to_quote))
    reading = signing.settings.reading
    # With --compose, the conditions help to decide which columns are decoded, and so where a table's chunks end.
    reading = msgspec.structs.replace(
        reading, where=reading.where if reading.compose else (), all_columns=True
    )
    settings = replace(signing.settings, reading=reading, excluded=None)
    return JobList(settings, jobs, signing.targets, at_once=signing.at_once)


def _write_job(settings: Cleaning, job: WriteJob, runtime: Runtime) -> Iterator[JobRecord[KeptRecords]]:
    folder = settings.folder
    causes = np.concatenate([np.empty(0, np.uint8), *read_rows(folder, job.causes, np.dtype("u1"), 1 << 24)])
    keep = functools.partial(_keep, settings, job, causes, offsets_of(job.blocks))
    written = KeptRecords([], {})
    blocks = read_job(job.read, settings.reading, runtime, keep)
    block = _next_kept(blocks)
    while block is not None:
        with output_for(folder, block.value.records) as output:
            documents, shard = 0, block.shard
            while block is not None and block.shard == shard and output.takes(block.value.records):
                output.add(block.value.records)
                written.quotes |= block.value.quotes
                written.trimmed = dict(Counter(written.trimmed) + Counter(block.value.trimmed))
                documents += block.value.documents
                block = _next_kept(blocks)
            file = output.publish(f"{job.stem}-{len(written.files):04}")
        written.files.append(CleanFile(job.split, documents, file))
    if sum(entry.documents for entry in written.files) != np.count_nonzero(causes == Cause.KEPT):
        raise job.read.extents[0].source.changed()
    folder.store.flush()
    yield JobRecord(written, [[entry.file for entry in written.files]])


def _is_written(folder: Folder, file: File) -> bool:
    return folder.holds(file) or folder.has(staged(file.name), file.size)


WRITING = Round("writing", KeptRecords, _write_job, is_cheap=True, holds=_is_written)


def _next_kept(blocks: Iterator[Block[_Kept]]) -> Block[_Kept] | None:
    return next((block for block in blocks if block.value.documents), None)


def _keep(
    settings: Cleaning, job: WriteJob, causes: Array, firsts: Int64s, records: Records, placed: PlacedChunk
) -> _Kept:
    """Return the kept records of one chunk. `firsts` has the number of each chunk's first record in the job."""
    if job.blocks[placed.number : placed.number + 1] != [len(records.lines)]:
        raise job.read.extents[placed.extent].source.changed()
    first, stop = firsts[placed.number : placed.number + 2].tolist()
    parse = records.parse_any or records.parse
    quotes = {
        record: quoted(settings.subject.of(parse(np.array([record - first]))).texts.strings()[0])
        for record in job.to_quote
        if first <= record < stop
    }
    kept = np.flatnonzero(causes[first:stop] == Cause.KEPT)
    if records.whole is not None:
        return _Kept(len(kept), records.whole(kept), quotes, records.count_trimmed(records.lines[kept]))
    rows = zip(*(texts.strings() for texts in records.parse(kept).texts), strict=True)
    objects = [dict(zip(settings.reading.names, row, strict=True)) for row in rows]
    return _Kept(len(kept), msgspec.json.Encoder().encode_lines(objects), quotes, {})
