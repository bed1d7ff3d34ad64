"""tok.Dataset: a row for each index, for trainers that shuffle and batch by themselves."""

import multiprocessing
import multiprocessing.context
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tok.base.errors import require, require_integer
from tok.base.hashing import key_of
from tok.loader.loading import report_left_out
from tok.loader.ops import NumpyOps
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.task import Task
from tok.store.packed import Packed
from tok.store.reader import checked_index
from tok.store.shards import ShardReader
from tok.vocab.vocabulary import Vocab

BATCH_KEYS = ("cu_seqlens", "loss_weight", "source")


class Dataset:
    """Each row is a dict of numpy arrays, by default with the keys that `transformers` takes."""

    def __init__(
        self,
        data: str | os.PathLike[str],
        task: Task | None = None,
        keys: Sequence[str] | None = None,
        seed: int = 0,
    ) -> None:
        task = Causal() if task is None else task
        require(
            isinstance(task, Task), f"task cannot be {task!r}", "Give a task object, such as tok.Masked()."
        )
        self._open(task.open(data), task, keys, seed, 0)
        require(
            task.bucketing()[0] is None and not set(self._keys) & set(BATCH_KEYS),
            f"buckets and the keys {', '.join(BATCH_KEYS)} belong to whole batches",
            "Use tok.Loader for those.",
        )
        report_left_out([self._rows])

    def _open(
        self, data: Packed | ShardReader, task: Task, keys: Sequence[str] | None, seed: int, epoch: Any
    ) -> None:
        self._data, self._task, self._seed = data, task, seed
        self._rows = task.bind(data, seed)
        self._keys = task.choose_keys(keys, self._rows, for_transformers=True)
        # In shared memory, so that set_epoch reaches worker processes that are already running.
        self._epoch = multiprocessing.RawValue("q", epoch) if isinstance(epoch, int) else epoch

    def __getstate__(self) -> tuple[Any, ...]:
        for_a_worker = multiprocessing.context.get_spawning_popen() is not None
        return (
            self._data,
            self._task,
            self._keys,
            self._seed,
            self._epoch if for_a_worker else self._epoch.value,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._open(*state)

    def __len__(self) -> int:
        # On several processes, Accelerate (and so Trainer) tells the epoch only to its sampler. That sampler
        # asks for the length as each epoch begins, which is the one chance to learn it.
        caller = sys._getframe(1)
        if caller.f_code.co_name == "__iter__":
            sampler = caller.f_locals.get("self")
            if type(sampler).__name__ == "SeedableRandomSampler":
                self.set_epoch(getattr(sampler, "epoch", self._epoch.value))
        return self._rows.count

    @property
    def vocab(self) -> Vocab:
        return list(self._rows.vocabs().values())[-1]

    def set_epoch(self, epoch: int) -> None:
        """Masks and spans are drawn anew for each epoch."""
        require_integer("epoch", epoch, 0)
        self._epoch.value = epoch

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        """torch's DataLoader asks for a whole batch through this."""
        rows = np.array([checked_index(index, len(self), "row") for index in indices], np.int64)
        key = key_of("task", self._seed, 0, self._epoch.value * self._task.seeds_by_epoch())
        compact = self._rows.gather(rows, key, self._rows.widths)
        batch = self._task.batch(NumpyOps(np.int64), compact, self._keys, self._rows)
        columns = (values.tolist() if values.ndim == 1 else values for values in batch.values())
        return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]
