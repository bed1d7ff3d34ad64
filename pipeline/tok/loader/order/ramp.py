"""Deals rows to sources whose shares move in a line from one set of weights to another.

A ramp is a series of short intervals with fixed weights. What each source has given before an interval is the area
under its line, which is a formula, so no position is slower to find than another.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.loader.order.dealing import Dealer, balanced

MOST_INTERVAL_ROWS = 1 << 14


class _Interval(NamedTuple):
    start: int
    stop: int
    before: Int64s  # what each source gave in the earlier intervals
    dealer: Dealer


class Ramp:
    """A dealer whose weights go from `first` to `last` over `rows` rows."""

    def __init__(self, first: list[int], last: list[int], rows: int) -> None:
        self._first = [weight * sum(last) for weight in first]
        self._last = [weight * sum(first) for weight in last]
        self._total, self._rows = sum(self._first), rows
        # Only these sources count, or one that is added to the plan later would change this phase.
        self._drawn_from = [source for source in range(len(first)) if first[source] or last[source]]
        # Over an interval this short, fixed weights stray from the line by an eighth of a row at most.
        self._interval_rows = min(MOST_INTERVAL_ROWS, math.isqrt(rows))
        self._given = functools.lru_cache(8)(self._given_before)

    def _given_before(self, interval: int) -> list[int]:
        """Return the area under each source's line before that interval, in whole rows."""
        elapsed = interval * self._interval_rows
        inside, beyond = min(elapsed, self._rows), max(0, elapsed - self._rows)
        unit, given = 2 * self._rows * self._total, [0] * len(self._first)
        for index, source in enumerate(self._drawn_from):
            first, last = self._first[source], self._last[source]
            area = 2 * self._rows * (first * inside + last * beyond) + (last - first) * inside**2
            # Each source rounds up at a fraction of its own, so that rare ones do not come in a burst.
            rounding = unit * (2 * index + 1) // (2 * len(self._drawn_from))
            given[source] = (area + rounding) // unit
        return given

    def _interval_of(self, number: int) -> _Interval:
        interval = number // self._interval_rows
        while sum(self._given(interval)) > number:
            interval -= 1
        while sum(self._given(interval + 1)) <= number:
            interval += 1
        before, after = self._given(interval), self._given(interval + 1)
        quotas = [high - low for low, high in zip(before, after, strict=True)]
        return _Interval(sum(before), sum(after), np.array(before, np.int64), balanced(quotas))

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        sources, counts = np.empty_like(numbers), np.empty_like(numbers)
        order = np.argsort(numbers, kind="stable")
        rising, done = numbers[order], 0
        while done < len(rising):
            interval = self._interval_of(int(rising[done]))
            at = order[done : rising.searchsorted(interval.stop)]
            dealt, given = interval.dealer.deal(numbers[at] - interval.start)
            sources[at], counts[at] = dealt, interval.before[dealt] + given
            done += len(at)
        return sources, counts

    def counts(self, rows: int) -> Int64s:
        interval = self._interval_of(rows)
        return interval.before + interval.dealer.counts(rows - interval.start)
