"""Says which source each position of the loader draws from. That source's own order then says which row it is.

A schedule is a list of phases, through which each source goes on where it stopped. A folder or a mixture is one
phase that repeats. Each phase is dealt from its own start, in its own way, so nothing later can change it.
"""

import bisect
import itertools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tok.base.arrays import Int64s
from tok.loader.order.dealing import Dealer, balanced, in_turn
from tok.loader.order.lanes import EachOnce, InSweeps
from tok.loader.order.ramp import Ramp
from tok.loader.order.shuffle import groups_of

# The first two are those of a plan. A mixture is dealt "in turn", and a list of folders with lanes "each once".
Dealing = Literal["balanced", "ramp", "in turn", "each once"]


@dataclass(frozen=True)
class ScheduledPhase:
    """A phase in whole numbers, with its way of dealing."""

    rows: int
    weights: list[int]  # one for each source of the schedule
    dealing: Dealing = "balanced"
    # A phase that continues a mixture keeps that mixture's epochs, and passes over the rows that each would drop.
    epoch_rows: int = 0
    dropped_rows: int = 0

    def row_numbers(self, positions: Any) -> Any:
        """Return the number that the dealer has for each position of this phase; dropped rows have numbers too."""
        if not self.dropped_rows:
            return positions
        return positions + positions // (self.epoch_rows - self.dropped_rows) * self.dropped_rows


class Schedule:
    """The phases of a run. If it `repeats`, it has one phase, which each epoch continues; if not, it has one epoch."""

    def __init__(self, phases: list[ScheduledPhase], lanes: int = 1, repeats: bool = False) -> None:
        self.phases, self.lanes, self.repeats = phases, lanes, repeats
        *self.starts, self.rows = itertools.accumulate((phase.rows for phase in phases), initial=0)
        # The windows of buckets begin anew after this many rows, as they did in a mixture that a plan continues.
        self.bucket_period = (phases[0].epoch_rows - phases[0].dropped_rows) or self.rows
        self._dealers = [self._dealer_of(index) for index in range(len(phases))]
        self._before = [np.zeros(len(phases[0].weights), np.int64)]
        for phase, dealer in zip(phases, self._dealers, strict=True):
            self._before.append(self._before[-1] + dealer.counts(phase.row_numbers(phase.rows)))

    def _dealer_of(self, index: int) -> Dealer:
        phase = self.phases[index]
        if phase.dealing == "each once":
            return EachOnce(phase.weights, self.lanes)
        dealer: Dealer
        if phase.dealing == "ramp":
            dealer = Ramp(self.phases[index - 1].weights, phase.weights, -(-phase.rows // self.lanes))
        else:
            dealer = in_turn(phase.weights) if phase.dealing == "in turn" else balanced(phase.weights)
        return dealer if self.lanes == 1 else InSweeps(dealer, self.lanes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schedule, (self.phases, self.lanes, self.repeats)

    def has_epoch(self, epoch: int) -> bool:
        return self.repeats or epoch == 0

    def phase_at(self, position: int) -> int:
        return bisect.bisect_right(self.starts, position) - 1

    def deal(self, epoch: int, positions: Int64s) -> tuple[Int64s, Int64s]:
        """Return the source of each position, and how many rows that source gave before it."""
        if self.repeats:
            return self._dealers[0].deal(epoch * self.rows + positions)
        sources, counts = np.empty_like(positions), np.empty_like(positions)
        for index, at in groups_of(np.searchsorted(self.starts, positions, "right") - 1):
            numbers = self.phases[index].row_numbers(positions[at] - self.starts[index])
            dealt, given = self._dealers[index].deal(numbers)
            sources[at], counts[at] = dealt, self._before[index][dealt] + given
        return sources, counts

    def counts(self, epoch: int, position: int) -> Int64s:
        """Return how many rows each source was dealt before that position, dropped ones included."""
        index = self.phase_at(position)
        number = self.phases[index].row_numbers(epoch * self.rows + position - self.starts[index])
        return self._before[index] + self._dealers[index].counts(number)

    def rows_read(self, epoch: int, position: int, dropped: int) -> Int64s:
        """Return how many rows each source has given, if each ended epoch left its last `dropped` rows unread."""
        counts, first = self.counts(epoch, position), self.phases[0]
        ended, epoch_rows = epoch, self.rows
        if first.epoch_rows:
            ended = min(position, first.rows) // self.bucket_period
            epoch_rows, dropped = first.epoch_rows, first.dropped_rows
        if len(counts) == 1 or not dropped:
            return counts - ended * dropped
        for end in range(epoch_rows, ended * epoch_rows + 1, epoch_rows):
            sources, _ = self._dealers[0].deal(np.arange(end - dropped, end))
            counts -= np.bincount(sources, minlength=len(counts))
        return counts
