"""Keeping batches ready: jobs go in, and what a pool's threads make of them comes out in order.

The threads run only what the trainer's thread has asked for, a bounded number of jobs ahead, so they idle at no cost.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tok.base.errors import TokError
from tok.base.threads import Call, NoLongerWanted, ThreadPool

BRIEF_STEP_SECONDS = 0.0004  # a trainer that comes back sooner than this is faster than the workers

A = TypeVar("A")
B = TypeVar("B")


class Threads:
    """All the pools of one loader, so that closing it also waits for those that it has left behind."""

    def __init__(self) -> None:
        self._pools: list[ThreadPool] = []

    def pool(self, count: int, name: str) -> ThreadPool:
        """Return a new pool, and forget those that have ended."""
        new = ThreadPool(count, name)
        self._pools = [pool for pool in self._pools if not pool.closed or pool.threads()] + [new]
        return new

    def close(self, wait: bool) -> None:
        for pool in self._pools:
            pool.close(wait)


def prefetch(
    jobs: Iterator[A], make: Callable[[A, bool], Iterable[B]], workers: ThreadPool | None, ahead: int
) -> Iterator[B]:
    """Yield all that `make(job, starved)` gives for each job, in order. With no workers, make it on this thread.

    `starved` tells `make` that the trainer has nothing to do but wait for it.
    """
    if workers is None:
        for each in jobs:
            yield from make(each, True)
        return
    pending: deque[tuple[A, Call[Iterable[B]]]] = deque()
    process, starved = os.getpid(), False
    while True:
        if process != os.getpid():  # a forked child has none of the threads that had these jobs
            process = os.getpid()
            pending = deque((job, workers.submit(make, job, starved)) for job, _ in pending)
        while len(pending) <= ahead and (job := next(jobs, None)) is not None:
            pending.append((job, workers.submit(make, job, starved)))
        if not pending:
            return
        try:
            batches = pending.popleft()[1].result()
        except NoLongerWanted:
            raise TokError("the loader was closed while it made this batch", "Ask for it again.") from None
        refilled, taken = time.perf_counter(), 0
        for batch in batches:
            taken += 1
            yield batch
            del batch  # so that the next may have its memory, which is in the processor's cache
        starved = time.perf_counter() - refilled < taken * BRIEF_STEP_SECONDS
