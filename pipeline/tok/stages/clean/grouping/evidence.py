"""Which overlaps with the excluded items are evidence that a document holds one.

The first round notes every run that each document shares with an item. A run that many documents have, as a licence's
are, says nothing about any of them. That is known only once all are counted, so the decision is made here.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of, ranges_joined
from tok.stages.clean.excluding.index import Exclusion
from tok.stages.clean.signing import Signed
from tok.stages.clean.work_files import OVERLAPS, read_rows
from tok.storage.folders.folder import Folder

COMMON_SHARE = 0.01  # a common run is in more than this share of the documents,
FEWEST_DIFFERENT = 100  # and in at least so many that differ from each other
ROWS_AT_ONCE = 1 << 15
RUNS_AT_ONCE = 1 << 18
MOST_REMEMBERED = 1 << 16


class Contaminated(NamedTuple):
    """The records of one job that go for their overlap, in order."""

    records: Int64s
    candidates: Int64s  # their numbers among the job's candidates
    items: Int64s  # one that each overlaps
    spared: int  # how many more have only common runs, and stay


class Evidence:
    """The judge of overlaps. Making it counts the documents that have each run."""

    def __init__(self, folder: Folder, signed: Sequence[Signed], exclusion: Exclusion) -> None:
        self._folder, self._signed, self._owners = folder, signed, exclusion.owners
        is_common = self._in_different_documents(self._frequent())
        self.common_runs = int(np.count_nonzero(is_common))
        # The numbers of the other runs, and then one past the last.
        self._rare = np.flatnonzero(np.append(~is_common, True)) if self.common_runs else None
        self._held_items: dict[bytes, int] = {}  # by a document's ranges
        if self.common_runs:
            self._find_common_items(np.flatnonzero(is_common), exclusion.hashes)

    def _blocks(self, jobs: Sequence[Signed]) -> Iterator[Array]:
        """Yield the rows of overlaps, in blocks that hold whole documents."""
        for job in jobs:
            waiting = np.empty(0, OVERLAPS)
            for block in read_rows(self._folder, job.overlaps, OVERLAPS, ROWS_AT_ONCE):
                rows = np.concatenate([waiting, block])
                complete = int(rows["record"].searchsorted(rows["record"][-1]))
                waiting = rows[complete:]
                if complete:
                    yield rows[:complete]
            if len(waiting):
                yield waiting

    def _frequent(self) -> Array:
        """Return, for each run, whether enough documents have it for it to be common."""
        steps = np.zeros(len(self._owners) + 1, np.int64)
        for rows in self._blocks(self._signed):
            np.add.at(steps, rows["first"], 1)
            np.add.at(steps, rows["stop"], -1)
        documents = np.cumsum(steps[:-1], out=steps[:-1])
        searched = sum(job.candidates for job in self._signed)
        is_frequent: Array = (documents > COMMON_SHARE * searched) & (documents >= FEWEST_DIFFERENT)
        return is_frequent

    def _in_different_documents(self, is_frequent: Array) -> Array:
        """Return, for each run, whether it is frequent and not just in copies of a few documents."""
        undecided, is_common = np.flatnonzero(is_frequent), np.zeros(len(is_frequent), bool)
        pairs = np.empty((0, 2), np.int64)  # each undecided run with the hash of each document that has it
        for block in self._blocks(self._signed) if len(undecided) else ():
            rows = np.unique(
                np.stack([block["first"], block["stop"], block["hash"].view(np.int64)], 1), axis=0
            )
            while len(rows) and len(undecided):
                low, high = undecided.searchsorted(rows[:, :2]).T
                taken = max(1, int(offsets_of(high - low).searchsorted(RUNS_AT_ONCE, "right")) - 1)
                counts = (high - low)[:taken]
                more = np.stack(
                    [undecided[ranges_joined(low[:taken], counts)], np.repeat(rows[:taken, 2], counts)], 1
                )
                pairs, rows = _distinct(np.concatenate([pairs, more])), rows[taken:]
                runs, different = np.unique(pairs[:, 0], return_counts=True)
                is_common[runs[different >= FEWEST_DIFFERENT]] = True
                undecided, pairs = undecided[~is_common[undecided]], pairs[~is_common[pairs[:, 0]]]
            if not len(undecided):
                break
        return is_common

    def _find_common_items(self, common: Int64s, hashes: Array) -> None:
        """Note the items that are mostly common runs, since only those can a document hold most of with no other.

        A common run that several items have is boilerplate. It is no part of an item that has anything else.
        """
        common = common[np.argsort(hashes[common])]
        nearest = common[hashes[common].searchsorted(hashes).clip(max=len(common) - 1)]
        places = np.flatnonzero(hashes[nearest] == hashes)
        runs, items = nearest[places], self._owners[places]
        is_boilerplate = np.isin(
            runs, runs[items != self._owners[runs]]
        )  # a run's number is in its first item
        sizes = np.bincount(self._owners)
        rest = sizes - np.bincount(items[is_boilerplate], minlength=len(sizes))
        self._runs_in_item = np.where(rest > 0, rest, sizes)
        counts = ~is_boilerplate | (rest[items] == 0)
        runs, items = runs[counts], items[counts]
        is_mostly_common = (2 * np.bincount(items, minlength=len(sizes)) > self._runs_in_item)[items]
        self._common_item_runs, self._common_items = runs[is_mostly_common], items[is_mostly_common]

    def of_job(self, job: Signed) -> Contaminated:
        found, spared = [np.empty((3, 0), np.int64)], 0
        for rows in self._blocks([job]):
            starts = np.flatnonzero(np.diff(rows["record"], prepend=-1))
            items = self._items_of(rows, starts)
            found.append(np.stack([rows["record"][starts], rows["candidate"][starts], items])[:, items >= 0])
            spared += int(np.count_nonzero(items < 0))
        records, candidates, items = np.concatenate(found, axis=1)
        return Contaminated(records, candidates, items, spared)

    def _items_of(self, rows: Array, starts: Int64s) -> Int64s:
        """Return an item for each document, whose rows begin at `starts`, or -1 if its overlaps are no evidence."""
        if self._rare is None:
            return np.asarray(self._owners[rows["first"][starts]], np.int64)
        none = len(self._owners)
        next_rare = self._rare[self._rare.searchsorted(rows["first"])]
        first_rare = np.minimum.reduceat(np.where(next_rare < rows["stop"], next_rare, none), starts)
        items: Int64s = np.where(first_rare < none, self._owners[first_rare.clip(max=none - 1)], -1).astype(
            np.int64
        )
        if len(self._common_items):
            stops = np.append(starts[1:], len(rows))
            for index in np.flatnonzero(items < 0).tolist():
                items[index] = self._held_item(rows[starts[index] : stops[index]])
        return items

    def _held_item(self, rows: Array) -> int:
        """Return the first item of which one document's ranges hold over half of the runs, or -1."""
        edges = np.stack([rows["first"], rows["stop"]], 1).ravel()
        key = edges.tobytes()
        if (item := self._held_items.get(key)) is None:
            if len(self._held_items) >= MOST_REMEMBERED:
                self._held_items.clear()
            is_inside = edges.searchsorted(self._common_item_runs, "right") % 2 == 1
            items, held = np.unique(self._common_items[is_inside], return_counts=True)
            item = self._held_items[key] = int(next(iter(items[2 * held > self._runs_in_item[items]]), -1))
        return item


def _distinct(pairs: Array) -> Array:
    ordered = pairs[np.lexsort(pairs.T)]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    distinct: Array = ordered[is_new[: len(ordered)]]
    return distinct
