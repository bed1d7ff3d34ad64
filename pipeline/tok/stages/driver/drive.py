"""What every stage that writes folders does once it has listed its jobs.

`drive` notes the list, runs this process's share of the jobs, looks up those of other parts, fills the
manifests, checks them and commits. A finished job leaves a job record in its folder's notes, so whichever
process finds every job record there is the one that commits.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from tok.base.account import in_words
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.base.losses import warn_of_losses
from tok.base.progress import Reporter
from tok.corpus.selection.splits import KEYWORDS
from tok.lineage.note import lineage_of
from tok.lineage.staleness import left_behind
from tok.run.scheduler import Scheduler
from tok.stages.driver.jobs import J, JobList, JobOutput, M, R, Round, S, Target
from tok.stages.driver.ledger import Ledger, job_record_name
from tok.stages.driver.origin import note_origin, origin_of
from tok.stages.options import StageOptions
from tok.storage.folders.manifest import read_manifest, says_the_same
from tok.storage.folders.notes import note_names, read_note
from tok.storage.places import Place

JOB_LIST_NOTE = "jobs.json"

Finished = list[tuple[J, list[JobOutput[R]]]]  # the finished jobs of one list, in order, with their outputs


class Run:
    """One run of a stage, and how the user asked for the work to be done."""

    def __init__(self, options: StageOptions) -> None:
        self.started = time.perf_counter()
        self.scheduler = Scheduler.of(options.workers, options.part, options.ray)
        self.reporter = Reporter(options.progress)
        self.force = options.force
        self.stale: list[str] = []  # the warnings of changes above its inputs


class ListedJob(NamedTuple):
    """A job as its folder's notes list it, so that `tok inspect` can say which are missing."""

    record: str  # the name of its first job record
    description: str


def drive(
    round: Round[S, J, R],
    job_lists: Sequence[JobList[M, S, J]],
    run: Run,
    fill: Callable[[JobList[M, S, J], Finished[J, R]], None],
    finish: Callable[[], None],
) -> int:
    """Run a stage's last round, and return how many jobs other parts still have to do. With none, commit.

    The last list's target is the main folder, and all other targets are its siblings. `fill` enters the finished
    jobs of one list in its manifests, with their account. `finish` then sees all those manifests together, and
    raises if they must not be committed. Nor are they if an account does not add up.
    """
    by_list, missing = run_round(round, job_lists, run)
    for job_list, finished in zip(job_lists, by_list, strict=True):
        fill(job_list, finished)
    if not missing:
        targets = targets_of(job_lists)
        finish()
        for target in targets:
            target.manifest.account.check(target.folder.shown, target.manifest.stored_documents())
        run.reporter.before_commit()
        _commit(targets, run)
        for target in targets:
            _warn_of_account(target, run.reporter)
    return missing


def run_round(
    round: Round[S, J, R], job_lists: Sequence[JobList[M, S, J]], run: Run
) -> tuple[list[Finished[J, R]], int]:
    """Return the finished jobs of each list, and how many jobs other parts still have to do.

    While any are missing, the finished jobs are only this process's own.
    """
    for job_list in job_lists:
        _note_jobs(job_list)
    own = _run_own_jobs(round, job_lists, run)
    if run.scheduler.part is None:
        return own, 0
    # Counting job records is cheap, while looking a job up may read its input.
    if missing := sum(map(_count_unrecorded, job_lists)):
        return own, missing
    complete = [
        _with_other_parts(round, job_list, finished, run)
        for job_list, finished in zip(job_lists, own, strict=True)
    ]
    missing = sum(len(job_list.jobs) for job_list in job_lists) - sum(map(len, complete))
    return (own if missing else complete), missing


def targets_of(job_lists: Sequence[JobList[M, S, J]]) -> list[Target[M]]:
    """Return every target, with the main one last."""
    main = job_lists[-1].target
    siblings = [target for job_list in job_lists for target in job_list.targets if target is not main]
    return [*siblings, main]


def listed_jobs(folder: Place) -> list[ListedJob]:
    """Return the jobs of the round that last began in a folder."""
    return read_note(folder, JOB_LIST_NOTE, list[ListedJob]) or []


def _note_jobs(job_list: JobList[Any, Any, Any]) -> None:
    jobs = [ListedJob(job_record_name(job.key), job.description) for job in job_list.jobs]
    if jobs != listed_jobs(job_list.target.folder.path):
        job_list.target.folder.write_note(JOB_LIST_NOTE, jobs)


