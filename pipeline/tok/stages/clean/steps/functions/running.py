"""The conditions under which the user's code runs, and the words for an exception that it raises."""

import contextlib
import os
import sys
import textwrap
import threading
import traceback
from collections.abc import Iterator

from tok.stages.clean.steps.functions.sources import is_installed
from tok.storage.places import from_here

LONGEST_MESSAGE = 300

_locks: dict[int, threading.RLock] = {}  # by process, since a fork may copy one that is held


@contextlib.contextmanager
def one_at_a_time() -> Iterator[None]:
    """Keep the other threads out of the user's code, and its prints out of standard output, which is for data."""
    with _locks.setdefault(os.getpid(), threading.RLock()), contextlib.redirect_stdout(sys.stderr):
        yield


def described(error: BaseException) -> str:
    """Return the exception's type, the last line of the user's own code that led to it, and its message."""
    frames = traceback.extract_tb(error.__traceback__)
    # Code that was made at run time, such as a dataclass's __init__, has no line that the user could look at.
    own = [frame for frame in frames if not is_installed(frame.filename) and frame.filename != "<string>"]
    place = f" at {from_here(own[-1].filename)}:{own[-1].lineno}" if own else ""
    message = textwrap.shorten(
        str(error), LONGEST_MESSAGE, break_on_hyphens=False
    )  # it leaves no half of an address
    return f"{type(error).__name__}{place}: {message}".removesuffix(": ")
