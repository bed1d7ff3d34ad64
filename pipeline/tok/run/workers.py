"""The threads of one process, and the one ordered, bounded map over them."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

from tok.base.errors import require_integer

A = TypeVar("A")
B = TypeVar("B")
_Outcome = tuple[list[A], Exception | None]  # some values, and the error that came after them


@functools.cache
def usable_cores() -> int:
    import loky

    return int(loky.cpu_count())


@functools.cache
def _keep_freed_blocks() -> None:
    """Once glibc has seen a block this large freed, it keeps smaller ones instead of faulting them in anew."""
    bytes(24 << 20)


class Workers:
    """A pool that several maps may share. With one worker, all work runs on the caller's thread."""

    def __init__(self, count: int | None) -> None:
        self.count = usable_cores() if count is None else count
        require_integer("--workers", self.count, 1)
        _keep_freed_blocks()
        self._pool = ThreadPoolExecutor(self.count, "tok") if self.count > 1 else None
        self._maps: set[object] = set()
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def stop(self) -> None:
        """End every map, on any thread, at its next item."""
        self._stopped.set()

    def map(
        self,
        work: Callable[[A], B],
        items: Iterable[A],
        drain_after: Callable[[A], bool] = lambda item: False,
        weight: Callable[[A], float] = lambda item: 1,
    ) -> Generator[B, None, None]:
        """Results and errors in the order of `items`, which is read on the caller's thread.

        After an item for which `drain_after` holds, no more is read until its result has been yielded. Light
        items go to a worker together, until their weights come to 1.
        """
        pending: deque[Future[_Outcome[B]]] = deque()
        name = object()
        self._maps.add(name)
        try:
            for group, error in _grouped(items, lambda item: 1 if drain_after(item) else weight(item)):
                if self._stopped.is_set():
                    raise CancelledError
                if self._pool is None:
                    yield from _unpacked(_outcome(work, group))
                else:
                    pending.append(self._pool.submit(_outcome, work, group))
                    ahead = 0 if error or drain_after(group[-1]) else 2 + 2 * self.count // len(self._maps)
                    yield from _finish(pending, ahead)
                if error:
                    raise error
            yield from _finish(pending, 0)
        finally:
            self._maps.discard(name)
            for future in pending:
                future.cancel()


def _grouped(items: Iterable[A], weight: Callable[[A], float]) -> Iterator[_Outcome[A]]:
    group: list[A] = []
    total = 0.0
    try:
        for item in items:
            group.append(item)
            if (total := total + weight(item)) >= 1:
                yield group, None
                group, total = [], 0.0
    except Exception as error:
        yield group, error
    else:
        if group:
            yield group, None


def _outcome(work: Callable[[A], B], group: list[A]) -> _Outcome[B]:
    results = []
    try:
        for item in group:
            results.append(work(item))
    except Exception as error:
        return results, error
    return results, None


def _unpacked(outcome: _Outcome[B]) -> Iterator[B]:
    results, error = outcome
    yield from results
    if error:
        raise error


def _finish(pending: deque[Future[_Outcome[B]]], leave: int) -> Iterator[B]:
    while len(pending) > leave:
        yield from _unpacked(pending.popleft().result())
