"""Sharing out --memory: among the workers, the steps' models and lists, the open tables and the grouping."""

from dataclasses import replace

import msgspec

from tok.base.errors import require
from tok.base.sizes import format_size
from tok.corpus.formats.interface import named_format
from tok.corpus.selection.splits import Corpus
from tok.run.machine import WORKER_BYTES
from tok.run.scheduler import Scheduler
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.planning import Steps

OWN_BYTES = 150_000_000  # of --memory, for Python, its libraries and the blocks that are being read
USUAL_MEMORY = 2_000_000_000
LEAST_WORKER_BYTES = 100_000_000  # of --memory
LEAST_ROOM = 20_000_000  # for the grouping
TABLE_JOB_BYTES = 100_000_000  # for each job that reads and writes Parquet


def memory_and_workers(options: CleanOptions, scheduler: Scheduler) -> tuple[int, Scheduler]:
    """Fit the workers to --memory if that was given, and otherwise the memory to the workers."""
    if options.memory is None:
        return max(USUAL_MEMORY, WORKER_BYTES * scheduler.cores), scheduler
    return int(options.memory), scheduler.at_most(int(options.memory) // LEAST_WORKER_BYTES)


def room_beside(steps: Steps, room: int, options: CleanOptions) -> int:
    """Return the memory that the steps' models and lists leave. Unless --memory was given, they come on top."""
    if options.memory is None:
        return room
    require(
        steps.held_bytes <= room - LEAST_ROOM or not steps.held_bytes,
        f"--memory is too small for the {format_size(steps.held_bytes)} that the steps' models and lists take",
        f"Give {format_size(int(options.memory) - room + steps.held_bytes + 2 * LEAST_ROOM)} or more.",
    )
    return room - steps.held_bytes


def sharing_room(corpus: Corpus, room: int, scheduler: Scheduler) -> tuple[int | None, Corpus]:
    """Return how many jobs may be open at once, and the corpus with each one's share of memory for its columns."""
    if not any(named_format(source, corpus.reading) in ("parquet", "arrow") for source in corpus.sources):
        return None, corpus
    at_once = max(1, min(scheduler.cores, room // TABLE_JOB_BYTES))
    reading = msgspec.structs.replace(corpus.reading, table_bytes=room // at_once // 4)
    return at_once, replace(corpus, reading=reading)
