"""tok.Dataset: a row for each index, for trainers that shuffle and batch by themselves."""

import functools
import multiprocessing
import multiprocessing.context
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tok.base.errors import UsageError, import_extra, require, require_integer
from tok.loader.data.sources import Sources, open_sources
from tok.loader.devices.choice import open_device, read_dtypes
from tok.loader.devices.device import Batch
from tok.loader.integrations import callers
from tok.loader.integrations.models import caches, config_of, suit
from tok.loader.order.schedule import Steady
from tok.loader.remote.access import Remote
from tok.loader.rows.mixture import Mixture, Shuffling
from tok.loader.rows.rows import Compact
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.task import Task
from tok.storage.places import Location
from tok.tokens.reader import FolderReader, checked_index
from tok.vocab.vocabulary import Vocab

BATCH_KEYS = ("cu_seqlens", "loss_weight")


class Dataset:
    """Each row is a dict of numpy arrays, by default with the keys that `transformers` takes.

    For one folder, index i is row i. For several, or a plan, it is position i of the order that tok.Loader gives.
    """

    def __init__(
        self,
        data: Any,
        task: Task | None = None,
        keys: Sequence[str] | None = None,
        seed: int = 0,
        *,
        model: Any = None,
        dtype: Any = None,
        cache: Location | None = None,
        cache_size: int | str | None = None,
    ) -> None:
        task = Causal() if task is None else task
        sources = open_sources(data, task, None, seed, prepare_remote=Remote(cache, cache_size).hold_all)
        task, keys = suit(task, keys, model, sources.rows[0], for_rows=True)
        require(
            task.bucketing()[0] is None and not set(keys) & set(BATCH_KEYS),
            f"buckets and the keys {', '.join(BATCH_KEYS)} belong to whole batches",
            "Use tok.Loader for those.",
        )
        self._open(sources, task, keys, seed, 0, {"config": config_of(model), "dtype": dtype})
        sources.report_left_out()

    def _open(
        self,
        sources: Sources,
        task: Task,
        keys: Sequence[str],
        seed: int,
        epoch: Any,
        options: dict[str, Any],
    ) -> None:
        self._sources, self._task, self._keys, self._seed, self._options = sources, task, keys, seed, options
        self._dtypes = read_dtypes(options.get("dtype"))
        for rows in sources.rows:
            rows.float_dtype = self._dtypes.floats
        shuffling = Shuffling(sources.is_plan or len(sources.rows) > 1, seed)
        self._mixture = Mixture(sources.rows, sources.schedule, shuffling, keys, task.seeds_by_epoch())
        self._finish = functools.partial(task.batch, keys=keys, rows=sources.rows[0])
        self._numpy = open_device(None, self._dtypes, self._finish)
        self._plain_rows = (
            task.makes_bundles(keys) and not task.completion(keys) and not task.makes_bfloat16(keys)
        )
        # In shared memory, so that set_epoch reaches worker processes that are already running.
        self._epoch = multiprocessing.RawValue("q", epoch) if isinstance(epoch, int) else epoch

    def __getstate__(self) -> tuple[Any, ...]:
        for_a_worker = multiprocessing.context.get_spawning_popen() is not None
        epoch = self._epoch if for_a_worker else self._epoch.value
        sources = self._sources
        data = sources.names, [rows.reader for rows in sources.rows], sources.schedule
        return data, self._task, self._keys, self._seed, epoch, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        data, task, keys, seed, epoch, *options = state
        if isinstance(data, FolderReader):  # as the first release pickled it
            rows = task.bind(data, seed)
            sources = Sources([str(data.path)], [rows], Steady([1], rows.count))
        else:
            names, readers, schedule = data
            sources = Sources(names, [task.bind(reader, seed) for reader in readers], schedule)
        self._open(sources, task, keys, seed, epoch, dict(*options))

    def __len__(self) -> int:
        sampler = callers.sampler()
        if self._sources.is_plan and callers.shuffles(sampler):
            raise UsageError(
                f"{type(sampler).__name__} would shuffle the plan, and spread each phase over the whole run",
                "Give TrainingArguments train_sampling_strategy='sequential', or a DataLoader shuffle=False.",
            )
        if (epoch := callers.epoch_of(sampler)) is not None:
            self._follow(epoch)
        return self._mixture.count

    @property
    def vocab(self) -> Vocab:
        return list(self._mixture.first.vocabs().values())[-1]

    def set_epoch(self, epoch: int) -> None:
        """Masks and spans are drawn anew for each epoch. Once you have set it, a trainer's own count is ignored."""
        require_integer("epoch", epoch, 0)
        if callers.is_accelerate():
            self._follow(epoch)
        else:
            self._options["epoch is set"] = True
            self._enter(epoch)

    def _follow(self, epoch: int) -> None:
        if "epoch is set" not in self._options:
            self._enter(epoch)

    def _enter(self, epoch: int) -> None:
        if epoch and self._sources.is_plan:
            warnings.warn(
                f"epoch {epoch} reads the whole plan again; a plan wants num_train_epochs=1", stacklevel=3
            )
        self._epoch.value = epoch

    def __getitem__(self, index: int) -> Mapping[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Mapping[str, Any]]:
        """torch's DataLoader asks for a whole batch through this."""
        mixture = self._mixture
        positions = np.array([checked_index(index, mixture.count, "row") for index in indices], np.int64)
        picks = mixture.picks(mixture.draws(self._epoch.value, positions))
        compact = mixture.gather(picks, len(positions), mixture.first.widths)
        if not self._plain_rows:
            lines = (slice(line, line + 1) for line in range(len(positions)))
            return [
                DatasetRow({name: array[line] for name, array in compact.items()}, self._alone)
                for line in lines
            ]
        (batch,) = self._numpy.send(compact, 1, unfinished=False)
        columns = (values.tolist() if values.ndim == 1 else values for values in batch.values())
        return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        """A batch of torch tensors as tok.Loader gives it: a DataLoader's `collate_fn`, or Trainer's `data_collator`."""
        compacts = [row.compact for row in rows if isinstance(row, DatasetRow)]
        if not compacts:
            return dict(import_extra("torch.utils.data", "torch", "collate").default_collate(rows))
        joined = {name: np.concatenate([compact[name] for compact in compacts]) for name in compacts[0]}
        compact, plain = self._task.arrange(joined, self._keys, self._mixture.first)
        (batch,) = open_device("cpu", self._dtypes, self._finish).send(compact, 1, unfinished=False)
        complete = self._task.completion(self._keys)
        return batch | plain if complete is None else complete(batch | plain)

    def _alone(self, row: "DatasetRow") -> Batch:
        batch = self.collate([row])
        if not caches(self._options.get("config")):
            batch.pop(
                "use_cache", None
            )  # Trainer has turned it off, and its own collator would make it a tensor
        return _first_line(batch) if self._task.keeps_rows(self._keys) else batch


def _first_line(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _first_line(inner) for key, inner in value.items()}
    return value if isinstance(value, int) else value[0]


class DatasetRow(Mapping[str, Any]):
    """A row whose batch is more than its rows stacked. `Dataset.collate` makes that from what was gathered.

    It is no dict, so Trainer hands it to the collator whole. Read as one, it holds torch tensors.
    """

    def __init__(self, compact: Compact, finish: Callable[["DatasetRow"], Batch]) -> None:
        self.compact, self._finish = compact, finish

    @functools.cached_property
    def _values(self) -> Batch:
        return self._finish(self)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)
