"""Turns a position in an epoch into this rank's batches. What is kept here is only a cache.

Python's cost is spread twice. Which rows come is worked out for a leg of many steps, and they are copied for a
bundle of several.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.base.hashing import key_of
from tok.loader.devices.device import Batch, Device, cut
from tok.loader.opening import OpenData
from tok.loader.order.buckets import Widths, form_batches, window_of, window_size
from tok.loader.order.cursor import Share
from tok.loader.rows.mixture import Window
from tok.loader.rows.read_ahead import Provide
from tok.loader.rows.rows import Picks

LEG_ROWS = 1 << 15
LEG_ROWS_OF_A_SOURCE = 1 << 12  # a call for a source costs as much as a thousand of its rows
MOST_LEG_ROWS = 1 << 18


class Leg(NamedTuple):
    """Whole steps of one epoch, or its short last step."""

    epoch: int
    position: int
    steps: int


class Bundle(NamedTuple):
    """Some steps of a leg, whose rows a worker copies together."""

    leg: Leg
    first: int  # of the leg's steps
    steps: int


class Route(NamedTuple):
    """What this rank reads on a leg."""

    picks: Picks
    bounds: list[Widths]  # of each step
    windows: dict[int, list[Window]]  # by the first step of the bundle that enters them


class Batches:
    """The maker of one rank's batches, which several workers may use at once."""

    def __init__(
        self, data: OpenData, share: Share, device: Device, provide: Provide, bundle_steps: int = 1
    ) -> None:
        self._mixture, self._spec, self._share, self._device = data.mixture, data.spec, share, device
        self._provide, self._bundle_steps = provide, bundle_steps
        self._reads_windows = data.task.KIND == "packed"
        self._as_one = device.takes_bundles and data.spec.makes_bundles
        self._routes = functools.lru_cache(4)(self._route)
        self._bucketed = functools.lru_cache(2)(functools.partial(_bucket_order, data, share.step_rows))

    def bundles(self, epoch: int, position: int) -> Iterator[Bundle]:
        """Yield every bundle from that position on. The first legs are short, so that batches come at once."""
        count, share = self._mixture.count, self._share
        leg_rows = min(MOST_LEG_ROWS, max(LEG_ROWS, LEG_ROWS_OF_A_SOURCE * len(self._mixture.sources)))
        longest = max(1, leg_rows // share.batch_size // self._bundle_steps) * self._bundle_steps
        most = 1
        while True:
            if share.steps(count - position) < 1:
                epoch, position = epoch + 1, 0
                if not self._mixture.schedule.has_epoch(epoch):
                    return
            stop = count if self._spec.buckets is None else self._window(position).stop
            leg = Leg(epoch, position, max(1, min(most, (stop - position) // share.step_rows)))
            for first in range(0, leg.steps, self._bundle_steps):
                yield Bundle(leg, first, min(self._bundle_steps, leg.steps - first))
            position += leg.steps * share.step_rows
            most = min(longest, max(self._bundle_steps, 4 * most))

    def one(self, epoch: int, position: int) -> Batch:
        (batch,) = self.make(Bundle(Leg(epoch, position, 1), 0, 1), starved=False)
        return batch

    def make(self, bundle: Bundle, starved: bool) -> Iterable[Batch]:
        """Return a bundle's batches. A `starved` trainer would only wait, so it widens each itself, in its own cache."""
        route, size = self._routes(bundle.leg), self._share.batch_size
        picks = route.picks.part(slice(bundle.first * size, (bundle.first + bundle.steps) * size))
        self._provide(picks, route.windows.get(bundle.first, ()))
        bounds = route.bounds[bundle.first : bundle.first + bundle.steps]
        widths = tuple(map(max, zip(*bounds, strict=True)))
        lines = bundle.steps * size if self._share.fill else len(picks.rows)
        compact = self._mixture.gather(picks, lines, widths)
        unfinished = starved and bundle.steps > 1
        if self._as_one:
            batches = self._device.send(compact, bundle.steps, unfinished)
        else:
            sent = []
            for part, own in zip(cut(compact, bundle.steps), bounds, strict=True):
                for name, (side, extra) in self._mixture.first.sides.items():
                    part[name] = part[name][:, : own[side] + extra]
                arrays, plain = self._spec.arrange(part, self._mixture.first)
                sent.append((self._device.send(arrays, 1, unfinished), plain))
            batches = (batch | plain for single, plain in sent for batch in single)
        return batches if self._spec.complete is None else map(self._spec.complete, batches)

    def _route(self, leg: Leg) -> Route:
        mixture, share = self._mixture, self._share
        positions = share.positions(leg.position, leg.steps)
        positions = positions[positions < mixture.count]
        bounds = [mixture.first.widths] * leg.steps
        if self._spec.buckets is not None:
            window = self._window(leg.position)
            order, window_bounds = self._bucketed(leg.epoch, window)
            positions = order[positions - window.start]
            if self._spec.pads_to_bucket:
                bounds = window_bounds[(leg.position - window.start) // share.step_rows :]
        draws = mixture.draws(leg.epoch, positions)
        windows: dict[int, list[Window]] = {}
        for draw in draws if self._reads_windows else ():
            for at, entered in mixture.windows_entered(draw):
                step = at // share.batch_size
                windows.setdefault(step - step % self._bundle_steps, []).append(entered)
        return Route(mixture.picks(draws), bounds, windows)

    def _window(self, position: int) -> range:
        mixture = self._mixture
        return window_of(position, mixture.shuffling.window_rows, self._share.step_rows, mixture.schedule)


def _bucket_order(data: OpenData, step_rows: int, epoch: int, window: range) -> tuple[Int64s, list[Widths]]:
    """Return a window's positions in the order of its buckets, and the widths of each step."""
    mixture, shuffling = data.mixture, data.mixture.shuffling
    lengths = mixture.lengths(mixture.picks(mixture.draws(epoch, np.arange(window.start, window.stop))))
    periods, start = divmod(window.start, mixture.schedule.bucket_period)
    number = start // window_size(shuffling.window_rows, step_rows)
    key = key_of("bucket order", shuffling.seed, epoch + periods if shuffling.shuffle else 0, number)
    order, bounds = form_batches(lengths, data.spec.buckets or (), mixture.first.widths, step_rows, key)
    return window.start + order, bounds


def rows_read_before(data: OpenData, share: Share, epoch: int, position: int) -> list[int]:
    """Return how many rows each source has given to all ranks before that position."""
    schedule = data.mixture.schedule
    dropped = schedule.rows % share.step_rows if share.drop_last else 0
    if data.spec.buckets is None or not 0 < position < schedule.rows:
        return list(map(int, schedule.rows_read(epoch, position, dropped)))
    window = window_of(position, data.mixture.shuffling.window_rows, share.step_rows, schedule)
    order, _ = _bucket_order(data, share.step_rows, epoch, window)
    sources, _ = schedule.deal(epoch, order[: position - window.start])
    counts = schedule.rows_read(epoch, window.start, dropped)
    return list(map(int, counts + np.bincount(sources, minlength=len(counts))))
