"""A task's view of one source of data: how many rows there are, and copying some of them out."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tok.base.arrays import Array, Int64s
from tok.loader.order.buckets import Widths
from tok.loader.order.lanes import Lane
from tok.loader.order.shuffle import Order, RowOrder, groups_of
from tok.tokens.reader import FolderReader
from tok.vocab.vocabulary import Vocab

START, PADDING, UNTRAINED = 1, 2, 8  # the bits of a mark

# Arrays with a line for each row, in their stored width. Only these cross the bus to a device.
Compact = dict[str, Array]


class Picks(NamedTuple):
    """Rows of any sources, in the order in which they are wanted."""

    sources: Int64s
    rows: Int64s  # each within its source
    keys: NDArray[np.uint64]  # for the task's random choices

    def part(self, lines: slice) -> "Picks":
        return Picks(self.sources[lines], self.rows[lines], self.keys[lines])


Gather = Callable[[Picks, Widths], Compact]


class Rows:
    reader: FolderReader  # of the folder; lists of ids have none
    count: int
    fingerprint: str
    widths: Widths  # the widest that a row can be
    facts: dict[str, Any]  # what the task's batches depend on; equal for all sources of a mixture
    framing: tuple[int | None, int | None] = None, None  # the start and end ids around each document
    has_conversations = False  # which come with a loss mask, and which their template has framed
    own_keys: tuple[str, ...] = ()  # that its batches have besides the task's
    filler: Mapping[str, int] = {}  # what a row that carries no loss holds, where that is not 0
    # The arrays that a bucket narrows: their side, and extra columns.
    sides: Mapping[str, tuple[int, int]] = {}
    left_out: Mapping[str, int] = {}  # documents, by reason
    kept: Sequence[str] = ()  # the columns that come with each row
    float_dtype = "float32"  # of those that are not whole numbers

    def vocabs(self) -> dict[str, Vocab]:
        """By field."""
        return {}

    def labels(self) -> dict[str, list[str]]:
        return {}

    def file_rows(self) -> list[int]:
        """Of each stretch of rows that is stored together."""
        return [self.count]

    def shuffled(self, lane: Lane, seed: tuple[int, ...], window_rows: int) -> Order:
        return RowOrder(self.count, seed)

    def gatherer(self, sources: Sequence["Rows"], keys: Sequence[str]) -> Gather:
        """What copies rows out of these sources, all of this kind, for batches with those keys."""
        return functools.partial(_gather_from_each, sources)

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        """From this source alone, for a kind that has no `gatherer` of its own."""
        raise NotImplementedError

    def lengths(self, rows: Int64s) -> list[Int64s]:
        """The width that each side needs; for tasks with buckets."""
        raise NotImplementedError

    def read_ahead(self, start: int, stop: int) -> None:
        pass


def _gather_from_each(sources: Sequence[Rows], picks: Picks, widths: Widths) -> Compact:
    merged: Compact = {}
    for key, at in groups_of(picks.keys):  # no two sources share a key
        part = sources[int(picks.sources[at[0]])].gather(picks.rows[at], key, widths)
        if len(at) == len(picks.rows):
            return part
        for name, array in part.items():
            if name not in merged:
                merged[name] = np.empty((len(picks.rows), *array.shape[1:]), array.dtype)
            merged[name][at] = array
    return merged
