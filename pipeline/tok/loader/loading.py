"""tok.Loader: the one place that has a position."""

import dataclasses
import functools
import os
import time
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from tok.base.errors import TokError, require_integer
from tok.base.sizes import counted
from tok.loader.batches import Batches, Share
from tok.loader.devices import open_device
from tok.loader.mixture import Mixture, open_sources
from tok.loader.prefetch import Prefetcher
from tok.loader.ranks import find_rank
from tok.loader.ring import Batch
from tok.loader.rows import Rows
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.task import Task
from tok.vocab.vocabulary import Vocab

STATE_VERSION = 1
TOKENS_AHEAD = 1 << 21
FEWEST_BATCHES_AHEAD, MOST_BATCHES_AHEAD = 3, 128


class Loader:
    """Batches of a task, shuffled, prefetched and exactly resumable. docs/loader.md describes each argument."""

    def __init__(
        self,
        data: Any,
        batch_size: int,
        *,
        seq_len: int | None = None,
        task: Task | None = None,
        keys: Sequence[str] | None = None,
        device: Any = None,
        dtype: Any = None,
        shuffle: bool = True,
        seed: int = 0,
        shuffle_buffer: int = 32_768,
        drop_last: bool = True,
        rank: int | None = None,
        world_size: int | None = None,
        num_workers: int = 1,
        prefetch_factor: int | None = None,
        streams: int = 1,
    ) -> None:
        require_integer("batch_size", batch_size, 1)
        require_integer("shuffle_buffer", shuffle_buffer, 1)
        require_integer("num_workers", num_workers, 0)
        require_integer("prefetch_factor", 1 if prefetch_factor is None else prefetch_factor, 1)
        require_integer("streams", streams, 1)
        self._task = task = Causal() if task is None else task
        self._mixture = Mixture(*open_sources(data, task, seq_len, seed), task, shuffle, seed, shuffle_buffer)
        self._settings = {
            "version": STATE_VERSION,
            "data": self._mixture.fingerprint,
            "weights": self._mixture.weights,
            "task": task.settings(),
            "shuffle": bool(shuffle),
            "seed": int(seed),
            "shuffle_buffer": int(shuffle_buffer),
        }
        first = self._mixture.first
        self._keys = task.choose_keys(keys, first, for_transformers=False)
        self.batch_size = int(batch_size)
        self.rank, self.world_size = find_rank(rank, world_size)

        row_size = sum(first.widths) ** (2 if task.KIND == "packed" and "attention_mask" in self._keys else 1)
        usual = min(MOST_BATCHES_AHEAD, max(FEWEST_BATCHES_AHEAD, TOKENS_AHEAD // (batch_size * row_size)))
        ahead = prefetch_factor or usual * max(1, num_workers)
        finish = functools.partial(task.batch, keys=self._keys, rows=first)
        self._device = open_device(device, dtype, finish, num_workers + 2, streams)
        self._workers = num_workers
        self._bundle_steps = max(1, ahead // (2 * max(1, num_workers)))
        self._bundles_ahead = ahead // self._bundle_steps
        fill = self.world_size > 1 or self._device.needs_full_batches
        self._share = Share(self.batch_size, self.rank, self.world_size, drop_last, fill)
        self._left_out = report_left_out(self._mixture.sources)
        if not self.num_batches:
            ranks = f" on each of {self.world_size} ranks" * (self.world_size > 1)
            raise TokError(
                f"an epoch would have no batch: the data has {counted(self._mixture.count, 'row')}, "
                f"and a batch takes {batch_size:,}{ranks}",
                "Lower batch_size, pass drop_last=False, or use more data or shorter rows.",
            )

        self._epoch = self._position = 0
        self._begun = False  # a batch of this epoch has been handed out
        self._restored = False  # the position came from a state, and no batch has followed
        self._held = False  # set_epoch has asked for the restored epoch, even if it is over
        self._warned = False
        self._prefetcher: Prefetcher | None = None
        self._finalizer: weakref.finalize[Any, Any] | None = None
        self._handed, self._waited, self._first_wait, self._since, self._until = 0, 0.0, 0.0, 0.0, 0.0

    @property
    def num_batches(self) -> int:
        """In a whole epoch, on each rank."""
        return self._share.steps(self._mixture.count)

    def __len__(self) -> int:
        return self.num_batches

    @property
    def epoch(self) -> int:
        """That of the last batch, or of the next after `set_epoch`, `load_state_dict` or a new `for`."""
        return self._epoch

    @functools.cached_property
    def vocabs(self) -> dict[str, Vocab]:
        """By field."""
        return self._mixture.first.vocabs()

    @property
    def vocab(self) -> Vocab | None:
        """The target's, where there are two; None for lists of ids."""
        return next(reversed(self.vocabs.values()), None)

    @property
    def labels(self) -> dict[str, list[str]]:
        """For each kept column that is not numeric, the label that each number stands for."""
        return self._mixture.first.labels()

    def __iter__(self) -> Iterator[Batch]:
        if self._begun and self._steps_left() and self.world_size > 1 and not self._warned:
            self._warned = True
            warnings.warn(
                f"a new loop leaves {self._steps_left():,} batches of epoch {self._epoch} unread; unless every "
                "rank does the same, they are now in different epochs (set_epoch puts that right)",
                stacklevel=2,
            )
        if self._begun or not (self._steps_left() or self._held):
            self._next_epoch()
        self._held = False
        return self._rest_of(self._epoch)

    def _rest_of(self, epoch: int) -> Iterator[Batch]:
        while self._epoch == epoch and self._steps_left():
            yield self._take()

    def next_batch(self) -> Batch:
        """Without end: after an epoch's last batch comes the next epoch's first."""
        if not self._steps_left():
            self._next_epoch()
        return self._take()

    def _steps_left(self) -> int:
        return self._share.steps(self._mixture.count - self._position)

    def _next_epoch(self) -> None:
        if self._steps_left():
            self._stop(wait=False)  # otherwise the workers are in the next epoch already
        self._epoch, self._position = self._epoch + 1, 0
        self._begun = self._restored = self._held = False

    def _take(self) -> Batch:
        started = time.perf_counter()
        prefetcher = self._prefetcher
        if prefetcher is None or prefetcher.process != os.getpid():
            prefetcher = self._start()
        try:
            batch = self._device.receive(prefetcher.take())
        except BaseException:
            self._stop(wait=False)  # the position stands, so trying again repeats this batch
            raise
        self._position = min(self._mixture.count, self._position + self._share.step_rows)
        self._begun, self._restored, self._held = True, False, False
        self._until = time.perf_counter()
        if self._handed:
            self._waited += self._until - started
        else:
            self._first_wait, self._since = self._until - started, self._until
        self._handed += 1
        return batch

    def _start(self) -> Prefetcher:
        seed: Any = self._settings["seed"]
        batches = Batches(
            self._mixture, self._task, self._keys, self._share, self._device, seed, self._bundle_steps
        )
        self._prefetcher = Prefetcher(
            batches, self._epoch, self._position, self._workers, self._bundles_ahead
        )
        self._finalizer = weakref.finalize(self, self._prefetcher.close, False)
        return self._prefetcher

    def _stop(self, wait: bool) -> None:
        if self._prefetcher is not None and self._finalizer is not None:
            self._finalizer.detach()
            self._prefetcher.close(wait)
            self._prefetcher = None

    def set_epoch(self, epoch: int) -> None:
        """The next batch is that epoch's first; but an epoch that was just restored keeps its place."""
        require_integer("epoch", epoch, 0)
        if self._restored and epoch == self._epoch:
            self._held = True
        elif epoch == self._epoch + 1:
            self._next_epoch()
        else:
            self._move(int(epoch), 0, restored=False)

    def _move(self, epoch: int, position: int, restored: bool) -> None:
        if (epoch, position) != (self._epoch, self._position):
            self._stop(wait=False)
        self._epoch, self._position = epoch, position
        self._begun, self._restored, self._held = False, restored, False

    def state_dict(self) -> dict[str, Any]:
        """Small, fit for JSON, and the same on every rank."""
        bucketed = {"step_rows": self._share.step_rows} if self._task.bucketing()[0] is not None else {}
        return {**self._settings, **bucketed, "epoch": self._epoch, "rows": self._position}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        advice = "Make the loader as it was made when the state was saved, or start afresh without the state."
        if not isinstance(state, Mapping) or not {*self._settings, "epoch", "rows"} <= set(state):
            raise TokError("this is not the state of a tok.Loader", "Pass what state_dict() returned.")
        if state["version"] != STATE_VERSION:
            raise TokError(
                f"the state has version {state['version']}, which this tok does not know", "Upgrade tok."
            )
        if state["data"] != self._settings["data"]:
            raise TokError("the state was saved from other data, or the data was rebuilt since", advice)
        for name, value in self._settings.items():
            if state[name] != value:
                raise TokError(
                    f"the state was saved with {name} {state[name]}, and this loader has {value}", advice
                )
        epoch, rows, count = state["epoch"], state["rows"], self._mixture.count
        if not (isinstance(epoch, int) and isinstance(rows, int) and epoch >= 0 and 0 <= rows <= count):
            raise TokError(
                f"the state is damaged: epoch {epoch!r}, rows {rows!r}", "Use an earlier checkpoint."
            )
        if (saved := state.get("step_rows", self._share.step_rows)) != self._share.step_rows and rows:
            if dataclasses.replace(self._share, batch_size=saved, world_size=1).steps(count - rows):
                raise TokError(
                    f"with buckets, a resume in mid-epoch must keep world_size × batch_size at {saved}",
                    "Keep that product, or resume from the end of an epoch.",
                )
            rows = count
        self._move(epoch, rows, restored=True)

    def stats(self) -> dict[str, Any]:
        """How long the trainer has waited since the first batch, and which documents the task left out."""
        elapsed = self._until - self._since
        return {
            "batches": self._handed,
            "first_batch_seconds": self._first_wait,
            "wait_seconds": self._waited,
            "elapsed_seconds": elapsed,
            "wait_fraction": self._waited / elapsed if elapsed else 0.0,
            **self._left_out,
        }

    def as_torch_dataset(self) -> Any:
        """An IterableDataset of whole batches, for DataLoader(batch_size=None)."""
        from tok.loader.torch_dataset import BatchDataset

        return BatchDataset(self)

    def _serve_all_ranks(self) -> None:
        """From here on a batch is a whole step, for a wrapper that deals it out to the ranks itself."""
        if self._share.world_size > 1:
            self._stop(wait=False)
            self._share = dataclasses.replace(
                self._share, batch_size=self._share.step_rows, rank=0, world_size=1
            )

    def close(self) -> None:
        """End the threads and free the buffers. The position is kept, and reading on starts them again."""
        self._stop(wait=True)
        self._device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def report_left_out(sources: list[Rows]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for rows in sources:
        totals.update(rows.left_out)
    if totals["too_long"] or totals["empty"]:
        advice = "; overflow='truncate' keeps the long ones" * bool(totals["too_long"])
        message = (
            f"left out {totals['too_long']:,} documents as too long and {totals['empty']:,} as empty{advice}"
        )
        warnings.warn(message, stacklevel=3)
    return dict(totals)
