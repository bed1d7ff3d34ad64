"""Run a `tok` command, and note the CPU time that no number of cores could overlap: probe.py NOTES ARGUMENTS...

Each line of NOTES is a JSON object from one process. The command runs as it always does, with stopwatches around it.
"""

import json
import os
import resource
import sys
import time
from collections.abc import Callable

import tok_cli
from tok.run import forks

NOTES = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
PARENT = os.getpid()
rounds = 0  # of forks, so far
in_folders: list[float] = []  # the calls that take a folder's lock in the kernel
side_by_side: list[float] = []  # the parent's calls that run on any number of threads, without the GIL


def note(**values: float) -> None:
    os.write(NOTES, json.dumps(values).encode() + b"\n")


def watch(owner: object, name: str, seconds: list[float], applies: Callable[..., object]) -> None:
    function = getattr(owner, name)

    def call(*arguments: object, **options: object) -> object:
        started = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            if applies(*arguments):
                seconds.append(time.thread_time() - started)

    setattr(owner, name, call)


def watch_jobs() -> None:
    run_and_tell, start = forks._run_and_tell, forks.Fork.start
    last_job = None

    def timed_job(*arguments: object) -> None:
        started = time.thread_time()
        run_and_tell(*arguments)
        note(round=rounds, job=time.thread_time() - started)

    def counted_start(fork: forks.Fork) -> None:
        global rounds
        nonlocal last_job
        rounds += fork.run_job is not last_job
        last_job = fork.run_job
        start(fork)

    forks._run_and_tell, forks.Fork.start = timed_job, counted_start


def note_at_exit() -> None:
    leave = os._exit

    def noting(status: int) -> None:
        if os.getpid() == PARENT:
            children = resource.getrusage(resource.RUSAGE_CHILDREN)
            note(parent=time.process_time(), side_by_side=sum(side_by_side))
            note(children=children.ru_utime + children.ru_stime)
        else:
            note(locks=sum(in_folders))
        leave(status)

    os._exit = noting


os.register_at_fork(after_in_child=in_folders.clear)
watch(os, "open", in_folders, lambda path, flags, *_: flags & os.O_CREAT)
for changing in ("replace", "unlink", "mkdir"):
    watch(os, changing, in_folders, lambda *_: True)
watch_jobs()
note_at_exit()
tok_cli.main()
