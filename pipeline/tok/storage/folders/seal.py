"""A manifest's own checksum, which shows an edit that nothing else could.

It is the name of a note, so the manifest's bytes stay those of format 1. The note is written before the commit, and
no other is touched, so neither a kill nor a run that loses the commit breaks anything. A folder without notes has no seal.
"""

from tok.base.errors import TokError
from tok.storage.folders.notes import is_noted_as_damaged, read_note, write_note
from tok.storage.places import Place
from tok.storage.store import MANIFEST

SEALED = "sealed.json"
EDITED = "it has changed since tok wrote it"


def breaks_seal(folder: Place, fingerprint: str) -> bool:
    return (
        read_note(folder, _note_of(fingerprint), bool) is None and read_note(folder, SEALED, bool) is not None
    )


def seal(folder: Place, fingerprint: str) -> None:
    write_note(folder, _note_of(fingerprint), True)


def require_seal_from_now_on(folder: Place) -> None:
    write_note(folder, SEALED, True)


def _note_of(fingerprint: str) -> str:
    return f"seal-{fingerprint}.json"


def is_sound(folder: Place, fingerprint: str) -> bool:
    """Whether neither its seal nor `tok verify` speaks against the manifest."""
    return not breaks_seal(folder, fingerprint) and not is_noted_as_damaged(folder, MANIFEST)


def check_sound(folder: Place, fingerprint: str) -> None:
    if not is_sound(folder, fingerprint):
        raise TokError(
            f"{folder / MANIFEST} is damaged: {EDITED}",
            "Run the command that made the folder again with --force; it reuses what is sound.",
        )
