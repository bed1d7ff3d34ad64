"""A peer serves shuffled batches of 32 rows as int64 inputs and targets: load.py PACKED CACHE

It answers each line of standard input, a peer's name, with that peer's tokens a second.
"""

import functools
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

BATCH, SECONDS = 32, 0.7
Batches = Iterator[tuple[torch.Tensor, torch.Tensor]]


class Rows:
    def __init__(self, path: Path) -> None:
        self.path = path

    @functools.cached_property
    def array(self) -> np.ndarray:
        return np.asarray(np.load(self.path, mmap_mode="r"))

    def __getstate__(self) -> dict[str, Path]:
        return {"path": self.path}

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.array[index]


class Pairs(Rows):
    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        row = torch.from_numpy(self.array[index].astype(np.int64))
        return row[:-1], row[1:]


def widened(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.from_numpy(rows[:, :-1].astype(np.int64)), torch.from_numpy(rows[:, 1:].astype(np.int64))


def bare(path: Path) -> Batches:
    rows = Rows(path).array
    while True:
        order = np.random.permutation(len(rows))
        yield from (widened(rows[order[at : at + BATCH]]) for at in range(0, len(rows) - BATCH, BATCH))


def dataloader(path: Path, workers: int = 0) -> Batches:
    loader = torch.utils.data.DataLoader(Pairs(path), BATCH, True, num_workers=workers, drop_last=True)
    while True:
        yield from loader


def nanogpt(path: Path) -> Batches:
    """Its method: map the file anew, draw random starts, and stack the slices."""
    length = Rows(path).array.shape[1]
    while True:
        stream = np.memmap(path, np.uint16, "r", offset=128)
        starts = torch.randint(len(stream) - length, (BATCH,)).tolist()
        yield tuple(
            torch.stack(
                [torch.from_numpy(stream[at + shift : at + shift + length].astype(np.int64)) for at in starts]
            )
            for shift in (0, 1)
        )


def grain(path: Path) -> Batches:
    import grain

    batches = grain.MapDataset.source(Rows(path)).shuffle(seed=0).repeat().batch(BATCH, batch_fn=np.stack)
    yield from batches.map(widened).to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))


def litdata(path: Path) -> Batches:
    from litdata import StreamingDataLoader, StreamingDataset, TokensLoader
    from litdata.streaming import Cache

    rows, folder = Rows(path).array, path.with_name("litdata")
    if not (folder / "index.json").exists():
        folder.mkdir(exist_ok=True)
        cache = Cache(str(folder), chunk_bytes="64MB", item_loader=TokensLoader())
        for index, at in enumerate(range(0, len(rows), 64)):
            cache[index] = rows[at : at + 64].ravel().copy()
        cache.done()
        cache.merge()
    dataset = StreamingDataset(
        str(folder), item_loader=TokensLoader(rows.shape[1]), shuffle=True, drop_last=True
    )
    loader = StreamingDataLoader(dataset, batch_size=BATCH, collate_fn=np.stack)
    while True:
        yield from map(widened, loader)


def main(packed: Path, cache: Path) -> None:
    cache.mkdir(exist_ok=True)
    path = cache / "rows.npy"
    np.save(path, np.concatenate([np.load(file) for file in sorted(packed.glob("*.tokens.npy"))]))
    makers = {"bare": bare, "dataloader": dataloader, "nanogpt": nanogpt, "grain": grain, "litdata": litdata}
    makers["dataloader-2"] = functools.partial(dataloader, workers=2)
    running = functools.cache(lambda name: makers[name](path))
    for line in sys.stdin:
        batches = running(line.strip())
        inputs, targets = next(batches)
        for file in filter(Path.is_file, cache.rglob("*")):
            file.read_bytes()  # into the page cache, should the system have dropped it
        assert torch.equal(inputs[:, 1:], targets[:, :-1]) and inputs.dtype == torch.int64
        count, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < SECONDS:
            count += next(batches)[0].numel()
        print("rate", count / elapsed, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
