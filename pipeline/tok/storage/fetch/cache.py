"""Downloaded files on a local disk, shared by all of one user's processes and kept within a size.

A file is named by its checksum and size, so no name tells of a URL, and two folders cannot be mistaken for each
other. All that processes know of each other is in the kernel's file locks, which a kill releases:

- whoever downloads a file holds its draft locked, and others wait for that;
- a file that is mapped has a shared lock, which keeps it from being evicted;
- the folder itself is locked while room is counted and made;
- of the runs that wait for room, only the one that has locked the turn holds any files meanwhile.
"""

import contextlib
import enum
import errno
import fcntl
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tok.base.arrays import Array
from tok.base.errors import TokError, require
from tok.base.hashing import checksum
from tok.base.sizes import format_size, parse_size
from tok.base.threads import NoLongerWanted
from tok.storage.fetch.download import download
from tok.storage.fetch.stamps import is_stamped, stamp
from tok.storage.folders.files import File, matches_checksum
from tok.storage.local import write_at
from tok.storage.mapping import map_descriptor
from tok.storage.places import Location, Url, as_place
from tok.storage.remote.together import always

OWN_NAME = re.compile(r"[0-9a-f]{16}-(?P<size>\d+)(\.draft)?")
DRAFT = ".draft"
TURN = "turn"
SIZE_UNITS = ((10**9, "GB"), (10**6, "MB"), (10**3, "kB"))
POLL_SECONDS = 0.01
ROOM_WAIT_SECONDS = 60  # for other processes to let go of their files
STALLED_SECONDS = 120  # after which a draft that has not changed is another's to take over
RECENT_SECONDS = 600  # a file that was touched since then may be part of another run's read-ahead


@dataclass(frozen=True)
class Demand:
    """How a run asks for a file: how much it needs it, and what it can give up for it."""

    wanted: Callable[[], bool] = always  # the wait ends when this turns false
    # When this run needs a file, by its name in the cache: below 1 within its read-ahead, and None if it never does.
    next_use: Callable[[str], float | None] = lambda name: None
    is_urgent: bool = True  # false for a file that is only fetched ahead
    waits_for_room: bool = True
    let_go: Callable[[], None] = lambda: None  # unmaps what it can spare, where there is no room otherwise


def name_of(file: File) -> str:
    """Return a file's name in the cache. Its checksum is hashed again, since a manifest could have any text there."""
    return f"{checksum(file.checksum.encode())}-{file.size}"


