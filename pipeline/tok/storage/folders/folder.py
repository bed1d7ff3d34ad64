"""An output folder that tok owns: claiming it, its notes, and the commit.

A run claims the folder, adds files that never change, and commits by replacing the manifest. It may replace only the
manifest that it found at its claim, so of two runs with different data the later one stops.
"""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.storage.folders.files import File
from tok.storage.folders.manifest import (
    COMMANDS,
    Manifest,
    NewerFormatError,
    encode_manifest,
    is_tok_folder,
    manifest_bytes,
    parse_header,
    read_manifest,
    says_the_same,
)
from tok.storage.folders.notes import is_noted_as_damaged, read_note, write_note
from tok.storage.folders.seal import check_sound, is_sound, require_seal_from_now_on, seal
from tok.storage.guard import Guard
from tok.storage.places import Location, Url, absolute, as_place, sibling
from tok.storage.store import (
    DATA_NAME,
    HIDDEN_MANIFEST,
    MANIFEST,
    MANIFESTS,
    MARKER,
    PRIVATE,
    TEMPLATES,
    Overtaken,
)
from tok.storage.stores import store_at

M = TypeVar("M", bound=Manifest)
STAGED = ".staged"  # ends the name of a file that waits among the notes for its commit
WRITTEN_NOTE = "written.json"


