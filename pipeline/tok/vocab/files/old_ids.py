"""old_ids.json, the side file of a vocabulary that was extended or pruned.

For each id it lists the ids that spell that piece in the old vocabulary. So in any framework, a model's new row `i`
is the mean of its old rows `old_ids[i]`.
"""

from collections.abc import Mapping
from typing import Literal

import msgspec

from tok.base.errors import TokError

OLD_IDS = "old_ids.json"


class OldIds(msgspec.Struct, frozen=True):
    """How a vocabulary came from an older one."""

    change: Literal["extend", "prune"]
    old_name: str  # the hub model with its commit, or else the name of the folder or file
    old_checksum: str  # of its pieces by id
    old_size: int
    old_ids: list[list[int]]  # by id: only its own if it was kept, and none if the old one dropped its text

    def encoded(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


def old_ids_of(files: Mapping[str, bytes], place: str) -> OldIds | None:
    """Return what the side files say of an older vocabulary, or None if there was none. Errors name `place`."""
    if OLD_IDS not in files:
        return None
    try:
        return msgspec.json.decode(files[OLD_IDS], type=OldIds)
    except ValueError as error:
        raise TokError(f"{OLD_IDS} of {place}: {error}", "Run `tok vocab` again.") from error
