"""Notes: small files in a folder's .tok/, such as job records. No manifest names them.

A note saves work or records a finding, and holds no data, so all of them may be deleted.
"""

import contextlib
from typing import Any, TypeVar

import msgspec

from tok.base.errors import TokError
from tok.storage.folders.manifest import is_tok_folder
from tok.storage.places import Place
from tok.storage.store import PRIVATE, Refusal
from tok.storage.stores import store_at

T = TypeVar("T")
DAMAGED = "damaged-"


def read_note(folder: Place, name: str, kind: type[T]) -> T | None:
    """Return a note, or None if it is missing, torn or not of that kind."""
    try:
        return msgspec.json.decode(read_bytes_note(folder, name) or b"", type=kind)
    except ValueError:
        return None


def read_bytes_note(folder: Place, name: str) -> bytes | None:
    try:
        return store_at(folder).read(f"{PRIVATE}/{name}")
    except (OSError, ValueError, Refusal):
        return None


def write_note(folder: Place, name: str, value: Any) -> None:
    write_bytes_note(folder, name, msgspec.json.encode(value))


def write_bytes_note(folder: Place, name: str, data: bytes) -> None:
    store_at(folder).put(f"{PRIVATE}/{name}", data)


def note_names(folder: Place) -> set[str]:
    return set(store_at(folder).list(PRIVATE))


def _damage_note(name: str) -> str:
    return DAMAGED + name.replace("/", ".")


def note_damage(folder: Place, name: str) -> None:
    """Note that a file is damaged. The note names this copy of it, and so lapses when the file is rebuilt."""
    (entry,) = store_at(folder).entries([name])
    if entry is not None and is_tok_folder(folder):
        with contextlib.suppress(OSError, TokError):  # the folder is read-only
            write_note(folder, _damage_note(name), entry.version)


def is_noted_as_damaged(folder: Place, name: str) -> bool:
    version = read_note(folder, _damage_note(name), int)
    if version is None:
        return False
    (entry,) = store_at(folder).entries([name])
    return entry is not None and entry.version == version
