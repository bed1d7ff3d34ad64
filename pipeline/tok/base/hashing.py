"""Every random choice, as a pure function of a key and a counter; and the digests of stored data."""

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
    """A key of its own for each purpose and each tuple of seed, epoch and so on."""
    key = 0
    for number in (*purpose.encode(), 256, *numbers):
        key = _native.hash(key, int(number) % 2**64)
    return key


def hashes(key: int, counters: ArrayLike) -> NDArray[np.uint64]:
    counters = np.asarray(counters, np.int64, order="C")
    return _native.hashes(key, counters).reshape(counters.shape)


def below(values: NDArray[np.uint64], probability: float) -> NDArray[np.bool_]:
    """True for that share of hashes; whatever holds for one probability holds for every larger one."""
    return values >> np.uint64(11) < np.uint64(probability * 2**53)


def permute(key: int, size: int, indices: ArrayLike | None = None) -> Int64s:
    """Where a keyed permutation of range(size) sends `indices`, or all of it."""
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
    """A checksum of anything that JSON can hold."""
    return checksum(msgspec.json.encode(values, order="deterministic"))
