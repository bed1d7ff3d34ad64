"""The workers and the memory that the grouping has, and the way in which each of its steps is spread over them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from tok.base.progress import Advance
from tok.run.scheduler import Scheduler
from tok.stages.clean.grouping.scratch import ScratchTable
from tok.stages.clean.work_files import SIGNATURE

R = TypeVar("R")
SHARES_OF_MEMORY = 16  # each table, the workers' piles and each of their passing copies take one
WORK_BYTES_FOR_ONE_OF_TEXT = 10  # a step gets through so many while a stage would read one
FEW_PILES = 4096  # the edges of the runs take the square of their number


@dataclass(frozen=True)
class Resources:
    """Some workers of this machine, and the bytes that one table may take."""

    workers: int
    table_room: int
    advance: Advance
    work_bytes: int  # of all the work files, which says whether a step is worth its forks

    @classmethod
    def sharing(cls, memory: int, workers: int, advance: Advance, work_bytes: int) -> Self:
        """Return them for that much memory. More workers have smaller piles, so a huge corpus may get fewer."""
        table_room = memory // SHARES_OF_MEMORY
        affordable = table_room * FEW_PILES // max(1, work_bytes)
        return cls(max(1, min(workers, affordable)), table_room, advance, work_bytes)

    @property
    def worker_room(self) -> int:
        return self.table_room // self.workers

    @property
    def block_rows(self) -> int:
        """The number of documents that a worker takes at a time."""
        return max(1, min(1 << 15, self.worker_room // (4 * SIGNATURE.itemsize)))

    def table(self, rows: int, dtype: Any) -> ScratchTable:
        return ScratchTable(rows, dtype, self.table_room)

    def map(self, work: Callable[[int, Advance], R], count: int) -> list[R]:
        """Return `work(number, advance)` for each number. All that it may change is tables that were made before."""
        results: Iterator[R] = Scheduler(self.workers).run(
            lambda _, number, runtime: work(number, runtime.advance),
            None,
            range(count),
            self.advance,
            sizes=[self.work_bytes // WORK_BYTES_FOR_ONE_OF_TEXT // max(1, count)] * count,
        )
        return list(results)
