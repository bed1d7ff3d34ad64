"""A job of the last round of `tok clean`: it writes the records that are kept, whole, from its draft or its input.

The verdicts give a cause for each record, in order, so nothing is judged again. Copying costs no more than proving
the input unchanged, so a job whose hint has changed is simply done again.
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
from tok.corpus.reading.reader import PlacedChunk, read_job
from tok.corpus.records import Records
from tok.corpus.sources.cleaned import CleanFile, CorpusManifest
from tok.run.jobs import Runtime
from tok.stages.clean.grouping.verdicts import Verdicts
from tok.stages.clean.preparing import Cleaning, SigningJobs
from tok.stages.clean.sifting.drafts import draft_weight, read_frames, unpacked
from tok.stages.clean.sifting.rereading import Rereading, whole_records
from tok.stages.clean.sifting.sightings import LanguageTally, add_tally, tally_of
from tok.stages.clean.signing import Signed
from tok.stages.clean.steps.planning import Steps
from tok.stages.clean.subjects import Quote
from tok.stages.clean.work_files import BYTE, CAUSE_NAMES, Cause, read_whole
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
    draft: File | None
    causes: File
    to_quote: list[int]  # the records that the report or a sample shows


class KeptRecords(msgspec.Struct):
    """The files that one job wrote, and what the report needs to know of its records."""

    files: list[CleanFile] = []
    quotes: dict[int, Quote] = {}  # by record
    changed: dict[str, int] = {}  # of those that are kept, by cause
    languages: LanguageTally = {}  # of those in its draft


class _Kept(NamedTuple):
    shard: int
    documents: int
    records: Any  # as Records.whole gives them
    quotes: dict[int, Quote]
    changed: dict[str, int]
    languages: LanguageTally


WritingJobs = JobList[CorpusManifest, Cleaning, WriteJob]


def prepare_writing(signing: SigningJobs, signed: Sequence[Signed], verdicts: Verdicts) -> WritingJobs:
    """Return the last round's jobs, one for each of the first round's."""
    splits = [job.split for job in signing.jobs]
    is_all_train = set(splits) == {"train"}  # the files then name no split, as the input named none
    stems = {
        split: stems_of(
            "part" if is_all_train else split,
            [job.read.extents[0].source for job in signing.jobs if job.split == split],
        )
        for split in set(splits)
    }
    shown = [(one.job, one.record) for one in verdicts.groups] + [
        (one.job, one.record) for one in verdicts.samples
    ]
    jobs = []
    for index, (job, found, verdict) in enumerate(zip(signing.jobs, signed, verdicts.jobs, strict=True)):
        stem = next(stems[job.split])
        to_quote = sorted({record for number, record in shown if number == index})
        key = digest(job.key, stem, found.fingerprints, found.draft, verdict.causes, to_quote)
        writing = WriteJob.of(
            job.read, key, job.split, stem, found.blocks, found.draft, verdict.causes, to_quote
        )
        jobs.append(replace(writing, hint=key) if found.draft else writing)
    reading = signing.settings.reading
    # With --compose, the conditions help to decide which columns are decoded, and so where a table's chunks end.
    reading = msgspec.structs.replace(
        reading, where=reading.where if reading.compose else (), all_columns=True
    )
    settings = replace(signing.settings, reading=reading, excluded=None, steps=Steps())
    return JobList(settings, jobs, signing.targets, at_once=signing.at_once)


def _write_job(settings: Cleaning, job: WriteJob, runtime: Runtime) -> Iterator[JobRecord[KeptRecords]]:
    folder, written = settings.folder, KeptRecords()
    causes = read_whole(folder, job.causes, BYTE)
    blocks = _with_documents(_blocks_of(settings, job, causes, runtime), written)
    block = next(blocks, None)
    while block is not None:
        with output_for(folder, block.records) as output:
            documents, shard = 0, block.shard
            while block is not None and block.shard == shard and output.takes(block.records):
                output.add(block.records)
                documents += block.documents
                block = next(blocks, None)
            file = output.publish(f"{job.stem}-{len(written.files):04}")
        written.files.append(CleanFile(job.split, documents, file))
    if sum(entry.documents for entry in written.files) != np.count_nonzero(causes == Cause.KEPT):
        raise job.read.extents[0].source.changed()
    folder.store.flush()
    yield JobRecord(written, [[entry.file for entry in written.files]])


def _is_written(folder: Folder, file: File) -> bool:
    return folder.holds(file) or folder.has(staged(file.name), file.size)


WRITING = Round("writing", KeptRecords, _write_job, is_cheap=True, holds=_is_written)


def _blocks_of(settings: Cleaning, job: WriteJob, causes: Array, runtime: Runtime) -> Iterator[_Kept]:
    firsts = offsets_of(job.blocks)  # the number of each block's first record in the job
    if job.draft is None:
        keep = functools.partial(_keep_of_input, settings, job, causes, firsts)
        return (block.value for block in read_job(job.read, settings.reading, runtime, keep))
    frames = enumerate(read_frames(settings.folder, job.draft, job.size, runtime.advance))
    return runtime.workers.map(
        lambda item: _keep_of_draft(settings, job, causes, int(firsts[item[0]]), item[1]),
        frames,
        weight=lambda item: draft_weight(len(item[1])),
    )


def _with_documents(blocks: Iterator[_Kept], written: KeptRecords) -> Iterator[_Kept]:
    """Yield the blocks that have a record to write, and enter what every block has for the report."""
    for block in blocks:
        written.quotes |= block.quotes
        add_tally(written.languages, block.languages)
        if block.changed:
            written.changed = dict(Counter(written.changed) + Counter(block.changed))
        if block.documents:
            yield block


def _keep_of_input(
    settings: Cleaning, job: WriteJob, causes: Array, firsts: Int64s, records: Records, placed: PlacedChunk
) -> _Kept:
    if job.blocks[placed.number : placed.number + 1] != [len(records.lines)]:
        raise job.read.extents[placed.extent].source.changed()
    first, stop = firsts[placed.number : placed.number + 2].tolist()
    parse = records.parse_any or records.parse
    quotes = {
        record: settings.subject.of(parse(np.array([record - first]))).quote(0)
        for record in job.to_quote
        if first <= record < stop
    }
    kept = np.flatnonzero(causes[first:stop] == Cause.KEPT)
    whole = whole_records(records, settings.reading, kept)
    return _Kept(placed.shard, len(kept), whole, quotes, records.count_trimmed(records.lines[kept]), {})


def _keep_of_draft(settings: Cleaning, job: WriteJob, causes: Array, first: int, frame: bytes) -> _Kept:
    assert job.draft
    block = unpacked(frame, settings.folder, job.draft)
    rows, numbers = block.rows(), first + np.array(block.indices, np.int64)
    rereading = Rereading(
        job.read.extents[block.extent].source, settings.reading, settings.subject, block.field
    )
    quotes = {
        int(numbers[place]): rereading.subjects(rows.take(np.array([place]))).quote(0)
        for place in (np.flatnonzero(np.isin(numbers, job.to_quote)) if job.to_quote else ())
    }
    changed = {
        cause: int(np.count_nonzero(causes[first + np.array(indices, np.int64)] == Cause.KEPT))
        for cause, indices in block.changed.items()
    }
    names = (CAUSE_NAMES[cause] for cause in causes[numbers].tolist())
    kept = np.flatnonzero(causes[numbers] == Cause.KEPT)
    whole = (rows if len(kept) == len(numbers) else rows.take(kept)).whole()
    return _Kept(
        block.shard, len(kept), whole, quotes, changed, tally_of(block.languages, names, block.sizes)
    )
