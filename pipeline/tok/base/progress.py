"""How the library tells its caller what it is doing."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from tok.base.secrets import public


@dataclass(frozen=True)
class Event:
    """What a `progress` callback receives, one at a time but from any thread.

    For "progress", `text` names the step, and `done` and `total` (None if unknown) count bytes. "commit" comes
    just before the output is committed; an exception from the callback then leaves it uncommitted.
    """

    kind: Literal["progress", "note", "warning", "commit"]
    text: str
    done: int = 0
    total: int | None = None


Callback = Callable[[Event], None]
Advance = Callable[[int], None]


class Reporter:
    def __init__(self, callback: Callback | None = None) -> None:
        self._callback = callback or (lambda event: None)
        self._lock = threading.Lock()
        self.warnings: list[str] = []

    def note(self, text: str) -> None:
        with self._lock:
            self._callback(Event("note", public(text)))

    @contextmanager
    def relaying_warnings(self) -> Iterator[None]:
        """Python's warnings from inside become this reporter's, each once."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
        for text in dict.fromkeys(str(warning.message) for warning in caught):
            self.warn(text)

    def warn(self, text: str) -> None:
        text = public(text)
        with self._lock:
            self.warnings.append(text)
            self._callback(Event("warning", text))

    def before_commit(self) -> None:
        self._callback(Event("commit", ""))

    def step(self, name: str, total: int | None) -> Advance:
        name, done = public(name), 0

        def advance(count: int) -> None:
            nonlocal done
            with self._lock:
                done += count
                self._callback(Event("progress", name, done, total))

        advance(0)
        return advance
