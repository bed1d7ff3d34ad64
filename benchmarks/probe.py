"""Run a `tok` command, and note the CPU time that no number of cores could overlap: probe.py NOTES ARGUMENTS...

The command runs as it always does, with stopwatches around it, but `tok vocab` ends once it has counted the words.
Each line of NOTES is a JSON object of seconds, from one process.
"""

import json
import os
import resource
import sys
import threading
import time
from collections.abc import Callable

import tok_cli
from tok_cli import head_start

NOTES = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
PARENT = os.getpid()
rounds: list[object] = []  # the job function of each round of forks so far
in_folders: list[float] = []  # the calls that hold a folder's lock in the kernel
held_up: list[float] = []  # the parent's other threads, as far as they keep its main one from going on


def note(**values: float) -> None:
    os.write(NOTES, json.dumps(values).encode() + b"\n")


def user_time() -> float:
    """Return this thread's time outside the kernel. It does not hold the GIL while it reads, maps or waits."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_utime


def watch(
    owner: object,
    name: str,
    record: Callable[[float], None],
    clock: Callable[[], float] = time.thread_time,
    applies: Callable[..., object] = lambda *_: True,
) -> None:
    function = getattr(owner, name)

    def call(*arguments: object, **options: object) -> object:
        started = clock()
        try:
            return function(*arguments, **options)
        finally:
            if applies(*arguments):
                record(clock() - started)

    setattr(owner, name, call)


def watch_tok() -> None:
    from tok.run import forks
    from tok.vocab import preloading

    def start(fork: forks.WorkerFork, others: list, start: Callable = forks.WorkerFork.start) -> None:
        if fork._run_job not in rounds:
            rounds.append(fork._run_job)
        start(fork, others)

    def detach(*arguments: object, detach: Callable = forks.detach) -> None:
        detach(*arguments)
        note(round=len(rounds), begun=time.thread_time())  # which for some is after forking the others

    forks.WorkerFork.start, forks.detach = start, detach
    watch(forks, "_run_and_tell", lambda seconds: note(round=len(rounds), job=seconds))
    watch(forks.WorkerFork, "listen", held_up.append, user_time)
    watch(preloading, "preloaded", held_up.append, time.perf_counter)
    if sys.argv[1] == "vocab":
        from tok._native import Tally
        from tok.base import threads
        from tok.stages.vocab.run import VocabRun
        from tok.stages.vocab.sampling.summing import TALLIES

        def is_summing(*_: object) -> bool:
            """Such a thread holds the GIL but for adding to a tally, and each tally takes its words in turn."""
            return threading.current_thread().name == "tok-worker"

        VocabRun.learn_all = lambda *_: sys.exit()
        watch(threads.ThreadPool, "_run", held_up.append, applies=is_summing)
        watch(Tally, "add", lambda seconds: held_up.append(seconds / TALLIES - seconds), applies=is_summing)


def leave(status: int, really: Callable = os._exit) -> None:
    if os.getpid() == PARENT:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        note(parent=time.thread_time() + sum(held_up), own=time.process_time())
        note(children=children.ru_utime + children.ru_stime)
    else:
        note(locks=sum(in_folders))
    really(status)


def begin(arguments: list[str], really: Callable = head_start.preload_from_arguments) -> None:
    """Set the stopwatches only once the command has begun, since their imports would delay its preloading."""
    really(arguments)
    watch_tok()


os.register_at_fork(after_in_child=in_folders.clear)
os.register_at_fork(after_in_child=lambda: os.nice(19))  # as on a large machine, the parent keeps its core
watch(os, "open", in_folders.append, applies=lambda path, flags, *_: flags & os.O_CREAT)
for changing in ("replace", "unlink", "mkdir"):
    watch(os, changing, in_folders.append)
os._exit, head_start.preload_from_arguments = leave, begin
tok_cli.main()
