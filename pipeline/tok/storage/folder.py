"""An output folder that tok owns: claiming it, its notes, and the commit."""

import os
from pathlib import Path
from typing import Any, TypeVar

from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.storage.files import File
from tok.storage.manifest import (
    COMMANDS,
    Manifest,
    NewerFormatError,
    encode_successor,
    is_tok_folder,
    manifest_bytes,
    parse_header,
    read_manifest,
)
from tok.storage.notes import is_noted_as_damaged, write_note
from tok.storage.places import Location, Url, absolute, as_place, sibling
from tok.storage.seal import check_sound, is_sound, require_seal_from_now_on, seal
from tok.storage.store import DATA_NAME, HIDDEN_MANIFEST, MANIFESTS, MARKER, PRIVATE, Overtaken
from tok.storage.stores import store_at

M = TypeVar("M", bound=Manifest)


class Folder:
    """A folder that tok may write to. It pickles, so jobs can carry it."""

    def __init__(self, path: Location) -> None:
        self.path = absolute(path)
        self.shown = str(self.path) if isinstance(self.path, Url) else os.path.normpath(as_place(path))
        self.store = store_at(self.path)
        self._claimed: str | None = None  # the fingerprint that `claim` found

    def sibling(self, split: str) -> "Folder":
        named = isinstance(self.path, Path) and os.path.basename(self.shown) == self.path.name
        return Folder(f"{self.shown}-{split}" if named else sibling(self.path, split))

    def inner(self, name: str) -> "Folder":
        return Folder(self.path / name if isinstance(self.path, Url) else os.path.join(self.shown, name))

    def claim(self, kind: type[M], force: bool) -> M | None:
        """Mark the folder as tok's, and return what is committed there. Only that can then be replaced."""
        self._mark()
        data = manifest_bytes(self.path)
        self._claimed = None if data is None else checksum(data)
        if data is None:
            return None
        try:
            found = parse_header(self.path, data)
            if found.kind == kind.KIND:
                check_sound(self.path, found.fingerprint)
                manifest, _ = read_manifest(self.path, kind, found)
                return manifest
        except TokError as error:
            if force and not isinstance(error, NewerFormatError):
                return None
            raise
        raise TokError(
            f"{self.shown} holds another kind of output ({found.kind}, from `{COMMANDS[found.kind]}`)",
            "Give -o another folder, or delete that one.",
        )

    def _mark(self) -> None:
        try:
            self.store.create()
        except FileExistsError:
            raise TokError(f"{self.shown} is a file", "Give -o a folder.") from None
        has_files = bool(self.store.list())  # first: a run beside this one writes its marker before all else
        if is_tok_folder(self.path):
            return
        if has_files:
            raise TokError(
                f"{self.shown} is not empty, and tok did not make it", "Give -o a new or an empty folder."
            )
        self.store.put(MARKER, b"")
        self.store.flush()

    def refusal(self, reason: str, keep: str = "") -> TokError:
        """`keep` has the flags that would ask for what the folder holds."""
        keeping = f"{keep} to keep it, " if keep else ""
        return TokError(
            f"{self.shown} already holds other data: {reason}",
            f"Pass {keeping}--force to replace it, or give -o another folder.",
        )

    def write(self, name: str, data: bytes) -> File:
        self.store.put(name, data)
        return File(name, len(data), checksum(data))

    def write_note(self, name: str, value: Any) -> None:
        write_note(self.path, name, value)

    def note_path(self, name: str) -> Path | None:
        """A place for a note that is written bit by bit, and that the user is pointed to. Only a disk has one."""
        if isinstance(self.path, Url):
            return None
        (self.path / PRIVATE).mkdir(exist_ok=True)
        return self.path / PRIVATE / name

    def delete_note(self, name: str) -> None:
        self.store.delete([f"{PRIVATE}/{name}"])

    def holds(self, file: File) -> bool:
        """Whether the file is there at its size, and `tok verify` has found no fault with it."""
        (entry,) = self.store.entries([file.name])
        if entry is None or entry.size != file.size:
            return False
        return not is_noted_as_damaged(self.path, file.name)

    def check_claim(self, fingerprint: str) -> str | None:
        """Refuse if another run has since committed anything but that. Returns the fingerprint that is there."""
        data = manifest_bytes(self.path)
        present = None if data is None else checksum(data)
        if present not in (None, self._claimed, fingerprint):
            raise self._overtaken()
        return present

    def _overtaken(self) -> TokError:
        return TokError(
            f"another run has committed other data to {self.shown} since this one began",
            "Give -o another folder, or run this command again with --force to replace that data.",
        )

    def commit(self, manifest: Manifest, old: Manifest | None, sweep: bool) -> str:
        """Replace the manifest, delete what only the old one named, and return the new fingerprint.

        With `sweep`, also delete all other data files and drafts, which unfinished runs left.
        """
        data, names = encode_successor(manifest, old), {file.name for file in manifest.all_files()}
        fingerprint = checksum(data)
        with self.store.committing():
            replaced = self.check_claim(fingerprint)
            present = self.store.list()
            if lost := names.difference(present):
                raise TokError(
                    f"{self.shown}: {min(lost)} vanished during the run, perhaps through another run's --force",
                    "Run the same command again.",
                )
            if replaced != fingerprint or not is_sound(self.path, replaced):
                seal(self.path, fingerprint)
                try:
                    self.store.replace_manifest(manifest.NAME, data)
                except Overtaken:
                    raise self._overtaken() from None
                require_seal_from_now_on(self.path)
            unwanted = {file.name for file in old.all_files()} if old else set()
            unwanted.update(name for name in MANIFESTS if name in present and name != manifest.NAME)
            if sweep or manifest.NAME == HIDDEN_MANIFEST:  # other tools read every file that is there
                unwanted.update(filter(DATA_NAME.fullmatch, present))
            self.store.delete(unwanted - names)
            self.store.drop_drafts(even_live_ones=sweep)
        self._claimed = fingerprint
        return fingerprint
