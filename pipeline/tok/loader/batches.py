"""From a position in an epoch to this rank's batches. Nothing here has state that matters.

Python's cost is spread twice. Which rows come is worked out for a leg of many steps, and they are copied for a
bundle of several.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.base.hashing import key_of
from tok.loader.devices.device import Batch, Device, cut
from tok.loader.order.buckets import Widths, form_batches, window_of
from tok.loader.order.cursor import Share
from tok.loader.prefetch import Workers
from tok.loader.rows.mixture import Mixture, Window
from tok.loader.rows.rows import Picks
from tok.loader.tasks.task import Task

if TYPE_CHECKING:
    from tok.loader.remote.supply import Supply

LEG_ROWS = 1 << 15
LEG_ROWS_OF_A_SOURCE = 1 << 12  # a call for a source costs as much as a thousand of its rows
MOST_LEG_ROWS = 1 << 18


class Leg(NamedTuple):
    """Whole steps of one epoch, or its short last step."""

    epoch: int
    position: int
    steps: int


class Bundle(NamedTuple):
    leg: Leg
    first: int  # of the leg's steps
    steps: int


class Route(NamedTuple):
    """What this rank reads on a leg."""

    picks: Picks
    bounds: list[Widths]  # of each step
    windows: dict[int, list[Window]]  # by the first step of the bundle that enters them


class Batches:
    def __init__(
        self,
        mixture: Mixture,
        task: Task,
        keys: Sequence[str],
        share: Share,
        device: Device,
        bundle_steps: int,
        advisor: Workers | None,
        supply: "Supply | None" = None,
        fetchers: Workers | None = None,
    ) -> None:
        self._mixture, self._task, self._keys, self._share, self._device = mixture, task, keys, share, device
        self._bundle_steps = bundle_steps
        self._buckets, self._narrow = task.bucketing()
        self._as_one = device.takes_bundles and task.makes_bundles(keys)
        self._complete = task.completion(keys)
        self._routes = functools.lru_cache(4)(self._route)
        self._bucketed = functools.lru_cache(2)(self._bucket_window)
        self._advisor = advisor  # the thread that reads ahead
        self._advised: dict[tuple[int, int], tuple[Window, ...]] = {}  # the latest, by source and lane
        self._supply, self._fetchers = supply, fetchers  # for folders behind a URL

    def bundles(self, epoch: int, position: int, endless: bool) -> Iterator[Bundle]:
        """The first legs are short, so that the first batches come at once."""
        count, share = self._mixture.count, self._share
        leg_rows = min(MOST_LEG_ROWS, max(LEG_ROWS, LEG_ROWS_OF_A_SOURCE * len(self._mixture.sources)))
        longest = max(1, leg_rows // share.batch_size // self._bundle_steps) * self._bundle_steps
        most = 1
        while endless or share.steps(count - position) > 0:
            if share.steps(count - position) < 1:
                epoch, position = epoch + 1, 0
            stop = count if self._buckets is None else self.window(position).stop
            leg = Leg(epoch, position, max(1, min(most, (stop - position) // share.step_rows)))
            for first in range(0, leg.steps, self._bundle_steps):
                yield Bundle(leg, first, min(self._bundle_steps, leg.steps - first))
            position += leg.steps * share.step_rows
            most = min(longest, max(self._bundle_steps, 4 * most))

    def one(self, epoch: int, position: int) -> Batch:
        (batch,) = self.make(Bundle(Leg(epoch, position, 1), 0, 1), starved=False)
        return batch

    def make(self, bundle: Bundle, starved: bool) -> Iterable[Batch]:
        """A trainer that is `starved` would only wait, so it gets to widen each batch itself, in its own cache."""
        route, size = self._routes(bundle.leg), self._share.batch_size
        self._read_ahead(entered := route.windows.get(bundle.first, ()))
        picks = route.picks.part(slice(bundle.first * size, (bundle.first + bundle.steps) * size))
        if self._supply is not None:
            self._fetch(self._supply, picks, entered)
        bounds = route.bounds[bundle.first : bundle.first + bundle.steps]
        widths = tuple(map(max, zip(*bounds, strict=True)))
        compact = self._mixture.gather(
            picks, bundle.steps * size if self._share.fill else len(picks.rows), widths
        )
        if self._as_one:
            batches = self._device.send(compact, bundle.steps, unfinished=starved and bundle.steps > 1)
            return batches if self._complete is None else map(self._complete, batches)
        sent = []
        for part, own in zip(cut(compact, bundle.steps), bounds, strict=True):
            for name, (side, extra) in self._mixture.first.sides.items():
                part[name] = part[name][:, : own[side] + extra]
            arrays, plain = self._task.arrange(part, self._keys, self._mixture.first)
            sent.append((self._device.send(arrays, 1, unfinished=starved and bundle.steps > 1), plain))
        whole = (batch | plain for batches, plain in sent for batch in batches)
        return whole if self._complete is None else map(self._complete, whole)

    def _route(self, leg: Leg) -> Route:
        mixture, share = self._mixture, self._share
        positions = share.positions(leg.position, leg.steps)
        positions = positions[positions < mixture.count]
        bounds = [mixture.first.widths] * leg.steps
        if self._buckets is not None:
            window = self.window(leg.position)
            order, window_bounds = self._bucketed(leg.epoch, window)
            positions = order[positions - window.start]
            if self._narrow:
                bounds = window_bounds[(leg.position - window.start) // share.step_rows :]
        draws = mixture.draws(leg.epoch, positions)
        windows: dict[int, list[Window]] = {}
        for draw in draws if self._task.KIND == "packed" else ():
            for at, entered in mixture.windows_entered(draw):
                step = at // share.batch_size
                windows.setdefault(step - step % self._bundle_steps, []).append(entered)
        return Route(mixture.picks(draws), bounds, windows)

    def window(self, position: int) -> range:
        """With buckets, the positions whose rows are put in a new order together with this one."""
        mixture = self._mixture
        return window_of(
            position,
            mixture.shuffling.window_rows,
            self._share.step_rows,
            mixture.schedule.starts,
            mixture.count,
        )

    def read_in_window(self, epoch: int, position: int) -> Int64s:
        """With buckets, the positions in this one's window whose rows come before it."""
        window = self.window(position)
        return self._bucketed(epoch, window)[0][: position - window.start]

    def _bucket_window(self, epoch: int, window: range) -> tuple[Int64s, list[Widths]]:
        mixture, step_rows = self._mixture, self._share.step_rows
        shuffling = mixture.shuffling
        lengths = mixture.lengths(mixture.picks(mixture.draws(epoch, np.arange(window.start, window.stop))))
        number = window.start // (max(1, shuffling.window_rows // step_rows) * step_rows)
        key = key_of("bucket order", shuffling.seed, epoch if shuffling.shuffle else 0, number)
        order, bounds = form_batches(lengths, self._buckets or (), mixture.first.widths, step_rows, key)
        return window.start + order, bounds

    def _fetch(self, supply: "Supply", picks: Picks, entered: Sequence[Window]) -> None:
        """What these rows need comes first, so that nothing competes with it."""
        fetchers = self._fetchers
        supply.provide(
            picks if len(picks.rows) else self._mixture.any_row(),
            entered,
            lambda: not (fetchers and fetchers.closed),
        )
        if entered and fetchers:
            supply.fetch_ahead(fetchers)

    def _read_ahead(self, entered: Sequence[Window]) -> None:
        for window in itertools.chain.from_iterable(map(self._mixture.windows_to_read, entered)):
            latest = self._advised.get((window.source, window.lane), ())
            if window not in latest and self._advisor is not None:
                self._advised[window.source, window.lane] = (*latest[-3:], window)
                self._advisor.submit(self._advise, window)

    def _advise(self, window: Window) -> None:
        """Only a hint: any error here is met again by the worker that reads those rows."""
        for start, stop in self._mixture.stretches(window):
            if self._advisor is not None and not self._advisor.closed:
                self._mixture.sources[window.source].read_ahead(start, stop)
