"""Deciding whether a job is done, and running what is left of it.

An output is known from its job record or from the committed manifest. It is reused if its files are whole and its
input is unchanged. The input's hint shows that at once; failing that, its fingerprints show it after a reading.
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import msgspec

from tok.run.jobs import Runtime
from tok.stages.driver.jobs import J, JobList, JobOutput, JobRecord, R, Round, S
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note

JOB_RECORD_PREFIX = "done-"


def job_record_name(key: str, index: int = 0) -> str:
    return f"{JOB_RECORD_PREFIX}{key}-{index}.json"


@dataclass(frozen=True)
class Ledger(Generic[S, J, R]):
    """The keeper of the job records of one list of jobs. It pickles, and travels to wherever a job runs."""

    round: Round[S, J, R]
    settings: S
    folders: list[Folder]  # the first holds the job records
    skip_errors: bool
    force: bool

    @classmethod
    def of(cls, round: Round[S, J, R], job_list: JobList[Any, S, J], force: bool) -> Self:
        folders = [target.folder for target in job_list.targets]
        return cls(round, job_list.settings, folders, job_list.skip_errors, force)

    def run(self, job: J, runtime: Runtime) -> list[JobOutput[R]]:
        """Return all the outputs of a job, after making those that are not done."""
        outputs = self._reusable(job, runtime)
        if _is_complete(outputs):
            runtime.advance(job.size or 0)
            return _as_reused(outputs)
        # A cheap job is done again even if nothing has changed. It counts as reused if it gives the same files.
        earlier = filter(self._is_usable, self._known(job, 0)) if self.round.is_cheap else ()
        earlier_files = [record.files for record in earlier]
        made = {index: JobOutput(record.result, reused=True) for index, record in outputs.items()}
        for record in self.round.run_job(self.settings, replace(job, done=frozenset(outputs)), runtime):
            self._store(job, record)
            made[record.index] = JobOutput(record.result, reused=record.files in earlier_files)
        return [made[index] for index in range(len(made))]

    def look_up(self, job: J, runtime: Runtime) -> list[JobOutput[R]] | None:
        """Return the outputs of a job that another process has run, or None if it is not done after all."""
        if self.round.is_cheap:
            return self.run(job, runtime)
        outputs = self._reusable(job, runtime)
        return _as_reused(outputs) if _is_complete(outputs) else None

    def _reusable(self, job: J, runtime: Runtime) -> dict[int, JobRecord[R]]:
        """Return the job record of each output that need not be made again, by its index."""
        if job.size is None:
            return {}
        read_input = functools.cache(functools.partial(self._read_fingerprints, job, runtime))
        reusable = {}
        for index in itertools.count():
            known = self._known(job, index)
            current = _from_this_input(known, job.hint, read_input)
            if record := next(filter(self._is_usable, current), None):
                reusable[index] = record
                if job.hint and record.hint != job.hint:  # so that the next run need not read the input
                    self._store(job, record)
            if all(record.last for record in current or known):
                break
        return reusable

    def _known(self, job: J, index: int) -> list[JobRecord[R]]:
        """Return what the notes and the old manifest say of one output."""
        kind = JobRecord[self.round.result_type]  # type: ignore[name-defined]
        noted = read_note(self.folders[0].path, job_record_name(job.key, index), kind)
        committed = list(job.committed[index : index + 1])
        return [noted, *committed] if noted else committed

    def _read_fingerprints(self, job: J, runtime: Runtime) -> list[list[str]]:
        if self.round.read_fingerprints is None:
            return []
        return self.round.read_fingerprints(self.settings, job, Runtime(runtime.workers, lambda count: None))

    def _is_usable(self, record: JobRecord[R]) -> bool:
        if len(record.files) != len(self.folders) or (record.has_skips and not self.skip_errors):
            return False
        # Such a record's account may be incomplete, and must not go into a new manifest.
        if record.is_upgraded and self.force:
            return False
        by_folder = zip(self.folders, record.files, strict=True)
        return all(self.round.holds(folder, file) for folder, files in by_folder for file in files)

    def _store(self, job: J, record: JobRecord[R]) -> None:
        name = job_record_name(job.key, record.index)
        self.folders[0].write_note(name, msgspec.structs.replace(record, hint=job.hint))


def _from_this_input(
    records: list[JobRecord[R]], hint: str, read_input: Callable[[], list[list[str]]]
) -> list[JobRecord[R]]:
    """Return the job records that were made from the input as it is now. It is read only if no hint matches."""
    by_hint = [record for record in records if hint and record.hint == hint]
    return by_hint or [record for record in records if _has_fingerprints(record, read_input())]


def _has_fingerprints(record: JobRecord[R], by_output: list[list[str]]) -> bool:
    if record.index >= len(by_output):
        return False
    is_last = record.index == len(by_output) - 1
    return record.fingerprints == by_output[record.index] and record.last == is_last


def _is_complete(records: dict[int, JobRecord[R]]) -> bool:
    """Return whether the job records run from a job's first output to its last, with no gap."""
    final = records.get(len(records) - 1)
    return final is not None and final.last


def _as_reused(records: dict[int, JobRecord[R]]) -> list[JobOutput[R]]:
    return [JobOutput(record.result, reused=True) for record in records.values()]
