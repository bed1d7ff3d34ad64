"""From a position in an epoch to this rank's batches. Nothing here has state that matters."""

import collections
import functools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.base.hashing import key_of
from tok.loader.buckets import form_batches
from tok.loader.devices import Device, Sent, cut
from tok.loader.mixture import Draw, Mixture
from tok.loader.rows import Widths
from tok.loader.tasks.task import Task


@dataclass(frozen=True)
class Share:
    """Which rows of each step are this rank's."""

    batch_size: int
    rank: int
    world_size: int
    drop_last: bool
    fill: bool  # a short batch is filled up with rows that carry no loss

    @property
    def step_rows(self) -> int:
        return self.batch_size * self.world_size

    def steps(self, rows: int) -> int:
        return rows // self.step_rows if self.drop_last else -(-rows // self.step_rows)


class Bundle(NamedTuple):
    """Consecutive steps that are made as one, which spreads Python's overhead over them."""

    epoch: int
    position: int
    steps: int


class Batches:
    def __init__(
        self,
        mixture: Mixture,
        task: Task,
        keys: Sequence[str],
        share: Share,
        device: Device,
        seed: int,
        bundle_steps: int,
    ) -> None:
        self._mixture, self._task, self._keys, self._share, self._device = mixture, task, keys, share, device
        self._seed, self._bundle_steps = seed, bundle_steps
        self._buckets, self._narrow = task.bucketing()
        self._as_one = device.takes_bundles and task.makes_bundles(keys)
        firsts = share.rank * share.batch_size + np.arange(bundle_steps) * share.step_rows
        self._offsets = (firsts[:, None] + np.arange(share.batch_size)).reshape(-1)
        self._bucket_rows = max(1, mixture.window_rows // share.step_rows) * share.step_rows
        self._bucketed = functools.lru_cache(2)(self._bucket_window)
        self._lock = threading.Lock()
        self._advised: collections.deque[tuple[int, int, int]] = collections.deque(
            maxlen=4 * len(mixture.sources)
        )
        self._advisor = ThreadPoolExecutor(1, "tok-read-ahead")
        self._closed = False

    def bundles(self, epoch: int, position: int) -> Iterator[Bundle]:
        """Without end. The first is one step, so that it comes at once."""
        count, share, most = self._mixture.count, self._share, 1
        while True:
            if share.steps(count - position) < 1:
                epoch, position = epoch + 1, 0
            in_window = self._bucket_rows - position % self._bucket_rows  # a bundle has one window's buckets
            steps = max(1, min(most, min(count - position, in_window) // share.step_rows))
            yield Bundle(epoch, position, steps)
            position, most = position + steps * share.step_rows, self._bundle_steps

    def make(self, bundle: Bundle, starved: bool) -> list[Sent]:
        """A trainer that is `starved` would only wait, so it gets to widen each batch itself, in its own cache."""
        mixture, share = self._mixture, self._share
        positions = bundle.position + self._offsets[: bundle.steps * share.batch_size]
        size = len(positions) if share.fill else min(len(positions), mixture.count - bundle.position)
        positions, widths = positions[positions < mixture.count], mixture.first.widths
        bounds = [widths] * bundle.steps
        if self._buckets is not None:
            window, offset = divmod(bundle.position, self._bucket_rows)
            with self._lock:
                order, window_bounds = self._bucketed(bundle.epoch, window)
            positions = order[positions - window * self._bucket_rows]
            bounds = window_bounds[offset // share.step_rows :][: bundle.steps] if self._narrow else bounds
            widths = tuple(map(max, zip(*bounds, strict=True)))
        draws = mixture.draws(bundle.epoch, positions)
        if self._task.KIND == "packed":
            self._read_ahead(draws)
        compact = mixture.gather(draws, size, widths, "source" in self._keys)
        if "row" not in self._keys:
            del compact["row"]
        if self._as_one:
            return self._device.send(compact, bundle.steps, unfinished=starved and bundle.steps > 1)
        sent = []
        for part, own in zip(cut(compact, bundle.steps), bounds, strict=True):
            for name, (side, extra) in mixture.first.sides.items():
                part[name] = part[name][:, : own[side] + extra]
            self._task.add_batch_arrays(part, self._keys)
            sent += self._device.send(part, 1, unfinished=False)
        return sent

    def _bucket_window(self, epoch: int, window: int) -> tuple[Int64s, list[Widths]]:
        start, mixture = window * self._bucket_rows, self._mixture
        lengths = mixture.lengths(epoch, np.arange(start, min(mixture.count, start + self._bucket_rows)))
        key = key_of("bucket order", self._seed, epoch * mixture.shuffle, window)
        order, bounds = form_batches(
            lengths, self._buckets or (), mixture.first.widths, self._share.step_rows, key
        )
        return start + order, bounds

    def _read_ahead(self, draws: list[Draw]) -> None:
        with self._lock:
            for window in (window for draw in draws for window in self._mixture.windows_ahead(draw)):
                if window not in self._advised and not self._closed:
                    self._advised.append(window)
                    self._advisor.submit(self._advise, window)

    def _advise(self, window: tuple[int, int, int]) -> None:
        """Only a hint: any error here is met again by the worker that reads those rows."""
        for _ in self._mixture.read_ahead(*window):
            if self._closed:
                return

    def close(self, wait: bool) -> None:
        self._closed = True
        self._advisor.shutdown(wait, cancel_futures=True)
