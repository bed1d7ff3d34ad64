"""Looking at a corpus's first records before it is read.

A stage learns from them what the records hold, such as the layout of conversations. Whatever is taken from a pipe or
an iterator is put back, so the run still reads every record.
"""

import itertools
from contextlib import closing
from dataclasses import replace
from typing import Any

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

MOST_RECORDS = 100


def first_texts(corpus: Corpus) -> tuple[list[str], Corpus]:
    """Return the first field of the first good records, and the corpus that must be read in place of this one."""
    for split, sources in corpus.splits.items():
        for index, source in enumerate(sources):
            if source.once:
                texts, source = _from_pipe(source, corpus.reading)
                put_back = [*sources[:index], source, *sources[index + 1 :]]
                corpus = replace(corpus, splits=corpus.splits | {split: put_back})
            else:
                texts = _from_start(source, corpus.reading)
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


def _from_pipe(source: Source, reading: Reading) -> tuple[list[str], Source]:
    """Return the first texts of a source that can be read only once, and a source that still begins with them."""
    first: Any
    second: Any
    if source.is_in_memory:
        first, second = itertools.tee(source.stream)
    else:
        stream = source.stream or source.open_raw()
        copies = itertools.tee(iter(lambda: stream.read(1 << 18), b""))
        first, second = map(stream_of, copies)
    texts = _from_start(msgspec.structs.replace(source, stream=first), reading)
    if not source.is_in_memory:
        first.close()  # or `tee` would keep all the rest for it
    return texts, msgspec.structs.replace(source, stream=second)
