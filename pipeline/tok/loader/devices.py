"""Where batches go: numpy, torch on the CPU or on CUDA, or JAX."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError, UsageError, import_extra, require
from tok.loader.ops import JaxOps, NumpyOps, Ops, TorchOps
from tok.loader.ring import Batch, Ring
from tok.loader.rows import Compact

Finish = Callable[[Ops, Batch], Batch]
Sent = tuple[Batch | Iterator[Batch], Any]  # a batch or what will make it, and what the trainer must wait for
CELLS_TOGETHER = 1 << 17  # few enough to stay in the trainer's cache


class Device:
    """numpy, and the base of the others."""

    takes_bundles = True  # whether several batches may be made as one and then cut apart
    needs_full_batches = False

    def __init__(self, finish: Finish, dtype: str) -> None:
        self._finish = finish
        self._ops = NumpyOps(dtype)

    def send(self, compact: Compact, count: int, unfinished: bool) -> list[Sent]:
        """On a worker: `count` batches of equal size. If `unfinished`, the rest may be left to `receive`."""
        if unfinished:
            together = max(1, CELLS_TOGETHER * count // max(array.size for array in compact.values()))
            return [(self._finished(compact, count, together), None)] * count
        return [(batch, None) for batch in self._finished(compact, count, count)]

    def _finished(self, compact: Compact, count: int, together: int) -> Iterator[Batch]:
        size = len(next(iter(compact.values()))) // count
        for first in range(0, count, together):
            part = compact
            if together < count:
                part = {
                    name: array[first * size : (first + together) * size] for name, array in compact.items()
                }
            yield from map(self._convert, cut(self._finish(self._ops, part), min(together, count - first)))

    def receive(self, sent: Sent) -> Batch:
        """On the trainer's thread."""
        return sent[0] if isinstance(sent[0], dict) else next(sent[0])

    def _convert(self, batch: Batch) -> Batch:
        return batch

    def close(self) -> None:
        self._ops.memory.clear()


def cut(bundle: Batch, count: int) -> list[Batch]:
    if count == 1:
        return [bundle]
    parts = (array.reshape(count, -1, *array.shape[1:]) for array in bundle.values())
    return [dict(zip(bundle, arrays, strict=True)) for arrays in zip(*parts, strict=True)]


class TorchHost(Device):
    def __init__(self, finish: Finish, dtype: str, torch: Any, device: Any) -> None:
        super().__init__(finish, dtype)
        self._torch, self._device = torch, None if device.type == "cpu" else device

    def _convert(self, batch: Batch) -> Batch:
        tensors = {key: self._torch.from_numpy(array) for key, array in batch.items()}
        return {key: tensor.to(self._device) for key, tensor in tensors.items()} if self._device else tensors


class TorchRing(Device):
    def __init__(self, finish: Finish, ops: Ops, ring: Ring) -> None:
        self._derive, self._ring = functools.partial(finish, ops), ring

    def send(self, compact: Compact, count: int, unfinished: bool) -> list[Sent]:
        bundle, event = self._ring.send(compact, self._derive)
        return [(batch, event) for batch in cut(bundle, count)]

    def receive(self, sent: Sent) -> Batch:
        self._ring.receive(batch := super().receive(sent), sent[1])
        return batch

    def close(self) -> None:
        self._ring.drain()


class CudaLink:
    def __init__(self, torch: Any, device: Any, streams: int) -> None:
        self._torch, self._device = torch, device
        self._streams = [torch.cuda.Stream(device) for _ in range(streams)]

    def pinned(self, size: int) -> tuple[Any, Array]:
        tensor = self._torch.empty(size, dtype=self._torch.uint8, pin_memory=True)
        return tensor, tensor.numpy()

    @contextmanager
    def side_stream(self, index: int) -> Iterator[None]:
        self._torch.cuda.set_device(self._device)  # for this thread; or leaving the stream would touch GPU 0
        with self._torch.cuda.stream(self._streams[index]):
            yield

    def upload(self, pinned: Any, size: int) -> Any:
        return pinned[:size].to(self._device, non_blocking=True)

    def view(self, uploaded: Any, offset: int, like: Array) -> Any:
        dtype = getattr(
            self._torch, {"uint16": "int16", "uint32": "int32"}.get(like.dtype.name, like.dtype.name)
        )
        return uploaded[offset : offset + like.nbytes].view(dtype).view(like.shape)

    def record_event(self) -> Any:
        event = self._torch.cuda.Event(blocking=True)  # or waiting for it would spin
        event.record(self._torch.cuda.current_stream(self._device))
        return event

    def wait_on_host(self, event: Any) -> None:
        event.synchronize()

    def wait_on_stream(self, event: Any) -> None:
        self._torch.cuda.current_stream(self._device).wait_event(event)

    def keep_for_stream(self, tensor: Any) -> None:
        tensor.record_stream(self._torch.cuda.current_stream(self._device))


