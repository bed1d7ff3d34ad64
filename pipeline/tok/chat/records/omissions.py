"""The parts of a record that do not reach the text.

Each is a bad record, unless --ignore names its key or its role. Whatever goes is listed, so that it can be counted.
"""

import shlex
from collections.abc import Collection
from typing import Any

from tok.corpus.fields import folded
from tok.corpus.records import BadRecord

SKIP = "--on-error skip to leave such records out"


def ignore_flag(name: str) -> str:
    return f"--ignore {shlex.quote(name[:60])}"


class Omissions:
    """What may go from one record, and what has gone."""

    __slots__ = ("_ignored", "gone")

    def __init__(self, ignored: Collection[str] | None) -> None:
        """Take the folded names of what may go. With None, anything may."""
        self._ignored = ignored
        self.gone: list[tuple[str, Any]] = []  # each with its name

    def omit(self, name: str, value: Any, cause: str) -> None:
        """Let the value go, or raise BadRecord with that cause if its name is not ignored."""
        if self._ignored is not None and folded(name) not in self._ignored:
            raise BadRecord(cause, f"Pass {ignore_flag(name)} to go on without it, or {SKIP}.")
        self.gone.append((name, value))
