"""The manifest of a folder that `tok clean` wrote, which is the one kind of tok's folders that is a corpus.

When such a folder is given as input, its manifest says which files are the data, and in what order.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from tok.base.account import Account
from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.base.sizes import some_of
from tok.storage.folders.files import File, check_sizes
from tok.storage.folders.manifest import Count, Manifest, Step, peek, read_manifest
from tok.storage.folders.notes import read_note
from tok.storage.places import Location, as_place
from tok.storage.store import CLEANED_NAME, HIDDEN_MANIFEST

BEGUN_NOTE = "cleaning.json"
OPTIONAL_KEYS = ("kept_bytes", "found_field", "after", "excluded_files", "cut_bytes", "languages")


class CleanFile(msgspec.Struct, frozen=True, array_like=True):
    """One file of a cleaned corpus, with its split and its count of documents."""

    split: str
    documents: Count
    file: File


class Example(msgspec.Struct, frozen=True):
    """A group of duplicates or an excluded item, as a report shows it."""

    documents: Count  # in the group, or that matched the item
    file: str  # of the document that was kept, or of the item
    line: int
    text: str  # its start


class Removals(msgspec.Struct, frozen=True):
    """The counts of removed documents, and of the bytes of their text, by cause."""

    documents: dict[str, Count]
    bytes: dict[str, Count]


class EarlierCorpus(msgspec.Struct, frozen=True):
    """A folder of --after, and how many documents went as duplicates of its own."""

    content: str
    documents: Count


class LanguageCounts(msgspec.Struct, frozen=True):
    """What became of the documents in one language, from the step that judged it on."""

    language: str
    kept: Count
    kept_bytes: Count
    removed: dict[str, Count]  # by cause
    removed_bytes: dict[str, Count]


class CorpusManifest(Manifest):
    """The manifest of a cleaned corpus: its files, what it was made from, and what was removed."""

    KIND = "corpus"
    NAME = HIDDEN_MANIFEST
    recipe: dict[str, Any]
    inputs: list[tuple[str, int | None]]  # name and size
    fingerprints: list[str] = []  # noqa: RUF012 - of each extent that was read
    removed: Removals = Removals({}, {})
    kept_bytes: Count = 0  # of text
    found_field: str = ""  # the input's only text field, if no option named it and it is not `text`
    after: list[EarlierCorpus] = []  # noqa: RUF012
    excluded_files: dict[str, Count] = {}  # noqa: RUF012 - the documents that went for each
    cut_bytes: dict[str, int] = {}  # noqa: RUF012 - of text, by the cause of an edit
    languages: list[LanguageCounts] = []  # noqa: RUF012 - the commonest first
    groups: list[Example] = []  # noqa: RUF012 - the largest
    excluded_items: list[Example] = []  # noqa: RUF012 - those that matched most
    files: list[CleanFile] = []  # noqa: RUF012

    @property
    def kept(self) -> int:
        return sum(entry.documents for entry in self.files)

    def stored_documents(self) -> int:
        return self.kept

    def implied_account(self) -> Account:
        return Account.of(self.kept + sum(self.removed.documents.values()), self.kept, self.removed.documents)

    def stored_values(self) -> dict[str, Any]:
        values = super().stored_values()
        return {key: value for key, value in values.items() if value or key not in OPTIONAL_KEYS}

    def content(self) -> str:
        return digest([(entry.split, entry.file.checksum) for entry in self.files])

    def as_step(self) -> Step:
        names = some_of([name for name, _ in self.inputs], 2)
        return Step("clean", self.content(), self.account, names, self.made_from)

    def all_files(self) -> Iterator[File]:
        return (entry.file for entry in self.files)

    def list_siblings(self, fingerprints: dict[str, str]) -> None:
        """Do nothing, since all its splits are in the one folder."""


def is_cleaned_name(name: str) -> bool:
    return CLEANED_NAME.fullmatch(name) is not None


def known_as(name: str) -> str:
    """Return what identifies a file of that name. A cleaned file's name holds its checksum, and only that counts."""
    found = "-" in name and CLEANED_NAME.fullmatch(name.rpartition("/")[2])
    return found["checksum"] if found else name


def cleaned_files(location: Location) -> list[str]:
    """Return the names of the data files in a folder of tok's, in order. It has none unless `tok clean` wrote it."""
    folder = as_place(location)
    found = peek(folder)
    if found is None and read_note(folder, BEGUN_NOTE, bool):
        raise TokError(f"{folder} is unfinished", "Run the `tok clean` that began it to its end.")
    if found is None or found.kind != CorpusManifest.KIND:
        return []
    manifest, _ = read_manifest(folder, CorpusManifest, found)
    check_sizes(folder, manifest.all_files())
    return [file.name for file in manifest.all_files()]
