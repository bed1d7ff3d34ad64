"""Array types, and the arithmetic of ragged arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Int64s = NDArray[np.int64]
Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]


def offsets_of(lengths: ArrayLike) -> Int64s:
    """0, then the running total."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def positions_within(lengths: Array) -> Int64s:
    """[2, 3] -> [0, 1, 0, 1, 2]"""
    offsets = offsets_of(lengths)
    positions: Int64s = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    return positions


def ranges_joined(starts: Int64s, lengths: Int64s) -> Int64s:
    """[10, 20], [2, 3] -> [10, 11, 20, 21, 22]"""
    offsets = offsets_of(lengths)
    joined: Int64s = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return joined
