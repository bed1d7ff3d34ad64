"""Work that holds the GIL: a worker's thread hands it to a process, and waits."""

import os
import signal
import threading
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tok.base.errors import TokError

P = ParamSpec("P")
R = TypeVar("R")
IDLE_SECONDS = 10  # after which a process ends


def in_a_process(count: int, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """On one of `count` processes, which all threads share. They start without running the main module."""
    import loky

    executor = loky.get_reusable_executor(
        count, timeout=IDLE_SECONDS, initializer=_follow_parent, initargs=(os.getpid(),)
    )
    try:
        result: R = executor.submit(work, *args, **kwargs).result()
    except loky.BrokenProcessPool as error:
        raise TokError(
            "a worker's process died, perhaps for want of memory",
            "Run the command again with fewer --workers; finished work is kept.",
        ) from error
    return result


def _follow_parent(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a parent that is killed leaves no process behind."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