class Jax(Device):
    """JAX may alias host memory for as long as an array lives, so every batch has fresh memory and no ring."""

    takes_bundles = False

    def __init__(self, finish: Finish, dtype: str, target: Any) -> None:
        super().__init__(finish, dtype)
        self._jax = jax = import_extra("jax", "jax", "a JAX device")
        require(
            dtype == "int32" or jax.config.jax_enable_x64,
            "JAX has no int64 unless jax_enable_x64 is set",
            "Leave dtype out, or set that option.",
        )
        self._target, ops = target, JaxOps(jax, dtype)
        self._derive = jax.jit(lambda compact: finish(ops, compact))
        self.needs_full_batches = isinstance(target, jax.sharding.NamedSharding)

    def _placed(self, axes: int) -> Any:
        """The target, with only its first `axes` axes sharded."""
        if not self.needs_full_batches:
            return self._target
        sharding = self._jax.sharding
        return sharding.NamedSharding(
            self._target.mesh, sharding.PartitionSpec(*tuple(self._target.spec)[:axes])
        )

    def _put(self, array: Array, axes: int) -> Any:
        if getattr(self._target, "is_fully_addressable", True):
            return self._jax.device_put(array, self._placed(axes))
        return self._jax.make_array_from_process_local_data(self._placed(axes), array)

    def send(self, compact: Compact, count: int, unfinished: bool) -> list[Sent]:
        ragged = compact.pop("cu_seqlens", None)  # its length varies, and each length would compile anew
        batch = self._derive({name: self._put(array, 1) for name, array in compact.items()})
        for key, array in batch.items():
            batch[key] = self._jax.device_put(
                array, self._placed(2 if array.ndim == 2 and array.shape[1] > 1 else 1)
            )
        if ragged is not None:
            batch["cu_seqlens"] = self._put(ragged, 0)
        return [(batch, None)]


def open_device(device: Any, dtype: Any, finish: Finish, slots: int, streams: int) -> Device:
    if type(device).__module__.startswith("jax"):
        return Jax(finish, _dtype_name(dtype, "int32"), device)
    name = _dtype_name(dtype, "int64")
    if device is None:
        return Device(finish, name)
    torch = import_extra("torch", "torch", f"device={device!r}")
    if device == "auto":
        device = f"cuda:{os.environ['LOCAL_RANK']}" if "LOCAL_RANK" in os.environ else "cuda"
        device = device if torch.cuda.is_available() else "cpu"
    try:
        place = torch.device(f"cuda:{device}" if isinstance(device, int) else device)
    except (RuntimeError, TypeError):
        raise UsageError(
            f"device cannot be {device!r}",
            "Give None, 'cpu', 'cuda', 'cuda:1', 'auto', or a JAX device or sharding.",
        ) from None
    if place.type != "cuda":
        try:
            torch.empty(0, device=place)
        except Exception as error:  # its class depends on the back end
            raise TokError(f"torch has no device {place} here", "Pass device='cpu' or 'auto'.") from error
        return TorchHost(finish, name, torch, place)
    found = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (place.index or 0) >= found:
        raise TokError(
            f"device {place} was asked for, but torch {torch.__version__} sees {found} CUDA GPUs",
            "Check the driver, CUDA_VISIBLE_DEVICES and torch's build, or pass device='cpu'.",
        )
    place = torch.device("cuda", torch.cuda.current_device() if place.index is None else place.index)
    return TorchRing(
        finish, TorchOps(torch, name, place), Ring(CudaLink(torch, place, streams), slots, streams)
    )


def _dtype_name(dtype: Any, default: str) -> str:
    try:
        name = (
            default
            if dtype is None
            else str(dtype)[6:]
            if str(dtype).startswith("torch.")
            else np.dtype(dtype).name
        )
    except TypeError:
        name = ""
    require(name in ("int32", "int64"), f"dtype cannot be {dtype!r}", "Give int32 or int64.")
    return name
