"""What every stage that writes folders does once it has planned its jobs.

`drive` notes the plan, runs this process's share of the jobs, looks up those of other parts, fills the
manifests, checks them and commits. A finished job leaves a record in its folder's notes, so whichever
process finds every record there is the one that commits.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from tok.base.hashing import checksum
from tok.base.progress import Reporter
from tok.run.jobs import Runtime
from tok.run.scheduler import Scheduler
from tok.stages.driver.origin import Origin, note_origin, warn_of_left_splits
from tok.stages.options import StageOptions
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Manifest, encode_successor
from tok.storage.folders.notes import note_names, read_note
from tok.storage.places import Place

PLAN_NOTE = "plan.json"


class Job(Protocol):
    """A picklable unit of work."""

    @property
    def record(self) -> str:
        """The name of the first note that it leaves."""

    @property
    def size(self) -> int | None:
        """Its bytes, for progress. None for a pipe: such jobs run one at a time."""

    @property
    def is_committed(self) -> bool:
        """Whether the old manifest lists its work, which then needs no record."""

    def describe(self) -> str: ...


M = TypeVar("M", bound=Manifest)
S = TypeVar("S")
J = TypeVar("J", bound=Job)
R = TypeVar("R")


@dataclass
class Target(Generic[M]):
    """A claimed folder, and all that its commit writes."""

    folder: Folder
    split: str
    manifest: M
    old: M | None
    origin: Origin
    copy_vocabs: Callable[[Folder, M], None]  # writes the vocabularies' files that the manifest lists
    reused: int = 0  # shards or files that this run did not have to make
    counts: Counter[str] = field(default_factory=Counter)  # what the jobs saw, for the stage to report


@dataclass(frozen=True)
class Plan(Generic[M, S, J]):
    """Jobs that share their settings, and the folders that they write to."""

    settings: S
    jobs: list[J]
    target: Target[M]  # it keeps the records
    side_targets: list[Target[M]] = field(default_factory=list)  # such as for held-out documents
    at_once: int | None = None  # the most jobs that a process may have open, where memory limits that

    @property
    def targets(self) -> list[Target[M]]:
        return [self.target, *self.side_targets]


@dataclass(frozen=True)
class Round(Generic[S, J, R]):
    """One round of jobs. `run_job` and `look_up` may run in another process, so they are a module's own functions."""

    step: str  # its name in progress reports
    run_job: Callable[[S, J, Runtime], R]
    look_up: Callable[[S, J, Runtime], R | None]  # a job's result, if it is finished


@dataclass(frozen=True)
class Stage(Round[S, J, R], Generic[M, S, J, R]):
    """The step that ends in a commit."""

    fill: Callable[[Plan[M, S, J], Sequence[J], Sequence[R]], None]  # the manifests, from jobs and results


class Run(msgspec.Struct, frozen=True):
    """How the user asked for the work to be done."""

    scheduler: Scheduler
    reporter: Reporter
    force: bool

    @staticmethod
    def of(options: StageOptions) -> "Run":
        scheduler = Scheduler.of(options.workers, options.part, options.ray)
        return Run(scheduler, Reporter(options.progress), options.force)


class PlannedJob(NamedTuple):
    record: str
    description: str


def drive(
    stage: Stage[M, S, J, R], plans: Sequence[Plan[M, S, J]], run: Run, check: Callable[[], None]
) -> int:
    """Returns how many jobs other parts still have to do; with none, the folders are committed.

    The last plan's target is the main folder, and the others are its siblings. `check` sees the filled
    manifests, and raises if they must not be committed.
    """
    results, missing = run_jobs(stage, plans, run)
    for plan, by_number in zip(plans, results, strict=True):
        finished = sorted(by_number)
        stage.fill(plan, [plan.jobs[n] for n in finished], [by_number[n] for n in finished])
    if not missing:
        check()
        run.reporter.before_commit()
        _commit(plans[-1].target, siblings_of(plans), run)
    return missing


