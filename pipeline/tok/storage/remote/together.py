"""Many requests at once. Their threads never hold up an exit or a Ctrl-C, and no pool is left for a fork to break."""

import threading
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")
LOOK_SECONDS = 0.1


class NoLongerWanted(Exception):
    pass


def always() -> bool:
    return True


def together(
    work: Callable[[A], B], items: Sequence[A], threads: int, wanted: Callable[[], bool] = always
) -> list[B]:
    """The results in order. The first error, or `wanted` turning false, ends the wait and starts no more work."""
    waiting = list(enumerate(items))[::-1]
    outcomes: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def run() -> None:
        while True:
            try:
                index, item = waiting.pop()
            except IndexError:
                return
            try:
                outcomes.put((index, work(item), None))
            except BaseException as error:
                outcomes.put((index, None, error))

    results: dict[int, B] = {}
    try:
        for _ in range(min(threads, len(items))):
            threading.Thread(target=run, name="tok-request", daemon=True).start()
        while len(results) < len(items):
            if not wanted():
                raise NoLongerWanted
            try:
                index, results[index], error = outcomes.get(timeout=LOOK_SECONDS)
            except Empty:
                continue
            if error is not None:
                raise error
    finally:
        waiting.clear()
    return [results[index] for index in range(len(items))]
