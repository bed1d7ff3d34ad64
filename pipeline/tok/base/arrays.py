"""Array types, and the arithmetic of ragged arrays.

A ragged array is many runs of values, stored end to end. These functions take the runs' lengths and give indices, with
no loop in Python for each value.
"""

import itertools
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Int64s = NDArray[np.int64]
Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]
T = TypeVar("T")


def offsets_of(lengths: ArrayLike) -> Int64s:
    """Return where each run starts, and then where the last one ends: [2, 3] gives [0, 2, 5]."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def positions_within(lengths: Array) -> Int64s:
    """Return each value's position within its run: [2, 3] gives [0, 1, 0, 1, 2]."""
    offsets = offsets_of(lengths)
    positions: Int64s = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    return positions


def ranges_joined(starts: Int64s, lengths: Int64s) -> Int64s:
    """Return the ranges end to end: starts [10, 20] and lengths [2, 3] give [10, 11, 20, 21, 22]."""
    offsets = offsets_of(lengths)
    joined: Int64s = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return joined


def cut_into(values: list[T], lengths: Array) -> list[list[T]]:
    """Return the runs as lists: ["a", "b", "c"] and lengths [2, 1] give [["a", "b"], ["c"]]."""
    return [values[start:end] for start, end in itertools.pairwise(offsets_of(lengths).tolist())]
