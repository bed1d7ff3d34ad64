"""tok.Loader: data and a task go in, and shuffled batches come out on a device, ahead of the trainer.

A cursor says where the loader stands, and the batch at any position is a pure function of the data and the settings.
So workers may run ahead or be thrown away at any time, and a state is little more than the cursor.
"""

import dataclasses
import functools
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self

from tok.base.errors import TokError, UsageError, require, require_integer
from tok.base.progress import warn
from tok.base.sizes import counted
from tok.loader.batches import Batches, rows_read_before
from tok.loader.data.sources import DataOptions
from tok.loader.devices.choice import open_device
from tok.loader.devices.device import Batch
from tok.loader.integrations.models import config_of, device_of
from tok.loader.opening import open_data, with_untrained_rows
from tok.loader.order.cursor import Cursor, Share
from tok.loader.order.ranks import find_rank
from tok.loader.prefetch import Threads, prefetch
from tok.loader.remote.access import CacheAccess
from tok.loader.resume import resume
from tok.loader.rows.mixture import Shuffling
from tok.loader.state import counts_untrained_rows, state_of, upgrade
from tok.loader.tasks.task import Task
from tok.storage.places import Location
from tok.vocab.vocabulary import Vocab

TOKENS_AHEAD = 1 << 21
FEWEST_BATCHES_AHEAD, MOST_BATCHES_AHEAD = 3, 128
NOT_A_DATASET = (
    "a tok.Loader gives whole batches and has threads of its own, so it cannot be indexed, pickled or put in a DataLoader",
    "Loop over it as it is, or use DataLoader(loader.as_torch_dataset(), batch_size=None), or tok.Dataset for rows.",
)


