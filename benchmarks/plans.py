"""Many sources against one, in batches of 32 × 1,024; and a resume at either end of a trillion tokens."""

import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np

import tok
from benchmarks.harness import WORK, Results, english_shards, interleaved

SOURCES, FOLDERS, BATCH = 20, 1000, 32


def sources() -> tuple[Path, list[Path]]:
    """One folder, and twenty that together hold as many rows: each is the same shards, packed with its own seed."""
    shards, home = english_shards(1), WORK / "plans"
    parts = [home / f"source-{seed}" for seed in range(SOURCES)]
    for seed, part in enumerate(parts):
        tok.pack(shards, 1024, out=part, seed=seed, force=True)
    tok.pack(english_shards(SOURCES), 1024, out=home / "whole", force=True)
    return home / "whole", parts


def small_folders() -> list[Path]:
    home = WORK / "plans" / "small"
    folders = [home / str(number) for number in range(FOLDERS)]
    if not folders[-1].exists():
        shards = tok.open(english_shards(1))
        texts = [shards.vocab.decode(shards[index]) for index in range(200)]
        tok.shard(texts, tok.learn_vocab(texts, 1000), out=home / "shards", force=True)
        tok.pack(home / "shards", 1024, out=home / "packed", force=True)
        for folder in folders:
            shutil.copytree(home / "packed", folder, dirs_exist_ok=True)
    return folders


def plan_of(parts: list[Path]) -> list[tok.Phase]:
    rising, falling = (dict(zip(parts, weights, strict=True)) for weights in (range(1, 21), range(20, 0, -1)))
    return [
        tok.Phase(rising, tokens="600B"),
        tok.Phase(falling, tokens="300B", ramp=True),
        tok.Phase(dict.fromkeys(parts, 1), tokens="100B"),
    ]


def loader_at(data: Any, share: float, **options: Any) -> tok.Loader:
    loader = tok.Loader(data, BATCH, device="cpu", **options)
    loader.load_state_dict(loader.state_dict() | {"rows": int(share * len(loader)) * BATCH})
    return loader


def check(plan: list[tok.Phase], parts: list[Path]) -> None:
    """Each row of a batch from the ramp is that row of its source."""
    batch = loader_at(plan, 0.7, keys=["source", "row", "input_ids"]).next_batch()
    for source, row, ids in zip(*batch.values(), strict=True):
        assert np.array_equal(tok.Dataset(parts[source])[int(row)]["input_ids"], ids)


def batches_a_second(loader: tok.Loader) -> float:
    count, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < 0.7:
        loader.next_batch()
        count += 1
    return count / elapsed


def resume_seconds(plan: list[tok.Phase], share: float) -> float:
    """From making the loader to its first batch."""
    started = time.perf_counter()
    with loader_at(plan, share) as loader:
        loader.next_batch()
        return time.perf_counter() - started


def measure(results: Results) -> None:
    whole, parts = sources()
    plan = plan_of(parts)
    check(plan, parts)
    phases = {
        f"a plan of 20 sources, phase {phase}": loader_at(plan, share)
        for phase, share in enumerate((0, 0.7, 0.9))
    }
    loaders = {
        "one folder": loader_at(whole, 0),
        **phases,
        "a mixture of 1,000 small folders": loader_at(dict.fromkeys(small_folders(), 1), 0),
    }
    rates = interleaved(
        {name: lambda loader=loader: batches_a_second(loader) for name, loader in loaders.items()}, 11
    )
    results.tables["Plans and mixtures"] = [
        ["data", "batches/s"],
        *([name, f"{rate:,.0f}"] for name, rate in rates.items()),
    ]
    slowest = min(rates[name] for name in phases)
    results.target("a plan's slowest phase, against one folder", slowest / rates["one folder"], 0.9, 1, "×")

    seconds = interleaved(
        {"start": lambda: resume_seconds(plan, 0), "end": lambda: resume_seconds(plan, 0.9999)}, 21
    )
    results.target(
        "a resume at the end of a trillion tokens, against one at the start",
        seconds["end"] / seconds["start"],
        1.1,
        1,
        "×",
        lower=True,
    )
