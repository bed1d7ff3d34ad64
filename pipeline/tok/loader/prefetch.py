"""Keeping batches ready. Workers only ever run what the trainer's thread has asked for, so they idle at no cost.

The trainer's thread meets them only through SimpleQueue, whose calls are single steps. A Ctrl-C can land between
any two lines of a Future or a Condition, and leave its lock held for a worker to wait on for ever.
"""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any, TypeVar

from tok.base.errors import TokError

BRIEF_STEP_SECONDS = 0.0004  # a trainer that comes back sooner than this is faster than the workers

Job = TypeVar("Job")
Made = TypeVar("Made")
Outcome = SimpleQueue[Any]  # will hold a result or an exception

_running: dict[threading.Thread, "Workers"] = {}
os.register_at_fork(after_in_child=_running.clear)


@atexit.register
def _end_all() -> None:
    """A thread must not be in native code when the interpreter ends."""
    for workers in _running.copy().values():
        workers.close(wait=True)


class Workers:
    """Threads that start with the first call, and start again in a forked child."""

    def __init__(self, count: int, name: str) -> None:
        self.closed = False
        self._count, self._name = count, name
        self._process = 0
        self._calls: SimpleQueue[Any] = SimpleQueue()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Outcome:
        if self._process != os.getpid() and not self.closed:
            self._process, self._calls = os.getpid(), SimpleQueue()
            for _ in range(self._count):
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
        outcome: Outcome = SimpleQueue()
        if self.closed:
            self._run(function, arguments, outcome)
        else:
            self._calls.put((function, arguments, outcome))
        return outcome

    def _work(self) -> None:
        _running[threading.current_thread()] = self
        while (call := self._calls.get()) is not None:
            self._run(*call)
            del call  # or an idle worker would keep its last batches alive
        self._calls.put(None)  # for the next worker
        del _running[threading.current_thread()]

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...], outcome: Outcome) -> None:
        if self.closed:
            outcome.put(TokError("the loader was closed while it made this batch", "Ask for it again."))
            return
        try:
            outcome.put(function(*arguments))
        except BaseException as error:
            outcome.put(error)

    def close(self, wait: bool) -> None:
        self.closed = True
        self._calls.put(None)
        for thread, workers in _running.copy().items():
            if wait and workers is self and thread is not threading.current_thread():
                thread.join()


class Threads:
    """All the workers of one loader, so that closing it also waits for those that it has left behind."""

    def __init__(self) -> None:
        self._pools: list[Workers] = []

    def pool(self, count: int, name: str) -> Workers:
        working = _running.copy().values()
        self._pools = [pool for pool in self._pools if not pool.closed or pool in working]
        self._pools.append(pool := Workers(count, name))
        return pool

    def close(self, wait: bool) -> None:
        for pool in self._pools:
            pool.close(wait)


def prefetch(
    jobs: Iterator[Job], make: Callable[[Job, bool], Iterable[Made]], workers: Workers | None, ahead: int
) -> Iterator[Made]:
    """All that `make(job, starved)` gives for each job, in order. `starved` says that the trainer would only wait."""
    if workers is None:
        for each in jobs:
            yield from make(each, True)
        return
    pending: deque[tuple[Job, Outcome]] = deque()
    process, starved = os.getpid(), False
    while True:
        if process != os.getpid():  # a forked child has none of the threads that had these jobs
            process = os.getpid()
            pending = deque((job, workers.submit(make, job, starved)) for job, _ in pending)
        while len(pending) <= ahead and (job := next(jobs, None)) is not None:
            pending.append((job, workers.submit(make, job, starved)))
        if not pending:
            return
        outcome = pending.popleft()[1].get()
        if isinstance(outcome, BaseException):
            raise outcome
        refilled, taken = time.perf_counter(), 0
        for made in outcome:
            taken += 1
            yield made
            del made  # so that the next may have its memory, which is in the processor's cache
        starved = time.perf_counter() - refilled < taken * BRIEF_STEP_SECONDS
