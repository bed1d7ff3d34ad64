"""Times the loader on a packed folder, beside the ways in which people load the same files without it.

Each way is an iterator of batches, and one function times them all.
"""

import bisect
import functools
import gc
import itertools
import math
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tok.base.hashing import key_of, permute
from tok.loader.loader import Loader
from tok.reports.bench.measure import Timing, evict, time_call
from tok.storage.places import Place
from tok.tokens.packed.reader import Packed

MOST_EVICTED_FILES = 2000
MOST_FIRST_WAIT_SHARE = 0.25  # of a run


@dataclass(frozen=True)
class Loading:
    """A packed folder and a batch size, with each way of loading them."""

    folder: Place
    batch_size: int
    cache: Path | None = None  # a scratch folder, if the rows are behind a URL

    def timed(
        self, batches: Iterable[Any], seconds: float, finish: Callable[[], None] = lambda: None
    ) -> Timing:
        """Time the batches until they end or the time is up. The wait for the first is included.

        A long wait for the first extends the time, since the rate would otherwise tell of nothing else.
        """
        packed = Packed(self.folder)

        def load() -> int:
            count, started, enough = 0, time.perf_counter(), seconds
            for _ in batches:
                count, elapsed = count + 1, time.perf_counter() - started
                if count == 1:
                    enough = max(seconds, elapsed / MOST_FIRST_WAIT_SHARE)
                if elapsed > enough:
                    break
            finish()
            return count * self.batch_size * packed.packing.seq_len

        run = time_call(load)
        return replace(run, bytes=run.tokens * np.dtype(packed.manifest.vocabs[0].dtype).itemsize)

    def loader(self, **options: Any) -> Loader:
        return Loader(self.folder, self.batch_size, rank=0, world_size=1, cache=self.cache, **options)

    def warm(self, seconds: float, **options: Any) -> Timing:
        """Time a loader that has started already, over as many epochs as fit."""
        with self.loader(**options) as loader:
            finish = finisher(loader.next_batch())
            return self.timed(iter(loader.next_batch, None), seconds, finish)

    def evict(self) -> bool:
        """Drop the files from the page cache, or from tok's cache for a URL. Return whether that could be done."""
        gc.collect()  # pages stay while an old reader still maps them
        if not isinstance(self.folder, Path):
            assert self.cache is not None
            shutil.rmtree(self.cache, ignore_errors=True)
            return True
        return evict(sorted(self.folder.glob("*.npy"))[:MOST_EVICTED_FILES])

    def one_epoch(self, seconds: float, shuffle: bool) -> Timing:
        with self.loader(shuffle=shuffle) as loader:
            return self.timed(loader, seconds)

    def first_batches(self, count: int) -> Timing:
        with self.loader() as loader:
            return self.timed(itertools.islice(loader, count), math.inf)

    def row_by_row(self) -> Iterator[tuple[Any, Any]]:
        """Yield the batches of one epoch, in which every row is a random read of a memory map."""
        rows = _MappedRows(self.folder)
        for start in range(0, len(rows) - self.batch_size + 1, self.batch_size):
            chosen = permute(key_of("bench"), len(rows), start + np.arange(self.batch_size))
            batch = np.stack([rows.row(index) for index in chosen.tolist()])
            yield batch[:, :-1].astype(np.int64), batch[:, 1:].astype(np.int64)

    def torch_loader(self, **options: Any) -> Iterator[Any]:
        from torch.utils.data import DataLoader

        loader = DataLoader(
            _MappedRows(self.folder), self.batch_size, shuffle=True, drop_last=True, **options
        )
        while True:
            yield from loader

    def waiting(self, step_seconds: float, seconds: float, device: str | None) -> float:
        with self.loader(device=device) as loader:
            return wait_fraction(iter(loader.next_batch, None), step_seconds, seconds)


def finisher(batch: dict[str, Any]) -> Callable[[], None]:
    """Return a function that waits until the device of that batch has done its work."""
    ids = batch["input_ids"]
    if not getattr(ids, "is_cuda", False):
        return lambda: None
    import torch

    return functools.partial(torch.cuda.synchronize, ids.device)


def wait_fraction(batches: Iterator[Any], step_seconds: float, seconds: float) -> float:
    """Return the share of its time that a trainer would wait, if its step holds the GIL half of the time."""
    next(batches)
    steps, waited = 1, 0.0
    started = arrived = time.perf_counter()
    while arrived - started < seconds or steps < 3:
        while time.perf_counter() < arrived + step_seconds / 2:
            pass
        time.sleep(step_seconds / 2)
        asked = time.perf_counter()
        next(batches)
        arrived = time.perf_counter()
        steps, waited = steps + 1, waited + arrived - asked
    return waited / (arrived - started)


class _MappedRows:
    """A plain torch dataset over the memory maps of a packed folder."""

    def __init__(self, folder: Place) -> None:
        packed = Packed(folder)
        self._starts = packed.starts.tolist()
        self._tokens = functools.cache(lambda file: packed.array(packed.arrays_of(file)["tokens"]))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def row(self, index: int) -> Any:
        file = bisect.bisect_right(self._starts, index) - 1
        return self._tokens(file)[index - self._starts[file]]

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        row = self.row(index).astype(np.int64)
        return row[:-1], row[1:]
