"""Looking at a corpus's first records before it is read.

A stage learns from them what the records hold, such as the layout of conversations. Whatever is taken from a pipe or
an iterator is put back, so the run still reads every record.
"""

import itertools
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import numpy as np

from tok.corpus.options import Reading
from tok.corpus.reading.jobs import divide_into_jobs
from tok.corpus.reading.reader import PlacedChunk, read_job
from tok.corpus.records import Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.compression import stream_of
from tok.corpus.sources.source import Source
from tok.run.jobs import Runtime
from tok.run.workers import Workers

T = TypeVar("T")
MOST_RECORDS = 100


def first_texts(corpus: Corpus) -> tuple[list[str], Corpus]:
    """Return the first field of the first good records, and the corpus that must be read in place of this one."""
    reading = corpus.reading
    for split, sources in corpus.splits.items():
        for index, source in enumerate(sources):
            texts, source = looked_into(source, lambda copy: _from_start(copy, reading))
            if source.once:
                put_back = [*sources[:index], source, *sources[index + 1 :]]
                corpus = replace(corpus, splits=corpus.splits | {split: put_back})
            if texts:
                return texts, corpus
    return [], corpus


def _from_start(source: Source, reading: Reading) -> list[str]:
    def texts_of(records: Records, placed: PlacedChunk) -> list[str]:
        return records.parse(np.arange(min(len(records.lines), MOST_RECORDS))).texts[0].strings()

    reading = msgspec.structs.replace(reading, head_only=True)
    (job,) = divide_into_jobs([source], ENDLESS, reading)
    with Workers(1) as workers:
        blocks: Any = read_job(job, reading, Runtime(workers, lambda count: None), texts_of)
        with closing(blocks):
            return next((block.value for block in blocks if block.records), [])


def looked_into(source: Source, look: Callable[[Source], T]) -> tuple[T, Source]:
    """Return what `look` finds in a source, and a source that is still whole, even if it can be read only once."""
    if not source.once:
        return look(source), source
    first: Any
    second: Any
    if source.is_in_memory:
        first, second = itertools.tee(source.stream)
    else:
        stream = source.stream or source.open_raw()
        copies = itertools.tee(iter(lambda: stream.read(1 << 18), b""))
        first, second = map(stream_of, copies)
    found = look(msgspec.structs.replace(source, stream=first))
    if not source.is_in_memory:
        first.close()  # or `tee` would keep all the rest for it
    return found, msgspec.structs.replace(source, stream=second)
