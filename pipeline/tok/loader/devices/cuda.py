"""Sends gathered rows to a CUDA device, and finishes their batches there.

Arrays are copied while the GPU works, through a ring of pinned buffers that are used in turn, and on side streams.
Three guards make that safe. tests/loader/devices/test_cuda.py takes each away in turn.
"""

import ctypes
import functools
import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tok.loader.devices.device import Batch, Device, Finish, cut
from tok.loader.devices.ops import TorchOps
from tok.loader.rows.rows import Compact

ALIGNMENT = 64
RELAXED_CAPTURE = 2  # CU_STREAM_CAPTURE_MODE_RELAXED
SIGNED = {"uint16": "int16", "uint32": "int32"}  # which every version of torch can compute with


@dataclass
class _Slot:
    """A buffer of the ring. A worker owns one from taking it until putting it back, so none waits for another."""

    pinned: Any = None  # host memory that the device can read by itself
    host: Any = None  # a numpy view of it
    event: Any = None  # follows its last copy


class Cuda(Device):
    """A GPU, whose batches are copied and finished on side streams."""

    def __init__(self, finish: Finish, dtype: str, torch: Any, device: Any, slots: int, streams: int) -> None:
        self._torch, self._device = torch, device
        self._derive = functools.partial(finish, TorchOps(torch, dtype, device))
        self._free = deque(_Slot() for _ in range(slots))
        self._streams = [torch.cuda.Stream(device) for _ in range(streams)]
        self._turns = itertools.cycle(range(streams))

    def send(self, compact: Compact, count: int, unfinished: bool) -> Iterator[Batch]:
        slot, cuda = self._take(), self._torch.cuda
        # This may be the trainer's thread, so each setting is put back afterwards.
        with (
            cuda.device(self._device),  # first, or leaving the stream would touch GPU 0
            cuda.stream(self._streams[next(self._turns)]),
            self._torch.inference_mode(False),  # later batches of the bundle may be trained on
            _beside_any_capture(),
        ):
            self._wait_on_host(slot)
            views = cut(self._derive(self._upload(compact, slot)), count)
            # Views share autograd's version counter, so `.data` gives each its own.
            batches = [{key: tensor.data for key, tensor in batch.items()} for batch in views]
            event = slot.event = cuda.Event(blocking=True)  # or waiting for it would spin
            event.record(cuda.current_stream(self._device))
        self._free.append(slot)  # after an error it is dropped instead: to free pinned memory is always safe
        return self._received(batches, event)

    def _take(self) -> _Slot:
        try:
            return self._free.popleft()
        except IndexError:
            return _Slot()

    def _upload(self, compact: Compact, slot: _Slot) -> Batch:
        """Queue one copy of all the arrays, through that buffer to new device memory. Return a tensor for each."""
        torch, places, size = self._torch, {}, 0
        for name, array in compact.items():
            places[name] = slice(size, size + array.nbytes)
            size += -(-array.nbytes // ALIGNMENT) * ALIGNMENT
        if slot.host is None or len(slot.host) < size:
            slot.pinned = torch.empty(size + size // 4, dtype=torch.uint8, device="cpu", pin_memory=True)
            slot.host = slot.pinned.numpy()
        for name, array in compact.items():
            np.copyto(slot.host[places[name]].view(array.dtype).reshape(array.shape), array)
        uploaded, tensors = slot.pinned[:size].to(self._device, non_blocking=True), {}
        for name, array in compact.items():
            dtype = getattr(torch, SIGNED.get(array.dtype.name, array.dtype.name))
            tensors[name] = uploaded[places[name]].view(dtype).view(array.shape)
        return tensors

    def _received(self, batches: list[Batch], event: Any) -> Iterator[Batch]:
        """Yield each batch once it is safe to use. This runs on the trainer's thread."""
        for batch in batches:
            self._wait_on_stream(event)
            self._keep_for_stream(batch)
            yield batch

    def _wait_on_host(self, slot: _Slot) -> None:
        """Wait for the buffer's last copy, which may still be reading it. This is guard 1."""
        if slot.event is not None:
            slot.event.synchronize()

    def _wait_on_stream(self, event: Any) -> None:
        """Hold the calling thread's stream until the batch has arrived. This is guard 2."""
        self._torch.cuda.current_stream(self._device).wait_event(event)

    def _keep_for_stream(self, batch: Batch) -> None:
        """Keep a dropped batch's memory from the next copy, until this thread's stream is done with it. This is guard 3."""
        for tensor in batch.values():
            tensor.record_stream(self._torch.cuda.current_stream(self._device))

    def close(self) -> None:
        """Wait for the copies from the free buffers, and let those buffers go."""
        for _ in range(len(self._free)):
            self._wait_on_host(self._take())
            self._free.append(_Slot())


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
