"""Which earlier document each one duplicates. Documents are numbered in the order in which they are preferred.

A document is a candidate for the first one that has a key in common with it, and is that one's duplicate if their
evidence agrees far enough. So each key costs one comparison, however many documents have it.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from tok._native import MIN_HASHES, add_at, raise_at
from tok.base.arrays import Array, Int64s
from tok.base.hashing import hashes, key_of
from tok.base.progress import Advance
from tok.stages.clean.grouping.key_filter import KeyFilter
from tok.stages.clean.grouping.piles import KeyPiles
from tok.stages.clean.grouping.resources import Resources
from tok.stages.clean.grouping.scratch import ScratchTable
from tok.stages.clean.work_files import SIGNATURE

R = TypeVar("R")
LEAST_RECALL = 0.9  # of the bands, for a pair that is just as similar as was asked

# Gives a row for each of the documents of that job, in blocks.
BlocksOfJob = Callable[[int, Advance], Iterable[Array]]


class _Keyed(NamedTuple):
    """The keys of a block of documents."""

    keys: Array
    documents: Int64s  # for each key
    evidence: Array  # for each document of the block


def rows_in_a_band(similarity: float) -> int:
    """Return the most MinHash values in a band that leave a pair of that similarity likely to agree in a band."""
    fitting = (rows for rows in range(MIN_HASHES, 1, -1) if _band_recall(similarity, rows) >= LEAST_RECALL)
    return next(fitting, 1)


def _band_recall(similarity: float, rows: int) -> float:
    return 1 - (1 - similarity**rows) ** (MIN_HASHES // rows)


class Duplicates:
    """The matches that were found. `exact` and `near` say how far back each document's match lies; 0 for none.

    The documents come from several jobs. `firsts` has the number of each job's first, with their total last.
    The first `settled_jobs` only give matches for the others, and their own documents are not compared.
    """

    def __init__(self, firsts: Int64s, resources: Resources, settled_jobs: int = 0) -> None:
        self._settled_jobs, self._settled = settled_jobs, int(firsts[settled_jobs])
        self.firsts: list[int] = firsts.tolist()
        self._documents, self._jobs, self._resources = self.firsts[-1], len(firsts) - 1, resources
        self.exact, self.near, self._followers = (
            resources.table(self._documents, np.int64) for _ in range(3)
        )

    def find_exact(self, hashes_of: BlocksOfJob) -> None:
        """Fill `exact` from each document's 128-bit hash. One half is its key, and the other its evidence."""
        evidence = self._resources.table(self._documents, ("<u8", (1,)))

        def keys_of(first: int, halves: Array) -> _Keyed:
            return _Keyed(halves[:, 0], first + np.arange(len(halves)), halves[:, 1:])

        self._match(hashes_of, keys_of, 1, evidence, 1, self.exact)

    def find_near(self, signatures_of: BlocksOfJob, similarity: float) -> None:
        """Fill `near` from each document's signature, whose bands are its keys. Exact duplicates are passed over."""
        rows = rows_in_a_band(similarity)
        bands = MIN_HASHES // rows
        weights = hashes(key_of("bands"), np.arange(bands * rows)).reshape(bands, rows)
        evidence = self._resources.table(self._documents, SIGNATURE)

        def keys_of(first: int, signatures: Array) -> _Keyed:
            distinct = np.flatnonzero(self.exact.read(first, first + len(signatures)) == 0)
            banded = signatures[distinct, : bands * rows].reshape(-1, bands, rows)
            keys = np.einsum("dbr,br->db", banded, weights).ravel()
            return _Keyed(keys, np.repeat(first + distinct, bands), signatures)

        agreeing = math.ceil(round(similarity * MIN_HASHES, 6))
        self._match(signatures_of, keys_of, bands, evidence, agreeing, self.near)

    def _match(
        self,
        blocks_of: BlocksOfJob,
        keys_of: Callable[[int, Array], _Keyed],
        keys_each: int,
        evidence: ScratchTable,
        agreeing: int,
        distances: ScratchTable,
    ) -> None:
        """Note each candidate with enough agreeing evidence. The earliest match wins, whatever the piles' order."""
        resources = self._resources
        piles = KeyPiles(self._documents * keys_each, resources.table_room, resources.worker_room)

        wanted = KeyFilter(
            (self._documents - self._settled) * keys_each if self._settled else 0, resources.table_room
        )
        # The settled documents that pass the filter are numbered anew, so that their evidence lies close together.
        true_numbers = resources.table(self._settled, np.int64)

        def keyed_blocks(job: int, advance: Advance) -> Iterator[tuple[int, _Keyed]]:
            first = self.firsts[job]
            for block in blocks_of(job, advance):
                yield first, keys_of(first, block)
                first += len(block)

        def own_keys(job: int, advance: Advance) -> Iterator[tuple[Array, Int64s]]:
            for first, (keys, documents, rows) in keyed_blocks(job, advance):
                evidence.write(first, rows)
                if self._settled:
                    wanted.add(keys)
                yield keys, documents

        def settled_keys(job: int, advance: Advance) -> Iterator[tuple[Array, Int64s]]:
            number = self.firsts[job]
            for first, (keys, documents, rows) in keyed_blocks(job, advance):
                found = wanted.find(keys)
                is_new = np.diff(documents[found], prepend=-1) > 0
                passed = documents[found[is_new]]
                evidence.write(number, rows.take(passed - first, axis=0))
                true_numbers.write(number, passed)
                yield keys[found], number + np.cumsum(is_new) - 1
                number += len(passed)

        def sort_job(job: int, advance: Advance) -> list[Int64s]:
            keys_of_job = settled_keys if job < self._settled_jobs else own_keys
            return piles.write_runs(self.firsts[job] * keys_each, keys_of_job(job, advance))

        by_job = self._map_own_jobs(sort_job)  # first, since they fill the filter
        by_job += resources.map(sort_job, self._settled_jobs) if self._settled_jobs else []
        runs = [edges for of_job in by_job for edges in of_job]

        def confirm(pile: int, advance: Advance) -> None:
            for documents, firsts in _repeats(piles.parts_of(pile, runs)):
                matches = firsts
                if self._settled:
                    is_own = documents >= self._settled
                    documents, firsts, matches = documents[is_own], firsts[is_own], firsts[is_own]
                    is_settled = firsts < self._settled
                    matches[is_settled] = true_numbers.take(firsts[is_settled])
                # Only a candidate that is earlier than the document's match so far needs comparing.
                earlier = np.flatnonzero(documents - matches > distances.take(documents))
                for start in range(0, len(earlier), resources.block_rows):
                    at = earlier[start : start + resources.block_rows]
                    is_equal = evidence.take(documents[at]) == evidence.take(firsts[at])
                    at = at[np.count_nonzero(is_equal, axis=1) >= agreeing]
                    distances.update(raise_at, documents[at], documents[at] - matches[at])

        resources.map(confirm, piles.count)

    def _map_own_jobs(self, work: Callable[[int, Advance], R]) -> list[R]:
        first = self._settled_jobs
        return self._resources.map(lambda job, advance: work(first + job, advance), self._jobs - first)

    def count_groups(self) -> None:
        """Follow each document's matches back to the first of its group, and count it there."""
        shortcuts = self._resources.table(self._documents, np.int64)  # to a document further along the chain
        step = self._resources.block_rows

        def count(job: int, advance: Advance) -> None:
            for start in range(self.firsts[job], self.firsts[job + 1], step):
                stop = min(start + step, self.firsts[job + 1])
                distances = self.exact.read(start, stop) + self.near.read(start, stop)
                matched = np.flatnonzero(distances)
                heads = self._heads(start + matched, distances[matched], shortcuts)
                self._followers.update(add_at, *np.unique(heads, return_counts=True))

        self._map_own_jobs(count)

    def _heads(self, documents: Int64s, distances: Int64s, shortcuts: ScratchTable) -> Int64s:
        """Return where each document's chain of matches ends. Each turn halves what is left of the chains."""
        heads, unfinished = documents - distances, np.arange(len(documents))
        while len(unfinished):
            reached = heads[unfinished]
            further = np.maximum(self.exact.take(reached) + self.near.take(reached), shortcuts.take(reached))
            heads[unfinished] -= further
            unfinished = unfinished[further > 0]
            shortcuts.update(raise_at, documents[unfinished], documents[unfinished] - heads[unfinished])
        return heads

    def largest_groups(self, start: int, stop: int, count: int) -> list[tuple[int, int]]:
        """Return the size and the first document of that many of the groups that begin in a range, the largest first."""
        followers = self._followers.read(start, stop)
        followed = np.flatnonzero(followers)
        best = followed[np.argsort(-followers[followed], kind="stable")[:count]]
        return list(zip((followers[best] + 1).tolist(), (start + best).tolist(), strict=True))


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
