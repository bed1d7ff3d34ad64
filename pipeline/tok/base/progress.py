"""How the library tells its caller what it is doing, since it never prints.

Notes, warnings and counts of bytes go into a `Reporter` from any thread. They come out as events, one at a time, to the
caller's `progress` callback. Where there is no callback, a warning goes through Python's `warnings`.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from tok.base.errors import TokWarning
from tok.base.secrets import public

OWN_CODE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")


@dataclass(frozen=True)
class Event:
    """What a `progress` callback receives, one at a time but from any thread.

    For "progress", `text` names the step, and `done` and `total` (None if unknown) count bytes. "commit" comes
    just before the output is committed; an exception from the callback then leaves it uncommitted.

    In a build, an event also has the `source` and the `stage` that it is about. There "step" tells that one is now
    "waiting", "fresh", "running", "done", "failed" or "held up".
    """

    kind: Literal["progress", "note", "warning", "commit", "step"]
    text: str
    done: int = 0
    total: int | None = None
    source: str | None = None
    stage: str | None = None


Callback = Callable[[Event], None]
Advance = Callable[[int], None]


def warn(text: str) -> None:
    """Give a TokWarning, which points at the line of the caller's own code that led here."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(OWN_CODE):
        frame, level = frame.f_back, level + 1
    warnings.warn(public(text), TokWarning, stacklevel=level)


def _only_warnings(event: Event) -> None:
    if event.kind == "warning":
        warn(event.text)


def _nothing(event: Event) -> None:
    pass


class Reporter:
    """The sender of one run's events. It also keeps the warnings, for the run's report.

    `Reporter()` tells nobody. `Reporter(None)` is for a caller who gave no `progress`, and must still be warned.
    """

    def __init__(self, callback: Callback | None = _nothing) -> None:
        self._callback = callback or _only_warnings
        self._lock = threading.Lock()
        self.warnings: list[str] = []

    def note(self, text: str) -> None:
        with self._lock:
            self._callback(Event("note", public(text)))

    @contextmanager
    def relaying_warnings(self) -> Iterator[None]:
        """Catch Python's warnings meanwhile, and give each different one as this reporter's at the end."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
        for text in dict.fromkeys(str(warning.message) for warning in caught):
            self.warn(text)

    def warn(self, text: str) -> None:
        self.pass_on(Event("warning", public(text)))

    def pass_on(self, event: Event) -> None:
        """Send an event as it is, unless it is a warning that was given before."""
        with self._lock:
            if event.kind == "warning":
                if event.text in self.warnings:
                    return
                self.warnings.append(event.text)
            self._callback(event)

    def before_commit(self) -> None:
        self._callback(Event("commit", ""))

    def step(self, name: str, total: int | None) -> Advance:
        """Begin a step of `total` bytes, and return the function that is told of each count that is done."""
        name = public(name)
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            with self._lock:
                done += count
                self._callback(Event("progress", name, done, total))

        advance(0)
        return advance
