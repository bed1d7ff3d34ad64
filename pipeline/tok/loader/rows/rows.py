"""Defines a task's view of one source: how many rows it has, and how some of them are copied out.

Rows leave in their stored width, with a byte of marks for each token of a packed row. A device widens them later.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tok.base.account import Account
from tok.base.arrays import Array, Int64s
from tok.loader.order.lanes import Lane
from tok.loader.order.regimes import Widths
from tok.loader.order.shuffle import Order, RowOrder, groups_of
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader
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
    """The rows that a task finds in one source."""

    reader: Packed | ShardReader  # of the folder; lists of ids have none
    count: int
    widths: Widths  # the widest that a row can be
    facts: dict[str, Any]  # what the task's batches depend on; equal for all sources of a mixture
    frame: tuple[int | None, int | None] = None, None  # the start and end ids around each document
    has_mask = False  # whether a loss mask is stored with the tokens
    framed = False  # whether stored documents came with their own frame, as conversations do
    varies_by_epoch = True  # whether a row's random choices are drawn anew for each epoch
    own_keys: tuple[str, ...] = ()  # the keys that its batches have besides the task's
    other_keys: tuple[str, ...] = ()  # and those that they can have
    filler: Mapping[str, int] = {}  # what a row that carries no loss holds, where that is not 0
    # For each array that a bucket narrows: the side whose width it takes, and how many more columns it has.
    sides: Mapping[str, tuple[int, int]] = {}
    # The counts that `loader.stats()` has at its top level for this task, each with its cause in the account.
    stat_causes: Mapping[str, str] = {}
    kept: Sequence[str] = ()  # the columns that come with each row
    answer_labels: Sequence[str] = ()  # those of them that may mark a conversation's answer as bad
    float_dtype = "float32"  # of the kept columns that are not whole numbers

    def __init__(self, reader: Packed | ShardReader) -> None:
        self.reader = reader
        self.has_mask, self.framed = reader.has_mask, reader.framed

    @property
    def content(self) -> str:
        """A digest of the data."""
        return self.reader.content

    @property
    def identity(self) -> str:
        """The name of these rows in a state. It is their content, unless that could also stand for other rows."""
        return self.content

    def usual_keys(self, for_transformers: bool) -> tuple[str, ...]:
        """Return the keys that a batch has by default, besides the task's and the kept columns."""
        return self.own_keys

    def doubts(self) -> list[str]:
        """Return the warnings that only this kind of rows calls for."""
        return []

    def keep_untrained(self) -> None:
        """Give their rows back to the conversations that were left out for having nothing to train on."""

    @property
    def fingerprint(self) -> str:
        return self.reader.fingerprint

    def account(self) -> Account:
        """Return what the task makes of the source: of its rows if it is packed, and else of its documents."""
        return Account(self.count, self.count)

    def example(self, cause: str) -> str | None:
        """Return the file and line of a document that the task leaves out or truncates, or None to give no warning."""
        return None

    def vocabs(self) -> dict[str, Vocab]:
        """Return the vocabulary of each field."""
        return {}

    def labels(self) -> dict[str, list[str]]:
        return {}

    def file_rows(self) -> list[int]:
        """Return the number of rows in each file. A source that is read at random counts as one file."""
        return [self.count]

    def shuffled(self, lane: Lane, seed: tuple[int, ...], window_rows: int) -> Order:
        return RowOrder(lane, window_rows, seed)

    def gatherer(self, sources: Sequence["Rows"], keys: Sequence[str]) -> Gather:
        """Return the function that copies rows out of these sources, all of this kind, for batches with those keys."""
        return functools.partial(_gather_from_each, sources)

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        """Copy rows from this source alone, for a kind that has no `gatherer` of its own."""
        raise NotImplementedError

    def lengths(self, rows: Int64s) -> list[Int64s]:
        """Return the width that each side of these rows needs, for tasks with buckets."""
        raise NotImplementedError

    def read_ahead(self, ranges: Sequence[tuple[int, int]]) -> None:
        """Tell the disk that these ranges of rows will soon be read."""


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
