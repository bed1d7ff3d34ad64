"""Opens the data of a tok.Loader or a tok.Dataset: its sources, the task as it will run, and the order of its rows.

The arguments that both take go in, and one `OpenData` comes out. It pickles by path, for a dataset's workers.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tok.loader.data.doubts import warn_of_data
from tok.loader.data.sources import DataOptions, Sources, open_sources
from tok.loader.devices.choice import Dtypes, read_dtypes
from tok.loader.integrations.architectures.given import config_of
from tok.loader.integrations.document_checks import check_documents
from tok.loader.integrations.encoder_decoders import check_special_ids, framed_for
from tok.loader.integrations.labels import take_labels_from
from tok.loader.integrations.models import suit
from tok.loader.integrations.splits.context import ContextGuard
from tok.loader.order.ranks import Parallelism
from tok.loader.rows.mixture import Mixture, Shuffling
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.encoder_decoder import EncoderDecoder
from tok.loader.tasks.task import Task


class OpenData:
    """All that is needed to make the batch of any positions, but for a device."""

    def __init__(
        self,
        sources: Sources,
        task: Task,
        keys: Sequence[str],
        dtypes: Dtypes,
        shuffling: Shuffling,
        context: ContextGuard,
    ) -> None:
        self.sources, self.task, self.keys, self.dtypes = sources, task, keys, dtypes
        for rows in sources.rows:
            rows.float_dtype = dtypes.floats
        self.context = context
        self.spec = context.fit(task.describe(keys))
        self.mixture = Mixture(sources.rows, sources.schedule, shuffling, keys)
        self.finish = context.guard(functools.partial(task.batch, keys=keys, rows=sources.rows[0]))

    def __getstate__(self) -> tuple[Any, ...]:
        readers = [rows.reader for rows in self.sources.rows]
        sources = self.sources.names, readers, self.sources.schedule
        context = self.context.for_another_process()
        return sources, self.task, self.keys, self.dtypes, self.mixture.shuffling, context

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        (names, readers, schedule), task, keys, dtypes, shuffling, context = state
        rows = task.bind_together(names, readers, shuffling.seed)
        OpenData.__init__(self, Sources(names, rows, schedule), task, keys, dtypes, shuffling, context)


def opened_again(usual: OpenData, data: Any, config: Any, options: DataOptions, task: Task) -> OpenData:
    """Return the data with the rows of this task, and one for every conversation. `config` is the model's, or None."""
    sources = open_sources(data, task, replace(options, keeps_untrained=True))
    if config is not None:
        take_labels_from(config, sources.rows)
    return OpenData(sources, task, usual.keys, usual.dtypes, usual.mixture.shuffling, usual.context)


def open_data(
    data: Any,
    task: Task | None,
    keys: Sequence[str] | None,
    model: Any,
    dtype: Any,
    options: DataOptions,
    parallelism: Parallelism | None = None,
) -> OpenData:
    """Return the data, opened and checked, and give the warnings that it calls for."""
    task, dtypes = Causal() if task is None else task, read_dtypes(dtype)
    if model is not None and isinstance(task, EncoderDecoder):  # its frames decide which rows there are
        task = framed_for(model, task)
    sources, shuffling = open_sources(data, task, options), options.shuffling
    task, keys = suit(task, keys, model, sources.rows, for_transformers=options.for_dataset)
    split = None if parallelism is None else parallelism.context
    context = ContextGuard(task, keys, model is not None, split, keeps_looking=options.for_dataset)
    context.check()
    if model is not None:
        take_labels_from(config_of(model), sources.rows)
        check_special_ids(model, sources.rows[0])
        check_documents(model, sources.rows[0], keys)
    if options.for_dataset and sources.schedule.repeats and len(sources.rows) == 1:
        shuffling = replace(shuffling, shuffle=False)  # so that index i is the folder's row i
    opened = OpenData(sources, task, keys, dtypes, shuffling, context)
    warn_of_data(sources, task)
    return opened
