"""Gives the few array operations that tasks need, for numpy, torch and JAX.

A task's `finish` is written once over them. For numpy, the core does the heavy ones, into memory that is used again.
"""

import functools
from typing import Any

import numpy as np

from tok import _native
from tok.loader.rows.memory import Recycler
from tok.loader.rows.rows import PADDING, START

Tensor = Any
BFLOAT16_BITS = np.uint16  # numpy has no bfloat16, so a mask of that type is made as its bits
# What a mask adds where a token may not attend: each type's lowest number.
FAR_BELOW = {
    "float32": float(np.finfo(np.float32).min),
    "float16": -65504.0,
    "bfloat16": -float.fromhex("0x1.fep127"),
}


class Ops:
    """The operations, for any library with numpy's interface."""

    def __init__(self, xp: Any, dtype: Any) -> None:
        self._xp, self._dtype = xp, dtype

    def ints(self, values: Tensor) -> Tensor:
        """Return a new contiguous array, in the batch's type."""
        return values.astype(self._dtype)

    def longs(self, values: Tensor) -> Tensor:
        """Return the values in the framework's widest usual integer type."""
        return self.ints(values)

    def where(self, condition: Tensor, values: Tensor, fill: int) -> Tensor:
        return self._xp.where(condition, values, fill)

    def arange(self, size: int) -> Tensor:
        return self._xp.arange(size, dtype=self._dtype)

    def cummax(self, values: Tensor) -> Tensor:
        return self._xp.maximum.accumulate(values, axis=1)

    def window(self, tokens: Tensor, marks: Tensor, shift: int, hidden: int = 0, fill: int = 0) -> Tensor:
        """Return all columns but one, from `shift` on, widened, with `fill` where a mark has a bit of `hidden`."""
        columns = slice(shift, tokens.shape[1] - 1 + shift)
        ids = self.ints(tokens[:, columns])
        return self.where((marks[:, columns] & hidden) == 0, ids, fill) if hidden else ids

    def positions(self, marks: Tensor) -> Tensor:
        """Return the positions of all columns but the last. They restart at each segment, and at the padding."""
        places = self.arange(marks.shape[1] - 1)[None, :]
        return places - self.cummax(self.where((marks[:, :-1] & START) != 0, places, 0))

    def segments(self, marks: Tensor) -> Tensor:
        """Return the segment's number for all columns but the last: from 1, with 0 for padding."""
        starts = (marks[:, :-1] & START) != 0
        return self.where((marks[:, :-1] & PADDING) == 0, starts.cumsum(1, dtype=self._dtype), 0)

    def mask(self, lengths: Tensor, width: int) -> Tensor:
        """Return 1 in the first `lengths` columns of each line, and 0 in the rest."""
        return self.ints(self.arange(width)[None, :] < lengths[:, None])

    def padded(self, ids: Tensor, lengths: Tensor, fill: int) -> Tensor:
        """Return the ids widened, with `fill` past each line's length."""
        return self.where(self.arange(ids.shape[1])[None, :] < lengths[:, None], self.ints(ids), fill)

    def attention(self, segments: Tensor, before: int, after: int, dtype: str) -> Tensor:
        """Return a [B, 1, T, T] mask. Where a token may attend to another, it is true for "bool", and otherwise 0.

        A token may attend to so many places `before` and `after` itself, within its segment.
        """
        seen = segments[:, None, :, None] == segments[:, None, None, :]
        if min(before, after) < segments.shape[1]:
            places = self.arange(segments.shape[1])
            ahead = places[None, :] - places[:, None]
            seen = seen & (ahead >= -before) & (ahead <= after)
        return seen if dtype == "bool" else self._additive(seen, dtype)

    def _additive(self, seen: Tensor, dtype: str) -> Tensor:
        return self._xp.where(seen, 0, FAR_BELOW[dtype]).astype(dtype)


class NumpyOps(Ops):
    def __init__(self, dtype: Any) -> None:
        super().__init__(np, np.dtype(dtype))
        self.memory = Recycler()

    def ints(self, values: Tensor) -> Tensor:
        return values.astype(self._dtype, order="C")

    def longs(self, values: Tensor) -> Tensor:
        return values.astype(np.int64)

    def window(self, tokens: Tensor, marks: Tensor, shift: int, hidden: int = 0, fill: int = 0) -> Tensor:
        out = self.memory.empty((len(tokens), tokens.shape[1] - 1), self._dtype)
        _native.widen(out, tokens, marks, shift, hidden, fill)
        return out

    def positions(self, marks: Tensor) -> Tensor:
        return self._counted(marks, True)

    def segments(self, marks: Tensor) -> Tensor:
        return self._counted(marks, False)

    def _counted(self, marks: Tensor, positions: bool) -> Tensor:
        out = self.memory.empty((len(marks), marks.shape[1] - 1), self._dtype)
        _native.count_segments(out, marks, positions)
        return out

    def mask(self, lengths: Tensor, width: int) -> Tensor:
        return self.padded(_ones(len(lengths), width), lengths, 0)

    def padded(self, ids: Tensor, lengths: Tensor, fill: int) -> Tensor:
        out = self.memory.empty(ids.shape, self._dtype)
        _native.pad(out, ids, lengths, fill)
        return out

    def attention(self, segments: Tensor, before: int, after: int, dtype: str) -> Tensor:
        lines, width = segments.shape
        cell, on, off = _MASK_CELLS[dtype]
        out = self.memory.empty((lines, 1, width, width), cell)
        _native.attention(out, segments.astype(np.int32), on, off, before, after)
        return out.view(np.float16) if dtype == "float16" else out


# For each type of mask: the cell that the core writes, where a token may attend and where it may not.
_MASK_CELLS: dict[str, tuple[Any, float, float]] = {
    "bool": (np.bool_, True, False),
    "float32": (np.float32, 0.0, FAR_BELOW["float32"]),
    "float16": (np.uint16, 0, 0xFBFF),
    "bfloat16": (BFLOAT16_BITS, 0, 0xFF7F),
}


@functools.lru_cache(256)
def _ones(lines: int, width: int) -> Tensor:
    return np.broadcast_to(np.ones(width, np.uint16), (lines, width))


class TorchOps(Ops):
    def __init__(self, torch: Any, dtype: str, device: Any) -> None:
        super().__init__(torch, getattr(torch, dtype))
        self._device = device

    def ints(self, values: Tensor) -> Tensor:
        wide = values.to(self._dtype, copy=True, memory_format=self._xp.contiguous_format)
        # Unsigned 16-bit ids travel as int16, which every version of torch can compute with.
        return wide.bitwise_and_(0xFFFF) if values.dtype == self._xp.int16 else wide

    def longs(self, values: Tensor) -> Tensor:
        return values.to(self._xp.int64, copy=True)

    def arange(self, size: int) -> Tensor:
        return self._xp.arange(size, dtype=self._dtype, device=self._device)

    def cummax(self, values: Tensor) -> Tensor:
        return values.cummax(1).values

    def _additive(self, seen: Tensor, dtype: str) -> Tensor:
        mask = self._xp.full(
            seen.shape, FAR_BELOW[dtype], dtype=getattr(self._xp, dtype), device=self._device
        )
        return mask.masked_fill_(seen, 0)


class JaxOps(Ops):
    def __init__(self, jax: Any, dtype: str) -> None:
        super().__init__(jax.numpy, dtype)
        self._lax = jax.lax

    def cummax(self, values: Tensor) -> Tensor:
        return self._lax.cummax(values, axis=1)
