"""Reading a corpus block by block, for the commands that print it.

Each command gives a function that turns a block's documents into bytes. The workers run it, and the bytes come
out in the corpus's order.
"""

import functools
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from tok.base.account import total
from tok.base.arrays import Bytes
from tok.base.losses import warn_of_losses
from tok.base.progress import Reporter
from tok.corpus.options import CorpusOptions
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.intake import (
    CountedBlock,
    Intake,
    add_block,
    as_inputs,
    matches_of,
    no_documents_in,
    parse_chosen,
    require_fields,
)
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.reading.reader import PlacedChunk, fault_error, read_job
from tok.corpus.reading.skips import Skips
from tok.corpus.records import Fault, Parsed, Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.selection.where import report_matches
from tok.run.jobs import Runtime
from tok.run.scheduler import Scheduler
from tok.run.workers import Workers

Render = Callable[[Parsed], tuple[Bytes, Fault | None]]  # a fault ends the run after those bytes


def every_line(inputs: Any, options: CorpusOptions, reporter: Reporter) -> Corpus:
    """Open a corpus so that blank lines are documents too, and each line of output matches a line of input."""
    corpus = open_corpus(inputs, options, "all", reporter, split_by_name=False)
    return replace(corpus, reading=msgspec.structs.replace(corpus.reading, keep_blank=True))


def stream(
    corpus: Corpus,
    render: Render,
    workers: int | None,
    reporter: Reporter,
    split: str = "all",
    fraction: float = 1.0,
    seed: int = 0,
    check_first: Callable[[Parsed], None] | None = None,
) -> Generator[Bytes, None, None]:
    """Yield the bytes of each block. `check_first` may refuse the first that has documents, before it is given out."""
    jobs = Divider(corpus, ENDLESS, Scheduler(workers), reporter).select(split, fraction, seed).jobs()
    skips, intakes = Skips(None), list[Intake]()

    def work(
        job: ReadJob, records: Records, placed: PlacedChunk
    ) -> tuple[Bytes, Sequence[Fault], Fault | None, CountedBlock, Parsed | None]:
        parsed, counts = parse_chosen(records, placed.first, job, corpus.reading)
        lines, fatal = render(parsed)
        return lines, parsed.faults, fatal and records.placed(fatal), counts, parsed if check_first else None

    with Workers(workers) as pool:
        runtime = Runtime(pool, lambda count: None)
        for job in jobs:
            for block in read_job(job, corpus.reading, runtime, functools.partial(work, job), live=True):
                lines, faults, fatal, counts, parsed = block.value
                if check_first and parsed and len(parsed.indices):
                    check_first(parsed)
                    check_first = None
                add_block(intakes, job.extents[block.extent], block, counts)
                yield lines
                if fatal:
                    raise fault_error(block.place(fatal), fatal)
                for fault in faults:
                    skips.add(*block.place(fault), fault.cause)
    corpus.check_unchanged()
    skips.report(reporter)
    require_fields(intakes)
    if left_out := no_documents_in(total(intake.account for intake in intakes)):
        reporter.note(f"Left out: {left_out}")
    report_matches(matches_of(intakes), reporter)
    warn_of_losses(as_inputs(intakes), reporter)
