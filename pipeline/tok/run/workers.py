"""The one ordered, bounded map of the stages: items go in, and their results come out in the same order.

The items are read on the caller's thread, and only a few ahead of the results that it has taken, so memory does not
grow with their number.
"""

import functools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Self, TypeVar

from tok.base.errors import require_integer
from tok.base.threads import Call, NoLongerWanted, ThreadPool
from tok.run.machine import usual_workers

A = TypeVar("A")
B = TypeVar("B")
_Values = tuple[list[A], Exception | None]  # some values, and the error that came after them
THREAD_NAME = "tok-worker"


@functools.cache
def _keep_freed_memory() -> None:
    """Free one large allocation. From then on glibc keeps smaller ones, instead of faulting them in anew."""
    bytes(24 << 20)


def is_one_of_several() -> bool:
    """Tell whether this thread is a worker that shares its process with other workers."""
    return threading.current_thread().name == THREAD_NAME


class Workers:
    """The threads of a run, which several maps may share. With one worker, each map's own thread works in its turn."""

    def __init__(self, count: int | None) -> None:
        self.count = usual_workers() if count is None else count
        require_integer("--workers", self.count, 1)
        _keep_freed_memory()
        self._pool = ThreadPool(self.count, THREAD_NAME)
        self._open_maps: set[object] = set()
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.close(wait=True)

    def stop(self) -> None:
        """Make every map, on any thread, raise NoLongerWanted at its next item."""
        self._pool.close(wait=False)

    def map(
        self,
        work: Callable[[A], B],
        items: Iterable[A],
        drain_after: Callable[[A], bool] = lambda item: False,
        weight: Callable[[A], float] = lambda item: 1,
    ) -> Generator[B, None, None]:
        """Yield `work(item)` for each item in order, and raise an error of either in its place in that order.

        After an item for which `drain_after` holds, no more is read until its result has been yielded. Light
        items go to a worker together, until their weights come to 1.
        """
        pending: deque[Call[_Values[B]]] = deque()
        this_map = object()
        self._open_maps.add(this_map)
        try:
            for group, error in _grouped(items, lambda item: 1 if drain_after(item) else weight(item)):
                if self._pool.closed:
                    raise NoLongerWanted
                if self.count == 1:
                    with self._turn:
                        values = _results(work, group)
                    yield from _unpacked(values)
                    del values  # or it would last while the next are made
                else:
                    pending.append(self._pool.submit(_results, work, group))
                    ahead = 2 + 2 * self.count // len(self._open_maps)
                    yield from _finish(pending, 0 if error or drain_after(group[-1]) else ahead)
                if error:
                    raise error
            yield from _finish(pending, 0)
        finally:
            self._open_maps.discard(this_map)
            for call in pending:
                call.is_cancelled = True


def _grouped(items: Iterable[A], weight: Callable[[A], float]) -> Iterator[_Values[A]]:
    """Yield the items in groups that weigh 1 or more. An error in reading them comes with the last group."""
    group: list[A] = []
    total = 0.0
    try:
        for item in items:
            group.append(item)
            total += weight(item)
            if total >= 1:
                yield group, None
                group, total = [], 0.0
    except Exception as error:
        yield group, error
    else:
        if group:
            yield group, None


def _results(work: Callable[[A], B], group: list[A]) -> _Values[B]:
    """Return the results up to the first error, and that error."""
    results = []
    try:
        for item in group:
            results.append(work(item))
    except Exception as error:
        return results, error
    return results, None


def _unpacked(values: _Values[B]) -> Iterator[B]:
    results, error = values
    yield from results
    if error:
        raise error


def _finish(pending: deque[Call[_Values[B]]], leave: int) -> Iterator[B]:
    """Yield the results of the oldest calls, until only `leave` calls are pending."""
    while len(pending) > leave:
        yield from _unpacked(pending.popleft().result())
