"""What `tok bench` measures of a tree of processes, and what it concludes from that."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tok.reports.bench.gauges import Moment, PeakMemory, ThreadStates, process_tree
from tok.reports.bench.limits import Limit, in_words, limit_of
from tok.reports.bench.measure import Timing, interleave, run_process, summarize
from tok.reports.bench.report import BenchResult, bottleneck_of, comparisons_of

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the gauges read /proc")
UNCLEAR = "is not clearly faster or slower, given the spread"

# A parent holds 60 MB, which its child and grandchild share. Each of those adds 30 MB, and the last one spins.
FAMILY = """
import os, sys, time
shared, own = b"s" * 60_000_000, []
for _ in range(2):
    if os.fork():
        os.wait()
        os._exit(0)
    own.append(b"o" * 30_000_000)
print(flush=True)
while time.process_time() < float(sys.argv[1]) and not os.path.exists("stop"):
    pass
"""


@pytest.fixture
def family():
    with subprocess.Popen([sys.executable, "-c", FAMILY, "60"], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        yield parent.pid
        Path("stop").touch()


@on_linux
def test_the_gauges_see_every_descendant_and_count_shared_pages_once(family):
    assert len(process_tree(family)) == 3
    with PeakMemory(family) as memory:
        pass
    assert 120e6 < memory.bytes < 150e6  # each process's own count would add up to 270 MB

    states = ThreadStates(family)
    states.look()
    assert states.moments[-1].ready >= 1  # only the grandchild has work


def test_a_command_s_cpu_time_includes_its_descendants():
    assert run_process([sys.executable, "-c", FAMILY, "0.3"], Path()).cpu_seconds >= 0.3


def moments(*states):
    """Return ten samples a second, each of (threads that are ready, threads that wait for the disk)."""
    return [Moment(number / 10, *state) for number, state in enumerate(states)]


@pytest.mark.parametrize(
    ("states", "cores_busy", "limit"),
    [
        ([(8, 0)] * 9 + [(1, 0)], 7.2, Limit.CORES),
        ([(20, 1)] * 10, 8, Limit.CORES),
        ([(8, 0)] * 6 + [(1, 0)] * 4, 5.2, Limit.ONE_THREAD),
        ([(3, 0)] * 8 + [(1, 0)] * 2, 2.6, Limit.FEW_THREADS),
        ([(1, 2)] * 7 + [(1, 0)] * 3, 1, Limit.DISK),
        ([(0, 0)] * 9 + [(1, 0)], 0.01, Limit.WAITS),
        ([(8, 0)] * 10, 3, Limit.OTHER_PROGRAMS),
        ([(8, 0)] * 2, 8, None),
    ],
)
def test_the_limit_is_the_cause_of_the_most_idle_cores(states, cores_busy, limit):
    assert limit_of(moments(*states), cores_busy, 8) is limit


def test_start_up_is_told_apart_from_the_work_after_it():
    samples = moments(*[(1, 0)] * 6, *[(8, 0)] * 4)
    assert limit_of(samples, 3.8, 8) is Limit.ONE_THREAD
    assert limit_of(samples, 3.8, 8, start_up_seconds=0.55) is Limit.CORES
    words = in_words(Limit.CORES, 0.55, "merging")
    assert words == "start-up, 55% of this small sample's time; then all its cores were busy"
    assert in_words(Limit.ONE_THREAD, 0.1, "merging") == "one thread's work: merging"


def test_the_ways_run_in_rounds_and_take_turns_to_go_first():
    order = []
    runs = interleave({name: lambda name=name: order.append(name) or Timing(1) for name in "abc"}, 0)
    assert "".join(order) == "abc" + "bca" + "cab" + "abc"
    assert [len(found) for found in runs.values()] == [4, 4, 4]


def stage(name, *rates):
    return summarize(name, "", [Timing(6000 / rate, tokens=6000) for rate in rates])


@pytest.mark.parametrize(
    ("rates", "verdict"),
    [
        ((121, 125, 130), UNCLEAR),  # by less than the baseline's spread
        ((110, 200, 210), UNCLEAR),  # the runs overlap
        ((200,), UNCLEAR),  # one run shows no spread
        ((190, 200, 210), "is 2.0 times as fast"),
        ((24, 25, 26), "takes 4.0 times as long"),
    ],
)
def test_only_a_difference_beyond_the_spread_is_claimed(rates, verdict):
    stages = [stage("load", 80, 100, 120), stage("load-unshuffled", *rates)]
    assert comparisons_of(stages) == [f"From memory, loading without shuffling {verdict}."]


def test_stages_within_the_spread_share_the_bottleneck():
    def sentence(*pack_rates):
        return bottleneck_of(BenchResult([stage("shard", 90, 100, 110), stage("pack", *pack_rates)]), False)

    assert sentence(200).startswith("`tok shard` is the bottleneck")
    assert sentence(110).startswith("`tok shard` and `tok pack` are the bottlenecks")
    three = BenchResult([stage(name, 90, 100, 110) for name in ("vocab", "shard", "pack")])
    assert bottleneck_of(three, True).startswith("`tok vocab`, `tok shard` and `tok pack` are the")


@pytest.mark.parametrize(
    ("limit", "advice"),
    [(Limit.DISK, "a faster disk"), (Limit.CORES, "on more cores"), (Limit.WAITS, "idle")],
)
def test_the_advice_follows_what_was_measured(limit, advice):
    assert advice in bottleneck_of(BenchResult([replace(stage("pack", 100), limit=limit)]), False)
