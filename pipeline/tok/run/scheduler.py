"""Running a stage's jobs: on this process's threads, as one part of a job array, or on Ray.

A job function and its jobs go in, and the results come out in order. A job is given only a `Runtime`, so it does the
same work wherever it runs.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import msgspec

from tok.base.errors import UsageError, require
from tok.base.progress import Advance
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.storage.folders.folder import Folder

S = TypeVar("S")
J = TypeVar("J")
R = TypeVar("R")


class Part(msgspec.Struct, frozen=True):
    """One of `count` processes that share a stage's jobs, as --part names it."""

    index: int
    count: int

    @staticmethod
    def parse(part: str | tuple[int, int]) -> "Part":
        text = part.strip() if isinstance(part, str) else "/".join(map(str, part))
        match = re.fullmatch(r"(?P<index>\d+)/(?P<count>\d+)", text)
        if not match or int(match["index"]) >= int(match["count"]):
            raise UsageError(f"--part cannot be {part!r}", "Give I/N with I from 0 to N - 1, such as 0/8.")
        return Part(int(match["index"]), int(match["count"]))


class Scheduler(msgspec.Struct, frozen=True):
    """Where a run's jobs are to be run, as --workers, --part and --ray have said."""

    workers: int | None = None
    part: Part | None = None
    ray: str | None = None

    @staticmethod
    def of(workers: int | None, part: str | tuple[int, int] | None, ray: str | None) -> "Scheduler":
        require(part is None or ray is None, "--part and --ray do not combine", "Choose one of them.")
        return Scheduler(workers, None if part is None else Part.parse(part), ray)

    def session(self) -> AbstractContextManager[object]:
        """Return a context that keeps a cluster's connection open across several rounds, and gives `ray`."""
        if self.ray is None:
            return nullcontext()
        from tok.run.cluster import connected

        return connected(self.ray, self.workers)

    def share(self, jobs: Sequence[J]) -> Sequence[J]:
        """Return the jobs that fall to this process."""
        return jobs[self.part.index :: self.part.count] if self.part else jobs

    def run(
        self,
        work: Callable[[S, J, Runtime], R],
        settings: S,
        jobs: Sequence[J],
        advance: Advance,
        *,
        at_once: int | None = None,
        writes_to: Folder | None = None,
    ) -> Iterator[R]:
        """Yield `work(settings, job, runtime)` for each job, in order. `at_once` limits a process's open jobs."""
        if self.ray is not None:
            from tok.run.cluster import check_shared, run_on_ray

            with self.session() as ray:
                if writes_to is not None:
                    check_shared(ray, writes_to)
                yield from run_on_ray(ray, functools.partial(work, settings), jobs, advance)
            return
        # A job's own thread reads, decompresses and writes, and hands its blocks to the shared workers.
        with Workers(self.workers) as workers:
            runtime = Runtime(workers, advance)
            open_jobs = min(workers.count, len(jobs), at_once or len(jobs))
            with Workers(max(1, open_jobs)) as job_threads:
                try:
                    yield from job_threads.map(lambda job: work(settings, job, runtime), jobs)
                finally:
                    workers.stop()
