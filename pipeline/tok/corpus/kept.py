"""The values that some records have in one kept column, such as their labels or their words' tags.

A column has few distinct values, so each occurrence is only an index among those. Lists lie end to end. No step from
a reader to a shard then needs a Python object for each tag.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s, cut_into, offsets_of, ranges_joined


@dataclass(frozen=True)
class KeptValues:
    """One column of a block. Iterating gives each record's value, or its list of them."""

    values: list[Any]  # some may be equal, or not be used
    codes: Array  # the index in `values` of each item
    lengths: Int64s | None = None  # of each record's list; None if no record has a list

    @staticmethod
    def of(column: Sequence[Any]) -> "KeptValues":
        """Return the column of these records' values. Among lists, a single value is a list of one."""
        if list not in map(type, column):
            return KeptValues(*_coded(column))
        lists = [value if isinstance(value, list) else [value] for value in column]
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        return KeptValues(*_coded(list(itertools.chain.from_iterable(lists))), lengths)

    def __iter__(self) -> Iterator[Any]:
        items = list(map(self.values.__getitem__, self.codes.tolist()))
        return iter(items if self.lengths is None else cut_into(items, self.lengths))

    def take(self, records: Int64s) -> "KeptValues":
        if self.lengths is None:
            return KeptValues(self.values, self.codes[records])
        return KeptValues(self.values, self.codes[items_of(self.lengths, records)], self.lengths[records])

    def used(self) -> Int64s:
        """Return the indices of the values that some record has."""
        is_used = np.zeros(len(self.values), bool)
        is_used[self.codes] = True
        return np.flatnonzero(is_used)


def items_of(lengths: Int64s, records: Int64s) -> Int64s:
    """Return the indices of those records' items, among lists of these lengths that lie end to end."""
    return ranges_joined(offsets_of(lengths)[records], lengths[records])


def _coded(items: Sequence[Any]) -> tuple[list[Any], Array]:
    """Return the distinct items, and the index of each item among them. 1, 1.0 and True stay apart."""
    is_mixed = len(set(map(type, items))) > 1
    keys = list(zip(map(type, items), items, strict=True)) if is_mixed else items
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    codes = np.fromiter(map(places.__getitem__, keys), np.int32, len(keys))
    return [item for _, item in places] if is_mixed else list(places), codes
