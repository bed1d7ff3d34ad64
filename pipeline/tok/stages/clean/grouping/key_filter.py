"""A Bloom filter of this run's keys, which spares sorting the many keys of earlier folders that it does not have.

A slot is a whole byte, so workers can fill the filter at once without losing each other's marks. It never misses a key.
One that is too small for its keys only lets more of the others through.
"""

import mmap

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.hashing import hashes, key_of

PROBES = 3
SLOTS_FOR_EACH_KEY = 16  # about one in 200 of the other keys then gets through
MOST_SLOTS = 1 << 31


class KeyFilter:
    def __init__(self, keys: int, room: int) -> None:
        self._size = max(1, min(keys * SLOTS_FOR_EACH_KEY, room, MOST_SLOTS))
        self._slots = np.frombuffer(mmap.mmap(-1, self._size), np.bool_)  # shared with forks
        self._factors = hashes(key_of("filter of keys"), np.arange(PROBES)) | np.uint64(1)

    def _slots_of(self, keys: Array, probe: int) -> Int64s:
        slots: Array = keys * self._factors[probe]
        slots >>= np.uint64(32)
        slots *= np.uint64(self._size)
        slots >>= np.uint64(32)
        return slots.view(np.int64)

    def add(self, keys: Array) -> None:
        for probe in range(PROBES):
            self._slots[self._slots_of(keys, probe)] = True

    def find(self, keys: Array) -> Int64s:
        """Return the indices of the keys that may have been added."""
        found = np.flatnonzero(self._slots.take(self._slots_of(keys, 0)))
        for probe in range(1, PROBES):
            found = found[self._slots.take(self._slots_of(keys[found], probe))]
        return found
