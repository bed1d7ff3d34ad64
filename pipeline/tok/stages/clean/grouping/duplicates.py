"""Which earlier document each one duplicates. Documents are numbered in the order in which they are preferred.

A document is a candidate for the first one that has a key in common with it, and is that one's duplicate if their
evidence agrees far enough. So each key costs one comparison, however many documents have it.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from tok._native import MIN_HASHES
from tok.base.arrays import Array, Int64s
from tok.base.hashing import hashes, key_of
from tok.stages.clean.grouping.scratch import KeyPiles, ScratchTable
from tok.stages.clean.work_files import SIGNATURE

LEAST_RECALL = 0.9  # of the bands, for a pair that is just as similar as was asked


def rows_in_a_band(similarity: float) -> int:
    """Return the most MinHash values in a band that leave a pair of that similarity likely to agree in a band."""
    fitting = (rows for rows in range(MIN_HASHES, 1, -1) if _band_recall(similarity, rows) >= LEAST_RECALL)
    return next(fitting, 1)


def _band_recall(similarity: float, rows: int) -> float:
    return 1 - (1 - similarity**rows) ** (MIN_HASHES // rows)


class Duplicates:
    """The matches that were found. `exact` and `near` say how far back each document's match lies; 0 for none."""

    def __init__(self, documents: int, room: int) -> None:
        self.documents, self._room = documents, room
        self.exact, self.near = (ScratchTable(documents, np.int64, room) for _ in range(2))
        self.block_rows = max(1, min(1 << 15, room // (4 * SIGNATURE.itemsize)))

    def find_exact(self, blocks: Iterable[Array]) -> None:
        """Fill `exact` from each document's 128-bit hash. One half is its key, and the other its evidence."""
        evidence, first = ScratchTable(self.documents, ("<u8", (1,)), self._room), 0
        with KeyPiles(self.documents, self._room) as keys:
            for halves in blocks:
                evidence.write(first, halves[:, 1:])
                keys.add(halves[:, 0], first + np.arange(len(halves)))
                first += len(halves)
            self._confirm(keys, evidence, 1, self.exact)

    def find_near(self, blocks: Iterable[Array], similarity: float) -> None:
        """Fill `near` from each document's signature, whose bands are its keys. Exact duplicates are passed over."""
        rows = rows_in_a_band(similarity)
        bands = MIN_HASHES // rows
        weights = hashes(key_of("bands"), np.arange(bands * rows)).reshape(bands, rows)
        evidence, first = ScratchTable(self.documents, SIGNATURE, self._room), 0
        with KeyPiles(self.documents * bands, self._room) as keys:
            for signatures in blocks:
                evidence.write(first, signatures)
                distinct = np.flatnonzero(self.exact.read(first, len(signatures)) == 0)
                banded = signatures[distinct, : bands * rows].reshape(-1, bands, rows)
                keys.add(np.einsum("dbr,br->db", banded, weights).ravel(), np.repeat(first + distinct, bands))
                first += len(signatures)
            self._confirm(keys, evidence, math.ceil(round(similarity * MIN_HASHES, 6)), self.near)

    def _confirm(
        self, keys: KeyPiles, evidence: ScratchTable, agreeing: int, distances: ScratchTable
    ) -> None:
        """Note each candidate with enough agreeing evidence. The earliest match wins, whatever the piles' order."""
        for pile in keys.piles():
            for documents, firsts in _repeats(pile):
                # Only a candidate that is earlier than the document's match so far needs comparing.
                earlier = np.flatnonzero(documents - firsts > distances.take(documents))
                for start in range(0, len(earlier), self.block_rows):
                    at = earlier[start : start + self.block_rows]
                    is_equal = evidence.take(documents[at]) == evidence.take(firsts[at])
                    agreed = np.count_nonzero(is_equal, axis=1)
                    at = at[agreed >= agreeing]
                    distances.update(np.maximum, documents[at], documents[at] - firsts[at])

    def largest_groups(self, count: int) -> list[tuple[int, int]]:
        """Return the size and the first document of that many groups, the largest first."""
        heads, followers = (ScratchTable(self.documents, np.int64, self._room) for _ in range(2))
        starts = range(0, self.documents, self.block_rows)
        for start in starts:
            distances = self.exact.read(start, self.block_rows) + self.near.read(start, self.block_rows)
            own_heads = _heads(start, distances, heads)
            heads.write(start, own_heads)
            followed = own_heads[distances > 0]
            followers.update(np.add, followed, np.ones_like(followed))
        largest: list[tuple[int, int]] = []
        for start in starts:
            sizes = followers.read(start, self.block_rows)
            followed = np.flatnonzero(sizes)
            best = followed[np.argsort(-sizes[followed], kind="stable")[:count]]
            largest += zip((sizes[best] + 1).tolist(), (start + best).tolist(), strict=True)
            largest = sorted(largest, key=lambda group: -group[0])[:count]
        return largest


def _repeats(parts: Iterable[Array]) -> Iterator[tuple[Int64s, Int64s]]:
    """Yield the documents whose key an earlier one has, and for each the first that has it."""
    known = np.empty((0, 2), np.uint64)
    for part in parts:
        pairs = np.concatenate([known, part])
        keys, documents = pairs.take(np.argsort(pairs[:, 0]), axis=0).T
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        earliest = np.minimum.reduceat(documents, starts)
        known = np.stack((keys[starts], earliest), axis=1)
        firsts = np.repeat(earliest, np.diff(starts, append=len(keys)))
        later = documents != firsts
        yield documents[later].view(np.int64), firsts[later].view(np.int64)


def _heads(start: int, distances: Int64s, earlier_heads: ScratchTable) -> Int64s:
    """Return where the chain of matches ends, for each of the documents from `start` on."""
    heads = start + np.arange(len(distances)) - distances
    before = heads < start
    heads[before] = earlier_heads.take(heads[before])
    while True:  # each turn halves what is left of every chain
        inside = np.flatnonzero(heads >= start)
        further = heads[heads[inside] - start]
        if np.array_equal(further, heads[inside]):
            return heads
        heads[inside] = further
