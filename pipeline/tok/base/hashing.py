"""Every random choice, and the checksums of stored data.

A key and a counter go in, and a hash comes out. There is no generator with a state, so a choice is the same whichever
worker makes it, and in whatever order.
"""

import functools
from collections.abc import Callable
from typing import Any, BinaryIO

import msgspec
import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from tok import _native
from tok.base.arrays import Bytes, Int64s


@functools.lru_cache(256)
def key_of(purpose: str, *numbers: int) -> int:
    """Return a key that differs for each purpose, and for each tuple of numbers such as a seed and an epoch."""
    key = 0
    for number in (*purpose.encode(), 256, *numbers):  # no byte is 256, so it marks the end of the purpose
        key = _native.hash(key, int(number) % 2**64)
    return key


def hashes(key: int, counters: ArrayLike) -> NDArray[np.uint64]:
    counters = np.asarray(counters, np.int64, order="C")
    return _native.hashes(key, counters).reshape(counters.shape)


def below(values: NDArray[np.uint64], probability: float) -> NDArray[np.bool_]:
    """Return True for that share of the hashes. One that is chosen at some probability is chosen at any larger one."""
    # The top 53 bits are as many as a float has.
    return values >> np.uint64(11) < np.uint64(probability * 2**53)


def permute(key: int, size: int, indices: ArrayLike | None = None) -> Int64s:
    """Return where the key's permutation of range(size) sends `indices`, or the whole permutation."""
    chosen = np.arange(size) if indices is None else np.ascontiguousarray(indices, np.int64)
    return _native.permute(key, size, chosen)


def checksum(data: Bytes) -> str:
    return xxhash.xxh3_64_hexdigest(memoryview(data))  # type: ignore[arg-type]


def stream_checksum(stream: BinaryIO, new_hasher: Callable[[], Any] = xxhash.xxh3_64) -> str:
    hasher = new_hasher()
    while data := stream.read(1 << 20):
        hasher.update(data)
    return str(hasher.hexdigest())


def digest(*values: Any) -> str:
    """Return a checksum of any values that JSON can hold."""
    return checksum(msgspec.json.encode(values, order="deterministic"))
