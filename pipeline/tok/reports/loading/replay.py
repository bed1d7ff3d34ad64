"""Finds, for `tok decode DATA --step N`, the text of every row that a run read at one step.

The order is a pure function of the data and a few settings, so a new loader can go straight to that step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tok.base.progress import Reporter
from tok.loader.data.sources import open_sources
from tok.loader.loader import Loader
from tok.loader.tasks.documents import Documents
from tok.reports.loading.data import data_of, task_for
from tok.tokens.packed.reader import Packed
from tok.tokens.reader import FolderReader
from tok.tokens.shards.reader import ShardReader
from tok.vocab.vocabulary import Vocab


@dataclass(frozen=True)
class OrderSettings:
    """The arguments of tok.Loader that decide which rows a step has."""

    batch_size: int
    world_size: int = 1
    seed: int = 0
    shuffle: bool = True
    shuffle_buffer: int = 32_768
    drop_last: bool = True
    lanes: int = 1


@dataclass(frozen=True)
class ReadRow:
    """One row of a step, with the rank that read it."""

    rank: int
    source: str
    row: int
    text: str  # of a packed row, with a line break between its segments


def rows_of_step(
    words: Sequence[str],
    step: int,
    order: OrderSettings,
    field: str | None,
    skip_special: bool,
    reporter: Reporter,
) -> Iterator[ReadRow]:
    data = data_of(words)
    task = task_for(data, field)
    if isinstance(task, Documents):
        reporter.note("These are shards, so the order is that of tok.Documents without buckets.")
    # One rank that takes the whole step reads the ranks' batches one after another.
    options: dict[str, Any] = asdict(order) | {
        "batch_size": order.batch_size * order.world_size,
        "world_size": 1,
    }
    with reporter.relaying_warnings():
        loader = Loader(data, task=task, keys=["source", "row"], rank=0, **options)
        sources = open_sources(data, task, None, order.seed)
    batch, vocab = loader.batch_at(step), loader.vocab
    assert vocab is not None
    lines = range(len(batch["row"]))
    ranks = [line % order.world_size if order.lanes > 1 else line // order.batch_size for line in lines]
    for rank, line in sorted(zip(ranks, lines, strict=True)):
        source, row = int(batch["source"][line]), int(batch["row"][line])
        text = _text(sources.rows[source].reader, row, next(iter(loader.vocabs)), vocab, skip_special)
        yield ReadRow(rank, sources.names[source], row, text)


def _text(reader: FolderReader, number: int, field: str, vocab: Vocab, skip_special: bool) -> str:
    if isinstance(reader, Packed):
        row = reader.row(number)
        segments = np.split(row.tokens, np.cumsum(row.lengths))[:-1]
    else:
        segments = [ShardReader(reader.path, field).document(number)]
    return "\n".join(vocab.decode(ids, skip_special=skip_special) for ids in segments)
