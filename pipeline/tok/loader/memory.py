"""Memory for batches. Fresh pages cost several times more than filling them, so old ones are used again."""

import math
import sys
import threading
from typing import Any

import numpy as np

from tok.base.arrays import Array

MOST_KEPT = 16  # of one shape
MOST_SHAPES = 16
FEWEST_CELLS = 8192  # malloc keeps smaller blocks by itself


def _first_unused(arrays: list[Array], references: int) -> Array | None:
    for array in arrays:
        if sys.getrefcount(array) == references:
            return array
    return None


# How many references the loop above sees to an array that only its list holds; that varies with Python.
_UNUSED = next(count for count in range(9) if _first_unused([np.empty(0)], count) is not None)


class Recycler:
    """An array is used again only when no view or tensor refers to it, so a batch is never overwritten."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Any, ...], list[Array]] = {}
        self._lock = threading.Lock()

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        if math.prod(shape) < FEWEST_CELLS:
            return np.empty(shape, dtype)
        with self._lock:
            if (arrays := self._kept.get((shape, dtype))) is None:
                if len(self._kept) == MOST_SHAPES:
                    self._kept.clear()
                arrays = self._kept[shape, dtype] = []
            if (array := _first_unused(arrays, _UNUSED)) is None:
                arrays.append(array := np.empty(shape, dtype))
                del arrays[:-MOST_KEPT]
            return array.view()  # so that a change to its shape or flags stays with this batch

    def clear(self) -> None:
        self._kept.clear()
