"""Keeping a fork and the program that it was copied from out of each other's way.

That program may be anyone's, with threads, handlers of signals, pipes and sockets of its own.
"""

import contextlib
import ctypes
import gc
import importlib
import os
import signal
import stat
import sys
from collections.abc import Collection

PR_SET_PDEATHSIG = 1
KINDS_KEPT_OPEN = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFCHR)


def await_imports() -> None:
    """Let other threads finish the imports that they have begun, which in a fork would stay half done."""
    for name, module in list(sys.modules.items()):
        if type(module) is type(sys) and getattr(vars(module).get("__spec__"), "_initializing", False):
            with contextlib.suppress(Exception):  # that is the other thread's to hear of
                importlib.import_module(name)


def detach(parent: int, own_descriptors: Collection[int]) -> None:
    """Make this new fork a worker, which dies with its parent and otherwise has no effect on it."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:  # it has died already
        os._exit(1)
    signal.set_wakeup_fd(-1)
    for number in range(1, signal.SIGRTMIN):
        if callable(signal.getsignal(number)):  # such as a trainer's, which would save a checkpoint
            signal.signal(number, lambda *_: None)
    _let_go_of_connections({0, 1, 2, *own_descriptors})
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # its threads have stayed with the parent
    gc.freeze()  # or a collection would copy every shared page
    gc.set_threshold(50_000)


def _let_go_of_connections(kept: Collection[int]) -> None:
    """Drop the copies of pipes and sockets, which would keep each open after the parent has closed it.

    Their numbers stay taken, since the objects that own them may yet close them.
    """
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            if descriptor not in kept and stat.S_IFMT(os.fstat(descriptor).st_mode) not in KINDS_KEPT_OPEN:
                os.dup2(nothing, descriptor, inheritable=False)
    os.close(nothing)
