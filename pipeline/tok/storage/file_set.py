"""Loose files for another program, which have no manifest and must still be replaced all together.

They are written in a hidden folder beside their place. Then the old ones all move out before any new one
moves in, so the two are never mixed, and a failure moves them back.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self

from tok.base.errors import TokError
from tok.storage.local import draft_name, is_abandoned


class FileSet:
    """The files whose path is `prefix` and then a match of `endings`; if it is a folder, those in it."""

    def __init__(self, prefix: Path, endings: str, *, is_folder: bool = False) -> None:
        self._folder, self._stem = (prefix, "") if is_folder else (prefix.parent, prefix.name)
        self._members = re.compile(f"{re.escape(self._stem)}(?:{endings})")
        self._stage = self._folder / f".{self._stem}.{draft_name()}"
        self._new, self._old = self._stage / "new", self._stage / "old"

    def existing(self) -> list[Path]:
        return self._matching(self._members)

    def __enter__(self) -> Self:
        for stage in self._abandoned_stages():
            shutil.rmtree(stage / "new", ignore_errors=True)
        try:
            self._new.mkdir(parents=True)
        except OSError as error:
            raise TokError(
                f"cannot write to {self._folder}: {error.strerror}", "Give -o another prefix."
            ) from error
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self._new, ignore_errors=True)
        for folder in (self._old, self._stage):
            with contextlib.suppress(OSError):  # old files that could not be moved back stay there
                folder.rmdir()

    @contextlib.contextmanager
    def create(self, ending: str) -> Iterator[BinaryIO]:
        try:
            with open(self._new / f"{self._stem}{ending}", "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise TokError(
                f"cannot write {self._folder / self._stem}{ending}: {error.strerror}",
                "Free some space or mend the cause, then run the same command again; no file was replaced.",
            ) from error

    def commit(self) -> list[Path]:
        """Returns the new files."""
        names = sorted(os.listdir(self._new))
        moves = [(path, self._old / path.name) for path in self.existing() if not path.is_dir()]
        moves += [(self._new / name, self._folder / name) for name in names]
        self._old.mkdir()
        begun = []
        try:
            for source, target in moves:
                begun.append((source, target))
                os.replace(source, target)
        except BaseException:
            for source, target in reversed(begun):
                if not os.path.lexists(source):
                    os.replace(target, source)
            raise
        for stage in (self._stage, *self._abandoned_stages()):
            shutil.rmtree(stage, ignore_errors=True)
        return [self._folder / name for name in names]

    def _abandoned_stages(self) -> list[Path]:
        """What killed runs left."""
        stages = self._matching(re.compile(rf"\.{re.escape(self._stem)}\.draft-\w+-\d+-\w+"))
        return list(filter(is_abandoned, stages))

    def _matching(self, pattern: re.Pattern[str]) -> list[Path]:
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        return [self._folder / name for name in sorted(names) if pattern.fullmatch(name)]
