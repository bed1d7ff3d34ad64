"""The loader, beside the ways in which people load the same files without it."""

import bisect
import functools
import gc
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tok.base.hashing import key_of, permute
from tok.loader.loading import Loader
from tok.stages.bench.measure import PeakMemory, Run, evict
from tok.store.packed import Packed

MOST_EVICTED_FILES = 2000


@dataclass(frozen=True)
class Loading:
    folder: Path
    batch_size: int

    def timed(self, batches: Iterable[Any], seconds: float, finish: Callable[[], None] = lambda: None) -> Run:
        """Until the batches end or the time is up. The wait for the first is included."""
        packed, count = Packed(self.folder), 0
        with PeakMemory() as memory:
            started = time.perf_counter()
            for _ in batches:
                count += 1
                if time.perf_counter() - started > seconds:
                    break
            finish()
            elapsed = time.perf_counter() - started
        tokens = count * self.batch_size * packed.packing.seq_len
        return Run(elapsed, tokens, tokens * np.dtype(packed.manifest.vocabs[0].dtype).itemsize, memory.bytes)

    def loader(self, **options: Any) -> Loader:
        return Loader(self.folder, self.batch_size, rank=0, world_size=1, **options)

    def warm(self, seconds: float, **options: Any) -> Run:
        """Over as many epochs as fit."""
        with self.loader(**options) as loader:
            first = loader.next_batch()["input_ids"]
            finish: Callable[[], None] = lambda: None  # noqa: E731
            if getattr(first, "is_cuda", False):
                import torch

                finish = functools.partial(torch.cuda.synchronize, first.device)
            return self.timed(iter(loader.next_batch, None), seconds, finish)

    def evict(self) -> bool:
        gc.collect()  # pages stay while an old reader still maps them
        return evict(sorted(self.folder.glob("*.npy"))[:MOST_EVICTED_FILES])

    def one_epoch(self, seconds: float, shuffle: bool) -> Run:
        with self.loader(shuffle=shuffle) as loader:
            return self.timed(loader, seconds)

    def row_by_row(self) -> Iterator[tuple[Any, Any]]:
        """One epoch, in which every row is a random read of a memory map."""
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
        """The share of its time that a trainer would wait, whose step holds the GIL half of the time."""
        with self.loader(device=device) as loader:
            while loader.stats()["elapsed_seconds"] < seconds or loader.stats()["batches"] < 3:
                loader.next_batch()
                busy_until = time.perf_counter() + step_seconds / 2
                while time.perf_counter() < busy_until:
                    pass
                time.sleep(step_seconds / 2)
            return float(loader.stats()["wait_fraction"])


class _MappedRows:
    def __init__(self, folder: Path) -> None:
        packed = Packed(folder)
        self._starts = packed.starts.tolist()
        self._tokens = functools.cache(lambda file: packed.array(packed.layout(file)[0]))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def row(self, index: int) -> Any:
        file = bisect.bisect_right(self._starts, index) - 1
        return self._tokens(file)[index - self._starts[file]]

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        row = self.row(index).astype(np.int64)
        return row[:-1], row[1:]
