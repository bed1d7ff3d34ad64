"""The threads of one process, and the one ordered, bounded map over them."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

from tok.base.errors import require_integer

A = TypeVar("A")
B = TypeVar("B")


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
    ) -> Generator[B, None, None]:
        """Results and errors in the order of `items`, which is read on the caller's thread.

        After an item for which `drain_after` holds, no more is read until its result has been yielded.
        """
        pending: deque[Future[B]] = deque()
        name = object()
        self._maps.add(name)
        source = iter(items)
        try:
            while True:
                if self._stopped.is_set():
                    raise CancelledError
                try:
                    item = next(source)
                except StopIteration:
                    break
                except Exception:
                    yield from self._finish(pending, 0)  # an earlier item's error comes first
                    raise
                if self._pool is None:
                    yield work(item)
                    continue
                pending.append(self._pool.submit(work, item))
                ahead = 0 if drain_after(item) else 2 + 2 * self.count // len(self._maps)
                yield from self._finish(pending, ahead)
            yield from self._finish(pending, 0)
        finally:
            self._maps.discard(name)
            for future in pending:
                future.cancel()

    @staticmethod
    def _finish(pending: deque[Future[B]], leave: int) -> Generator[B, None, None]:
        while len(pending) > leave:
            yield pending.popleft().result()
