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

from tok._native import Texts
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
    fields, corpus = first_block(corpus, list(corpus.splits), MOST_RECORDS)
    return fields[0].strings() if fields else [], corpus


def first_block(corpus: Corpus, splits: list[str], most_records: int = ENDLESS) -> tuple[list[Texts], Corpus]:
    """Return each field's texts in the first block of those splits, and the corpus to read in place of this one."""
    reading = corpus.reading
    for split in splits:
        for index, source in enumerate(corpus.splits[split]):
            fields, source = looked_into(source, lambda copy: _from_start(copy, reading, most_records))
            if source.once:
                put_back = list(corpus.splits[split])
                put_back[index] = source
                corpus = replace(corpus, splits=corpus.splits | {split: put_back})
            if fields and len(fields[0]):
                return fields, corpus
    return [], corpus


def _from_start(source: Source, reading: Reading, most_records: int) -> list[Texts]:
    def texts_of(records: Records, placed: PlacedChunk) -> list[Texts]:
        return records.parse(np.arange(min(len(records.lines), most_records))).texts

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
    looked_at, unread = zip(*map(_twice, source.files), strict=True)
    found = look(msgspec.structs.replace(looked_at[0], partners=looked_at[1:]))
    for file in looked_at:
        if file.stream is not None and not file.is_in_memory:
            file.stream.close()  # or `tee` would keep all the rest for it
    return found, msgspec.structs.replace(unread[0], partners=unread[1:])


def _twice(file: Source) -> tuple[Source, Source]:
    """Return two sources that each give all that this one would."""
    first: Any
    second: Any
    if file.is_in_memory:
        first, second = itertools.tee(file.stream)
    elif file.size is None:
        stream = file.stream or file.open_raw()
        first, second = map(stream_of, itertools.tee(iter(lambda: stream.read(1 << 18), b"")))
    else:
        return file, file
    return msgspec.structs.replace(file, stream=first), msgspec.structs.replace(file, stream=second)
