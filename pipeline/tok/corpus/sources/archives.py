"""The members of tar and zip files, as sources. Nothing is unpacked to disk.

A compressed tar file can be read only from its start. Its members are listed in stored order, and each open
stream of it is kept where it stopped, so that the next member goes on from there.
"""

import functools
import os
import posixpath
import tarfile
import threading
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from msgspec.structs import replace

from tok.base.errors import TokError
from tok.corpus.sources.not_data import data_among
from tok.corpus.sources.ranges import open_by_ranges
from tok.corpus.sources.source import Access, Source

KEPT_OPEN = 2 * (os.cpu_count() or 1) + 8  # archives; more than can be in use at once
SKIP_BYTES = 1 << 20
ZIP_ENCRYPTED = 1  # a bit of a member's flags

_cursors_lock = threading.Lock()


def find_members(archive: Source, left_out: list[str]) -> list[Source]:
    """Return the archive's members that are data, and add the names of the others to `left_out`."""
    archive = archive.called(archive.shown)
    with archive.naming_errors():
        is_zip = archive.shown.lower().endswith(".zip")
        found = _zip_members(archive) if is_zip else _tar_members(archive, left_out)
        members = {member.member: member for member in found}  # of two with one name, the later one counts
    wanted = data_among(list(members), lambda name: members[name].read_at(0, members[name].size or 0))
    left_out += [member.shown for name, member in members.items() if name not in wanted]
    return [member for name, member in members.items() if name in wanted]


def _member(archive: Source, access: Access, name: str, size: int, entry: int) -> Source:
    name = _plain(name)
    return replace(
        archive,
        shown=f"{archive.shown}/{name}",
        name="",
        size=size,
        access=access,
        member=name,
        entry=entry,
        relative=posixpath.join(archive.relative, name),
    )


def _plain(name: str) -> str:
    """Return a member's name without any `.`, `..` or spare slash."""
    return posixpath.normpath("/" + name).lstrip("/")


@dataclass(frozen=True, eq=False)
class _ZipAccess:
    """The way to the members of one zip file. A member's `entry` is its index in the directory."""

    archive: Source
    has_ranges = False

    def open(self, source: Source) -> BinaryIO:
        file = _zip_file(self.archive, os.getpid())
        return cast(BinaryIO, file.open(file.infolist()[source.entry]))

    def read_at(self, source: Source, offset: int, count: int) -> bytes:
        with self.open(source) as stream:
            stream.seek(offset)
            return stream.read(count)


@functools.lru_cache(KEPT_OPEN)
def _zip_file(archive: Source, process: int) -> zipfile.ZipFile:
    """Return the open zip file. All its members share it, since opening it reads its whole directory.

    Each process has its own, because a fork shares the position in every file that its parent had open.
    """
    with ExitStack() as stack:
        file = zipfile.ZipFile(stack.enter_context(archive.open_raw()))
        weakref.finalize(file, stack.pop_all().close)
    return file


def _zip_members(archive: Source) -> list[Source]:
    access, members = _ZipAccess(archive), []
    for index, info in enumerate(_zip_file(archive, os.getpid()).infolist()):
        if info.flag_bits & ZIP_ENCRYPTED:
            raise TokError(f"{archive.shown} is encrypted", "Unpack it with its password first.")
        if not info.is_dir():
            members.append(_member(archive, access, info.filename.replace("\\", "/"), info.file_size, index))
    return sorted(members, key=lambda member: member.member.split("/"))


class _Cursor:
    """A tar file's stream, which only moves forward."""

    def __init__(self, archive: Source) -> None:
        self._stack = ExitStack()
        self._stream = self._stack.enter_context(archive.open())
        self.is_plain = archive.read_plain(0) is not None
        self.position = 0
        self.last_read = b""

    def close(self) -> None:
        self._stack.close()

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int) -> None:
        if self.is_plain and self._stream.seekable():
            self.position = self._stream.seek(offset)
        while self.position < offset and self.read(min(offset - self.position, SKIP_BYTES)):
            pass

    def read(self, count: int) -> bytes:
        self.last_read = self._stream.read(count)
        self.position += len(self.last_read)
        return self.last_read


@dataclass(eq=False)
class _TarAccess:
    """The way to the members of one tar file. A member's `entry` is the offset of its bytes."""

    archive: Source
    has_ranges: bool
    end: int = 0  # of the last member's bytes

    @property
    def is_direct(self) -> bool:
        return self.has_ranges

    def open(self, source: Source) -> BinaryIO:
        return open_by_ranges(source, SKIP_BYTES)

    def read_at(self, source: Source, offset: int, count: int) -> bytes:
        offset += source.entry
        if self.has_ranges and not self.archive.is_remote:
            return self.archive.read_at(offset, count)
        idle = _idle_cursors(self.archive, os.getpid())
        with _cursors_lock:
            behind = [cursor for cursor in idle if cursor.position <= offset]
            nearest = max(behind, key=_Cursor.tell, default=None)
            if nearest:
                idle.remove(nearest)
        cursor = nearest or _Cursor(self.archive)
        cursor.seek(offset)
        data = cursor.read(count)
        with _cursors_lock:
            idle.append(cursor)
            if cursor.position >= self.end or len(idle) > KEPT_OPEN:
                furthest = max(idle, key=_Cursor.tell)
                idle.remove(furthest)
                furthest.close()
        return data


@functools.lru_cache(KEPT_OPEN)
def _idle_cursors(archive: Source, process: int) -> list[_Cursor]:
    """Return that process's one list of the archive's open streams that no thread is using."""
    return []


def _tar_members(archive: Source, left_out: list[str]) -> Iterator[Source]:
    """Yield the files in stored order. A hard link has the bytes of the file that it names."""
    with closing(_Cursor(archive)) as cursor:
        access = _TarAccess(archive, has_ranges=cursor.is_plain)
        files: dict[str, tarfile.TarInfo] = {}
        for info in tarfile.TarFile(fileobj=cast(Any, cursor)):
            stored = files.get(_plain(info.linkname)) if info.islnk() else info
            if stored and stored.isreg() and not stored.issparse():
                files[_plain(info.name)] = stored
                access.end = max(access.end, stored.offset_data + stored.size)
                yield _member(archive, access, info.name, stored.size, stored.offset_data)
            elif info.issparse():
                raise TokError(
                    f"{archive.shown}/{info.name} is stored as a sparse file", "Unpack the archive first."
                )
            elif not info.isdir():
                left_out.append(f"{archive.shown}/{_plain(info.name)}")
        # tarfile stops without a word at a header that is missing or damaged. Reading on also checks gzip's checksum.
        if cursor.last_read != bytes(tarfile.BLOCKSIZE):
            raise EOFError("a member's header is missing or damaged")
        while rest := cursor.read(SKIP_BYTES):
            if rest.strip(b"\0"):
                raise ValueError("there is data after its end, as when tar files are joined with `cat`")
