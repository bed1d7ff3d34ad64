"""Calls that a job must have made in the process that runs the stage, such as one that tells the user something.

In that process a `Relay` is just its function. A fork sends the call to its parent instead, and goes on.
"""

import os
import weakref
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, ParamSpec

P = ParamSpec("P")


class Relayed(NamedTuple):
    """A call on its way to the parent, where the relay has the same id."""

    relay: int
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def make(self) -> None:
        _relays[self.relay](*self.arguments, **self.keywords)


_relays: weakref.WeakValueDictionary[int, "Relay[...]"] = weakref.WeakValueDictionary()
_send: Callable[[Relayed], None] | None = None


class Relay(Generic[P]):
    """A function that always runs in the process that made this."""

    def __init__(self, function: Callable[P, None]) -> None:
        self._function, self._process = function, os.getpid()
        _relays[id(self)] = self

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> None:
        if _send is None or self._process == os.getpid():
            self._function(*arguments, **keywords)
        else:
            _send(Relayed(id(self), arguments, keywords))


def send_by(send: Callable[[Relayed], None]) -> None:
    """Say how this process, which is a fork, reaches its parent."""
    global _send
    _send = send
