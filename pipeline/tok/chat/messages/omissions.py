"""The parts of a record that do not reach the text.

Each is a bad record, unless --ignore names its key or its role. Whatever goes is listed, so that it can be counted.
"""

import shlex
from collections.abc import Collection
from typing import Any

from tok.corpus.fields import folded
from tok.corpus.records import BadRecord

SKIP_SUCH = "To leave such records out, pass --on-error skip."


def ignore_flag(name: str) -> str:
    return f"--ignore {shlex.quote(name[:60])}"


def go_on_without(name: str) -> str:
    """Return the advice for a part that --ignore can let go."""
    return f"To go on without it, pass {ignore_flag(name)}. {SKIP_SUCH}"


class Omissions:
    """What may go from one record, and what has gone."""

    __slots__ = ("_ignored", "gone")

    def __init__(self, ignored: Collection[str] | None) -> None:
        """Take the folded names of what may go. With None, anything may."""
        self._ignored = ignored
        self.gone: list[tuple[str, Any]] = []  # each with its name

    def omit(self, name: str, value: Any, cause: str, advice: str | None = None) -> None:
        """Let the value go, or raise BadRecord with that cause if its name is not ignored."""
        if self._ignored is not None and folded(name) not in self._ignored:
            raise BadRecord(cause, advice or go_on_without(name))
        self.gone.append((name, value))
