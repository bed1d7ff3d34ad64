"""Hands out memory for batches. Fresh pages cost several times more than filling them, so old ones are used again.

An array's reference count tells when the trainer has let go of it.
"""

import math
import sys
from typing import Any

import numpy as np

from tok.base.arrays import Array

MOST_KEPT = 16  # of one size
MOST_SIZES = 16
FEWEST_CELLS = 8192  # malloc keeps smaller blocks by itself


def _first_unused(arrays: tuple[Array, ...], references: int) -> Array | None:
    for array in arrays:
        if sys.getrefcount(array) == references:
            return array
    return None


# How many references the loop above sees to an array that only its tuple holds; that varies with Python.
_UNUSED = next(count for count in range(9) if _first_unused((np.empty(0),), count) is not None)


class Recycler:
    """A pool of arrays. One is used again only when no view or tensor refers to it, so no batch is overwritten.

    Threads need no lock: one that looks at an array refers to it, so no other finds it unused.
    """

    def __init__(self) -> None:
        self._kept: dict[tuple[Any, ...], tuple[Array, ...]] = {}

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        cells = math.prod(shape)
        if cells < FEWEST_CELLS:
            return np.empty(shape, dtype)
        room = -(-cells // FEWEST_CELLS) * FEWEST_CELLS  # so that shapes which differ a little share memory
        arrays = self._kept.get((room, dtype), ())
        array = _first_unused(arrays, _UNUSED)
        if array is None:
            if not arrays and len(self._kept) >= MOST_SIZES:
                self._kept.clear()
            array = np.empty(room, dtype)
            self._kept[room, dtype] = (*arrays, array)[-MOST_KEPT:]
        return np.ndarray(shape, dtype, array)

    def clear(self) -> None:
        self._kept.clear()
