"""How much of this machine a run may use: the cores and the memory that are left by every limit on its process.

The limits are the hardware, the process's affinity, its control groups, which is how a container is bounded, and
what Slurm has granted.
"""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

OWN_BYTES = 250_000_000  # for the first process, with its vocabulary
WORKER_BYTES = 200_000_000  # for each worker of any stage
SYSTEM = Path("/")


def usual_workers() -> int:
    """Return the default of --workers: one for each usable core, as far as the memory has room."""
    return max(1, min(usable_cores(), (usable_memory() - OWN_BYTES) // WORKER_BYTES))


@functools.cache
def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([allowed, *_quotas(), *_slurm_cores()]))


@functools.cache
def usable_memory() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_slurm_memory()]
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers_in(group / name)
    return min(limits)


def _quotas() -> Iterator[int]:
    """Yield the cores that each control group's share of time comes to."""
    for group in _control_groups("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")  # the first, or else the other two
        match [number for name in names for number in _numbers_in(group / name)]:
            case [quota, period]:
                yield math.ceil(quota / period)


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and of those above it, in either version of control groups."""
    for line in _text_of(SYSTEM / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top = SYSTEM / "sys/fs/cgroup" / (controller if controllers else "")
            own = Path(path.lstrip("/"))
            yield from (top / group for group in (own, *own.parents))


def _slurm_cores() -> list[int]:
    """Return the cores of this task if Slurm names them, or else those that the job has on this node."""
    return _granted("SLURM_CPUS_PER_TASK") or _granted("SLURM_CPUS_ON_NODE")


def _slurm_memory() -> list[int]:
    for_cores = [each * cores for each in _granted("SLURM_MEM_PER_CPU") for cores in _slurm_cores()]
    return [mebibytes << 20 for mebibytes in (*_granted("SLURM_MEM_PER_NODE"), *for_cores)]


def _granted(variable: str) -> list[int]:
    return _limits_in(os.environ.get(variable, ""))


def _numbers_in(path: Path) -> list[int]:
    return _limits_in(_text_of(path))


def _limits_in(text: str) -> list[int]:
    """Return the positive numbers. "max", -1 and 0 all say that there is no limit."""
    return [int(word) for word in text.split() if word.isdecimal() and int(word)]


def _text_of(path: Path) -> str:
    with contextlib.suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""
