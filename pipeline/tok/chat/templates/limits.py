"""Holding a chat template to limits on time and memory.

A sandbox cannot see every way in which code may grow a value or loop. So a template is only ever compiled and run
in a worker's process, by way of `within_limits`, where the kernel does the counting.
"""

import contextlib
import math
import resource
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from tok.base.errors import TokError
from tok.base.sizes import format_size
from tok.run.processes import ProcessDied, in_a_process

R = TypeVar("R")

LEAST_SECONDS = 5  # of processor time, for one rendering
SECONDS_PER_BYTE = 10 / 1_000_000  # and more for a long record
LEAST_MEMORY = 500_000_000  # beyond what the process holds already
MEMORY_PER_BYTE = 200  # and more for a large block of records
TICK_SECONDS = 0.25


class Runaway(Exception):
    """A template has passed a limit, so no record can be trusted to end. `record` is its index in the block."""

    def __init__(self, reason: str, record: int | None = None) -> None:
        super().__init__(reason, record)
        self.reason, self.record = reason, record

    def as_error(self, template_shown: str) -> TokError:
        return TokError(
            f"{template_shown} {self.reason}", "Mend the template, or give --chat-template another."
        )


class OutOfTime(BaseException):
    """The running template has used up its time. This is no `Exception`, which Jinja's own handlers would catch."""


class Clock:
    """The time that the running template has left. Setting it costs no call to the kernel."""

    seconds_left = math.inf


def seconds_for(record_bytes: int) -> float:
    """Return the processor time that a template may take for a record of that size."""
    return LEAST_SECONDS + SECONDS_PER_BYTE * record_bytes


def runaway(error: BaseException) -> Runaway:
    """Return the Runaway for a MemoryError or an OutOfTime."""
    if isinstance(error, MemoryError):
        return Runaway(f"takes more than its limit of {format_size(LEAST_MEMORY)} of memory")
    return Runaway(f"runs for longer than its limit of {LEAST_SECONDS} s")


def within_limits(input_bytes: int, work: Callable[..., R], *arguments: Any) -> R:
    """Return work(*arguments), run in another process. Raise Runaway if it passes a limit for that much input."""
    try:
        return in_a_process(_limited, input_bytes, work, *arguments)
    except ProcessDied as error:
        if error.status == -signal.SIGVTALRM:
            raise runaway(OutOfTime()) from None
        raise


def probe_within_limits(template_shown: str, work: Callable[..., R], *arguments: Any) -> R:
    """Return work(*arguments), which runs a template on no record of the corpus. A Runaway becomes a TokError."""
    try:
        return within_limits(0, work, *arguments)
    except Runaway as error:
        raise error.as_error(template_shown) from None


def _limited(input_bytes: int, work: Callable[..., R], *arguments: Any) -> R:
    def tick(*_: object) -> None:
        # No Python handler runs during one long call into C. So each tick also winds up a second timer, which has
        # no handler, and ends the process if the ticks stop.
        signal.setitimer(signal.ITIMER_VIRTUAL, 2 * seconds_for(input_bytes))
        Clock.seconds_left -= TICK_SECONDS
        if Clock.seconds_left < 0:
            Clock.seconds_left = math.inf
            raise OutOfTime

    memory_limits = resource.getrlimit(resource.RLIMIT_AS)
    _limit_memory(LEAST_MEMORY + MEMORY_PER_BYTE * input_bytes)
    signal.signal(signal.SIGPROF, tick)
    signal.setitimer(signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
    tick()
    try:
        return work(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        resource.setrlimit(resource.RLIMIT_AS, memory_limits)


def _limit_memory(more_bytes: int) -> None:
    """Let this process grow by no more than `more_bytes`, unless its limit is lower already.

    Only Linux says what a process holds and enforces the limit, so elsewhere this does nothing.
    """
    with contextlib.suppress(FileNotFoundError):
        held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or held + more_bytes < soft:
            resource.setrlimit(resource.RLIMIT_AS, (held + more_bytes, hard))
