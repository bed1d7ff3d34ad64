"""A folder on a local or shared disk, as a store.

A file is written under a temporary name, synced, and renamed. A lock only closes the moment between a commit's
last look at the manifest and its rename, so a file system that has none still works.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tok.base.arrays import Array, Bytes
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.base.threads import Call, ThreadPool
from tok.storage.mapping import map_descriptor
from tok.storage.store import MARKER, PRIVATE, TEMPLATES, Entry

SYNC_BYTES = 4 << 20
ABANDONED_SECONDS = 7 * 24 * 3600


class LocalStore:
    """The store of one folder on a disk. `Store` says what each method does."""

    read_bytes = 1 << 20

    def __init__(self, path: str) -> None:
        self._path = path

    def create(self) -> None:
        os.makedirs(self._path, exist_ok=True)

    def draft(self) -> "LocalDraft":
        if not os.path.isdir(private := f"{self._path}/{PRIVATE}"):  # asking takes no lock on the folder
            with contextlib.suppress(FileExistsError):
                os.mkdir(private)
        return LocalDraft(Path(self._path))

    def put(self, name: str, data: bytes) -> None:
        if name.startswith(f"{TEMPLATES}/"):
            Path(self._path, TEMPLATES).mkdir(exist_ok=True)
        if not data:  # it cannot be torn, so the marker of a new folder needs no draft before it
            Path(self._path, name).touch()
            return
        with contextlib.closing(self.draft()) as draft:
            draft.write(data, 0)
            draft.publish(name)

    def flush(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            _sync_folder(f"{self._path}/{TEMPLATES}")
        _sync_folder(self._path)

    @contextlib.contextmanager
    def committing(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # no locks here, or no right to write
                marker = stack.enter_context(open(f"{self._path}/{MARKER}", "r+b"))
                fcntl.flock(marker, fcntl.LOCK_EX)
            yield

    def replace_manifest(self, name: str, data: bytes) -> None:
        self.flush()
        self.put(name, data)
        self.flush()

    def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        try:
            with open(f"{self._path}/{name}", "rb") as file:
                file.seek(start)
                return file.read(-1 if stop is None else stop - start)
        except (NotADirectoryError, IsADirectoryError) as error:
            raise FileNotFoundError(error.errno, error.strerror, error.filename) from None

    def map(self, name: str) -> Array:
        with open(f"{self._path}/{name}", "rb", buffering=0) as file:
            return map_descriptor(file.fileno())

    def entries(self, names: Iterable[str]) -> Iterator[Entry | None]:
        try:
            folder = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)  # spares a walk down the path for each
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            yield from (None for _ in names)
            return
        try:
            for name in names:
                try:
                    status = os.stat(name, dir_fd=folder)
                except (FileNotFoundError, PermissionError):
                    yield None
                else:
                    yield Entry(status.st_size, status.st_mtime_ns)
        finally:
            os.close(folder)

    def list(self, inside: str = "") -> list[str]:
        try:
            return os.listdir(os.path.join(self._path, inside))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            Path(self._path, name).unlink(missing_ok=True)
            if name.startswith(f"{TEMPLATES}/"):
                with contextlib.suppress(OSError):  # it holds more
                    Path(self._path, TEMPLATES).rmdir()

    def remove(self) -> None:
        for path in (f"{self._path}/{PRIVATE}", self._path):
            with contextlib.suppress(OSError):
                os.rmdir(path)

    def move(self, targets: Mapping[str, str]) -> None:
        for name, target in targets.items():
            with contextlib.suppress(FileNotFoundError):
                os.replace(f"{self._path}/{name}", f"{self._path}/{target}")

    def drop_drafts(self, even_live_ones: bool) -> None:
        for draft in Path(self._path, PRIVATE).glob("draft-*"):
            with contextlib.suppress(FileNotFoundError):
                if even_live_ones or is_abandoned(draft):
                    draft.unlink()


class LocalDraft:
    """A file that appears under its name whole and synced, or not at all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / PRIVATE / draft_name()
        self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._synced, self._is_published = 0, False
        self._syncer = ThreadPool(1, "tok-sync")  # its thread starts at the first use
        self._sync: Call[None] | None = None

    def close(self) -> None:
        self._syncer.close(wait=True)
        os.close(self._descriptor)
        if not self._is_published:
            self._path.unlink(missing_ok=True)

    def write(self, data: Bytes, at: int) -> int:
        try:
            end = write_at(self._descriptor, data, at)
            # Syncing while the work goes on leaves the last sync almost nothing to wait for. Only starting the
            # write-back does not: a virtual disk holds the data until it is told to flush.
            if end - self._synced >= SYNC_BYTES and (self._sync is None or self._sync.is_done()):
                self._await_sync()
                self._synced, self._sync = end, self._syncer.submit(os.fsync, self._descriptor)
            return end
        except OSError as error:
            raise self._unwritable(error) from error

    def _await_sync(self) -> None:
        """Raise the error of the last sync, if it had one. The system reports such an error only once."""
        if self._sync is not None:
            self._sync.result()

    def publish(self, name: str) -> None:
        try:
            self._await_sync()
            os.fsync(self._descriptor)
            os.replace(self._path, self._folder / name)
            self._is_published = True
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> TokError:
        return TokError(
            f"cannot write to {self._folder}: {error.strerror}",
            "Free some space or mend the cause, then run the same command again; finished work is kept.",
        )


def _sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_at(descriptor: int, data: Bytes, position: int) -> int:
    """Write all of the data at that position, and return the position at which it ends."""
    rest = memoryview(data)  # type: ignore[arg-type]
    while rest:
        written = os.pwrite(descriptor, rest, position)
        rest, position = rest[written:], position + written
    return position


def _host() -> str:
    return checksum(os.uname().nodename.encode())[:8]


def draft_name() -> str:
    """Return a new name, from which `is_abandoned` can tell the machine and the process."""
    return f"draft-{_host()}-{os.getpid()}-{os.urandom(6).hex()}"


def is_abandoned(draft: Path) -> bool:
    """Tell whether a draft's process was on this machine and has gone, or the draft has not changed for a week."""
    *_, host, process, _ = draft.name.split("-")
    if host == _host() and _has_ended(int(process)):
        return True
    return time.time() - draft.stat().st_mtime > ABANDONED_SECONDS


def _has_ended(process: int) -> bool:
    try:
        os.kill(process, 0)  # signal 0 only asks whether the process exists
        # A killed run's workers still do, as zombies, until the system's first process collects them.
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    except OSError as error:
        return isinstance(error, ProcessLookupError)
