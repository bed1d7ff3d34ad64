"""Finds, for `tok decode DATA --step N`, the text of every row that a run read at one step.

The order is a pure function of the data and a few settings, so a new loader can go straight to that step.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tok.base.errors import require
from tok.base.progress import Reporter
from tok.loader.data.doubts import CUTS
from tok.loader.data.sources import DataOptions, open_sources
from tok.loader.loader import Loader
from tok.loader.tasks.documents import Documents
from tok.reports.loading.data import data_of, task_for
from tok.reports.options import DecodeOptions
from tok.tokens.packed.reader import Packed
from tok.tokens.reader import FolderReader
from tok.tokens.shards.reader import ShardReader
from tok.vocab.vocabulary import Vocab

ORDER_OPTIONS = ("seed", "shuffle", "shuffle_buffer", "drop_last", "lanes")  # named as tok.Loader names them


@dataclass(frozen=True)
class ReadRow:
    """One row of a step, with the rank that read it."""

    rank: int
    source: str
    row: int
    text: str  # of a packed row, with a line break between its segments


def rows_of_step(words: Sequence[str], options: DecodeOptions) -> Iterator[ReadRow]:
    """Yield the rows of `options.step`, rank by rank."""
    batch_size, world_size, reporter = options.batch_size, options.world_size, Reporter(options.progress)
    require(
        batch_size, "--step needs the size of a step", "Give --batch-size, and --world-size if it was not 1."
    )
    assert batch_size is not None and options.step is not None
    data = data_of(words)
    task = task_for(data, options.field, options.max_length)
    if isinstance(task, Documents):
        reporter.note("These are shards, so the order is that of tok.Documents without buckets.")
    order = {name: getattr(options, name) for name in ORDER_OPTIONS}
    with reporter.relaying_warnings():
        warnings.filterwarnings("ignore", CUTS)  # the length is not the one that the run had
        # One rank that takes the whole step reads the ranks' batches one after another.
        step_rows = batch_size * world_size
        loader = Loader(data, step_rows, task=task, keys=["source", "row"], rank=0, world_size=1, **order)
        sources = open_sources(data, task, DataOptions())
    if isinstance(task, Documents) and not options.max_length and any(one.has_mask for one in sources.rows):
        reporter.note("If the run left any conversation out as too long, give its --max-length.")
    batch = loader.batch_at(options.step)
    ((field, vocab),) = loader.vocabs.items()
    lines = range(len(batch["row"]))
    ranks = [line % world_size if options.lanes > 1 else line // batch_size for line in lines]
    for rank, line in sorted(zip(ranks, lines, strict=True)):
        source, row = int(batch["source"][line]), int(batch["row"][line])
        text = _text(sources.rows[source].reader, row, field, vocab, options.skip_special)
        yield ReadRow(rank, sources.names[source], row, text)


def _text(reader: FolderReader, number: int, field: str, vocab: Vocab, skip_special: bool) -> str:
    if isinstance(reader, Packed):
        row = reader.row(number)
        segments = np.split(row.tokens, np.cumsum(row.lengths))[:-1]
    else:
        segments = [ShardReader(reader.path, field).document(number)]
    return "\n".join(vocab.decode(ids, skip_special=skip_special) for ids in segments)
