"""An output folder: claiming it, writing whole files, and the commit. No step relies on a lock."""

import contextlib
import os
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from tok.base.arrays import Bytes
from tok.base.errors import TokError, require
from tok.base.hashing import checksum
from tok.base.manifest import (
    COMMANDS,
    MANIFEST,
    MARKER,
    File,
    Manifest,
    NewerFormatError,
    encode_manifest,
    peek,
    read_manifest,
)

T = TypeVar("T")
M = TypeVar("M", bound=Manifest)

PRIVATE = ".tok"
DATA_NAME = re.compile(r"(\d+-)?[0-9a-f]{16}\.[\w.]*(npy|json)")
SYNC_BYTES = 4 << 20
ABANDONED_SECONDS = 7 * 24 * 3600


def is_tok_folder(path: str | Path) -> bool:
    return os.path.exists(os.path.join(path, MARKER))


def read_note(folder: Path, name: str, kind: type[T]) -> T | None:
    """A note in .tok/ is only ever a help, so one that is missing or torn is no error."""
    try:
        return msgspec.json.decode((folder / PRIVATE / name).read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


class Draft:
    """A file that appears under its name whole and synced, or not at all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / PRIVATE / f"draft-{_host()}-{os.getpid()}-{os.urandom(6).hex()}"
        self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._synced = self.size = 0
        self._syncer = ThreadPoolExecutor(1, "tok-sync")  # its thread starts at the first use
        self._sync: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._syncer.shutdown()
        os.close(self._descriptor)
        self._path.unlink(missing_ok=True)

    def write(self, data: Bytes, at: int | None = None) -> None:
        rest = memoryview(data)  # type: ignore[arg-type]
        position = self.size if at is None else at
        try:
            while rest:
                written = os.pwrite(self._descriptor, rest, position)
                rest, position = rest[written:], position + written
        except OSError as error:
            raise self._unwritable(error) from error
        self.size = max(self.size, position)
        # Syncing while the work goes on leaves the last sync almost nothing to wait for. Only starting the
        # write-back does not: a virtual disk holds the data until it is told to flush.
        if self.size - self._synced >= SYNC_BYTES and (self._sync is None or self._sync.done()):
            self._await_sync()
            self._synced, self._sync = self.size, self._syncer.submit(os.fsync, self._descriptor)

    def _await_sync(self) -> None:
        if self._sync is not None and isinstance(error := self._sync.exception(), OSError):
            raise self._unwritable(error) from error

    def publish(self, name: str) -> None:
        self._await_sync()
        try:
            os.fsync(self._descriptor)
            os.replace(self._path, self._folder / name)
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> TokError:
        return TokError(
            f"cannot write to {self._folder}: {error.strerror}",
            "Free some space or mend the cause, then run the same command again; finished work is kept.",
        )


class Folder:
    """A folder that tok may write to. It pickles, so jobs can carry it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        require(
            not re.match(r"[a-z][a-z0-9]+:/", os.fspath(path), re.IGNORECASE),
            "the output cannot be a URL",
            "Write to a local or shared folder, and upload that; a finished folder works when moved.",
        )
        self.shown = os.path.normpath(path)
        self.path = Path(os.path.abspath(path))

    def sibling(self, split: str) -> "Folder":
        named = os.path.basename(self.shown) == self.path.name
        return Folder(f"{self.shown if named else self.path}-{split}")

    def claim(self, kind: type[M], force: bool) -> M | None:
        """Mark the folder as tok's, and return what is committed there."""
        if self.path.exists() and not self.path.is_dir():
            raise TokError(f"{self.shown} is a file", "Give -o a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        # Listed first: a run beside this one writes its marker before anything else.
        if any(self.path.iterdir()) and not is_tok_folder(self.path):
            raise TokError(
                f"{self.shown} is not empty, and tok did not make it", "Give -o a new or an empty folder."
            )
        if not is_tok_folder(self.path):
            (self.path / MARKER).touch()
            self.sync()
        (self.path / PRIVATE).mkdir(exist_ok=True)
        try:
            found = peek(self.path)
            if found is None or found.kind == kind.KIND:
                return found and read_manifest(self.path, kind, found)[0]
        except TokError as error:
            if force and not isinstance(error, NewerFormatError):
                return None
            raise
        raise TokError(
            f"{self.shown} holds another kind of output ({found.kind}, from `{COMMANDS[found.kind]}`)",
            "Give -o another folder, or delete that one.",
        )

    def refusal(self, reason: str) -> TokError:
        return TokError(
            f"{self.shown} already holds other data: {reason}",
            "Pass --force to replace it, or give -o another folder.",
        )

    def write(self, name: str, data: bytes) -> File:
        with Draft(self.path) as draft:
            draft.write(data)
            draft.publish(name)
        return File(os.path.basename(name), len(data), checksum(data))

    def write_note(self, name: str, value: Any) -> None:
        self.write(f"{PRIVATE}/{name}", msgspec.json.encode(value))

    def sync(self) -> None:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def holds(self, file: File) -> bool:
        """Whether the file is there at its size, and `tok verify` has found no fault with it."""
        try:
            status = os.stat(f"{self.path}/{file.name}")
        except FileNotFoundError:
            return False
        noted = read_note(self.path, f"damaged-{file.name}", int)
        return status.st_size == file.size and noted != status.st_mtime_ns

    def note_damage(self, name: str) -> None:
        """The note names this copy of the file, so it lapses when the file is rebuilt."""
        (self.path / PRIVATE).mkdir(exist_ok=True)
        self.write_note(f"damaged-{name}", (self.path / name).stat().st_mtime_ns)

    def commit(self, manifest: Manifest, old: Manifest | None, sweep: bool) -> str:
        """Replace the manifest, delete what only the old one named, and return the new fingerprint."""
        names = {file.name for file in manifest.all_files()}
        if lost := sorted(names - set(os.listdir(self.path))):
            raise TokError(
                f"{self.shown}: {lost[0]} vanished during the run, perhaps through another run's --force",
                "Run the same command again.",
            )
        data = encode_manifest(manifest)
        if old is None or data != encode_manifest(old):
            self.sync()
            self.write(MANIFEST, data)
            self.sync()
        unwanted = {file.name for file in old.all_files()} if old else set()
        if sweep:
            unwanted.update(filter(DATA_NAME.fullmatch, os.listdir(self.path)))
        for name in unwanted - names:
            (self.path / name).unlink(missing_ok=True)
        for draft in (self.path / PRIVATE).glob("draft-*"):
            with contextlib.suppress(FileNotFoundError):
                if sweep or _abandoned(draft):
                    draft.unlink()
        return checksum(data)


def _host() -> str:
    return checksum(os.uname().nodename.encode())[:8]


def _abandoned(draft: Path) -> bool:
    _, host, process, _ = draft.name.split("-")
    if host == _host():
        try:
            os.kill(int(process), 0)  # signal 0 only asks whether the process exists
        except ProcessLookupError:
            return True
        except PermissionError:
            pass
    return time.time() - draft.stat().st_mtime > ABANDONED_SECONDS
