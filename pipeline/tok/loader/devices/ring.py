"""Copies to an accelerator that overlap its work: pinned buffers used in turn, and side streams.

Three guards make that safe. tests/loader/devices/test_cuda.py takes each away in turn.
"""

import itertools
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from tok.base.arrays import Array
from tok.loader.devices.device import Batch
from tok.loader.rows.rows import Compact

ALIGNMENT = 64
Made = TypeVar("Made")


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
    """A worker owns a slot from taking it until putting it back, so workers never wait for each other."""

    def __init__(self, link: Link, slots: int, streams: int) -> None:
        self._link = link
        self._free = deque(_Slot() for _ in range(slots))
        self._streams = itertools.cycle(range(streams))

    def send(self, compact: Compact, finish: Callable[[Batch], Made]) -> tuple[Made, Any]:
        """On a worker: one copy for all the arrays, then `finish` on the device. Returns its event too."""
        link, offsets, size = self._link, {}, 0
        for name, array in compact.items():
            offsets[name], size = size, size + -(-array.nbytes // ALIGNMENT) * ALIGNMENT
        slot = self._take()
        with link.side_stream(next(self._streams)):
            if slot.event is not None:
                link.wait_on_host(slot.event)  # guard 1: its last copy may still be reading it
            if slot.host is None or len(slot.host) < size:
                slot.pinned, slot.host = link.pinned(size + size // 4)
            for name, array in compact.items():
                place = slot.host[offsets[name] : offsets[name] + array.nbytes]
                np.copyto(place.view(array.dtype).reshape(array.shape), array)
            uploaded = link.upload(slot.pinned, size)
            made = finish(
                {name: link.view(uploaded, offsets[name], array) for name, array in compact.items()}
            )
            event = slot.event = link.record_event()
        self._free.append(slot)  # after an error it is dropped instead: to free pinned memory is always safe
        return made, event

    def _take(self) -> _Slot:
        try:
            return self._free.popleft()
        except IndexError:
            return _Slot()

    def receive(self, batch: Batch, event: Any) -> None:
        """On the trainer's thread, before it sees the batch."""
        self._link.wait_on_stream(event)  # guard 2: the batch may not have arrived
        for tensor in batch.values():
            self._link.keep_for_stream(tensor)  # guard 3: once dropped, its memory would go to the next copy

    def drain(self) -> None:
        for _ in range(len(self._free)):
            if (event := self._take().event) is not None:
                self._link.wait_on_host(event)
            self._free.append(_Slot())
