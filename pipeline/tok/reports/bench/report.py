"""What `tok bench` reports: each stage's figures, the machine that gave them, and which stage is the bottleneck."""

import importlib.metadata
import importlib.util
import os
import platform
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tok.base.sizes import format_duration
from tok.reports.bench.measure import StageTiming
from tok.run.machine import usable_cores


@dataclass
class BenchResult:
    """The keys of `tok bench --json`."""

    stages: list[StageTiming] = field(default_factory=list)
    bottleneck: str = ""
    engine: str | None = None  # that makes the ids
    batch_size: int = 0
    sample_bytes: int = 0
    sample_copies: int = 1
    ids_equal: bool | None = None  # to those of `tokenizers`
    cache_evicted: bool | None = None
    step_ms: float | None = None
    wait_fraction: float | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    machine: dict[str, Any] = field(default_factory=lambda: _machine())
    versions: dict[str, str] = field(default_factory=lambda: _versions())


def bottleneck_of(result: BenchResult, has_vocab: bool) -> str:
    """Return a sentence that names the slowest stage, and what would speed it up."""
    stages = {stage.name: stage for stage in result.stages}
    if result.wait_fraction is not None and result.wait_fraction > 0.05:
        return (
            f"Loading is the bottleneck: a step of {result.step_ms:g} ms waits {result.wait_fraction:.0%} of the time; "
            "raise the loader's num_workers and prefetch_factor, or keep the rows on a faster disk."
        )
    costs = {
        name: stages[name].projected_seconds or stages[name].seconds
        for name in ("disk", "vocab", "shard", "pack")
        if name in stages and (name != "vocab" or has_vocab)
    }
    if not costs:
        return "Only loading could be measured, and it is no bottleneck for a model that takes fewer tokens a second."
    slowest = max(costs, key=costs.__getitem__)
    advice = {
        "disk": "move the corpus to a faster disk, or compress it with zstd",
        "vocab": "learn from a smaller --fraction, which `tok vocab --curve` can choose",
        "shard": "give it more cores with --workers, --part or --ray",
        "pack": "write to a faster disk, or spread it with --part or --ray",
    }[slowest]
    if slowest == "shard" and result.engine == "tokenizers":
        advice = "this vocabulary runs through `tokenizers`, so use one that tok's core covers, or more cores"
    if costs[slowest] < 10:
        advice = "at this size there is nothing to tune"
    name = "Reading from the disk" if slowest == "disk" else f"`tok {slowest}`"
    scope = "the whole corpus" if stages[slowest].projected_seconds else "the sample"
    return f"{name} is the bottleneck, at about {format_duration(costs[slowest])} for {scope}; {advice}."


def _machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    model = (
        info.read_text().partition("model name")[2].partition("\n")[0].lstrip("\t :") if info.exists() else ""
    )
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": model or platform.processor(),
        "cores": usable_cores(),
        "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
    }


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("tok-pipeline", "numpy", "tokenizers", "msgspec", "torch"):
        found = next(iter(importlib.metadata.distributions(name=name)), None)
        if found:
            versions[name.removesuffix("-pipeline")] = found.version
    return versions
