import subprocess
import sys
import threading
import time

import pytest

from tok.base.threads import NoLongerWanted
from tok.run.workers import Workers


def test_results_come_in_order_and_reading_stays_bounded():
    taken = []

    def work(n):
        time.sleep(0.002 * (n % 3))
        return n

    with Workers(3) as workers:
        for expected, found in enumerate(workers.map(work, (taken.append(n) or n for n in range(60)))):
            assert found == expected
            assert len(taken) <= found + 9
    assert not [thread for thread in threading.enumerate() if thread.name == "tok-worker"]


def test_the_earliest_error_wins_over_a_later_one_in_reading():
    def items():
        yield from (1, 0)
        raise KeyError

    with Workers(2) as workers, pytest.raises(ZeroDivisionError):
        list(workers.map(lambda n: 1 / n, items()))


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(("last", "error"), [(6, KeyError), (9, ZeroDivisionError)])
def test_light_items_share_a_worker_and_an_error_loses_none_before_it(count, last, error):
    def items():
        yield from range(last + 1)
        raise KeyError

    found = []
    with Workers(count) as workers, pytest.raises(error):
        for result in workers.map(
            lambda n: (n, threading.get_ident(), 1 / (n - 7)), items(), weight=lambda n: 0.25
        ):
            found.append(result)
    assert [n for n, _, _ in found] == list(range(7))
    assert len({thread for _, thread, _ in found[:4]}) == 1


def test_one_worker_is_the_caller_s_thread():
    with Workers(1) as workers:
        assert set(workers.map(lambda n: threading.get_ident(), range(5))) == {threading.get_ident()}


@pytest.mark.parametrize("count", [1, 2])
def test_stopping_ends_a_map_with_an_error_and_never_as_if_it_were_complete(count):
    with Workers(count) as workers:
        results = workers.map(str, range(100))
        next(results)
        workers.stop()
        with pytest.raises(NoLongerWanted):
            list(results)


def test_jobs_fail_and_do_not_hang_where_the_system_allows_no_more_threads():
    code = """
import threading, time
from tok.run.scheduler import Scheduler

def start_unless_for_a_job(thread, start=threading.Thread.start):
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("can't start new thread")
    start(thread)

def work(settings, job, runtime):
    time.sleep(0.2 if job == 0 else 0)  # so that the other jobs ask for threads first
    return list(runtime.workers.map(str, range(3)))

threading.Thread.start = start_unless_for_a_job
list(Scheduler(2).run(work, None, range(4), print))
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=15)
    assert ended.stderr.endswith("RuntimeError: can't start new thread\n")
