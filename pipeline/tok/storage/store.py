"""The one interface to where a folder's bytes live.

A store holds named files that never change: each appears whole under its name, or not at all. Only the
manifest is ever replaced. `stores.py` picks the store for a location.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tok.base.errors import TokError

if TYPE_CHECKING:  # the names below are wanted before numpy is
    from tok.base.arrays import Array, Bytes

MANIFEST = "manifest.json"
# For a folder that other tools read, which would take manifest.json for data.
HIDDEN_MANIFEST = ".tok-manifest.json"
MANIFESTS = (MANIFEST, HIDDEN_MANIFEST)
MARKER = ".tok-folder"  # says that tok may write here
PRIVATE = ".tok"  # holds notes and drafts, which no manifest names
TEMPLATES = "additional_chat_templates"  # the only subfolder whose files a manifest may name
CLEANED_NAME = re.compile(r"[a-z]+-\d+-(?:[a-z\d]*-\d+-)?\d+-(?P<checksum>[0-9a-f]{16})\.(?:jsonl|parquet)")
DATA_NAME = re.compile(rf"(\d+-)?[0-9a-f]{{16}}\.[\w.]*(npy|json|jinja)|{CLEANED_NAME.pattern}")


class Refusal(TokError):
    """The store has answered no, and asking again cannot help."""


class Overtaken(Exception):
    """Another run has committed since this commit began."""


class Entry(NamedTuple):
    """What a store tells of a file without reading it."""

    size: int
    version: int  # differs for each copy of a file


class Draft(Protocol):
    """A file that is being written."""

    def write(self, data: "Bytes", at: int) -> int:
        """Write the data at that offset, and return the offset at which it ends."""

    def publish(self, name: str) -> None:
        """Put the finished file under that name."""

    def close(self) -> None:
        """Drop the file, unless it was published."""


class Store(Protocol):
    """The files of one folder, on a disk or in an object store."""

    read_bytes: int  # the size of range that it reads best

    def create(self) -> None:
        """Make the place itself, if the store needs that."""

    def draft(self) -> Draft: ...

    def put(self, name: str, data: bytes) -> None: ...

    def flush(self) -> None:
        """Make what was put before this call outlast a crash."""

    def committing(self) -> AbstractContextManager[None]:
        """Return a context that keeps other runs from committing, as far as the store can."""

    def replace_manifest(self, name: str, data: bytes) -> None:
        """Commit, or raise Overtaken. The manifest outlasts a crash, and so does everything that was put before it."""

    def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        """Return the file's bytes in that range, or raise FileNotFoundError."""

    def map(self, name: str) -> "Array":
        """Return the whole file as read-only bytes, which a disk reads only as they are used."""

    def entries(self, names: Iterable[str]) -> Iterator[Entry | None]:
        """Yield each file's entry, or None for a name that is not there."""

    def list(self, inside: str = "") -> list[str]:
        """Return the names at the top, or just inside that subfolder. A place that is missing has none."""

    def exists(self) -> bool: ...

    def delete(self, names: Iterable[str]) -> None:
        """Delete those files. One that is not there is no error."""

    def remove(self) -> None:
        """Remove the place itself and its place for notes, if the store has such things and they are empty."""

    def move(self, targets: Mapping[str, str]) -> None:
        """Give each of those files its new name. One that is not there is no error."""

    def drop_drafts(self, even_live_ones: bool) -> None:
        """Delete what killed runs left half written."""
