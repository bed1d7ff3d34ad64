"""A folder behind a URL, as a store.

An object appears whole or not at all, so a draft is a local file that is uploaded once its name is known. There is
no lock: the manifest is written on the condition that it is still what the commit found.
"""

import contextlib
import errno
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tok.base.arrays import Array, Bytes
from tok.base.errors import TokError, require
from tok.base.hashing import checksum
from tok.storage.local import write_at
from tok.storage.places import Url
from tok.storage.remote.requests import NoSuchObject, as_sent, ask, forget_listings, info_of, read_range
from tok.storage.remote.service import Info, version_of
from tok.storage.remote.services import service_of
from tok.storage.remote.together import together
from tok.storage.store import DATA_NAME, MANIFESTS, PRIVATE, Entry, Overtaken, Refusal

MOST_LOOKS = 64  # more files than this are found by listing their folder
UPLOAD_PART_BYTES = 16 << 20  # S3 wants 5 MiB or more, and at most 10,000 parts
MOST_PARTS = 10_000


class ObjectStore:
    """The store of one folder behind a URL. `Store` says what each method does."""

    read_bytes = 16 << 20

    def __init__(self, url: Url) -> None:
        self._url, self._service = url, service_of(url)
        self._found: dict[str, Info | None] = {}  # the manifests, as the commit found them

    def create(self) -> None:
        self._require_writable()
        require(
            self._url.name,
            f"{self._url} is a whole bucket",
            f"Give -o a folder in it, such as {self._url}/shards.",
        )

    def _require_writable(self) -> None:
        require(
            self._service.is_writable,
            f"{self._url} can only be read",
            "Write to s3://, gs://, abfs:// or a local folder, and upload that; a finished folder works when moved.",
        )

    def draft(self) -> "ObjectDraft":
        return ObjectDraft(self._upload)

    def put(self, name: str, data: bytes) -> None:
        self._write(name, len(data), lambda system, url, **part: system.pipe_file(url, data, **part))

    def _upload(self, name: str, descriptor: int) -> None:
        def send(system: Any, url: str, **part: Any) -> None:
            os.lseek(descriptor, 0, os.SEEK_SET)
            system.put_file(f"/dev/fd/{descriptor}", url, **part)

        self._write(name, os.fstat(descriptor).st_size, send)

    def _write(self, name: str, size: int, send: Callable[..., Any]) -> None:
        self._require_writable()
        part_bytes = UPLOAD_PART_BYTES * (1 + size // (UPLOAD_PART_BYTES * MOST_PARTS))

        def attempt(system: Any, url: str) -> None:
            try:
                send(system, url, **self._service.in_parts_of(part_bytes))
            except BaseException:
                # The back end's own abort may have failed too, and a Ctrl-C passes it by.
                if size >= part_bytes:
                    with contextlib.suppress(Exception):
                        self._service.abort_uploads(system, self._url, lambda path: path == name)
                raise

        ask(self._url / name, attempt, "written")

    def flush(self) -> None:
        """Do nothing, since an object is durable once it is there."""

    @contextlib.contextmanager
    def committing(self) -> Iterator[None]:
        self._found = dict(zip(MANIFESTS, self._infos(list(MANIFESTS)), strict=True))
        yield

    def replace_manifest(self, name: str, data: bytes) -> None:
        found = self._found[name]

        def attempt(system: Any, url: str) -> None:
            whole = self._service.in_parts_of(len(data) + 1)  # only a single request takes a condition
            spellings = self._service.unless_changed(found)
            for condition in spellings:
                try:
                    system.pipe_file(url, data, **whole, **condition)
                except Exception as error:
                    if self._service.lacks_conditions(error):
                        system.pipe_file(url, data, **whole)
                    elif _version(self._info(name)) == _version(found):
                        if self._service.is_failed_condition(error) and condition is not spellings[-1]:
                            continue
                        raise
                return  # this write or another has won, and reading the manifest tells which

        ask(self._url / name, attempt, "written")
        if self.read(name) != data:  # a write whose answer was lost fails its retry, and has won all the same
            raise Overtaken

    def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        url = self._url / name
        if name in MANIFESTS:
            forget_listings(url)
        try:
            data = read_range(url, start, stop)
        except NoSuchObject:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(url)) from None
        # A web server that serves no ranges sends it all.
        return data[start:stop] if stop is not None and len(data) > stop - start else data

    def map(self, name: str) -> Array:
        return np.frombuffer(self.read(name), np.uint8)

    def entries(self, names: Iterable[str]) -> Iterator[Entry | None]:
        for info in self._infos(list(names)):
            yield _entry(info) if info else None

    def _infos(self, names: list[str]) -> list[Info | None]:
        if len(names) <= MOST_LOOKS or not self._service.has_listings:
            return together(self._info, names)
        listings = {inside: self._listing(inside) for inside in set(map(posixpath.dirname, names))}
        return [listings[inside].get(name) for inside, name in map(posixpath.split, names)]

    def _info(self, name: str) -> Info | None:
        try:
            info = info_of(self._url / name)
        except NoSuchObject:
            return None
        except Refusal:
            if self._service.refuses_what_is_missing:
                return None
            raise
        return None if info["type"] == "directory" else info

    def _listing(self, inside: str) -> dict[str, Info]:
        """Return what lies just inside that subfolder, by name. The back ends follow a listing through its pages."""
        folder = self._url / inside

        def request(system: Any, url: str) -> dict[str, Info]:
            found = {info["name"].strip("/"): info for info in system.ls(url, detail=True, refresh=True)}
            above = f"{self._service.listed_as(system, folder)}/"  # which leaves out the folder's placeholder
            return {path.removeprefix(above): info for path, info in found.items() if path.startswith(above)}

        try:
            return ask(folder, request) if self._service.has_listings else {}
        except NoSuchObject:
            return {}

    def list(self, inside: str = "") -> list[str]:
        return list(self._listing(inside))

    def exists(self) -> bool:
        return bool(self._listing(""))

    def delete(self, names: Iterable[str]) -> None:
        def delete_one(name: str) -> None:
            with contextlib.suppress(NoSuchObject):
                ask(self._url / name, lambda system, url: system.rm_file(url), "deleted")

        together(delete_one, sorted(names))

    def remove(self) -> None:
        """Do nothing, since a folder here is only what its objects' names have in common."""

    def move(self, targets: Mapping[str, str]) -> None:
        def copy(name: str) -> None:
            source, target = as_sent(self._url / name), self._url / targets[name]
            with contextlib.suppress(NoSuchObject):
                ask(target, lambda system, url: self._service.copy(system, source, url), "written")

        together(copy, sorted(targets))
        self.delete(targets)

    def drop_drafts(self, even_live_ones: bool) -> None:
        def is_ours(path: str) -> bool:
            return path.startswith(f"{PRIVATE}/") or bool(DATA_NAME.fullmatch(path))

        if even_live_ones:
            with contextlib.suppress(Refusal):  # listing uploads is a right of its own
                ask(self._url, lambda system, url: self._service.abort_uploads(system, self._url, is_ours))


def _entry(info: Info) -> Entry:
    version = int(checksum(version_of(info).encode())[:15], 16)  # a number that fits in 64 signed bits
    return Entry(info.get("size") or 0, version)


def _version(info: Info | None) -> str | None:
    return None if info is None else version_of(info)


class ObjectDraft:
    """A file that waits on the local disk for its upload. It has no name there, so a kill leaves nothing behind."""

    def __init__(self, upload: Callable[[str, int], None]) -> None:
        self._upload, self._file = upload, tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - see `close`

    def close(self) -> None:
        self._file.close()

    def write(self, data: Bytes, at: int) -> int:
        try:
            return write_at(self._file.fileno(), data, at)
        except OSError as error:
            raise TokError(
                f"cannot write to {tempfile.gettempdir()}, where a file waits for its upload: {error.strerror}",
                "Set TMPDIR to a folder with more room, then run the same command again; finished work is kept.",
            ) from error

    def publish(self, name: str) -> None:
        self._upload(name, self._file.fileno())
