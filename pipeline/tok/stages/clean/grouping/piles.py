"""The first step of an external sort: it brings equal keys together, in piles that are small enough to sort in memory.

Each job sorts its own pairs of a hashed key and a document into runs, by pile, in its own rows of one table. A pile is
then a little of every run, in the order of the documents.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.stages.clean.grouping.scratch import ScratchTable

PAIR = np.dtype(("<u8", (2,)))
PILE_PAIRS = 1 << 17  # so many are sorted within the processor's cache
PAIRS_FOR_EACH_PILE = 1 << 10  # in a run, or else reading a pile is mostly overhead
MOST_PILES = 1 << 16


class KeyPiles:
    """Room for `expected` pairs, of which a worker holds no more than `worker_room` bytes at a time."""

    def __init__(self, expected: int, table_room: int, worker_room: int) -> None:
        self._most_held = max(1, worker_room // PAIR.itemsize)
        wanted = max(expected // self._most_held + 1, min(256, expected // PILE_PAIRS))
        self.count = min(wanted, MOST_PILES)
        self._run_pairs = min(self._most_held, max(PILE_PAIRS, PAIRS_FOR_EACH_PILE * self.count))
        self._pairs = ScratchTable(expected, PAIR, table_room)

    def write_runs(self, start: int, blocks: Iterable[tuple[Array, Int64s]]) -> list[Int64s]:
        """Store blocks of keys and their documents from that row on. Return each run's edges: where each pile begins."""
        runs: list[Int64s] = []
        stacked = (np.stack((keys, documents.view(np.uint64)), axis=1) for keys, documents in blocks)
        for pairs in _joined(stacked, self._run_pairs):
            # A key's pile is its upper 32 bits, scaled down to the number of piles.
            piles = (((pairs[:, 0] >> 32) * self.count) >> 32).astype(np.uint16)
            self._pairs.write(start, pairs.take(np.argsort(piles, kind="stable"), axis=0))
            runs.append(start + offsets_of(np.bincount(piles, minlength=self.count)))
            start += len(pairs)
        return runs

    def parts_of(self, pile: int, runs: list[Int64s]) -> Iterator[Array]:
        """Yield a pile in parts of bounded size, since one key may fill a pile of any size."""
        return _joined(
            (self._pairs.read(*edges[pile : pile + 2].tolist()) for edges in runs), self._most_held
        )


def _joined(blocks: Iterable[Array], least_rows: int) -> Iterator[Array]:
    """Yield the rows in arrays of at least that many, but for the last."""
    held, rows = [], 0
    for block in blocks:
        held.append(block)
        rows += len(block)
        if rows >= least_rows:
            joined, held, rows = np.concatenate(held), [], 0
            yield joined
    if rows:
        yield np.concatenate(held)
