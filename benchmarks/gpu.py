"""`make test-gpu`: the loader against a pinned DataLoader at its best worker count. It needs no download."""

import functools
from collections.abc import Iterator

import torch

import tok
from benchmarks.harness import HERE, WORK, Results, interleaved
from benchmarks.load import rate
from tok.reports.bench.loaders import Loading
from tok.run.machine import usable_cores


def measure(results: Results) -> None:
    stories = HERE.parent / "sample_data" / "stories" / "train.jsonl"  # the ids' values do not matter here
    tok.shard(
        [stories] * 400, tok.learn_vocab(stories, 1000), out=WORK / "gpu-shards", split="all", force=True
    )
    tok.pack(WORK / "gpu-shards", 1024, out=WORK / "gpu-rows", force=True)
    loading = Loading(WORK / "gpu-rows", 32)

    def pinned(workers: int) -> float:
        def batches() -> Iterator[list[torch.Tensor]]:
            for pair in loading.torch_loader(num_workers=workers, pin_memory=True):
                yield [tensor.to("cuda", non_blocking=True) for tensor in pair]

        next(running := batches())
        return rate(loading.timed(running, 1, torch.cuda.synchronize))

    counts = [count for count in (0, 2, 4, 8, 16) if count <= usable_cores()]
    contenders = {f"DataLoader, {count} workers": functools.partial(pinned, count) for count in counts}
    rates = interleaved({"tok": lambda: rate(loading.warm(1, device="cuda")), **contenders}, 3)
    results.tables[f"Loading to {torch.cuda.get_device_name()}"] = [
        ["loader", "M tokens/s"],
        *([n, f"{r:,.0f}"] for n, r in rates.items()),
    ]
    results.target(
        "loader on a GPU, against a pinned DataLoader",
        rates["tok"] / max(rates[n] for n in contenders),
        5,
        10,
        "×",
    )
