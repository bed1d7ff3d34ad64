"""Work that holds the GIL, or that must be held to limits: a thread hands it to a process, and waits.

A thread borrows an idle process or starts one, so there are never more processes than threads that ask at once.
Each has a pair of pipes and nothing else that could be left behind, and it ends when its parent's end closes.
"""

import gc
import importlib
import os
import pickle
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tok.base.errors import TokError

P = ParamSpec("P")
R = TypeVar("R")
IDLE_SECONDS = 10  # after which a process is ended
START = "import sys; sys.path[:] = sys.argv[2:]; from tok.run.processes import serve; serve(sys.argv[1])"


class ProcessDied(TokError):
    """A process has ended before it gave its answer."""

    def __init__(self, cause: str, advice: str, status: int = 0) -> None:
        super().__init__(cause, advice)
        self.status = status  # negative for a signal


def worker_died(status: int) -> ProcessDied:
    return ProcessDied(
        "a worker's process died, perhaps for want of memory",
        "Run the command again with fewer --workers; finished work is kept.",
        status,
    )


class _Process:
    """A child process that answers one call at a time."""

    def __init__(self, module: str) -> None:
        """Start it in a group of its own, since Ctrl-C is the parent's to handle."""
        self._child = subprocess.Popen(
            [sys.executable, "-c", START, module, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,
        )
        self.idle_since = time.monotonic()

    @property
    def has_ended(self) -> bool:
        return self._child.returncode is not None

    def call(self, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Return what `work` returns there, or raise what it raises. A call that gets no answer ends the process."""
        requests, answers = self._child.stdin, self._child.stdout
        assert requests and answers
        try:
            pickle.dump((work, args, kwargs), requests, pickle.HIGHEST_PROTOCOL)
            requests.flush()
            result, error = pickle.load(answers)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise worker_died(self.end()) from None
        except BaseException:
            self.end()
            raise
        self.idle_since = time.monotonic()
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]

    def end(self) -> int:
        """Kill the process if it still runs, and return its exit status."""
        if not self.has_ended:
            self._child.kill()
            self._child.communicate()
        return self._child.returncode


class _Idle:
    """The processes that no thread is using. A thread of its own ends those that stay so."""

    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self._processes: list[_Process] = []
        self._lock = threading.Lock()
        self._is_watched = False

    def take(self) -> _Process | None:
        with self._lock:
            return self._processes.pop() if self._processes else None

    def put(self, process: _Process) -> None:
        with self._lock:
            self._processes.append(process)
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, name="tok-idle", daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(1)
            with self._lock:
                while self._processes and time.monotonic() - self._processes[0].idle_since > IDLE_SECONDS:
                    self._processes.pop(0).end()
                if not self._processes:
                    self._is_watched = False
                    return


_IDLE = _Idle()


def start_early(module: str) -> None:
    """Have a process import that module now, while the caller does something else."""
    _IDLE.put(_IDLE.take() or _Process(module))


def end_idle() -> None:
    while process := _IDLE.take():
        process.end()


def in_a_process(work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Return what `work` returns there, or raise what it raises. The process does not run the main module."""
    process = _IDLE.take() or _Process(work.__module__)
    try:
        return process.call(work, *args, **kwargs)
    finally:
        if not process.has_ended:
            _IDLE.put(process)


def in_a_new_process(work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Do as `in_a_process` does, in a process that ends afterwards."""
    process = _Process(work.__module__)
    try:
        return process.call(work, *args, **kwargs)
    finally:
        process.end()


def _end_with_parent() -> None:
    """End this process once nobody can write to its stdin, even in the middle of a call."""
    poll = select.poll()
    poll.register(0, select.POLLHUP)
    poll.poll()
    os._exit(0)


def serve(module: str) -> None:
    """Answer the parent's calls until it has gone. This is all that a process runs."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing else is written among the answers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    importlib.import_module(module)
    gc.set_threshold(50_000)  # the work makes many small objects and few cycles; this saves 7% of rendering
    try:
        while True:
            work, args, kwargs = pickle.load(sys.stdin.buffer)
            answer: tuple[Any, Exception | None]
            try:
                answer = work(*args, **kwargs), None
            except Exception as error:
                answer = None, error
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        os._exit(0)
