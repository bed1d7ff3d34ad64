"""Copies arrays to a GPU while it works, through pinned buffers that are used in turn, and on side streams.

Three guards make that safe. tests/loader/devices/test_cuda.py takes each away in turn.
"""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tok.base.arrays import Array
from tok.loader.devices.device import Batch
from tok.loader.rows.rows import Compact

if TYPE_CHECKING:
    from tok.loader.devices.cuda import CudaLink

ALIGNMENT = 64


@dataclass
class _Slot:
    pinned: Any = None
    host: Array | None = None
    event: Any = None


class Ring:
    """A pool of pinned buffers. A worker owns one from taking it until putting it back, so none waits for another."""

    def __init__(self, link: "CudaLink", slots: int, streams: int) -> None:
        self._link = link
        self._free = deque(_Slot() for _ in range(slots))
        self._streams = itertools.cycle(range(streams))

    def send(self, compact: Compact, finish: Callable[[Batch], list[Batch]]) -> tuple[list[Batch], Any]:
        """Queue one copy of all the arrays, and `finish` after it. Return the batches, and the event that follows."""
        link, offsets, size = self._link, {}, 0
        for name, array in compact.items():
            offsets[name] = size
            size += -(-array.nbytes // ALIGNMENT) * ALIGNMENT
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
        """Make a batch safe to use. The trainer's thread calls this before it sees the batch."""
        self._link.wait_on_stream(event)  # guard 2: the batch may not have arrived
        for tensor in batch.values():
            self._link.keep_for_stream(tensor)  # guard 3: once dropped, its memory would go to the next copy

    def drain(self) -> None:
        """Wait for the copies from the free buffers, and let those buffers go."""
        for _ in range(len(self._free)):
            if (event := self._take().event) is not None:
                self._link.wait_on_host(event)
            self._free.append(_Slot())