class Cache:
    """One user's folder of downloaded files. The disk is not touched until a URL needs it."""

    def __init__(self, folder: Location | None = None, size: int | str | None = None) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        place = as_place(os.path.join(home, "tok") if folder is None else folder)
        require(isinstance(place, Path), f"cache cannot be {place}", "Give a folder on a local disk.")
        self._base = Path(place).absolute()
        self._limit = None if size is None else parse_size("cache_size", size)
        self.folder = self._base / f"user-{os.getuid()}"
        self.fetched_bytes, self.waited_seconds = 0, 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._base, self._limit)

    @property
    def limit(self) -> int:
        """Return the most bytes that it may hold. If none was given, that is half of the room that the disk has for it."""
        if self._limit is None:
            with self._locked():
                held = sum(self._sizes().values())
                self._limit = (shutil.disk_usage(self.folder).free + held) // 2
        return self._limit

    def require_room(self, needed: int, reason: str) -> None:
        """Raise unless the cache may hold that many bytes. The advice rounds them up to two digits or more."""
        size, unit = next(((size, unit) for size, unit in SIZE_UNITS if needed >= 10 * size), SIZE_UNITS[-1])
        require(
            needed <= self.limit,
            f"a cache of {format_size(self.limit)} is too small: {reason}",
            f'Give cache_size="{math.ceil(needed / size)}{unit}" or more.',
        )

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Return a context whose time counts as spent waiting for downloads."""
        started = time.perf_counter()
        yield
        self.waited_seconds += time.perf_counter() - started

    @contextlib.contextmanager
    def turn(self, wanted: Callable[[], bool]) -> Iterator[None]:
        """Wait to be the one run that gathers files in a full cache. The caller must hold none until then.

        If several did so at once, each could hold a part of what it needs, and wait for the others' room for ever.
        """
        with open(self.folder / TURN, "ab") as turn:
            while not _try_to_lock(turn):
                if not wanted():
                    raise NoLongerWanted
                time.sleep(POLL_SECONDS)
            try:
                yield
            finally:
                fcntl.flock(turn, fcntl.LOCK_UN)

    def touch(self, file: File) -> bool:
        """Tell whether the file is here and has been checked. If so, mark it as used just now."""
        path = f"{self.folder}/{name_of(file)}"
        with contextlib.suppress(OSError):  # `get` explains any error
            status = os.stat(path)
            if is_stamped(status):
                stamp(path, status)
                return True
        return False

    def get(self, folder: Url, file: File, demand: Demand) -> Array | None:
        """Return the file's bytes, which stay in the cache for as long as they are mapped.

        Return None if the demand may not wait, whether for room or for another's download of the file.
        """
        limit, deadline = self.limit, time.monotonic() + ROOM_WAIT_SECONDS
        try:
            while demand.wanted():
                if (data := self._mapped(file)) is not None:
                    return data
                with self._locked():
                    is_coming = self._is_coming(file)
                    draft = None if is_coming else self._new_draft(file, limit, demand)
                if draft is not None:
                    try:
                        return self._fill(draft, folder, file, demand)
                    except _TakenOver:
                        pass
                    except OSError as error:
                        held = sum(self._sizes().values())
                        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not held:
                            raise
                        limit = min(limit, held)  # others must go, to make room on the disk
                elif not demand.is_urgent:
                    return None
                elif is_coming:
                    time.sleep(POLL_SECONDS)
                elif not demand.waits_for_room:
                    return None
                elif time.monotonic() < deadline:
                    demand.let_go()
                    time.sleep(POLL_SECONDS)
                else:
                    raise self._full(file, limit)
                if draft is not None or is_coming:  # a download's time is no part of the wait for room
                    deadline = time.monotonic() + ROOM_WAIT_SECONDS
        except OSError as error:
            raise self._unusable(error.strerror) from error
        raise NoLongerWanted

    def _full(self, file: File, limit: int) -> TokError:
        if limit < self.limit:
            return self._unusable(os.strerror(errno.ENOSPC))
        return TokError(
            f"the cache in {self._base} has no room for {file.name}: its {format_size(limit)} are all in use",
            "Raise cache_size, or give each run on this machine a cache of its own.",
        )

    def _unusable(self, cause: str | None) -> TokError:
        return TokError(
            f"cannot use the cache in {self._base}: {cause}",
            "Free some space, or give cache= another folder.",
        )

    def _mapped(self, file: File) -> Array | None:
        """Return the file if it is here. One that has no valid stamp is held to its checksum, and deleted if it fails."""
        path = self.folder / name_of(file)
        with contextlib.suppress(FileNotFoundError), open(path, "rb", buffering=0) as opened:
            fcntl.flock(opened, fcntl.LOCK_SH)
            status = os.fstat(opened.fileno())
            if not status.st_nlink:  # it was evicted just now
                return None
            data = map_descriptor(opened.fileno())
            if is_stamped(status) or matches_checksum(file, data):
                stamp(opened.fileno(), status)
                return data
            with self._locked():
                if os.fstat(opened.fileno()).st_nlink:
                    path.unlink()
        return None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            descriptor = os.open(self.folder, os.O_RDONLY)
        except OSError as error:
            raise self._unusable(error.strerror) from error
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a child was forked meanwhile
            os.close(descriptor)

    def _is_coming(self, file: File) -> bool:
        """Tell whether the file is being downloaded or has just arrived. Delete a draft that nobody works on."""
        path, draft = self.folder / name_of(file), self.folder / (name_of(file) + DRAFT)
        with contextlib.suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > STALLED_SECONDS:
                draft.unlink()
            elif not _delete_unless_locked(draft):
                return True
        return path.exists()

    def _sizes(self) -> dict[str, int]:
        """Return each file's size. It is read from the name alone, since this is asked before every download."""
        matches = filter(None, map(OWN_NAME.fullmatch, os.listdir(self.folder)))
        return {match[0]: int(match["size"]) for match in matches}

    def _new_draft(self, file: File, limit: int, demand: Demand) -> int | None:
        """Make room, and return a locked draft that others count at its full size. Return None if there is no room."""
        sizes = self._sizes()
        excess = sum(sizes.values()) + file.size - limit
        for name in _eviction_order(self.folder, sizes, demand) if excess > 0 else ():
            if _delete_unless_locked(self.folder / name):
                excess -= sizes[name]
            if excess <= 0:
                break
        if excess > 0:
            return None
        draft = os.open(self.folder / (name_of(file) + DRAFT), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(draft, fcntl.LOCK_EX)
        os.ftruncate(draft, file.size)
        return draft

    def _fill(self, draft: int, folder: Url, file: File, demand: Demand) -> Array:
        """Download into the draft, publish it, and return its bytes. No sync is needed, as no stamp outlasts a crash."""
        path = self.folder / name_of(file)
        # A request that outlives this call must not write to whatever file gets the descriptor next.
        opened = open(draft, "r+b", buffering=0)  # noqa: SIM115 - it closes when the last of them ends

        def write(part: bytes, at: int) -> None:
            write_at(opened.fileno(), part, at)
            self.fetched_bytes += len(part)

        try:
            data = download(folder, file, write, lambda: map_descriptor(draft), demand.wanted)
        except BaseException:
            with self._locked():
                if os.fstat(draft).st_nlink:
                    os.unlink(f"{path}{DRAFT}")
                    os.ftruncate(draft, 0)
            raise
        with self._locked():
            status = os.fstat(draft)
            if not status.st_nlink:
                raise _TakenOver
            stamp(draft, status)
            os.replace(f"{path}{DRAFT}", path)
            fcntl.flock(draft, fcntl.LOCK_SH)
        opened.close()
        return data


class _TakenOver(Exception):
    """This process stood still for so long that another began the download afresh."""


def _try_to_lock(opened: IO[bytes]) -> bool:
    try:
        fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _delete_unless_locked(path: Path) -> bool:
    """Delete a file that no process holds, and tell whether it was deleted."""
    with open(path, "rb", buffering=0) as opened:
        is_free = _try_to_lock(opened)
        if is_free:
            path.unlink()
        return is_free


class _Rank(enum.IntEnum):
    """The kinds of file in the cache, in the order in which they are evicted."""

    DRAFT = enum.auto()  # of which only a dead one can be deleted
    UNUSED_OF_LATE = enum.auto()
    NEEDED_LATER = enum.auto()  # by this run, beyond its read-ahead
    OF_ANOTHER_RUN = enum.auto()
    READ_AHEAD = enum.auto()  # of this run, which gives way only to an urgent demand


def _eviction_order(folder: Path, names: Iterable[str], demand: Demand) -> list[str]:
    """Return the files that may be evicted, by rank. Within one, the longest unused or the last needed comes first."""
    keys: dict[str, tuple[_Rank, float]] = {}
    long_ago = time.time() - RECENT_SECONDS
    for name in names:
        if name.endswith(DRAFT):
            keys[name] = _Rank.DRAFT, 0
        elif (use := demand.next_use(name)) is None:
            with contextlib.suppress(FileNotFoundError):
                touched = os.stat(f"{folder}/{name}").st_atime
                keys[name] = (_Rank.UNUSED_OF_LATE if touched < long_ago else _Rank.OF_ANOTHER_RUN), touched
        elif use >= 1:
            keys[name] = _Rank.NEEDED_LATER, -use
        elif demand.is_urgent:
            keys[name] = _Rank.READ_AHEAD, -use
    return sorted(keys, key=keys.__getitem__)
