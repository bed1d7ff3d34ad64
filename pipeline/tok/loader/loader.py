"""tok.Loader: data and a task go in, and shuffled batches come out on a device, ahead of the trainer.

A cursor says where the loader stands, and the batch at any position is a pure function of the data and the settings.
So workers may run ahead or be thrown away at any time, and a state is little more than the cursor.
"""

import functools
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, Self

from tok.base.errors import TokError, UsageError, require, require_integer
from tok.base.progress import warn
from tok.base.sizes import counted
from tok.loader.checks import check_steps
from tok.loader.data.sources import DataOptions
from tok.loader.devices.choice import open_device
from tok.loader.devices.device import Batch
from tok.loader.feed import Feed
from tok.loader.fixed import FixedSettings
from tok.loader.integrations.architectures.given import config_of, device_of
from tok.loader.integrations.parallel import find_parallelism
from tok.loader.opening import OpenData, open_data, opened_again
from tok.loader.order.cursor import Cursor
from tok.loader.order.history import ENDLESS, Point, Stint
from tok.loader.order.ranks import find_ranks
from tok.loader.order.regimes import Share
from tok.loader.past import Waits, account_of, as_it_ran, rows_given
from tok.loader.prefetch import Threads
from tok.loader.remote.access import CacheAccess
from tok.loader.resume import resume
from tok.loader.rows.mixture import Shuffling
from tok.loader.state import counts_untrained_rows, frames_of, plain_task_of, state_of, upgrade
from tok.loader.tasks.task import Task
from tok.storage.places import Location
from tok.vocab.vocabulary import Vocab

NOT_A_DATASET = (
    "a tok.Loader gives whole batches and has threads of its own, so it cannot be indexed, pickled or put in a DataLoader",
    "Loop over it as it is, or use DataLoader(loader.as_torch_dataset(), batch_size=None), or tok.Dataset for rows.",
)


