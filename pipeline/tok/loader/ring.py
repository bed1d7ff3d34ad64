"""Copies to an accelerator that overlap its work: pinned buffers used in turn, and side streams.

Three guards make that safe. tests/loader/test_ring.py takes each away in turn.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tok.base.arrays import Array
from tok.loader.rows import Compact

ALIGNMENT = 64
Batch = dict[str, Any]


class Link(Protocol):
    """An asynchronous device."""

    def pinned(self, size: int) -> tuple[Any, Array]:
        """Host memory that the device can read by itself, and a numpy view of it."""

    def side_stream(self, index: int) -> AbstractContextManager[Any]:
        """What this thread queues inside it goes to that stream."""

    def upload(self, pinned: Any, size: int) -> Any:
        """Queue a copy to new device memory."""

    def view(self, uploaded: Any, offset: int, like: Array) -> Any: ...

    def record_event(self) -> Any: ...

    def wait_on_host(self, event: Any) -> None: ...

    def wait_on_stream(self, event: Any) -> None:
        """The calling thread's stream does nothing more until the event."""

    def keep_for_stream(self, tensor: Any) -> None:
        """Its memory is not reused until the calling thread's stream has done what it has queued by then."""


@dataclass
class _Slot:
    pinned: Any = None
    host: Array | None = None
    event: Any = None


class Ring:
    def __init__(self, link: Link, slots: int, streams: int) -> None:
        self._link, self._streams = link, streams
        self._slots = [_Slot() for _ in range(slots)]
        self._sent = 0
        self._lock = threading.Lock()

    def send(self, compact: Compact, finish: Callable[[Batch], Batch]) -> tuple[Batch, Any]:
        """On a worker: one copy for all the arrays, then `finish` on the device. Returns its event too."""
        link, offsets, size = self._link, {}, 0
        for name, array in compact.items():
            offsets[name], size = size, size + -(-array.nbytes // ALIGNMENT) * ALIGNMENT
        with self._lock, link.side_stream(self._sent % self._streams):
            slot = self._slots[self._sent % len(self._slots)]
            self._sent += 1
            if slot.event is not None:
                link.wait_on_host(slot.event)  # guard 1: its last copy may still be reading it
            if slot.host is None or len(slot.host) < size:
                slot.pinned, slot.host = link.pinned(size + size // 4)
            for name, array in compact.items():
                slot.host[offsets[name] :][: array.nbytes] = (
                    np.ascontiguousarray(array).reshape(-1).view(np.uint8)
                )
            uploaded = link.upload(slot.pinned, size)
            try:
                batch = finish(
                    {name: link.view(uploaded, offsets[name], array) for name, array in compact.items()}
                )
            finally:
                slot.event = link.record_event()
            return batch, slot.event

    def receive(self, batch: Batch, event: Any) -> None:
        """On the trainer's thread, before it sees the batch."""
        self._link.wait_on_stream(event)  # guard 2: the batch may not have arrived
        for tensor in batch.values():
            self._link.keep_for_stream(tensor)  # guard 3: once dropped, its memory would go to the next copy

    def drain(self) -> None:
        with self._lock:
            for slot in self._slots:
                if slot.event is not None:
                    self._link.wait_on_host(slot.event)
            self._slots = [_Slot() for _ in self._slots]
