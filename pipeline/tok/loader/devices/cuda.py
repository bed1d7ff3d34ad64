"""Sends gathered rows to a CUDA device, and finishes their batches there.

ring.py decides what waits for what. This file gives it torch's streams, events and pinned memory.
"""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tok.base.arrays import Array
from tok.loader.devices.device import Batch, Device, Finish, cut
from tok.loader.devices.ops import TorchOps
from tok.loader.devices.ring import Ring
from tok.loader.rows.rows import Compact

RELAXED_CAPTURE = 2  # CU_STREAM_CAPTURE_MODE_RELAXED
SIGNED = {"uint16": "int16", "uint32": "int32"}  # which every version of torch can compute with


class Cuda(Device):
    """A GPU, whose batches are copied and finished on side streams."""

    def __init__(self, finish: Finish, dtype: str, torch: Any, device: Any, slots: int, streams: int) -> None:
        self._derive = functools.partial(finish, TorchOps(torch, dtype, device))
        self._ring = Ring(CudaLink(torch, device, streams), slots, streams)

    def send(self, compact: Compact, count: int, unfinished: bool) -> Iterator[Batch]:
        return self._received(*self._ring.send(compact, functools.partial(self._batches, count=count)))

    def _batches(self, compact: Batch, count: int) -> list[Batch]:
        """Return a bundle's batches. Views share autograd's version counter, so `.data` gives each its own."""
        batches = cut(self._derive(compact), count)
        return [{key: tensor.data for key, tensor in batch.items()} for batch in batches]

    def _received(self, batches: list[Batch], event: Any) -> Iterator[Batch]:
        for batch in batches:
            self._ring.receive(batch, event)
            yield batch

    def close(self) -> None:
        self._ring.drain()


@functools.cache
def _driver() -> Any:
    """Return NVIDIA's driver library, or None where torch's "cuda" is another maker's GPU."""
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


@contextmanager
def _beside_any_capture() -> Iterator[None]:
    """Let this thread allocate and wait while another captures a CUDA graph, which CUDA forbids by default."""
    driver, mode = _driver(), ctypes.c_int(RELAXED_CAPTURE)
    if driver is None:
        yield
        return
    driver.cuThreadExchangeStreamCaptureMode(ctypes.pointer(mode))
    try:
        yield
    finally:
        driver.cuThreadExchangeStreamCaptureMode(ctypes.pointer(mode))


class CudaLink:
    """The calls to torch.cuda that the ring needs, for one device."""

    def __init__(self, torch: Any, device: Any, streams: int) -> None:
        self._torch, self._device = torch, device
        self._streams = [torch.cuda.Stream(device) for _ in range(streams)]

    def pinned(self, size: int) -> tuple[Any, Array]:
        """Return host memory that the device can read by itself, and a numpy view of it."""
        tensor = self._torch.empty(size, dtype=self._torch.uint8, device="cpu", pin_memory=True)
        return tensor, tensor.numpy()

    @contextmanager
    def side_stream(self, index: int) -> Iterator[None]:
        """Send what this thread queues to that stream. It may be the trainer's thread, so all is put back after."""
        cuda = self._torch.cuda
        with (
            cuda.device(self._device),  # first, or leaving the stream would touch GPU 0
            cuda.stream(self._streams[index]),
            self._torch.inference_mode(False),  # later batches of the bundle may be trained on
            _beside_any_capture(),
        ):
            yield

    def upload(self, pinned: Any, size: int) -> Any:
        """Queue a copy to new device memory, and return that memory."""
        return pinned[:size].to(self._device, non_blocking=True)

    def view(self, uploaded: Any, offset: int, like: Array) -> Any:
        dtype = getattr(self._torch, SIGNED.get(like.dtype.name, like.dtype.name))
        return uploaded[offset : offset + like.nbytes].view(dtype).view(like.shape)

    def record_event(self) -> Any:
        event = self._torch.cuda.Event(blocking=True)  # or waiting for it would spin
        event.record(self._torch.cuda.current_stream(self._device))
        return event

    def wait_on_host(self, event: Any) -> None:
        event.synchronize()

    def wait_on_stream(self, event: Any) -> None:
        """Hold the calling thread's stream until the event."""
        self._torch.cuda.current_stream(self._device).wait_event(event)

    def keep_for_stream(self, tensor: Any) -> None:
        """Keep its memory from reuse until the calling thread's stream has done all that is queued when it is freed."""
        tensor.record_stream(self._torch.cuda.current_stream(self._device))
