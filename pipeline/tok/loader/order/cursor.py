"""Keeps track of where a loader stands: an epoch, and how many of its rows all ranks together have been given.

The cursor knows no data, thread or device. A batch counts as handed out by one assignment to `position`, so an
exception at any moment leaves the cursor either before that batch or after it.
"""

from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Int64s


@dataclass(frozen=True)
class Share:
    """One rank's part of each step."""

    batch_size: int
    rank: int = 0
    world_size: int = 1
    drop_last: bool = True
    fill: bool = False  # a short batch is filled up with rows that carry no loss
    lanes: int = 1

    @property
    def step_rows(self) -> int:
        return self.batch_size * self.world_size

    def steps(self, rows: int) -> int:
        return rows // self.step_rows if self.drop_last else -(-rows // self.step_rows)

    def positions(self, start: int, steps: int) -> Int64s:
        """Return the positions of this rank's rows in some steps, one batch after another."""
        if self.lanes > 1:  # those that equal the rank modulo the world size
            first = start + (self.rank - start) % self.world_size
            return first + np.arange(steps * self.batch_size) * self.world_size
        firsts = start + self.rank * self.batch_size + np.arange(steps) * self.step_rows
        return (firsts[:, None] + np.arange(self.batch_size)).reshape(-1)


class Cursor:
    """An epoch, and a position in it."""

    def __init__(self, epoch_rows: int, share: Share) -> None:
        self.epoch_rows, self.step_rows = epoch_rows, share.step_rows
        self._share = share
        self._last_start = epoch_rows - (share.step_rows if share.drop_last else 1)
        self.move(0, 0)

    def move(self, epoch: int, position: int, *, restored: bool = False) -> None:
        self.epoch, self.position = epoch, position
        self._moved_to, self._restored = position, restored
        self._held = False  # set_epoch has asked for the restored epoch, even if it is over

    @property
    def begun(self) -> bool:
        """Return whether a batch has been handed out since the last move."""
        return self.position != self._moved_to

    def has_step(self) -> bool:
        return self.position <= self._last_start

    def steps_left(self) -> int:
        return self._share.steps(self.epoch_rows - self.position)

    def after_step(self) -> int:
        return min(self.epoch_rows, self.position + self.step_rows)

    def hold(self, epoch: int) -> bool:
        """Return whether that epoch was just restored. If so, the next loop stays in it, at its position."""
        self._held = self._restored and not self.begun and epoch == self.epoch
        return self._held

    def loop_needs_next_epoch(self) -> bool:
        """Return whether the `for` that is beginning must go to the next epoch. This uses up a `hold`."""
        held, self._held = self._held, False
        return self.begun or not (self.has_step() or held)
