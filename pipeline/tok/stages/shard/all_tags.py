"""Finding the names of a corpus's tags, for a run that shards only a part of it.

A split or a slice may lack a tag, and would then number the others in its own way. So the rest is read for its tags.
"""

import contextlib

import numpy as np

from tok.base.errors import TokError
from tok.corpus.reading.jobs import divide_into_jobs
from tok.corpus.reading.reader import PlacedChunk, read_job
from tok.corpus.records import Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.stages.shard.options import ShardOptions
from tok.tokens.shards.columns import to_array
from tok.tokens.shards.labels import LabelledFolder


def tags_beyond(main: LabelledFolder, corpus: Corpus, options: ShardOptions) -> dict[str, set[str]]:
    """Return the whole corpus's tags under their column's name, if the run may have missed some. A pipe is passed over."""
    reading, tags = corpus.reading, options.tags
    is_part = options.split not in (None, "all") or options.fraction < 1
    if tags is None or not is_part or main.class_names(0) or not main.has_labels(0):
        return {}

    def names_in(records: Records, placed: PlacedChunk) -> tuple[str, ...]:
        kept = records.parse(np.arange(len(records.lines))).kept
        labels = to_array(tags, kept[:1])[1].labels
        return labels if isinstance(labels, tuple) else ()

    names: set[str] = set()
    with Workers(options.workers) as pool:
        for source in (source for source in corpus.sources if not source.once):
            # A source that this run does not need may be unreadable, as a test split without tags is.
            with contextlib.suppress(TokError):
                for job in divide_into_jobs([source], ENDLESS, reading):
                    for block in read_job(job, reading, Runtime(pool, lambda count: None), names_in):
                        names.update(block.value)
    return {tags: names}
