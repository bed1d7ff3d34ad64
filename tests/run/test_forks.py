"""Jobs in forked processes: their order, their errors, and that no process outlives its run."""

import importlib
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import tok
from helpers.conversations import chat_vocab
from helpers.support import SAMPLE, contents, write
from tok.run.forking import plan_forks, run_in_forks
from tok.run.relay import Relay
from tok.run.scheduler import CAN_FORK
from tok.storage.local import draft_name, is_abandoned

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="jobs run on threads here")


def run_jobs(run_job, count, advance=lambda count: None, workers=3, **options):
    return run_in_forks(run_job, plan_forks([1] * count, workers), advance, **{"overlapping": True} | options)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def descendants(process):
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    found = [process]
    for parent in found:
        found += [child for child, its_parent in parents.items() if its_parent == parent]
    return found[1:]


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_every_worker_has_a_place_and_none_has_two():
    generator = random.Random(0)
    for _ in range(500):
        sizes = [int(1000 ** generator.random() ** 4) for _ in range(generator.randint(2, 40))]
        workers, at_once = generator.randint(2, 200), generator.choice([None, 2, 5])
        threads, order = plan_forks(sizes, workers, at_once)
        assert sorted(order) == list(range(len(sizes)))
        assert sum(threads) == workers and min(threads) >= 1
        assert len(threads) <= min(len(sizes), at_once or workers)
    assert plan_forks([16] * 125, 64).threads == [1] * 64
    assert plan_forks([10, 10, 60, 10, 10], 8) == ([4, 1, 1, 1, 1], [2, 0, 1, 3, 4])


@pytest.mark.parametrize("overlapping", [False, True])
def test_results_progress_and_relayed_calls_reach_the_parent(overlapping):
    done, told = [], []
    tell = Relay(lambda number: told.append((number, os.getpid())))

    def job(number, runtime):
        time.sleep(0.003 * (number % 3))
        runtime.advance(number)
        tell(number)
        return number, os.getpid(), bytes(number * 10_000)

    numbers, processes, data = zip(*run_jobs(job, 30, done.append, 7, overlapping=overlapping), strict=True)
    assert numbers == tuple(range(30)) and list(map(len, data)) == [number * 10_000 for number in numbers]
    assert len(set(processes) - {os.getpid()}) == 7
    assert not any(Path(f"/proc/{process}").exists() for process in processes)
    assert sum(done) == sum(numbers)
    assert sorted(told) == [(number, os.getpid()) for number in numbers]


def test_results_do_not_pile_up_behind_a_slow_job():
    def job(number, runtime):
        Path(f"began-{number}").touch()
        time.sleep(0.2 * (number == 0))
        return len(list(Path().glob("began-*")))

    first, *_ = run_jobs(job, 20, overlapping=False, most_ahead=6)
    assert first <= 6


def test_the_earliest_job_s_error_is_raised_with_where_it_arose():
    def job(number, runtime):
        time.sleep(0.1 * (number == 2))
        return {0: "a", 1: "b"}[number]

    found = []
    with pytest.raises(KeyError, match="2") as raised:
        found.extend(run_jobs(job, 50))
    assert found == ["a", "b"]
    assert "in job" in raised.value.__notes__[0]


def test_an_error_or_a_result_that_cannot_travel_is_still_an_error():
    class Local(Exception):
        pass

    def job(number, runtime):
        raise Local("its own words")

    with pytest.raises(RuntimeError, match="its own words"):
        list(run_jobs(job, 2))
    with pytest.raises(Exception, match="local object"):
        list(run_jobs(lambda number, runtime: Local(), 2))


