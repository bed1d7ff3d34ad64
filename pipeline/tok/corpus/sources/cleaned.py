"""The manifest of a folder that `tok clean` wrote, which is the one kind of tok's folders that is a corpus."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.storage.folders.files import File, check_sizes
from tok.storage.folders.manifest import Count, Manifest, peek, read_manifest
from tok.storage.folders.notes import read_note
from tok.storage.places import Location, as_place
from tok.storage.store import HIDDEN_MANIFEST

BEGUN_NOTE = "cleaning.json"


class CleanFile(msgspec.Struct, frozen=True, array_like=True):
    split: str
    documents: Count
    file: File


class Example(msgspec.Struct, frozen=True):
    """A group of duplicates, or an excluded item."""

    documents: Count  # in the group, or that matched the item
    file: str  # of the document that was kept, or of the item
    line: int
    text: str  # its start


class Removals(msgspec.Struct, frozen=True):
    """The documents and the bytes of their text, by cause."""

    documents: dict[str, Count]
    bytes: dict[str, Count]


class CorpusManifest(Manifest):
    KIND = "corpus"
    NAME = HIDDEN_MANIFEST
    recipe: dict[str, Any]
    inputs: list[tuple[str, int | None]]  # name and size
    fingerprints: list[str] = []  # noqa: RUF012 - of each stretch that was read
    removed: Removals = Removals({}, {})
    groups: list[Example] = []  # noqa: RUF012 - the largest
    excluded_items: list[Example] = []  # noqa: RUF012 - those that matched most
    files: list[CleanFile] = []  # noqa: RUF012

    @property
    def kept(self) -> int:
        return sum(entry.documents for entry in self.files)

    def all_files(self) -> Iterator[File]:
        return (entry.file for entry in self.files)

    def list_siblings(self, fingerprints: dict[str, str]) -> None:
        """All its splits are in the one folder."""


def cleaned_files(location: Location) -> list[str]:
    """The names of the data in a folder of tok's, in order; none unless `tok clean` wrote it."""
    folder = as_place(location)
    found = peek(folder)
    if found is None and read_note(folder, BEGUN_NOTE, bool):
        raise TokError(f"{folder} is unfinished", "Run the `tok clean` that began it to its end.")
    if found is None or found.kind != CorpusManifest.KIND:
        return []
    manifest, _ = read_manifest(folder, CorpusManifest, found)
    check_sizes(folder, manifest.all_files())
    return [file.name for file in manifest.all_files()]