class Folder:
    """A folder that tok may write to. It pickles, so jobs can carry it."""

    def __init__(self, path: Location, guard: Guard) -> None:
        self.path, self._guard = absolute(path), guard
        self.shown = str(self.path) if isinstance(self.path, Url) else str(as_place(path))
        self.store = store_at(self.path)
        self._claimed: str | None = None  # the fingerprint that `claim` found
        self._claimed_bytes = b""

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the guard and the manifest, which list every input. A job claims nothing."""
        return {name: value for name, value in vars(self).items() if name not in ("_guard", "_claimed_bytes")}

    def sibling(self, split: str) -> "Folder":
        """Return the folder beside this one for another split, spelled as the user spelled this one if possible."""
        named = isinstance(self.path, Path) and os.path.basename(self.shown) == self.path.name
        return Folder(f"{self.shown}-{split}" if named else sibling(self.path, split), self._guard)

    def inner(self, name: str) -> "Folder":
        path = self.path / name if isinstance(self.path, Url) else os.path.join(self.shown, name)
        return Folder(path, self._guard)

    def claim(self, kind: type[M], force: bool) -> M | None:
        """Mark the folder as tok's, and return what is committed there. Only that can then be replaced."""
        self._mark()
        self._guard.check_holds_no_input(self.path, self.shown)
        data = manifest_bytes(self.path)
        self._claimed = None if data is None else checksum(data)
        if data is None:
            return None
        self._claimed_bytes = bytes(data)
        try:
            found = parse_header(self.path, data)
            if found.kind == kind.KIND:
                check_sound(self.path, found.fingerprint)
                manifest, _ = read_manifest(self.path, kind, found)
                return manifest
        except TokError as error:
            if not force or isinstance(error, NewerFormatError):
                raise
            if kind.NAME != MANIFEST:  # then a file of that name is no damaged manifest of this folder
                self._check_replaceable(MANIFEST, set())
            return None
        raise TokError(
            f"{self.shown} holds another kind of output ({found.kind}, from `{COMMANDS[found.kind]}`)",
            "Give -o another folder, or delete that one.",
        )

    def _mark(self) -> None:
        """Create the folder with tok's marker, or raise if it holds files and has no marker."""
        try:
            self.store.create()
        except FileExistsError:
            raise TokError(f"{self.shown} is a file", "Give -o a folder.") from None
        has_files = bool(self.store.list())  # listed first: another run writes its marker before any file
        if is_tok_folder(self.path):
            return
        if has_files:
            raise TokError(
                f"{self.shown} is not empty, and tok did not make it", "Give -o a new or an empty folder."
            )
        self.store.put(MARKER, b"")
        self.store.flush()

    def refusal(self, reason: str, keep: str = "") -> TokError:
        """Return the error for a run that needs --force. `keep` has the flags that ask for what the folder holds."""
        keeping = f"{keep} to keep it, " if keep else ""
        return TokError(
            f"{self.shown} already holds other data: {reason}",
            f"Pass {keeping}--force to replace it, or give -o another folder.",
        )

    def write(self, name: str, data: bytes) -> File:
        self.store.put(name, data)
        return File(name, len(data), checksum(data))

    def check_replaceable(self, new: Mapping[str, bytes], old: Manifest | None) -> list[File]:
        """Return the files of fixed names that are known to be tok's, with the new ones.

        Raise if writing the new files, or deleting the old ones, would destroy one that a user has added or edited.
        """
        listed = list(old.all_files()) if old else []
        known = [*listed, *(read_note(self.path, WRITTEN_NOTE, list[File]) or ())]
        known += [File(name, len(data), checksum(data)) for name, data in new.items()]
        for name in sorted({*new, *(file.name for file in listed)}):
            self._check_replaceable(name, {file.checksum for file in known if file.name == name})
        return list(dict.fromkeys(known))

    def _check_replaceable(self, name: str, checksums: set[str]) -> None:
        def is_from_tok() -> bool:
            return checksum(self.store.read(name)) in checksums or is_noted_as_damaged(self.path, name)

        if any(self.store.entries([name])):
            self._guard.check_file(self.path / name, is_from_tok, is_named=False, force=False)

    def write_named(self, new: Mapping[str, bytes], old: Manifest | None) -> list[File]:
        """Write files whose names are fixed. A note lists them first, so that after a kill they are still tok's."""
        self.write_note(WRITTEN_NOTE, self.check_replaceable(new, old))
        return [self.write(name, data) for name, data in new.items()]

    def delete_named(self, names: Sequence[str], old: Manifest | None) -> None:
        """Delete files of fixed names that a killed run has left. Raise if one of them is a user's."""
        known = self.check_replaceable({}, old)
        for name in names:
            self._check_replaceable(name, {file.checksum for file in known if file.name == name})
        self.store.delete(names)

    def write_note(self, name: str, value: Any) -> None:
        write_note(self.path, name, value)

    def note_path(self, name: str) -> Path | None:
        """Return the path for a note that is written bit by bit and shown to the user, or None in an object store."""
        if isinstance(self.path, Url):
            return None
        (self.path / PRIVATE).mkdir(exist_ok=True)
        return self.path / PRIVATE / name

    def delete_note(self, name: str) -> None:
        self.store.delete([f"{PRIVATE}/{name}"])

    def holds(self, file: File) -> bool:
        """Return whether the file is there at its size, and `tok verify` has found no fault with it."""
        return self.has(file.name, file.size) and not is_noted_as_damaged(self.path, file.name)

    def check_unedited(self, files: Sequence[File]) -> None:
        """Refuse to undo a user's edit of a plain file, which shows in its size. One that is gone is no loss."""
        for file, entry in zip(files, self.store.entries([file.name for file in files]), strict=True):
            if entry and entry.size != file.size:
                raise TokError(
                    f"{self.shown}/{file.name} has changed since tok wrote it",
                    "To keep the change, give -o another folder. Pass --force to write the file afresh.",
                )

    def names(self) -> set[str]:
        """Return the names of all that is there now, in the places where a manifest can name a file."""
        names = set(self.store.list())
        if TEMPLATES in names:
            names.update(f"{TEMPLATES}/{name}" for name in self.store.list(TEMPLATES))
        return names

    def has(self, name: str, size: int) -> bool:
        """Return whether there is a file of that name and size."""
        (entry,) = self.store.entries([name])
        return entry is not None and entry.size == size

    def check_claim(self, fingerprint: str) -> str | None:
        """Return the fingerprint that the folder has now, or raise if another run has committed any but this one."""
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

    def encode(self, manifest: Manifest, old: Manifest | None) -> bytes:
        """Return the bytes that a commit leaves as the manifest. `old` is what `claim` returned."""
        return self._claimed_bytes if says_the_same(manifest, old) else encode_manifest(manifest)

    def commit(self, manifest: Manifest, old: Manifest | None, sweep: bool) -> str:
        """Replace the manifest, delete what only the old one named, and return the new fingerprint.

        With `sweep`, also delete all other data files and drafts, which unfinished runs left.
        """
        data, names = self.encode(manifest, old), {file.name for file in manifest.all_files()}
        fingerprint = checksum(data)
        is_read_by_others = manifest.NAME == HIDDEN_MANIFEST  # they take every file that they see for data
        with self.store.committing():
            replaced = self.check_claim(fingerprint)
            waiting = self._staged_names() if is_read_by_others else set()
            present = self.names()
            if lost := names - present - waiting:
                raise TokError(
                    f"{self.shown}: {min(lost)} vanished during the run, perhaps through another run's --force",
                    "Run the same command again.",
                )
            unwanted = {file.name for file in old.all_files()} if old else set()
            if sweep or is_read_by_others:
                unwanted.update(filter(DATA_NAME.fullmatch, present))
            unwanted.update(name for name in MANIFESTS if name in present and name != manifest.NAME)
            drop_old = functools.partial(self.store.delete, unwanted - names)
            try:
                self.store.move({staged(name): name for name in sorted(names & waiting)})
                if replaced != fingerprint or not is_sound(self.path, replaced):
                    self._replace_manifest(manifest.NAME, data)
                drop_old()
            except BaseException:
                if is_read_by_others:
                    self._leave_one_set(data, names - present, drop_old)
                raise
            self.store.delete(map(staged, waiting - names))
            self.store.drop_drafts(even_live_ones=sweep)
        self._claimed = fingerprint
        return fingerprint

    def remove(self, manifest: Manifest) -> None:
        """Delete the manifest, and then all else that tok wrote here. The folder goes too, unless it holds more."""
        with self.store.committing():
            self.store.delete([manifest.NAME])
            self.store.flush()
            listed = {file.name for file in manifest.all_files()}
            self.store.delete(name for name in self.names() if name in listed or DATA_NAME.fullmatch(name))
            self.store.delete(f"{PRIVATE}/{name}" for name in self.store.list(PRIVATE))
        if set(self.store.list()) <= {MARKER, PRIVATE}:
            self.store.delete([MARKER])
        self.store.remove()

    def _staged_names(self) -> set[str]:
        return {name.removesuffix(STAGED) for name in self.store.list(PRIVATE) if name.endswith(STAGED)}

    def _replace_manifest(self, name: str, data: bytes) -> None:
        seal(self.path, checksum(data))
        try:
            self.store.replace_manifest(name, data)
        except Overtaken:
            raise self._overtaken() from None
        require_seal_from_now_on(self.path)

    def _leave_one_set(self, new: bytes, arrivals: set[str], drop_old: Callable[[], None]) -> None:
        """After a commit was interrupted, finish it if its manifest is in place, and otherwise take it back."""
        present = bytes(manifest_bytes(self.path) or b"")
        if present == new:
            drop_old()
        else:
            self.store.move({name: staged(name) for name in arrivals if name.encode() not in present})


def staged(name: str) -> str:
    """Return the name under which a file waits for its commit, out of other tools' sight."""
    return f"{PRIVATE}/{name}{STAGED}"