def test_a_fork_that_will_not_stop_is_killed(monkeypatch):
    monkeypatch.setattr("tok.run.forking.GRACE_SECONDS", 0.05)
    before, descriptors = set(descendants(os.getpid())), len(os.listdir("/proc/self/fd"))
    results = run_jobs(lambda number, runtime: time.sleep(600 * number), 4, workers=4)
    next(results)
    wait_until(lambda: len(set(descendants(os.getpid())) - before) == 4)
    forks = set(descendants(os.getpid())) - before
    results.close()
    assert set(descendants(os.getpid())) <= before
    wait_until(lambda: not any(map(is_running, forks)))  # a group's others are no longer descendants
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_a_fork_that_the_system_refuses(monkeypatch):
    real, started = os.fork, []

    def fork():
        if started:
            raise BlockingIOError(11, "Resource temporarily unavailable")
        started.append(real())
        return started[0]

    monkeypatch.setattr(os, "fork", fork)
    with pytest.raises(tok.TokError, match="cannot start a worker's process: Resource"):
        list(run_jobs(lambda number, runtime: None, 9))
    assert not is_running(started[0])


def test_a_pipe_that_the_caller_closes_is_closed():
    read_end, write_end = os.pipe()
    results = run_jobs(lambda number, runtime: None, 2, workers=2)
    assert [next(results), next(results)] == [None, None]  # and the forks are still there
    os.close(write_end)
    os.set_blocking(read_end, False)
    assert os.read(read_end, 1) == b""
    results.close()
    os.close(read_end)


def test_another_thread_s_import_is_whole_in_a_fork(tmp_path, monkeypatch):
    write("slow_to_import.py", "import time; time.sleep(0.2); VALUE = 7")
    monkeypatch.syspath_prepend(tmp_path)
    threading.Thread(target=importlib.import_module, args=["slow_to_import"]).start()
    wait_until(lambda: "slow_to_import" in sys.modules)
    assert list(run_jobs(lambda number, runtime: sys.modules["slow_to_import"].VALUE, 2)) == [7, 7]


def test_the_draft_of_a_zombie_is_abandoned():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        draft = write(draft_name().replace(f"-{os.getpid()}-", f"-{process.pid}-"), "")
        assert not is_abandoned(draft)
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert is_abandoned(draft)


# The command line, with forks for any input. Once a shard is done, each later block takes a while.
SLOW_TOK = """
import glob, time, tok_cli, tok.run.scheduler, tok.stages.shard.job as job
tok.run.scheduler.LEAST_FORKED_BYTES = 0
tokenize = job._tokenize
job._tokenize = lambda *arguments: (glob.glob("out/.tok/done-*") and time.sleep(0.3), tokenize(*arguments))[1]
tok_cli.main()
"""


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("group", signal.SIGINT, 130),
        ("parent", signal.SIGTERM, -signal.SIGTERM),
        ("parent", signal.SIGKILL, -signal.SIGKILL),
        ("worker", signal.SIGKILL, 1),
        ("worker's worker", signal.SIGKILL, 1),
    ],
)
def test_no_process_is_left_and_no_finished_work_is_lost(victim, number, status):
    chat_vocab(eos="<|im_end|>").save("vocab")
    corpus = SAMPLE / "chats/conversations.jsonl"
    flags = "--vocab vocab --chat --chat-template chatml --shard-size 6kB --workers 4 -o out -q"
    command = [sys.executable, "-c", SLOW_TOK, "shard", corpus, *flags.split()]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0) as run:
        wait_until(lambda: any(Path("out/.tok").glob("done-*")))
        family = descendants(run.pid)
        workers = [process for process in family if os.getpgid(process) == run.pid]
        assert len(workers) == 4 < len(family)  # the others render
        victims = {"group": -run.pid, "parent": run.pid, "worker": workers[0], "worker's worker": workers[-1]}
        os.kill(victims[victim], number)
        message = run.communicate()[1].decode()
    assert run.returncode == status and "Traceback" not in message
    assert ("a worker's process died" in message) == ("worker" in victim)
    wait_until(lambda: not any(map(is_running, family)))
    assert number != signal.SIGINT or not any(Path("out/.tok").glob("draft-*"))

    options = {"chat": True, "chat_template": "chatml", "shard_size": "6kB"}
    assert tok.shard(corpus, "vocab", out="out", **options).shards_reused
    tok.shard(corpus, "vocab", out="fresh", **options)
    assert contents("out") == contents("fresh")
    assert not any(Path("out/.tok").glob("draft-*"))
