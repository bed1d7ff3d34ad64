"""Running jobs in forks of this process, so that no GIL is shared: the jobs go in, and their results come out in order.

Most forks have one thread. A job that is several workers' share of all the input gets a fork with that many.
"""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tok.base.progress import Advance
from tok.base.threads import ThreadPool
from tok.run.detaching import await_imports
from tok.run.forks import MOST_OPEN_JOBS, Inbox, Notice, RunJob, WorkerFork

REPORTS_A_SECOND = 10  # of progress within jobs, from all forks together
GRACE_SECONDS = 2  # for a fork that is told to stop


class ForkPlan(NamedTuple):
    """How many threads each fork has, and the order in which the jobs are given out, one to each fork at first."""

    threads: list[int]
    order: list[int]


def plan_forks(sizes: Sequence[int], workers: int, at_once: int | None = None) -> ForkPlan:
    """Share out the workers among at most `at_once` forks, for jobs of these sizes."""
    most_forks, total = min(len(sizes), at_once or workers), sum(sizes)
    large = [job for job, size in enumerate(sizes) if workers * size >= 2 * total][: most_forks - 1]
    threads = [workers * sizes[job] // total for job in large]
    left = workers - sum(threads)
    if others := min(left, most_forks - len(large)):
        threads += [(left + fork) // others for fork in range(others)]
    return ForkPlan(threads, [*large, *(job for job in range(len(sizes)) if job not in large)])


def run_in_forks(
    run_job: RunJob, plan: ForkPlan, advance: Advance, *, overlapping: bool, most_ahead: int | None = None
) -> Iterator[Any]:
    """Yield `run_job(number, runtime)` for each job in order, and raise an error in its place in that order.

    With `overlapping`, a fork opens its next job early, to have work while it waits for a disk or a store.
    No job starts while it is `most_ahead` past the one whose result is wanted.
    """
    progress_seconds = len(plan.threads) / REPORTS_A_SECOND
    forks, inbox = [WorkerFork(run_job, threads, progress_seconds) for threads in plan.threads], Inbox()
    waiting = deque(plan.order)
    outcomes: dict[int, Notice] = {}

    def hand_out(wanted: int) -> None:
        while waiting and (most_ahead is None or waiting[0] < wanted + most_ahead):
            fork = min(forks, key=lambda fork: len(fork.jobs))
            # The last jobs go only to idle forks, so that all end together.
            if len(fork.jobs) >= (MOST_OPEN_JOBS if overlapping and len(waiting) > len(forks) else 1):
                return
            fork.give(waiting.popleft())

    await_imports()
    with _ending(forks) as listeners:
        size = math.isqrt(len(forks))  # of a group, whose first fork starts the others
        for first in range(0, len(forks), size):
            group = forks[first : first + size]
            group[0].start(group[1:])
            for fork in group:
                fork.give(waiting.popleft())
        for fork in forks:
            listeners.submit(fork.listen, inbox)
        for wanted in range(len(plan.order)):
            hand_out(wanted)
            while wanted not in outcomes:
                job, outcome = _next_outcome(inbox, advance)
                outcomes[job] = outcome
                if outcome.error:  # only an earlier job could have an error that comes before it
                    waiting = deque(other for other in waiting if other < job)
                hand_out(wanted)
            if error := outcomes[wanted].error:
                raise error
            yield outcomes.pop(wanted).result


def _next_outcome(inbox: Inbox, advance: Advance) -> tuple[int, Notice]:
    """Act on the forks' notices until a job has ended, and return its number and that notice."""
    while True:
        fork, notice = inbox.get()
        if notice is None:
            raise fork.death()
        advance(notice.done_bytes)
        if notice.relayed:
            notice.relayed.make()
        if notice.job is not None:
            fork.jobs.remove(notice.job)
            return notice.job, notice
        if notice.error:
            raise notice.error


@contextlib.contextmanager
def _ending(forks: list[WorkerFork]) -> Iterator[ThreadPool]:
    """Yield the threads that listen to the forks. However the block is left, no fork outlives it."""
    listeners = ThreadPool(len(forks), "tok-listener")
    try:
        yield listeners
    finally:
        try:
            for fork in forks:
                fork.stop()
            deadline = time.monotonic() + GRACE_SECONDS
            for fork in forks:
                fork.end(deadline)
        finally:  # a second Ctrl-C does not wait
            for fork in forks:
                fork.end(deadline=0)
            listeners.close(wait=True)
            for fork in forks:
                fork.close()
