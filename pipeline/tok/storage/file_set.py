"""Loose files for another program, which must be replaced all together.

They are written in a hidden folder beside their place. Then the old ones all move out before any new one
moves in, so the two are never mixed, and a failure moves them back. A hidden list of their checksums stays beside
them, by which a later run tells them from files of the same names that are not tok's.
"""

import contextlib
import functools
import io
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

import msgspec
import xxhash

from tok.base.errors import TokError
from tok.base.hashing import stream_checksum
from tok.base.threads import ThreadPool
from tok.storage.guard import Guard
from tok.storage.local import draft_name, is_abandoned

LIST_ENDING = ".tok-files.json"
LARGE_BLOCK_BYTES = 1 << 18
Checksums = dict[str, str]  # by a file's name


class FileSet:
    """The files whose path is `prefix` and then a match of `endings`, or with `is_folder` those matches in it.

    `named` is the path as the user gave it. `is_marked` tells tok's files by their content; no list is then kept.
    """

    def __init__(
        self,
        prefix: Path,
        endings: str,
        guard: Guard,
        *,
        named: Path,
        force: bool,
        is_folder: bool = False,
        is_marked: Callable[[Path], bool] | None = None,
    ) -> None:
        self._folder, self._stem = (prefix, "") if is_folder else (prefix.parent, prefix.name)
        self._members = re.compile(f"{re.escape(self._stem)}(?:{endings})")
        self._guard, self._named, self._force, self._is_marked = guard, named, force, is_marked
        self._list = self._folder / (f".{self._stem}{LIST_ENDING}" if self._stem else LIST_ENDING)
        self._hidden = self._folder / f".{self._stem}.{draft_name()}"
        self._new, self._old = self._hidden / "new", self._hidden / "old"
        self._written: Checksums = {}
        self._cleared: set[tuple[Path, int, int]] = set()  # known to be tok's, at that size and time

    def existing(self) -> list[Path]:
        """Return the files that a commit would replace or delete. Raise if it may not."""
        paths = self._matching(self._members)
        is_ours = self._is_marked or functools.partial(_is_listed, self._listed())
        for path in paths:
            is_from_tok = functools.partial(self._is_from_tok, path, is_ours)
            self._guard.check_file(path, is_from_tok, is_named=path == self._named, force=self._force)
        return paths

    def _is_from_tok(self, path: Path, is_ours: Callable[[Path], bool]) -> bool:
        if not path.exists():  # a link that leads nowhere
            return False
        status = path.stat()
        version = path, status.st_size, status.st_ctime_ns
        if version not in self._cleared and not is_ours(path):
            return False
        self._cleared.add(version)
        return True

    def _listed(self) -> Checksums:
        try:
            return msgspec.json.decode(self._list.read_bytes(), type=Checksums)
        except (OSError, ValueError):
            return {}

    def __enter__(self) -> Self:
        for hidden in self._abandoned_folders():
            shutil.rmtree(hidden / "new", ignore_errors=True)
        try:
            self._new.mkdir(parents=True)
        except OSError as error:
            raise TokError(
                f"cannot write to {self._folder}: {error.strerror}", "Give -o another prefix."
            ) from error
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self._new, ignore_errors=True)
        for folder in (self._old, self._hidden):
            with contextlib.suppress(OSError):  # old files that could not be moved back stay there
                folder.rmdir()

    @contextlib.contextmanager
    def create(self, ending: str) -> Iterator[BinaryIO]:
        """Open a new file of the set, which stays hidden until the commit."""
        name = f"{self._stem}{ending}"
        try:
            with ThreadPool(1, "tok-hash") as helper, _HashedFile(self._new / name, helper) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise TokError(
                f"cannot write {self._folder / name}: {error.strerror}",
                "Free some space or mend the cause, then run the same command again; no file was replaced.",
            ) from error
        self._written[name] = file.hasher.hexdigest()

    def commit(self) -> list[Path]:
        """Put the new files in place of the old ones, and return their paths.

        The list moves after the old files and before the new ones, so it always covers the files that are there.
        """
        names = sorted(self._written)
        moves = [(path, self._old / path.name) for path in self.existing()]
        if self._is_marked is None:
            moves += self._moves_of_list()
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
        for hidden in (self._hidden, *self._abandoned_folders()):
            shutil.rmtree(hidden, ignore_errors=True)
        return [self._folder / name for name in names]

    def _moves_of_list(self) -> list[tuple[Path, Path]]:
        """Write the new list, and return the moves that put it in place. It keeps other exports' entries."""
        others = {name: value for name, value in self._listed().items() if not self._members.fullmatch(name)}
        draft = self._new / self._list.name
        draft.write_bytes(msgspec.json.encode(others | self._written, order="sorted") + b"\n")
        out = [(self._list, self._old / self._list.name)] if self._list.exists() else []
        return [*out, (draft, self._list)]

    def _abandoned_folders(self) -> list[Path]:
        """Return the hidden folders that killed runs have left."""
        folders = self._matching(re.compile(rf"\.{re.escape(self._stem)}\.draft-\w+-\d+-\w+"))
        return list(filter(is_abandoned, folders))

    def _matching(self, pattern: re.Pattern[str]) -> list[Path]:
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        return [self._folder / name for name in sorted(names) if pattern.fullmatch(name)]


def _is_listed(listed: Checksums, path: Path) -> bool:
    if path.name not in listed:
        return False
    with path.open("rb") as file:
        return stream_checksum(file) == listed[path.name]


class _HashedFile(io.BufferedWriter):
    """A local file that is hashed as it is written. Another thread hashes a large block while this one writes it."""

    def __init__(self, path: Path, helper: ThreadPool) -> None:
        super().__init__(io.FileIO(path, "w"))
        self.hasher, self._helper = xxhash.xxh3_64(), helper

    def write(self, data: Any) -> int:
        if memoryview(data).nbytes < LARGE_BLOCK_BYTES:
            self.hasher.update(data)
            return super().write(data)
        hashed = self._helper.submit(self.hasher.update, data)
        count = super().write(data)
        hashed.result()
        return count