class Loader(FixedSettings):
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
        mesh: Any = None,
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
        parallelism = find_parallelism(mesh, model)
        self._usual = opened = open_data(data, task, keys, model, dtype, options, parallelism)
        folders = data if opened.task.KIND == "shards" else None  # lists of ids are not to be kept alive
        self._opened_again = functools.partial(opened_again, opened, folders, config_of(model), options)

        device = device_of(model) if device is None else device
        slots, shapes_vary = num_workers + 2, opened.spec.shapes_vary
        self._device = open_device(device, opened.dtypes, opened.finish, slots, streams, shapes_vary)
        self._ranks = ranks = find_ranks(rank, world_size, parallelism, self._device.rank)
        fill = ranks.world_size > 1 or self._device.needs_full_batches
        self._share = Share(int(batch_size), ranks.rank, ranks.world_size, bool(drop_last), fill, int(lanes))
        self._cursor = Cursor(opened.sources.regimes(self._share), opened.sources.schedule.repeats)
        check_steps(opened, self._cursor.regimes, self._device, on_numpy=device is None)

        self._threads, self._workers = Threads(), (num_workers, prefetch_factor)
        weakref.finalize(self, self._threads.close, wait=False)
        self._use(opened)
        self._batches: Iterator[Batch] | None = None  # from the cursor on
        self._waits, self._warned = Waits(), False

    def _use(self, data: OpenData) -> None:
        largest = max((regime.share for regime in self._cursor.regimes), key=lambda one: one.batch_size)
        read_ahead = self._cache.read_ahead(data.mixture, largest, self._ranks)
        self._data, self._mixture = data, data.mixture
        self._feed = Feed(data, read_ahead, self._device, self._threads, *self._workers)

    def _instead(self, name: str) -> str:
        if name in ("epoch", "step", "phase"):
            return "To move the loader, use set_epoch(), skip() or load_state_dict()."
        advice = "Make a new loader, and give it this one's state_dict() to go on from here."
        return f"{advice} Or give a plan's phase a batch_size of its own." if name == "batch_size" else advice

    @property
    def batch_size(self) -> int:
        """Return the rows in one rank's batch, wherever a phase does not say otherwise."""
        return self._share.batch_size

    @property
    def rank(self) -> int:
        return self._share.rank

    @property
    def world_size(self) -> int:
        """Return the number of ranks that get different rows."""
        return self._share.world_size

    @property
    def num_batches(self) -> int:
        """Return the number of steps in a whole epoch or plan. A plan's past steps count as they really ran."""
        cursor = self._cursor
        return cursor.regimes[0].steps if self._mixture.schedule.repeats else cursor.end_step

    def __len__(self) -> int:
        return self.num_batches

    @property
    def step(self) -> int:
        """Return the number of steps so far, through all epochs and resumes. That is the number of the next batch."""
        return self._cursor.step

    @property
    def epoch(self) -> int:
        """Return the epoch of the last batch, or of the next after `set_epoch`, `load_state_dict` or a new `for`."""
        return self._cursor.epoch

    @property
    def phase(self) -> int:
        """Return the index of the phase in which the last batch ended, or before any, of the one that comes next."""
        cursor = self._cursor
        row = cursor.point().position - 1 if cursor.begun else cursor.next_point().position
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
                f"a new loop leaves {cursor.end_step - cursor.step:,} batches of epoch {cursor.epoch} unread; unless every "
                "rank does the same, they are now in different epochs (set_epoch puts that right)"
            )
        if cursor.loop_needs_next_epoch():
            self._move(cursor.at_epoch(cursor.epoch + 1))

    def _rest_of(self, epoch: int) -> Iterator[Batch]:
        while self._cursor.epoch == epoch and self._cursor.has_step():
            yield self.next_batch()

    def next_batch(self) -> Batch:
        """Return the next batch. After an epoch's last comes the next epoch's first; only a plan has an end."""
        cursor, started = self._cursor, time.perf_counter()
        if not cursor.has_step():
            if not self._mixture.schedule.repeats:
                rows = cursor.point().position
                raise TokError(f"the plan has ended, after {rows:,} rows", "Add a phase to go on.")
            cursor = cursor.at_epoch(cursor.epoch + 1)
            self._move(cursor)
        try:
            if self._batches is None:
                self._ranks.confirm()
                self._batches = self._feed.batches(cursor.regimes, cursor.point())
            batch = next(self._batches)
            waits, until = self._waits, time.perf_counter()
        except BaseException:
            self._stop(wait=False)  # the cursor stands, so trying again repeats this batch
            raise
        # No call follows, and Python delivers a Ctrl-C only at a call or a loop: the cursor moves with the return.
        if waits.batches:
            waits.seconds += until - started
        else:
            waits.first_seconds, waits.since = until - started, until
        waits.batches, waits.until = waits.batches + 1, until
        cursor.step += 1
        return batch

    def skip(self, steps: int) -> None:
        """Step over so many batches without reading them. They keep their step numbers. Call it on every rank."""
        require_integer("steps", steps, 0)
        require(steps < ENDLESS // 2, f"cannot skip {steps:,} steps", "Skip fewer.")
        cursor = self._cursor
        require(
            not steps or cursor.find(cursor.step + int(steps) - 1),
            f"cannot skip {counted(steps, 'step')}: the plan has only {cursor.end_step - cursor.step:,} more",
            "Skip fewer, or add a phase.",
        )
        if steps:
            self._move(cursor.after_skipping(int(steps)))

    def batch_at(self, step: int, *, rank: int | None = None) -> Batch:
        """Return the batch that ran at that step, or that will. It is this rank's, or that of `rank`.

        Steps count from 0 through all epochs. The loader does not move.
        """
        rank = self.rank if rank is None else rank
        require_integer("rank", rank, 0)
        stint, point = self._find(step)
        require(
            rank < stint.world_size,
            f"step {step:,} has {counted(stint.world_size, 'rank')}, so it has no batch for rank {rank}",
            f"Pass a rank below {stint.world_size}.",
        )
        require(
            self._device.rank in (None, (rank, stint.world_size)),
            f"this sharding cannot hold the batch of rank {rank} of {stint.world_size}",
            "Load the state into a loader without a device, and ask that.",
        )
        if stint.kind == "assumed":
            warn(
                "the state does not say how its earlier steps ran, so they are counted as if they all had the batch "
                f"size {stint.batch_size:,} and the world size {stint.world_size:,}"
            )
        schedule, regime = as_it_ran(self._data, self._cursor, stint, point)
        fill = stint.world_size > 1 or self._device.needs_full_batches
        regime = regime._replace(share=replace(regime.share, rank=int(rank), fill=fill))
        if self._feed.read_ahead.serves_one_position:
            self._stop(wait=True)
        return self._feed.one(schedule, regime, point, stint.stop)

    def world_size_at(self, step: int) -> int:
        """Return how many ranks that step had, or will have."""
        return self._find(step)[0].world_size

    def _find(self, step: int) -> tuple[Stint, Point]:
        require_integer("step", step, 0)
        if found := self._cursor.find(int(step)):
            return found
        raise UsageError(
            f"there is no step {step:,}: the plan has {counted(len(self), 'step')}", "Steps count from 0."
        )

    def _move(self, cursor: Cursor) -> None:
        if cursor.next_point() != self._cursor.next_point():
            self._stop(wait=False)
        self._cursor = cursor

    def _stop(self, wait: bool) -> None:
        self._batches = None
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
            self._move(self._cursor.at_epoch(int(epoch)))

    def state_dict(self) -> dict[str, Any]:
        """Return the loader's state, which is small, fit for JSON, and the same on every rank."""
        return state_of(self._data, self._share, self._cursor)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a state. Under a plan, it may be the state of a mixture with the first phase's weights."""
        saved, data = upgrade(state, self._usual), self._usual
        if counts_untrained_rows(saved, data):
            data = self._opened_again(data.task)
            warn(
                "the state counts conversations that max_length cuts down to nothing to train on, so this run keeps "
                "their rows; a batch of those alone has a loss of NaN. A run that starts afresh leaves them out."
            )
        elif plain_task := plain_task_of(saved, data):
            data = self._opened_again(plain_task)
            if frames_of(data) != frames_of(self._usual):
                warn(
                    "the state was saved without the special tokens that the model expects, so this run goes on "
                    "without them, with the same rows. A run that starts afresh has them."
                )
        schedule, cursor = resume(saved, data, self._share)
        if data is not self._data:
            self._stop(wait=True)
            self._use(data)
        if schedule.phases != self._mixture.schedule.phases:
            self._stop(wait=False)  # what was made ahead was dealt in another way
            self._mixture.schedule = schedule
        self._move(cursor)

    def stats(self) -> dict[str, Any]:
        """Return how long the trainer has waited since its first batch, the task's account, and what each source gave."""
        sources, in_tokens = self._data.sources, self._data.task.KIND == "packed"
        return {
            **self._waits.stats(),
            **self._cache.stats(),
            **sources.counts_by_cause(),
            "account": account_of(self._data, self._cursor).as_dict(),
            "sources": sources.drawn(rows_given(self._data, self._cursor), in_tokens),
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
        self._ranks.confirm()
        cursor = self._cursor
        steps = self._feed.batches([regime.for_all_ranks() for regime in cursor.regimes], cursor.point())
        while cursor.has_step():
            step = cursor.step
            yield next(steps), state_of(self._data, self._share, cursor, further=1)
            if self._cursor is not cursor or cursor.step != step:
                raise TokError(
                    "the loader was moved inside a loop of Accelerate's", "Start a new loop after that."
                )
            cursor.step += 1
        self._stop(wait=False)

    def __getitem__(self, index: object) -> NoReturn:
        raise UsageError(*NOT_A_DATASET)

    def __reduce__(self) -> NoReturn:
        raise UsageError(*NOT_A_DATASET)

    def close(self) -> None:
        """End the threads and free the buffers. The position is kept, and reading on starts them again."""
        self._stop(wait=True)
        self._device.close()
        self._feed.read_ahead.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
