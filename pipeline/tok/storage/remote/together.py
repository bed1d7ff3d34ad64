"""Many requests at once: a function and its items go in, and the results come out in order.

Each use has a pool of its own that is never waited for, so a server that stalls holds up neither an exit nor a Ctrl-C.
"""

from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

from tok.base.threads import NoLongerWanted, ThreadPool

A = TypeVar("A")
B = TypeVar("B")
REQUESTS_AT_ONCE = 16
POLL_SECONDS = 0.1  # between two looks at whether the results are still wanted


def always() -> bool:
    return True


def together(
    work: Callable[[A], B],
    items: Sequence[A],
    threads: int = REQUESTS_AT_ONCE,
    wanted: Callable[[], bool] = always,
) -> list[B]:
    """Return `work(item)` for each item. The first error, or `wanted` turning false, ends the wait and the work."""
    finished: SimpleQueue[int] = SimpleQueue()

    def run(index: int) -> B:
        try:
            return work(items[index])
        finally:
            finished.put(index)

    results: dict[int, B] = {}
    with ThreadPool(threads, "tok-request", is_awaited=False) as pool:
        calls = [pool.submit(run, index) for index in range(len(items))]
        while len(results) < len(items):
            if pool.closed or not wanted():
                raise NoLongerWanted
            try:
                index = finished.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            results[index] = calls[index].result()
    return [results[index] for index in range(len(items))]
