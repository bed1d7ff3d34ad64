import subprocess
import sys
import threading

import pytest

from tok.base.threads import NoLongerWanted, ThreadPool


def test_a_call_gives_its_result_or_its_error_as_often_as_it_is_asked():
    with ThreadPool(2, "test") as pool:
        good, bad = pool.submit(divmod, 7, 2), pool.submit(divmod, 7, 0)
        for _ in range(2):
            assert good.result() == (3, 1)
            with pytest.raises(ZeroDivisionError):
                bad.result()


def test_callers_on_many_threads_start_no_more_than_the_count():
    with ThreadPool(3, "test") as pool, ThreadPool(8, "caller") as callers:
        calls = [callers.submit(lambda: pool.submit(threading.get_ident).result()) for _ in range(200)]
        for call in calls:
            call.result()
        assert [thread.name for thread in threading.enumerate()].count("test") == 3


def test_a_cancelled_call_is_never_run():
    gate, ran = threading.Event(), []
    with ThreadPool(1, "test") as pool:
        pool.submit(gate.wait)
        cancelled, kept = pool.submit(ran.append, "cancelled"), pool.submit(ran.append, "kept")
        cancelled.is_cancelled = True
        gate.set()
        kept.result()
    assert ran == ["kept"]


def test_closing_lets_the_running_call_end_and_gives_up_the_others():
    started, gate = threading.Event(), threading.Event()
    pool = ThreadPool(1, "test")
    running, queued = pool.submit(lambda: started.set() or gate.wait()), pool.submit(str)
    started.wait()
    pool.close(wait=False)
    late = pool.submit(str)
    gate.set()
    assert running.result() is True
    for call in (queued, late):
        with pytest.raises(NoLongerWanted):
            call.result()


def printed_by(code):
    preamble = "import os, threading, time\nfrom tok.base.threads import ThreadPool\n"
    return subprocess.check_output([sys.executable, "-c", preamble + code], text=True, timeout=30)


def test_the_exit_waits_for_a_call_only_if_its_pool_is_awaited():
    code = """
started = threading.Barrier(3)
def work(seconds):
    started.wait()
    time.sleep(seconds)
    print(seconds)
ThreadPool(1, "stalled", is_awaited=False).submit(work, 600)
ThreadPool(1, "awaited").submit(work, 0.2)
started.wait()
"""
    assert printed_by(code) == "0.2\n"


def test_a_pool_works_again_in_a_forked_child():
    code = """
pool = ThreadPool(1, "test")
parent = pool.submit(os.getpid).result()
if os.fork():
    os.wait()
else:
    print(pool.submit(os.getppid).result() == parent)
"""
    assert printed_by(code) == "True\n"
