"""The one pool of threads: functions go in, and each gives a `Call` that will hold its result or its error.

A caller meets the threads only through SimpleQueue, whose operations are single steps. That is why this is not
`concurrent.futures`: a Ctrl-C can land between any two lines of a Future, and leave its lock held for a thread to wait
on for ever. That pool also does not work in a forked child, and always holds up the exit.
"""

import atexit
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")

_running: dict[threading.Thread, "ThreadPool"] = {}
os.register_at_fork(after_in_child=_running.clear)


class NoLongerWanted(Exception):
    """Work was given up, because its pool was closed or whoever asked for it has gone."""


class Call(Generic[T]):
    """A function that was handed to a pool. If `is_cancelled` is set before it starts, it is never run."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self.outcome: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def is_done(self) -> bool:
        return not self.outcome.empty()

    def result(self) -> T:
        """Wait for the function to end, and return what it returned or raise what it raised."""
        value, error = self.outcome.get()
        self.outcome.put((value, error))  # so that asking again does not wait for ever
        if error is not None:
            raise error
        return value  # type: ignore[no-any-return]


class ThreadPool:
    """Up to `count` threads, which start as calls come in, and start again in a forked child.

    Leaving its `with` block, or the interpreter, waits for the calls that are running, since a thread must not be in
    tok's native code when the interpreter ends. Give `is_awaited=False` for calls that only wait for a server.
    """

    def __init__(self, count: int, name: str, is_awaited: bool = True) -> None:
        self.closed = False
        self.is_awaited = is_awaited
        self._count, self._name = count, name
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._unstarted = list(range(self._count))  # from which several threads can pop without a lock
        self._process = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close(wait=self.is_awaited)

    def submit(self, function: Callable[..., T], *arguments: Any) -> Call[T]:
        """Queue `function(*arguments)` and return its call. Calls start in the order in which they were queued."""
        if self._process != os.getpid():
            self._start_afresh()
        call: Call[T] = Call()
        if not self.closed:
            self._start_another()
            self._queue.put((call, function, arguments))
        if self.closed:  # perhaps only just now, and then no thread may be left to take it from the queue
            call.outcome.put((None, NoLongerWanted()))
        return call

    def _start_another(self) -> None:
        """Start a thread, unless all have started. If the system refuses one, raise, and try again at the next call."""
        try:
            number = self._unstarted.pop()
        except IndexError:
            return
        try:
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
        except RuntimeError:
            self._unstarted.append(number)  # or a later call could wait for a thread that does not exist
            raise

    def _work(self) -> None:
        _running[threading.current_thread()] = self
        while (queued := self._queue.get()) is not None:
            self._run(*queued)
            del queued  # or an idle thread would keep its last result alive
        self._queue.put(None)  # for the next thread
        del _running[threading.current_thread()]

    def _run(self, call: Call[T], function: Callable[..., T], arguments: tuple[Any, ...]) -> None:
        if self.closed or call.is_cancelled:
            call.outcome.put((None, NoLongerWanted()))
            return
        try:
            call.outcome.put((function(*arguments), None))
        except BaseException as error:
            call.outcome.put((None, error))

    def threads(self) -> list[threading.Thread]:
        """Return those of its threads that have started and not yet ended."""
        return [thread for thread, pool in _running.copy().items() if pool is self]

    def close(self, wait: bool) -> None:
        """End the threads. Each call that has not started, and each later one, raises NoLongerWanted."""
        self.closed = True
        self._queue.put(None)
        if wait:
            for thread in self.threads():
                if thread is not threading.current_thread():
                    thread.join()


@atexit.register
def _end_all() -> None:
    pools = set(_running.copy().values())
    for pool in pools:  # all of them first, since a thread of one may be waiting for another
        pool.close(wait=False)
    for pool in pools:
        pool.close(wait=pool.is_awaited)
