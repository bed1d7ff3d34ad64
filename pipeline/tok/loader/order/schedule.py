"""Which source each position draws from. A source's own order then says which of its rows that is."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from tok.base.arrays import Int64s
from tok.loader.order.dealing import balanced, in_turn
from tok.loader.order.lanes import in_rounds


class Schedule(Protocol):
    rows: int  # in an epoch
    starts: Sequence[int]  # of its phases
    lanes: int

    def deal(self, epoch: int, positions: Int64s) -> tuple[Int64s, Int64s]:
        """Each position's source, and how many rows that source gave before it."""

    def counts(self, epoch: int, position: int) -> Int64s:
        """How many rows each source gave before that position."""


class Steady:
    """One folder, or a mixture with fixed weights, whose sources run on from one epoch into the next."""

    def __init__(self, weights: list[int], rows: int, lanes: int = 1) -> None:
        self.weights, self.rows, self.lanes = weights, rows, lanes
        self.starts: Sequence[int] = (0,)
        self._dealer = in_rounds(in_turn(weights), lanes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Steady, (self.weights, self.rows, self.lanes)

    def deal(self, epoch: int, positions: Int64s) -> tuple[Int64s, Int64s]:
        return self._dealer.deal(epoch * self.rows + positions)

    def counts(self, epoch: int, position: int) -> Int64s:
        return self._dealer.counts(epoch * self.rows + position)


class EachOnce(Steady):
    """Several folders in lanes, with each row once in an epoch: whole rounds, and then the few rows that fill none."""

    def __init__(self, counts: list[int], lanes: int) -> None:
        super().__init__(counts, sum(counts), lanes)
        self._totals = np.array(counts, np.int64)
        rounds, rests = np.divmod(self._totals, lanes)
        self._in_rounds = rounds * lanes
        self._rests_start = int(self._in_rounds.sum())
        # Where either has no rows, its dealer deals none, and needs only some weights.
        self._dealer = in_rounds(balanced(rounds.tolist() if rounds.any() else counts), lanes)
        self._rest_dealer = balanced(rests.tolist() if rests.any() else counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return EachOnce, (self.weights, self.lanes)

    def deal(self, epoch: int, positions: Int64s) -> tuple[Int64s, Int64s]:
        sources, given = self._dealer.deal(positions)
        late = np.flatnonzero(positions >= self._rests_start)
        sources[late], given_late = self._rest_dealer.deal(positions[late] - self._rests_start)
        given[late] = self._in_rounds[sources[late]] + given_late
        return sources, epoch * self._totals[sources] + given

    def counts(self, epoch: int, position: int) -> Int64s:
        early = self._dealer.counts(min(position, self._rests_start))
        return epoch * self._totals + early + self._rest_dealer.counts(max(0, position - self._rests_start))


def rows_read(schedule: Schedule, epoch: int, position: int, dropped: int) -> Int64s:
    """From each source, where each epoch so far has left its last `dropped` rows unread."""
    counts = schedule.counts(epoch, position)
    if len(counts) == 1:
        return counts - epoch * dropped
    for ended in range(epoch if dropped else 0):
        sources, _ = schedule.deal(ended, np.arange(schedule.rows - dropped, schedule.rows))
        counts -= np.bincount(sources, minlength=len(counts))
    return counts
