"""Spreading a library's work over the cores when it holds the GIL, even within one job that reads a single stream.

A worker that has fellows hands its block to a process, and waits. A lone worker, as in most forks, does the work itself.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from tok.run.processes import in_a_process
from tok.run.workers import is_one_of_several

A = TypeVar("A")
B = TypeVar("B")
BYTES_BEFORE_PROCESSES = 2_000_000  # so little is done sooner than a process starts


class Spreader(Generic[A, B]):
    """A module's function whose argument and result pickle, and a count of the bytes that it has been given."""

    def __init__(self, work: Callable[[A], B]) -> None:
        self._work = work
        self._given_bytes = 0

    def call(self, block: A, size_bytes: int) -> B:
        """Return what the function makes of a block. `size_bytes` is how much of that is slow to work through."""
        self._given_bytes += size_bytes
        if size_bytes and self._given_bytes > BYTES_BEFORE_PROCESSES and is_one_of_several():
            return in_a_process(self._work, block)
        return self._work(block)
