"""A job of the round that --repeated-lines adds: a draft goes in, and a signed one without those lines comes out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from tok.base.arrays import Array, offsets_of
from tok.base.hashing import digest
from tok.corpus.records import Fault
from tok.corpus.sources.cleaned import CorpusManifest
from tok.run.jobs import Runtime
from tok.stages.clean.preparing import Cleaning, CleanJob, SigningJobs
from tok.stages.clean.sifting.drafts import DraftBlock, draft_weight, read_frames, unpacked
from tok.stages.clean.sifting.notes import BlockNotes
from tok.stages.clean.sifting.rereading import Rereading
from tok.stages.clean.sifting.sieve import Sieve
from tok.stages.clean.signing import Signed, SignedBlock, SignedFiles, sign
from tok.stages.clean.steps.lines import RemovingLines
from tok.stages.clean.steps.planning import Steps
from tok.stages.clean.work_files import BYTE, FACTS, holds_work_file, read_whole
from tok.stages.driver.jobs import Job, JobList, JobRecord, Round
from tok.storage.folders.files import File


@dataclass(frozen=True)
class LinesJob(Job):
    first: CleanJob  # of the first round
    screened: Signed  # what that one found
    goes: File


def prepare_removing(
    signing: SigningJobs, screened: Sequence[Signed], goes: Sequence[File]
) -> JobList[CorpusManifest, Cleaning, LinesJob]:
    jobs = []
    for job, found, flags in zip(signing.jobs, screened, goes, strict=True):
        key = digest(
            job.key, found.files(), found.fingerprints, flags
        )  # work files never change, so it is the hint too
        jobs.append(LinesJob(key, key, job.size, job.description, job, found, flags))
    return JobList(replace(signing.settings, steps=Steps()), jobs, signing.targets, at_once=signing.at_once)


def _remove_lines(settings: Cleaning, job: LinesJob, runtime: Runtime) -> Iterator[JobRecord[Signed]]:
    folder, screened, draft = settings.folder, job.screened, job.screened.draft
    assert draft
    facts, goes = read_whole(folder, screened.facts, FACTS), read_whole(folder, job.goes, BYTE)
    firsts = offsets_of(screened.blocks)

    def blocks() -> Iterator[tuple[int, DraftBlock, Array]]:
        first_line = 0
        for number, frame in enumerate(read_frames(folder, draft, job.size, runtime.advance)):
            block = unpacked(frame, folder, draft)
            yield number, block, goes[first_line : first_line + block.lines]
            first_line += block.lines

    with SignedFiles(folder, has_draft=True, has_lines=False) as files:

        def work(item: tuple[int, DraftBlock, Array]) -> SignedBlock:
            number, block, own_lines = item
            own_facts = facts[firsts[number] : firsts[number + 1]]
            notes = BlockNotes(own_facts, number << 32, job.first.sample_key, files.seen, settings.steps.hide)
            return _without_lines(settings, job.first, block, own_lines, notes)

        for signed in runtime.workers.map(
            work, blocks(), weight=lambda item: draft_weight(len(item[1].data))
        ):
            files.add(signed)
        new = files.finish()
    result = msgspec.structs.replace(
        new,
        sightings=[*screened.sightings, *new.sightings],
        lines=screened.lines,
        fingerprints=screened.fingerprints,
        intakes=screened.intakes,
        bad=screened.bad,
    )
    yield JobRecord(result, [new.files()])


REMOVING_LINES = Round("removing lines", Signed, _remove_lines, holds=holds_work_file)


def _without_lines(
    settings: Cleaning, job: CleanJob, block: DraftBlock, goes: Array, notes: BlockNotes
) -> SignedBlock:
    if not block.indices:
        return SignedBlock(notes.facts, notes.seen, block.packed())
    rows, indices = block.rows(), np.array(block.indices)
    rereading = Rereading(
        job.read.extents[block.extent].source, settings.reading, settings.subject, block.field
    )
    subjects = replace(rereading.subjects(rows), indices=indices)
    sieve = Sieve(subjects, lambda left: rows.take(indices.searchsorted(left)), rereading, notes, _no_faults)
    sieve.changed, sieve.added = block.changed, {"language": block.languages} if block.languages else {}
    sieve.run(RemovingLines(goes), "--repeated-lines")
    signatures, overlaps = sign(settings, sieve.subjects, notes.facts, job.fates.get(block.extent))
    return SignedBlock(
        notes.facts, notes.seen, sieve.as_draft(block.extent, block.shard).packed(), signatures, overlaps
    )


def _no_faults(faults: Sequence[Fault]) -> None:
    raise AssertionError(faults)
