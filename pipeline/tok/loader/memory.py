"""Memory for batches. Fresh pages cost several times more than filling them, so old ones are used again."""

import math
import weakref
from collections import defaultdict, deque
from typing import Any

import numpy as np

from tok.base.arrays import Array

SMALLEST_BYTES = 1 << 16  # below this, malloc reuses memory by itself
MOST_IDLE = 12  # of one size


class Recycler:
    """Memory returns only when no array, view or tensor refers to it, so a batch is never overwritten."""

    def __init__(self) -> None:
        self._idle: defaultdict[int, deque[Array]] = defaultdict(lambda: deque(maxlen=MOST_IDLE))

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        count = math.prod(shape)
        size = count * np.dtype(dtype).itemsize
        if size < SMALLEST_BYTES:
            return np.empty(shape, dtype)
        size = 1 << (size - 1).bit_length()  # few sizes; pages that are never touched cost nothing
        idle = self._idle[size]
        try:
            memory = idle.pop()
        except IndexError:
            memory = np.empty(size, np.uint8)
        # Through a memoryview, so that numpy makes this array, not `memory`, the base of every view.
        owner: Array = np.frombuffer(memory.data, dtype, count)
        weakref.finalize(owner, idle.append, memory).atexit = False
        return owner.reshape(shape)

    def clear(self) -> None:
        self._idle.clear()
