"""The instruments of `tok bench` and of benchmarks/: stopwatches for a command and for a call, and the page cache.

A `Timing` is one run. Several runs of one stage are summed up as a `StageTiming`, by their median.
"""

import ctypes
import mmap
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tok.base.errors import TokError
from tok.reports.bench.gauges import Moment, PeakMemory, ThreadStates
from tok.reports.bench.limits import Limit, in_words, limit_of
from tok.run.machine import usable_cores, usual_workers

MOST_REPEATS = 5
FEWEST_ROUNDS, MOST_ROUNDS = 4, 9  # with three, one way often beats an equal one every time


@dataclass(frozen=True)
class Timing:
    seconds: float
    tokens: int = 0
    bytes: int = 0
    peak_memory: int | None = None  # of the process and its descendants
    output: str = ""
    cpu_seconds: float = 0.0  # of the process, and the descendants that were waited for
    moments: Sequence[Moment] = ()


@dataclass(frozen=True)
class StageTiming:
    name: str
    what: str
    seconds: float  # of the median run
    tokens_per_second: float
    megabytes_per_second: float
    peak_memory_bytes: int | None  # anonymous memory; None where the system does not tell
    spread: float | None  # (fastest - slowest) / median rate; None after one run
    rate_range: tuple[float, float]  # the tokens a second of the slowest run and of the fastest
    repeats: int
    cores_busy: float  # CPU time over wall time
    cores_allowed: int
    limit: Limit | None  # what held it back after its start-up; None if that could not be seen
    held_back: str | None  # the limit in words, with start-up if that took long
    start_up_seconds: float | None = None  # of a command
    projected_seconds: float | None = None  # for the whole corpus


def median_run(runs: Sequence[Timing]) -> Timing:
    """Return the run of the median rate, and of two in the middle the faster."""
    rates = [run.tokens / run.seconds for run in runs]
    return runs[rates.index(statistics.median_high(rates))]


def summarize(
    name: str,
    what: str,
    runs: Sequence[Timing],
    *,
    workers: int | None = None,
    start_up_seconds: float | None = None,
    serial_work: str = "",
) -> StageTiming:
    """Return the figures of a stage's runs. `serial_work` names what is known to run on one thread."""
    rates = [run.tokens / run.seconds for run in runs]
    median = median_run(runs)
    cores = min(workers or usual_workers(), usable_cores())
    cores_busy = sum(run.cpu_seconds for run in runs) / sum(run.seconds for run in runs)
    start_up = min(start_up_seconds or 0.0, median.seconds)
    limit = limit_of([moment for run in runs for moment in run.moments], cores_busy, cores, start_up)
    return StageTiming(
        name=name,
        what=what,
        seconds=median.seconds,
        tokens_per_second=median.tokens / median.seconds,
        megabytes_per_second=median.bytes / median.seconds / 1e6,
        peak_memory_bytes=max((run.peak_memory for run in runs if run.peak_memory), default=None),
        spread=(max(rates) - min(rates)) / (statistics.median_high(rates) or 1) if len(runs) > 1 else None,
        rate_range=(min(rates), max(rates)),
        repeats=len(runs),
        cores_busy=cores_busy,
        cores_allowed=cores,
        limit=limit,
        held_back=in_words(limit, start_up / median.seconds, serial_work),
        start_up_seconds=start_up_seconds,
    )


def repeat(once: Callable[[], Timing], seconds: float) -> list[Timing]:
    """Run something once, and then again for as long as another run should fit into `seconds`."""
    return interleave({"": once}, seconds, 1, MOST_REPEATS)[""]


def interleave(
    ways: Mapping[str, Callable[[], Timing]],
    seconds: float,
    fewest_rounds: int = FEWEST_ROUNDS,
    most_rounds: int = MOST_ROUNDS,
) -> dict[str, list[Timing]]:
    """Return the runs of several ways, made in rounds for as long as another should fit into `seconds`.

    A machine whose speed drifts then slows them all alike. They take turns to go first.
    """
    started, names = time.perf_counter(), list(ways)
    runs: dict[str, list[Timing]] = {name: [] for name in names}
    for rounds in range(1, most_rounds + 1):
        for name in names:
            runs[name].append(ways[name]())
        names = names[1:] + names[:1]
        elapsed = time.perf_counter() - started
        if rounds >= fewest_rounds and elapsed + elapsed / rounds >= seconds:
            break
    return runs


def time_call(work: Callable[[], int]) -> Timing:
    """Time a call in this process, which returns how many tokens it dealt with."""
    with PeakMemory() as memory, ThreadStates() as states:

        def cpu_clock() -> float:
            children = resource.getrusage(resource.RUSAGE_CHILDREN)
            gauges = memory.cpu_seconds + states.cpu_seconds
            return time.process_time() + children.ru_utime + children.ru_stime - gauges

        started, cpu_before = time.perf_counter(), cpu_clock()
        tokens = work()
        cpu_seconds, seconds = max(0.0, cpu_clock() - cpu_before), time.perf_counter() - started
    return Timing(seconds, tokens, peak_memory=memory.bytes, cpu_seconds=cpu_seconds, moments=states.moments)


def run_process(
    command: Sequence[str | Path], folder: Path, keep_output: bool = True, watch_threads: bool = False
) -> Timing:
    """Run a command to its end, and return its wall and CPU time, its peak memory and what it printed."""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        output = subprocess.PIPE if keep_output else subprocess.DEVNULL
        with (
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
            ) as process,
            PeakMemory(process.pid) as memory,
            ThreadStates(process.pid) if watch_threads else nullcontext() as states,
        ):
            printed = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            message = errors.read().decode(errors="replace").strip().removeprefix("error: ")
            raise TokError(f"a measured command failed: {message}", "Mend that, and measure again.")
    return Timing(
        seconds,
        peak_memory=memory.bytes,
        output=printed.decode(),
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        moments=states.moments if states else (),
    )


def evict(paths: Iterable[Path]) -> bool:
    """Drop files from the page cache, and say whether that worked. It does not on tmpfs, or while mapped."""
    if not hasattr(os, "posix_fadvise"):
        return False
    resident = total = 0
    for path in paths:
        with path.open("rb") as file:
            if not (size := os.fstat(file.fileno()).st_size):
                continue
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped:
                pages = np.zeros(-(-size // mmap.PAGESIZE), np.uint8)
                address = np.frombuffer(mapped, np.uint8).ctypes.data
                ctypes.CDLL(None).mincore(
                    ctypes.c_void_p(address), ctypes.c_size_t(size), ctypes.c_void_p(pages.ctypes.data)
                )
            resident, total = resident + int(np.count_nonzero(pages & 1)), total + len(pages)
    return resident <= total // 10


def read_plainly(paths: Iterable[Path]) -> Timing:
    """Time reading these files and doing nothing else, which no stage can beat."""
    buffer, size, started = bytearray(1 << 20), 0, time.perf_counter()
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while count := file.readinto(buffer):
                size += count
    return Timing(time.perf_counter() - started, bytes=size)
