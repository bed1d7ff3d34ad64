"""A note in a vocabulary's folder of which documents it was learned from, so that `tok compare` can know them again.

A document is known by a hash of its text, whatever file it is in. Of a large sample only the lowest hashes are kept.
Those are a random share of it, and of any other corpus the same share can be looked up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Array
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_bytes_note, write_bytes_note
from tok.storage.places import Place

NOTE = "sampled.hashes"  # the vocabulary's checksum, the limit, and then the hashes, as uint64
MOST_HASHES = 1 << 20
NO_LIMIT = 2**64 - 1


@dataclass(frozen=True)
class Sampled:
    """The hashes of a sample's documents, up to a limit."""

    hashes: Array  # sorted
    limit: int = NO_LIMIT

    def covers(self, hashes: Array) -> Array:
        """Return, for each hash, whether it would be here if its document were in the sample."""
        return hashes <= np.uint64(self.limit)

    def has(self, hashes: Array) -> Array:
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        return self.hashes[places] == hashes if len(self.hashes) else np.zeros(len(hashes), bool)


class SampledHashes:
    """The lowest hashes so far. The order in which they are added does not matter."""

    def __init__(self) -> None:
        self._parts: list[Array] = [np.empty(0, np.uint64)]
        self._count, self._limit = 0, NO_LIMIT

    def add(self, hashes: Array) -> None:
        self._parts.append(hashes[hashes <= np.uint64(self._limit)] if self._limit < NO_LIMIT else hashes)
        self._count += len(self._parts[-1])
        if self._count > 2 * MOST_HASHES:
            self.sampled()

    def merge(self, other: "SampledHashes") -> None:
        self._limit = min(self._limit, other._limit)
        for part in other._parts:
            self.add(part)

    def sampled(self) -> Sampled:
        hashes = np.concatenate(self._parts)
        hashes.sort()
        hashes = hashes[: hashes.searchsorted(np.uint64(self._limit), "right")]
        hashes = hashes[np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]]
        if len(hashes) > MOST_HASHES:
            hashes = hashes[:MOST_HASHES]
            self._limit = int(hashes[-1])
        self._parts, self._count = [hashes], len(hashes)
        return Sampled(hashes, self._limit)


def note_sampled(folder: Folder, sampled: Sampled, checksum: str) -> None:
    head: Sequence[int] = int(checksum, 16), sampled.limit
    write_bytes_note(folder.path, NOTE, np.concatenate([np.array(head, "<u8"), sampled.hashes]).tobytes())


def read_sampled(folder: Place, checksum: str) -> Sampled | None:
    """Return the folder's note, or None if it has none for the vocabulary with this checksum."""
    data = read_bytes_note(folder, NOTE) or b""
    values = np.frombuffer(data, "<u8", len(data) // 8)
    return Sampled(values[2:], int(values[1])) if len(values) > 2 and values[0] == int(checksum, 16) else None
