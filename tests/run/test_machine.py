"""The default number of workers, under the limits that containers and Slurm set."""

import os

import pytest

from helpers.support import write
from tok.run import machine

GB = 10**9
V2, V1 = "0::/jobs/7\n", "4:memory:/jobs/7\n3:cpu,cpuacct:/jobs/7\n1:name=systemd:/\n"


@pytest.fixture(autouse=True)
def _large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "SYSTEM", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(96), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 500 * GB // 4000, "SC_PAGE_SIZE": 4000}.get)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    for function in (machine.usable_cores, machine.usable_memory):
        monkeypatch.setattr(machine, function.__name__, function.__wrapped__)


@pytest.mark.parametrize(
    ("groups", "files", "cores", "memory"),
    [
        ("", {}, 96, 500 * GB),
        (V2, {"jobs/7/cpu.max": "max 100000", "jobs/7/memory.max": "max"}, 96, 500 * GB),
        (V2, {"jobs/7/cpu.max": "250000 100000", "jobs/7/memory.max": 8 * GB}, 3, 8 * GB),
        (V2, {"jobs/7/cpu.max": "5000 100000", "jobs/7/memory.high": GB}, 1, GB),
        (V2, {"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "800000 100000", "jobs/memory.max": GB}, 8, GB),
        # A container sees its own group at the top, whatever its path on the host.
        (V2, {"cpu.max": "400000 100000", "memory.max": 2 * GB}, 4, 2 * GB),
        (V1, {"cpu/cpu.cfs_quota_us": 600000, "cpu/cpu.cfs_period_us": 100000}, 6, 500 * GB),
        (V1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 96, 500 * GB),
        (V1, {"memory/jobs/7/memory.limit_in_bytes": GB, "memory/memory.limit_in_bytes": 2**63}, 96, GB),
        (V2, {"jobs/8/cpu.max": "100000 100000"}, 96, 500 * GB),
    ],
)
def test_control_groups(groups, files, cores, memory):
    write("proc/self/cgroup", groups)
    for name, limit in files.items():
        write(f"sys/fs/cgroup/{name}", f"{limit}\n")
    assert (machine.usable_cores(), machine.usable_memory()) == (cores, memory)


@pytest.mark.parametrize(
    ("granted", "cores", "memory"),
    [
        ({"CPUS_ON_NODE": "32", "CPUS_PER_TASK": "8", "MEM_PER_CPU": "1024"}, 8, 8 << 30),
        ({"CPUS_ON_NODE": "32", "MEM_PER_NODE": "4096"}, 32, 4 << 30),
        ({"CPUS_ON_NODE": "128", "MEM_PER_NODE": "0"}, 96, 500 * GB),
        ({"CPUS_PER_TASK": ""}, 96, 500 * GB),
    ],
)
def test_slurm(granted, cores, memory, monkeypatch):
    for name, value in granted.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (machine.usable_cores(), machine.usable_memory()) == (cores, memory)


@pytest.mark.parametrize(("memory", "workers"), [(100 * GB, 96), (4 * GB, 18), (GB // 10, 1)])
def test_there_are_no_more_workers_than_the_memory_has_room_for(memory, workers):
    write("proc/self/cgroup", "0::/\n")
    write("sys/fs/cgroup/memory.max", str(memory))
    assert machine.usual_workers() == workers
