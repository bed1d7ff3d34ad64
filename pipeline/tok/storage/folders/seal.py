"""The seal: a manifest's own checksum, which shows an edit that nothing else could.

The checksum is in the name of a note, since a manifest cannot hold its own. The note is written before the commit
and replaces no other, so neither a kill nor a run that loses the commit breaks a seal. A folder without notes has none.
"""

from tok.base.errors import TokError
from tok.storage.folders.notes import is_noted_as_damaged, read_note, write_note
from tok.storage.places import Place
from tok.storage.store import MANIFEST

SEALED = "sealed.json"
EDITED = "it has changed since tok wrote it"


def breaks_seal(folder: Place, fingerprint: str) -> bool:
    """Return whether the folder is sealed, and tok never wrote a manifest with that fingerprint there."""
    is_known = read_note(folder, _note_of(fingerprint), bool) is not None
    return not is_known and read_note(folder, SEALED, bool) is not None


def seal(folder: Place, fingerprint: str) -> None:
    write_note(folder, _note_of(fingerprint), True)


def require_seal_from_now_on(folder: Place) -> None:
    write_note(folder, SEALED, True)


def _note_of(fingerprint: str) -> str:
    return f"seal-{fingerprint}.json"


def is_sound(folder: Place, fingerprint: str) -> bool:
    """Return whether neither its seal nor `tok verify` speaks against the manifest."""
    return not breaks_seal(folder, fingerprint) and not is_noted_as_damaged(folder, MANIFEST)


def check_sound(folder: Place, fingerprint: str) -> None:
    if not is_sound(folder, fingerprint):
        raise TokError(
            f"{folder / MANIFEST} is damaged: {EDITED}",
            "Run the command that made the folder again with --force; it reuses what is sound.",
        )
