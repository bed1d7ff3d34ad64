"""The instruments of `tok bench` and of benchmarks/: a stopwatch, a gauge of memory, and the page cache.

A `Timing` is one run. Several runs of one stage are summed up as a `StageTiming`, by their median.
"""

import ctypes
import mmap
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tok.base.errors import TokError

MOST_REPEATS = 5


@dataclass(frozen=True)
class Timing:
    seconds: float
    tokens: int = 0
    bytes: int = 0
    peak_memory: int | None = None
    output: str = ""


@dataclass(frozen=True)
class StageTiming:
    name: str
    what: str
    seconds: float  # of the median run
    tokens_per_second: float
    megabytes_per_second: float
    peak_memory_bytes: int | None  # anonymous memory; None where the system does not tell
    spread: float | None  # (fastest - slowest) / median rate; None after one run
    repeats: int
    projected_seconds: float | None = None  # for the whole corpus


def summarize(name: str, what: str, runs: Sequence[Timing]) -> StageTiming:
    rates = [run.tokens / run.seconds for run in runs]
    median = runs[rates.index(statistics.median_high(rates))]
    return StageTiming(
        name=name,
        what=what,
        seconds=median.seconds,
        tokens_per_second=median.tokens / median.seconds,
        megabytes_per_second=median.bytes / median.seconds / 1e6,
        peak_memory_bytes=max((run.peak_memory for run in runs if run.peak_memory), default=None),
        spread=(max(rates) - min(rates)) / (statistics.median_high(rates) or 1) if len(runs) > 1 else None,
        repeats=len(runs),
    )


def repeat(once: Callable[[], Timing], seconds: float) -> list[Timing]:
    """Run something once, and then again for as long as another run should fit into `seconds`."""
    started, runs = time.perf_counter(), [once()]
    while len(runs) < MOST_REPEATS:
        elapsed = time.perf_counter() - started
        if elapsed + elapsed / len(runs) >= seconds:
            break
        runs.append(once())
    return runs


class PeakMemory:
    """A gauge of one process's anonymous memory. Mapped files do not count, since the kernel can drop them."""

    def __init__(self, process: int | str = "self") -> None:
        self.bytes: int | None = None
        self._status = Path(f"/proc/{process}/status")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def _watch(self) -> None:
        while True:
            try:
                kilobytes = int(self._status.read_text().partition("RssAnon:")[2].split()[0])
            except (OSError, IndexError):
                return
            self.bytes = max(self.bytes or 0, kilobytes * 1024)
            if self._done.wait(0.025):
                return

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()


def run_process(command: Sequence[str | Path], folder: Path, keep_output: bool = True) -> Timing:
    """Run a command to its end, and return its time, its peak memory and what it printed."""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        output = subprocess.PIPE if keep_output else subprocess.DEVNULL
        with (
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
            ) as process,
            PeakMemory(process.pid) as memory,
        ):
            printed = process.communicate()[0] or b""
            seconds = time.perf_counter() - started
        if process.returncode:
            errors.seek(0)
            message = errors.read().decode(errors="replace").strip().removeprefix("error: ")
            raise TokError(f"a measured command failed: {message}", "Mend that, and measure again.")
    return Timing(seconds, peak_memory=memory.bytes, output=printed.decode())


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
