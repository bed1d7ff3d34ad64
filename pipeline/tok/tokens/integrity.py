"""Comparing stored arrays with their checksums, for a stage that is about to copy from them.

Without this, damage in one folder would be copied into another, and would get a correct checksum there.
"""

from collections.abc import Iterable

import xxhash

from tok.base.errors import TokError
from tok.storage.folders.files import Damaged
from tok.storage.folders.notes import note_damage
from tok.tokens.npy import header
from tok.tokens.reader import FolderReader, Stored


def check_arrays(reader: FolderReader, arrays: Iterable[Stored]) -> None:
    """Raise if any of the arrays is damaged.

    They are read through the reader's own maps, so the copying that follows finds them in memory.
    """
    for stored in arrays:
        if not _is_sound(reader, stored):
            note_damage(reader.path, stored.file.name)
            raise TokError(
                f"{reader.path / stored.file.name} is damaged: its checksum is wrong",
                "Run `tok verify` on its folder to find all the damage, then the command that made the folder, "
                "which rebuilds only that. Then run this command again.",
            )


def _is_sound(reader: FolderReader, stored: Stored) -> bool:
    try:
        array = reader.array(stored)
    except Damaged:
        return False
    if reader.is_remote:  # it was checked as it arrived
        return True
    hasher = xxhash.xxh3_64(array.data)
    hasher.update(header(stored.dtype, stored.shape))
    return hasher.hexdigest() == stored.file.checksum