class Loader:
    """The batches of a task: shuffled, made ahead, and exactly resumable. docs/loader.md describes each argument.

    for batch in tok.Loader("tok-out/packed", batch_size=8):
        inputs, targets = batch["input_ids"], batch["targets"]
    """

    def __init__(
        self,
        data: Any,
        batch_size: int,
        *,
        seq_len: int | None = None,
        task: Task | None = None,
        keys: Sequence[str] | None = None,
        model: Any = None,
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
        lanes: int = 1,
        cache: Location | None = None,
        cache_size: int | str | None = None,
    ) -> None:
        require_integer("batch_size", batch_size, 1)
        require_integer("shuffle_buffer", shuffle_buffer, 1)
        require_integer("num_workers", num_workers, 0)
        require_integer("prefetch_factor", 1 if prefetch_factor is None else prefetch_factor, 1)
        require_integer("streams", streams, 1)
        require_integer("lanes", lanes, 1)
        self._cache = CacheAccess(cache, cache_size)
        shuffling = Shuffling(bool(shuffle), int(seed), int(shuffle_buffer))
        options = DataOptions(self._cache, shuffling, seq_len, int(lanes))
        self._usual = opened = open_data(data, task, keys, model, dtype, options)
        folders = data if opened.task.KIND == "shards" else None  # lists of ids are not to be kept alive
        self._with_untrained_rows = functools.partial(
            with_untrained_rows, opened, folders, config_of(model), options
        )

        device = device_of(model) if device is None else device
        slots, shapes_vary = num_workers + 2, opened.spec.shapes_vary
        self._device = open_device(device, opened.dtypes, opened.finish, slots, streams, shapes_vary)
        self.batch_size = int(batch_size)
        self.rank, self.world_size = find_rank(rank, world_size, self._device.rank)
        fill = self.world_size > 1 or self._device.needs_full_batches
        self._share = Share(self.batch_size, self.rank, self.world_size, drop_last, fill, int(lanes))
        self._data, self._mixture = opened, opened.mixture
        self._cursor = Cursor(self._mixture.count, self._share)
        self._check(on_numpy=device is None)

        self._read_ahead = self._cache.read_ahead(self._mixture, self._share)
        self._workers = min(num_workers, self._read_ahead.most_workers)
        self._steps_ahead = prefetch_factor or self._usual_steps_ahead() * max(1, num_workers)
        self._feed: Iterator[Batch] | None = None  # the batches from the cursor on
        self._threads = Threads()
        weakref.finalize(self, self._threads.close, wait=False)
        self._warned = False
        self._handed, self._waited, self._first_wait, self._since, self._until = 0, 0.0, 0.0, 0.0, 0.0

    def _check(self, on_numpy: bool) -> None:
        require(
            not (on_numpy and self._data.spec.has_bfloat16),
            "numpy has no bfloat16 for the attention mask",
            "Pass device='cpu'.",
        )
        require(
            not (self._device.needs_full_batches and self._data.spec.shapes_vary),
            "a JAX sharding needs the same number of lines in every batch, and the same width on every process",
            "Use layout='packed', or for pairs pad_to='max'.",
        )
        if not self.num_batches:
            ranks = f" on each of {self.world_size} ranks" if self.world_size > 1 else ""
            raise TokError(
                f"an epoch would have no batch: the data has {counted(self._mixture.count, 'row')}, "
                f"and a batch takes {self.batch_size:,}{ranks}",
                "Lower batch_size, pass drop_last=False, or use more data or shorter rows.",
            )
        if not self._share.drop_last and self._data.sources.has_uneven_epochs():
            warn(
                "an epoch of a weighted mixture repeats some rows and leaves others out, even with "
                "drop_last=False; to see every row once, give the folders as a list"
            )

    def _usual_steps_ahead(self) -> int:
        row_cells = sum(self._mixture.first.widths)
        if self._data.spec.has_square_mask:
            row_cells *= row_cells
        steps = TOKENS_AHEAD // (self.batch_size * row_cells)
        return min(MOST_BATCHES_AHEAD, max(FEWEST_BATCHES_AHEAD, steps))

    @property
    def num_batches(self) -> int:
        """Return the number of batches that each rank gets in a whole epoch or plan."""
        return self._share.steps(self._mixture.count)

    def __len__(self) -> int:
        return self.num_batches

    @property
    def epoch(self) -> int:
        """Return the epoch of the last batch, or of the next after `set_epoch`, `load_state_dict` or a new `for`."""
        return self._cursor.epoch

    @property
    def phase(self) -> int:
        """Return the index of the phase in which the last batch ended, or before any, of the one that comes next."""
        row = self._cursor.position - 1 if self._cursor.begun else self._cursor.position
        return self._mixture.schedule.phase_at(row)

    @functools.cached_property
    def vocabs(self) -> dict[str, Vocab]:
        """Return the vocabulary of each field."""
        return self._mixture.vocabs()

    @property
    def vocab(self) -> Vocab | None:
        """Return the vocabulary: the target's where there are two, and None for lists of ids."""
        return next(reversed(self.vocabs.values()), None)

    @property
    def labels(self) -> dict[str, list[str]]:
        """Return, for each kept column that is not numeric, the label that each number stands for."""
        return self._mixture.first.labels()

    def __iter__(self) -> Iterator[Batch]:
        self._begin_loop()
        return self._rest_of(self._cursor.epoch)

    def _begin_loop(self) -> None:
        cursor = self._cursor
        if not self._mixture.schedule.repeats:  # a plan goes on where it stopped
            if not cursor.has_step():
                warn("the plan has been read to its end, so this loop is empty")
            return
        if cursor.begun and cursor.has_step() and self.world_size > 1 and not self._warned:
            self._warned = True
            warn(
                f"a new loop leaves {cursor.steps_left():,} batches of epoch {cursor.epoch} unread; unless every "
                "rank does the same, they are now in different epochs (set_epoch puts that right)"
            )
        if cursor.loop_needs_next_epoch():
            self._move(cursor.epoch + 1, 0)

    def _rest_of(self, epoch: int) -> Iterator[Batch]:
        while self._cursor.epoch == epoch and self._cursor.has_step():
            yield self.next_batch()

    def next_batch(self) -> Batch:
        """Return the next batch. After an epoch's last comes the next epoch's first; only a plan has an end."""
        cursor, started = self._cursor, time.perf_counter()
        if not cursor.has_step():
            if not self._mixture.schedule.has_epoch(cursor.epoch + 1):
                raise TokError(f"the plan has ended, after {cursor.position:,} rows", "Add a phase to go on.")
            self._move(cursor.epoch + 1, 0)
        try:
            if self._feed is None:
                self._feed = self._start(self._share)
            batch = next(self._feed)
            position, until = cursor.after_step(), time.perf_counter()
        except BaseException:
            self._feed = None  # the cursor stands, so trying again repeats this batch
            self._threads.close(wait=False)
            raise
        # No call follows, and Python delivers a Ctrl-C only at a call or a loop: the cursor moves with the return.
        if self._handed:
            self._waited += until - started
        else:
            self._first_wait, self._since = until - started, until
        self._handed, self._until = self._handed + 1, until
        cursor.position = position
        return batch

    def batch_at(self, step: int) -> Batch:
        """Return this rank's batch at that step, counted from 0 through all epochs. The loader does not move."""
        require_integer("step", step, 0)
        epoch, step_in_epoch = divmod(int(step), self.num_batches)
        require(
            self._mixture.schedule.has_epoch(epoch),
            f"there is no step {step:,}: the plan has {counted(self.num_batches, 'step')}",
            "Steps count from 0.",
        )
        if self._read_ahead.serves_one_position:
            self._stop(wait=True)
        batches = Batches(self._data, self._share, self._device, self._read_ahead.start(None))
        return batches.one(epoch, step_in_epoch * self._share.step_rows)

    def _start(self, share: Share) -> Iterator[Batch]:
        """Start the threads, and return the batches from the cursor on."""
        self._threads.close(wait=False)
        bundle_steps = max(1, self._steps_ahead // (2 * max(1, self._workers)))
        bundle_steps = min(bundle_steps, self._read_ahead.most_bundle_steps)
        batches = Batches(
            self._data, share, self._device, self._read_ahead.start(self._threads), bundle_steps
        )
        bundles = batches.bundles(self._cursor.epoch, self._cursor.position)
        workers = self._threads.pool(self._workers, "tok-loader") if self._workers else None
        return prefetch(bundles, batches.make, workers, self._steps_ahead // bundle_steps)

    def _move(self, epoch: int, position: int, *, restored: bool = False) -> None:
        cursor = self._cursor
        feed_is_at = (cursor.epoch, cursor.position) if cursor.has_step() else (cursor.epoch + 1, 0)
        if (epoch, position) != feed_is_at:
            self._stop(wait=False)
        cursor.move(epoch, position, restored=restored)

    def _stop(self, wait: bool) -> None:
        self._feed = None
        self._threads.close(wait)

    def set_epoch(self, epoch: int) -> None:
        """Go to the start of that epoch. An epoch that was just restored keeps its position instead."""
        require_integer("epoch", epoch, 0)
        require(
            self._mixture.schedule.has_epoch(epoch),
            f"a plan is one epoch, so it has no epoch {epoch}",
            "To read on, add a phase.",
        )
        if not self._cursor.hold(epoch):
            self._move(int(epoch), 0)

    def state_dict(self) -> dict[str, Any]:
        """Return the loader's state, which is small, fit for JSON, and the same on every rank."""
        return state_of(self._data, self._share.step_rows, self._cursor.epoch, self._cursor.position)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a state. Under a plan, it may be the state of a mixture with the first phase's weights."""
        saved, data = upgrade(state, self._usual), self._usual
        if counts_untrained_rows(saved, data):
            data = self._with_untrained_rows()
            warn(
                "the state counts conversations that max_length cuts down to nothing to train on, so this run keeps "
                "their rows; a batch of those alone has a loss of NaN. A run that starts afresh leaves them out."
            )
        schedule, epoch, position = resume(saved, data, self._share)
        if data is not self._data:
            self._stop(wait=True)
            self._data, self._mixture = data, data.mixture
            self._cursor = Cursor(self._mixture.count, self._share)
            self._read_ahead = self._cache.read_ahead(self._mixture, self._share)
        if schedule.phases != self._mixture.schedule.phases:
            self._stop(wait=False)  # what was made ahead was dealt in another way
            self._mixture.schedule = schedule
        self._move(epoch, position, restored=True)

    def stats(self) -> dict[str, Any]:
        """Return how long the trainer has waited since its first batch, the task's account, and what each source gave."""
        sources, in_tokens = self._data.sources, self._data.task.KIND == "packed"
        rows_read = rows_read_before(self._data, self._share, self._cursor.epoch, self._cursor.position)
        elapsed = self._until - self._since
        return {
            "batches": self._handed,
            "first_batch_seconds": self._first_wait,
            "wait_seconds": self._waited,
            "elapsed_seconds": elapsed,
            "wait_fraction": self._waited / elapsed if elapsed else 0.0,
            **self._cache.stats(),
            **sources.counts_by_cause(),
            "account": sources.account().as_dict(),
            "sources": sources.drawn(rows_read, in_tokens),
        }

    def as_torch_dataset(self) -> Any:
        """Return an IterableDataset of whole batches, for DataLoader(batch_size=None)."""
        from tok.loader.integrations.torch_dataset import BatchDataset

        return BatchDataset(self, self._steps_of_all_ranks)

    def _steps_of_all_ranks(self) -> Iterator[tuple[Batch, dict[str, Any]]]:
        """Yield each whole step of one loop with the state after it, for a wrapper that reads ahead and deals it out.

        A step counts as handed out only when the next is asked for.
        """
        require(
            self._data.spec.has_line_per_row and (self.world_size == 1 or "use_cache" not in self._data.keys),
            "Accelerate can deal out only tensors that have a line for each row, and these batches hold more",
            "Use the loader as it is, without prepare().",
        )
        self._begin_loop()
        self._stop(wait=False)
        cursor, share = self._cursor, self._share
        steps = self._start(dataclasses.replace(share, batch_size=share.step_rows, rank=0, world_size=1))
        while cursor.has_step():
            place = cursor.epoch, cursor.position
            yield next(steps), state_of(self._data, share.step_rows, cursor.epoch, cursor.after_step())
            if place != (cursor.epoch, cursor.position):
                raise TokError(
                    "the loader was moved inside a loop of Accelerate's", "Start a new loop after that."
                )
            cursor.position = cursor.after_step()
        self._stop(wait=False)

    def __getitem__(self, index: object) -> NoReturn:
        raise UsageError(*NOT_A_DATASET)

    def __reduce__(self) -> NoReturn:
        raise UsageError(*NOT_A_DATASET)

    def close(self) -> None:
        """End the threads and free the buffers. The position is kept, and reading on starts them again."""
        self._stop(wait=True)
        self._device.close()
        self._read_ahead.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
