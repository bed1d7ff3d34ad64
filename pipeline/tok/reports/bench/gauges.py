"""Gauges that watch a process and all its descendants while they are timed: their memory, and their threads.

Each reads Linux's /proc from a thread of its own, and finds nothing on other systems. It looks less often when
a look is costly, so that it takes little CPU time from what it measures.
"""

import os
import threading
import time
from dataclasses import dataclass
from typing import Self

from tok.run.machine import usable_cores

SHORTEST_PAUSE_SECONDS = 0.025
MOST_CPU_SHARE = 0.02  # of all the cores, for each gauge
THREAD_NAME = "tok-gauge"


class _Gauge:
    """Calls `look` again and again while its `with` block runs."""

    def __init__(self, process: int | None = None) -> None:
        self.process = process or os.getpid()
        self.cpu_seconds = 0.0  # that the gauge itself took
        self._cores = usable_cores()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name=THREAD_NAME)

    def look(self) -> None:
        raise NotImplementedError

    def _watch(self) -> None:
        while True:
            self.look()
            before, self.cpu_seconds = self.cpu_seconds, time.thread_time()
            pause = (self.cpu_seconds - before) / (MOST_CPU_SHARE * self._cores)
            if self._done.wait(max(SHORTEST_PAUSE_SECONDS, pause)):
                return

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()


class PeakMemory(_Gauge):
    """The most anonymous memory that the processes held at once.

    A page that several of them share counts once. Mapped files do not count, since the kernel can drop them.
    """

    bytes: int | None = None

    def look(self) -> None:
        processes = process_tree(self.process)
        if len(processes) == 1:  # The kernel keeps this count, but walks every page for the shared ones.
            held = _bytes_in(f"/proc/{self.process}/status", ["RssAnon"])
        else:
            held = sum(_bytes_in(f"/proc/{one}/smaps_rollup", ["Pss_Anon", "Pss_Shmem"]) for one in processes)
        if held:
            self.bytes = max(self.bytes or 0, held)


@dataclass(frozen=True)
class Moment:
    """What the threads were doing at one instant. The others were asleep."""

    seconds: float  # since the gauge started
    ready: int  # threads that ran, or waited only for a core
    on_disk: int  # threads in an uninterruptible wait, which is how Linux waits for a disk


class ThreadStates(_Gauge):
    """Samples of how many threads had work to do, and how many waited for the disk."""

    def __init__(self, process: int | None = None) -> None:
        super().__init__(process)
        self.moments: list[Moment] = []
        self._started = time.perf_counter()

    def _watch(self) -> None:
        if not self._done.wait(SHORTEST_PAUSE_SECONDS / 2):  # At the very start, the work has not begun.
            super()._watch()

    def look(self) -> None:
        gauges = {thread.native_id for thread in threading.enumerate() if thread.name == THREAD_NAME}
        states = [
            _read(f"/proc/{process}/task/{thread}/stat").rpartition(") ")[2][:1]
            for process in process_tree(self.process)
            for thread in _threads_of(process)
            if thread not in gauges
        ]
        if states and not self._done.is_set():
            self.moments.append(
                Moment(time.perf_counter() - self._started, states.count("R"), states.count("D"))
            )


def process_tree(root: int) -> list[int]:
    """Return a process and all its descendants."""
    found = [root]
    for process in found:
        for thread in _threads_of(process):
            found += map(int, _read(f"/proc/{process}/task/{thread}/children").split())
    return found


def _threads_of(process: int) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{process}/task")]
    except OSError:
        return []


def _bytes_in(path: str, keys: list[str]) -> int:
    """Return the sum of the lines such as "RssAnon: 12 kB" that have these keys."""
    lines = (line.partition(":") for line in _read(path).splitlines())
    return sum(1024 * int(value.split()[0]) for key, _, value in lines if key in keys)


def _read(path: str) -> str:
    """Return a file of /proc, which is empty if its process has ended."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