def run_jobs(
    step: Round[S, J, R], plans: Sequence[Plan[M, S, J]], run: Run
) -> tuple[list[dict[int, R]], int]:
    """For each plan, the results by the job's number; and how many jobs other parts still have to do."""
    for plan in plans:
        _note_plan(plan)
    results = _run_own_jobs(step, plans, run)
    return results, _add_other_parts(step, plans, results, run.scheduler) if run.scheduler.part else 0


def siblings_of(plans: Sequence[Plan[M, S, J]]) -> list[Target[M]]:
    """Every target but the main one."""
    return [target for plan in plans for target in plan.targets if target is not plans[-1].target]


def planned_jobs(folder: Place) -> list[PlannedJob]:
    return read_note(folder, PLAN_NOTE, list[PlannedJob]) or []


def _note_plan(plan: Plan[Any, Any, Any]) -> None:
    """`tok inspect` lists the missing jobs from it."""
    jobs = [PlannedJob(job.record, job.describe()) for job in plan.jobs]
    if jobs != planned_jobs(plan.target.folder.path):
        plan.target.folder.write_note(PLAN_NOTE, jobs)


def _run_own_jobs(stage: Round[S, J, R], plans: Sequence[Plan[M, S, J]], run: Run) -> list[dict[int, R]]:
    scheduler = run.scheduler
    sizes = [job.size for plan in plans for job in scheduler.share(plan.jobs)]
    piped = None in sizes
    advance = run.reporter.step(stage.step, None if piped else sum(filter(None, sizes)))
    results = []
    with scheduler.session():
        for plan in plans:
            finished = scheduler.run(
                stage.run_job,
                plan.settings,
                scheduler.share(plan.jobs),
                advance,
                at_once=1 if piped else plan.at_once,
                writes_to=plan.target.folder,
            )
            results.append(dict(zip(scheduler.share(range(len(plan.jobs))), finished, strict=True)))
    return results


def _add_other_parts(
    stage: Round[S, J, R],
    plans: Sequence[Plan[M, S, J]],
    results: list[dict[int, R]],
    scheduler: Scheduler,
) -> int:
    """Returns how many jobs are missing. The records are counted first, since a look-up may read the input."""
    missing = 0
    for plan in plans:
        records = note_names(plan.target.folder.path)
        missing += sum(not job.is_committed and job.record not in records for job in plan.jobs)
    if missing:
        return missing
    looked_up = []
    for plan, own in zip(plans, results, strict=True):
        numbers = [number for number in range(len(plan.jobs)) if number not in own]
        jobs = [plan.jobs[number] for number in numbers]
        found = list(Scheduler(scheduler.workers).run(stage.look_up, plan.settings, jobs, lambda count: None))
        missing += found.count(None)
        looked_up.append({n: result for n, result in zip(numbers, found, strict=True) if result is not None})
    if not missing:
        for own, others in zip(results, looked_up, strict=True):
            own.update(others)
    return missing


def _commit(main: Target[M], siblings: list[Target[M]], run: Run) -> None:
    """The main folder goes last, since its manifest lists the others' fingerprints."""
    sweep = run.force and not run.scheduler.part
    fingerprints = {target.split: _fingerprint(target) for target in siblings}
    main.manifest.list_siblings(dict(sorted(fingerprints.items())))
    for target in (*siblings, main):  # a run that must stop commits none of them
        target.folder.check_claim(_fingerprint(target))
    for target in siblings:
        _commit_one(target, main.folder.path.name, sweep)
    _commit_one(main, None, sweep)
    warn_of_left_splits(main.folder, [target.folder for target in siblings], run.reporter)


def _fingerprint(target: Target[M]) -> str:
    return checksum(encode_successor(target.manifest, target.old))


def _commit_one(target: Target[M], split_of: str | None, sweep: bool) -> None:
    target.copy_vocabs(target.folder, target.manifest)
    target.folder.commit(target.manifest, target.old, sweep)
    note_origin(target.folder, msgspec.structs.replace(target.origin, split_of=split_of))
