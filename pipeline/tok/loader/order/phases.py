"""The schedule of a plan: phases one after another, through which each source goes on where it stopped.

A phase is dealt from its own start, so nothing that comes later can change it. A ramp is a series of short blocks
with fixed weights, and what each source has given before a block is a formula, so no position is slower to find.
"""

import bisect
import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.loader.order.dealing import Dealer, balanced
from tok.loader.order.lanes import Dealing, in_rounds
from tok.loader.order.shuffle import groups_of

MOST_BLOCK_ROWS = 1 << 14


@dataclass(frozen=True)
class Span:
    """A phase in whole numbers."""

    rows: int
    weights: list[int]  # one for each source of the plan
    ramp: bool = False


class Phased:
    def __init__(self, spans: list[Span], lanes: int = 1) -> None:
        self.spans, self.lanes = spans, lanes
        *starts, self.rows = itertools.accumulate((span.rows for span in spans), initial=0)
        self.starts: Sequence[int] = starts
        self._dealers: list[Dealing] = []
        self._before = [np.zeros(len(spans[0].weights), np.int64)]
        for index, span in enumerate(spans):
            ramp = Ramp(spans[index - 1].weights, span.weights, -(-span.rows // lanes)) if span.ramp else None
            self._dealers.append(in_rounds(ramp or balanced(span.weights), lanes))
            self._before.append(self._before[-1] + self._dealers[-1].counts(span.rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return Phased, (self.spans, self.lanes)

    def deal(self, epoch: int, positions: Int64s) -> tuple[Int64s, Int64s]:
        sources, counts = np.empty_like(positions), np.empty_like(positions)
        for phase, at in groups_of(np.searchsorted(self.starts, positions, "right") - 1):
            dealt, given = self._dealers[phase].deal(positions[at] - self.starts[phase])
            sources[at], counts[at] = dealt, self._before[phase][dealt] + given
        return sources, counts

    def counts(self, epoch: int, position: int) -> Int64s:
        phase = bisect.bisect_right(self.starts, position) - 1
        return self._before[phase] + self._dealers[phase].counts(position - self.starts[phase])


class _Block(NamedTuple):
    start: int
    stop: int
    before: Int64s  # what each source gave in the earlier blocks
    dealer: Dealer


class Ramp:
    """Shares that move in a line from `first` to `last` over `rows` rows."""

    def __init__(self, first: list[int], last: list[int], rows: int) -> None:
        self._first = [weight * sum(last) for weight in first]
        self._last = [weight * sum(first) for weight in last]
        self._total, self._rows = sum(self._first), rows
        # Not all of the plan's sources, or one that is added later would change this phase.
        self._drawn_from = [source for source in range(len(first)) if first[source] or last[source]]
        # Over a block this short, fixed weights stray from the line by an eighth of a row at most.
        self._block_rows = min(MOST_BLOCK_ROWS, math.isqrt(rows))
        self._given = functools.lru_cache(8)(self._given_before)

    def _given_before(self, block: int) -> list[int]:
        """The area under each source's line, in whole rows. Each rounds at its own point, so none come in a burst."""
        elapsed = block * self._block_rows
        inside, beyond = min(elapsed, self._rows), max(0, elapsed - self._rows)
        unit, given = 2 * self._rows * self._total, [0] * len(self._first)
        for place, source in enumerate(self._drawn_from):
            first, last = self._first[source], self._last[source]
            area = 2 * self._rows * (first * inside + last * beyond) + (last - first) * inside**2
            given[source] = (area + unit * (2 * place + 1) // (2 * len(self._drawn_from))) // unit
        return given

    def _block_of(self, number: int) -> _Block:
        block = number // self._block_rows
        while sum(self._given(block)) > number:
            block -= 1
        while sum(self._given(block + 1)) <= number:
            block += 1
        before, after = self._given(block), self._given(block + 1)
        quotas = [high - low for low, high in zip(before, after, strict=True)]
        return _Block(sum(before), sum(after), np.array(before, np.int64), balanced(quotas))

    def deal(self, numbers: Int64s) -> tuple[Int64s, Int64s]:
        sources, counts = np.empty_like(numbers), np.empty_like(numbers)
        order = np.argsort(numbers, kind="stable")
        rising, done = numbers[order], 0
        while done < len(rising):
            block = self._block_of(int(rising[done]))
            at = order[done : rising.searchsorted(block.stop)]
            dealt, given = block.dealer.deal(numbers[at] - block.start)
            sources[at], counts[at] = dealt, block.before[dealt] + given
            done += len(at)
        return sources, counts

    def counts(self, rows: int) -> Int64s:
        block = self._block_of(rows)
        return block.before + block.dealer.counts(rows - block.start)