def _run_own_jobs(
    round: Round[S, J, R], job_lists: Sequence[JobList[M, S, J]], run: Run
) -> list[Finished[J, R]]:
    scheduler = run.scheduler
    sizes = [job.size for job_list in job_lists for job in scheduler.share(job_list.jobs)]
    piped = None in sizes
    advance = run.reporter.step(round.step, None if piped else sum(filter(None, sizes)))
    by_list = []
    with scheduler.session():
        for job_list in job_lists:
            ledger, jobs = Ledger.of(round, job_list, run.force), scheduler.share(job_list.jobs)
            at_once = 1 if piped else job_list.at_once
            outputs = scheduler.run(
                Ledger.run,
                ledger,
                jobs,
                advance,
                sizes=[job.size for job in jobs],
                at_once=at_once,
                writes_to=job_list.target.folder,
            )
            by_list.append(list(zip(jobs, outputs, strict=True)))
    return by_list


def _count_unrecorded(job_list: JobList[Any, Any, Any]) -> int:
    """Return how many jobs have neither a job record nor a place in the old manifest."""
    names = note_names(job_list.target.folder.path)
    return sum(not job.committed and job_record_name(job.key) not in names for job in job_list.jobs)


def _with_other_parts(
    round: Round[S, J, R], job_list: JobList[M, S, J], own: Finished[J, R], run: Run
) -> Finished[J, R]:
    """Return this part's jobs together with those of the other parts that prove to be done."""
    scheduler, ledger = run.scheduler, Ledger.of(round, job_list, run.force)
    jobs, numbers = job_list.jobs, range(len(job_list.jobs))
    by_number = dict(zip(scheduler.share(numbers), own, strict=True))
    others = [number for number in numbers if number not in by_number]
    theirs = [jobs[number] for number in others]
    found = Scheduler(scheduler.workers).run(
        Ledger.look_up, ledger, theirs, lambda count: None, sizes=[job.size for job in theirs]
    )
    for number, outputs in zip(others, found, strict=True):
        if outputs is not None:
            by_number[number] = jobs[number], outputs
    return [by_number[number] for number in sorted(by_number)]


def _commit(targets: list[Target[M]], run: Run) -> None:
    """Commit every folder. The main one goes last, since its manifest lists the others' fingerprints."""
    *siblings, main = targets
    fingerprints = {target.split: _fingerprint(target) for target in siblings}
    main.manifest.list_siblings(dict(sorted(fingerprints.items())))
    for target in targets:  # a run that must stop commits none of them
        _refuse_to_spoil_states(target, run.force)
        target.folder.check_claim(_fingerprint(target))
    for target in targets:
        if target.copy_vocabs:
            target.copy_vocabs(target.folder)
        target.folder.commit(target.manifest, target.old, sweep=run.force and not run.scheduler.part)
        split_of = None if target is main else main.folder.path.name
        origin = msgspec.structs.replace(target.origin, split_of=split_of)
        if target.manifest == target.old:  # nothing was made, so it keeps the versions that made it
            origin.versions = origin_of(target.folder.path).versions or origin.versions
        note_origin(target.folder, origin)
    _settle_other_splits(main, {target.split for target in siblings}, run)


def _settle_other_splits(main: Target[M], made: set[str], run: Run) -> None:
    """Deal with the splits that an earlier run made beside the main folder, and this one has not.

    Their documents may now be in train. They were part of what --force replaces, and without it they get a warning.
    """
    listed = main.old.listed_siblings() if main.old else {}
    for split in sorted(KEYWORDS.keys() - made):
        folder = main.folder.sibling(split)
        lineage = lineage_of(folder.path)
        if lineage.split_of != main.folder.path.name and split not in listed:
            continue
        try:
            manifest, fingerprint = read_manifest(folder.path, type(main.manifest))
        except TokError:
            continue
        if lineage.split_of != main.folder.path.name and fingerprint != listed[split]:
            continue  # it has been rebuilt on its own since
        if run.force:
            folder.remove(manifest)
            run.reporter.note(
                f"Removed {folder.shown}, which was part of the output that this run has replaced."
            )
        elif reason := left_behind(
            folder.path, msgspec.structs.replace(lineage, split_of=main.folder.path.name)
        ):
            run.reporter.warn(reason)


def _fingerprint(target: Target[M]) -> str:
    return checksum(target.folder.encode(target.manifest, target.old))


def _refuse_to_spoil_states(target: Target[M], force: bool) -> None:
    """Raise if a manifest would change that saved states may know by its checksum alone."""
    old = target.old
    if force or not (old and old.is_upgraded and old.without_account()):
        return
    if not says_the_same(target.manifest, old):
        raise target.folder.refusal(
            "an earlier tok made it, and this run would change it, so the states that were saved from it would not load"
        )


def _warn_of_account(target: Target[M], reporter: Reporter) -> None:
    warn_of_losses(target.inputs, reporter)
    account = target.manifest.account
    if not account.kept:
        reporter.warn(
            f"the {target.split} split is empty: {target.folder.shown} has no documents ({in_words(account.as_dict())})"
        )
