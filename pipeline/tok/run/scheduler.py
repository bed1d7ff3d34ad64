"""Running a stage's jobs: on this machine's cores, as one part of a job array, or on Ray.

A job function and its jobs go in, and the results come out in order. A job is given only a `Runtime`, so it does the
same work wherever it runs.
"""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import msgspec

from tok.base.errors import UsageError, require
from tok.base.progress import Advance
from tok.run.jobs import Runtime
from tok.run.machine import usual_workers
from tok.run.workers import Workers
from tok.storage.folders.folder import Folder

S = TypeVar("S")
J = TypeVar("J")
R = TypeVar("R")
CAN_FORK = sys.platform == "linux" and os.path.isdir("/proc/self")
LEAST_FORKED_BYTES = 20_000_000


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

    @property
    def cores(self) -> int:
        """The number of workers on this machine."""
        return self.workers or usual_workers()

    def at_most(self, workers: int) -> "Scheduler":
        """Return this scheduler with no more than that many workers on this machine, but with one at least."""
        if self.ray is not None:
            return self
        return msgspec.structs.replace(self, workers=max(1, min(self.cores, workers)))

    def run(
        self,
        work: Callable[[S, J, Runtime], R],
        settings: S,
        jobs: Sequence[J],
        advance: Advance,
        *,
        sizes: Sequence[int | None] = (),
        at_once: int | None = None,
        writes_to: Folder | None = None,
    ) -> Iterator[R]:
        """Yield `work(settings, job, runtime)` for each job, in order. `at_once` limits a machine's open jobs.

        `sizes` has the bytes of each job's input, or None for a pipe. Unless all are known, threads run the jobs.
        """
        open_jobs = max(1, min(self.cores, len(jobs), at_once or len(jobs)))
        if self.ray is not None:
            from tok.run.cluster import check_shared, run_on_ray

            with self.session() as ray:
                if writes_to is not None:
                    check_shared(ray, writes_to)
                yield from run_on_ray(ray, functools.partial(work, settings), jobs, advance)
        elif open_jobs > 1 and is_worth_forks(sizes):
            from tok.run.forking import plan_forks, run_in_forks

            # A job that writes has a small result, and waits for its store. Any other may have a large one.
            yield from run_in_forks(
                lambda number, runtime: work(settings, jobs[number], runtime),
                plan_forks([size or 1 for size in sizes], self.cores, at_once),
                advance,
                overlapping=writes_to is not None and at_once is None,
                most_ahead=None if writes_to is not None else 2 * self.cores,
            )
        else:
            yield from self._run_on_threads(functools.partial(work, settings), jobs, advance, open_jobs)

    def _run_on_threads(
        self, work: Callable[[J, Runtime], R], jobs: Sequence[J], advance: Advance, open_jobs: int
    ) -> Iterator[R]:
        """Run each job on a thread that reads, decompresses and writes, and hands its blocks to the shared workers."""
        with Workers(self.cores) as workers:
            runtime = Runtime(workers, advance)
            with Workers(open_jobs) as job_threads:
                try:
                    yield from job_threads.map(lambda job: work(job, runtime), jobs)
                finally:
                    workers.stop()


def is_worth_forks(sizes: Sequence[int | None]) -> bool:
    """Tell whether inputs of these sizes can be read by forks of this process, and are enough to pay for them."""
    return CAN_FORK and None not in sizes and sum(filter(None, sizes)) > LEAST_FORKED_BYTES
