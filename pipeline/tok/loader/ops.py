"""The few array operations that tasks need, for numpy, torch and JAX. A task's `finish` is written once over them."""

import functools
from typing import Any

import numpy as np

from tok import _native
from tok.loader.memory import Recycler
from tok.loader.rows import PADDING, START

Tensor = Any
FAR_BELOW = float(np.finfo(np.float32).min)


class Ops:
    """For anything with numpy's interface."""

    def __init__(self, xp: Any, dtype: Any) -> None:
        self._xp, self._dtype = xp, dtype

    def ints(self, values: Tensor) -> Tensor:
        """A new contiguous array, in the batch's type."""
        return values.astype(self._dtype)

    def longs(self, values: Tensor) -> Tensor:
        """In the framework's widest usual type."""
        return self.ints(values)

    def where(self, condition: Tensor, values: Tensor, fill: int) -> Tensor:
        return self._xp.where(condition, values, fill)

    def arange(self, size: int) -> Tensor:
        return self._xp.arange(size, dtype=self._dtype)

    def cumsum(self, flags: Tensor) -> Tensor:
        return flags.cumsum(axis=1, dtype=self._dtype)

    def cummax(self, values: Tensor) -> Tensor:
        return self._xp.maximum.accumulate(values, axis=1)

    def window(self, tokens: Tensor, marks: Tensor, shift: int, hidden: int = 0, fill: int = 0) -> Tensor:
        """All columns but one, from `shift` on, widened, with `fill` where a mark has a bit of `hidden`."""
        columns = slice(shift, tokens.shape[1] - 1 + shift)
        ids = self.ints(tokens[:, columns])
        return self.where((marks[:, columns] & hidden) == 0, ids, fill) if hidden else ids

    def positions(self, marks: Tensor) -> Tensor:
        """For all columns but the last. They restart at each segment, and at the padding."""
        places = self.arange(marks.shape[1] - 1)[None, :]
        return places - self.cummax(self.where((marks[:, :-1] & START) != 0, places, 0))

    def segments(self, marks: Tensor) -> Tensor:
        """Likewise, the segments' numbers: from 1, with 0 for padding."""
        return self.where((marks[:, :-1] & PADDING) == 0, self.cumsum((marks[:, :-1] & START) != 0), 0)

    def mask(self, lengths: Tensor, width: int) -> Tensor:
        """1 in the first `lengths` columns of each line, and 0 in the rest."""
        return self.ints(self.arange(width)[None, :] < lengths[:, None])

    def padded(self, ids: Tensor, lengths: Tensor, fill: int) -> Tensor:
        """Widened, with `fill` past each line's length."""
        return self.where(self.arange(ids.shape[1])[None, :] < lengths[:, None], self.ints(ids), fill)

    def attention(self, segments: Tensor, additive: bool) -> Tensor:
        """[B, 1, T, T]: true, or 0 to add, where two tokens share a segment."""
        same = segments[:, None, :, None] == segments[:, None, None, :]
        return self._additive(same) if additive else same

    def _additive(self, same: Tensor) -> Tensor:
        return self._xp.where(same, np.float32(0), np.float32(FAR_BELOW))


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

    def attention(self, segments: Tensor, additive: bool) -> Tensor:
        lines, width = segments.shape
        out = self.memory.empty((lines, 1, width, width), np.float32 if additive else np.bool_)
        _native.attention(out, segments.astype(np.int32), *((0.0, FAR_BELOW) if additive else (True, False)))
        return out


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

    def cumsum(self, flags: Tensor) -> Tensor:
        return flags.cumsum(1, dtype=self._dtype)

    def cummax(self, values: Tensor) -> Tensor:
        return values.cummax(1).values

    def _additive(self, same: Tensor) -> Tensor:
        mask = self._xp.full(same.shape, FAR_BELOW, dtype=self._xp.float32, device=self._device)
        return mask.masked_fill_(same, 0)


class JaxOps(Ops):
    def __init__(self, jax: Any, dtype: str) -> None:
        super().__init__(jax.numpy, dtype)
        self._lax = jax.lax

    def cummax(self, values: Tensor) -> Tensor:
        return self._lax.cummax(values, axis=1)
