"""What `tok bench` reports: each stage's figures, the machine that gave them, and which stage is the bottleneck."""

import importlib.metadata
import importlib.util
import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tok.base.sizes import format_duration
from tok.reports.bench.limits import Limit
from tok.reports.bench.measure import StageTiming
from tok.run.machine import usable_cores

SECONDS_WORTH_TUNING = 10
SPREAD_OF_ONE_RUN = 0.25  # is allowed to a stage that had no time for a second
COMPARED = {  # each way of loading, with the one that it is compared with and its name in a sentence
    "load-cold-unshuffled": ("load-cold", "From disk, loading without shuffling"),
    "load-cold-rows": ("load-cold", "From disk, loading a row at a time"),
    "load-unshuffled": ("load", "From memory, loading without shuffling"),
    "load-rows": ("load", "From memory, loading a row at a time"),
    "torch": ("load", "From memory, loading with torch's DataLoader"),
}


@dataclass
class BenchResult:
    """The keys of `tok bench --json`."""

    stages: list[StageTiming] = field(default_factory=list)
    bottleneck: str = ""
    comparisons: list[str] = field(default_factory=list)  # of tok.Loader with the other ways of loading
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
    slowest, *others = sorted(costs, key=costs.__getitem__, reverse=True)
    margins = {name: costs[name] * (stages[name].spread or SPREAD_OF_ONE_RUN) for name in costs}
    tied = [name for name in others if costs[slowest] - costs[name] <= max(margins[slowest], margins[name])]
    *earlier, last = ("reading from the disk" if n == "disk" else f"`tok {n}`" for n in (slowest, *tied))
    names = f"{', '.join(earlier)} and {last}" if tied else last
    verb = "are the bottlenecks, within the spread of one another" if tied else "is the bottleneck"
    scope = "the whole corpus" if stages[slowest].projected_seconds else "the sample"
    if costs[slowest] < SECONDS_WORTH_TUNING:
        advice = "at this size there is nothing to tune"
    else:
        advice = _advice_for(stages[slowest], result.engine)
        advice = f"for the first, {advice}" if tied else advice
    duration = format_duration(costs[slowest])
    return f"{names[0].upper()}{names[1:]} {verb}, at about {duration} for {scope}; {advice}."


def _advice_for(stage: StageTiming, engine: str | None) -> str:
    """Return what would speed a stage up, given what was seen to hold it back."""
    if stage.limit is Limit.OTHER_PROGRAMS:
        return "measure again when the machine is quiet"
    if stage.name == "disk":
        return "move the corpus to a faster disk, or compress it with zstd"
    if stage.name == "vocab":
        return "learn from a smaller --fraction, which `tok vocab --curve` can choose"
    if stage.name == "shard" and engine == "tokenizers":
        return "this vocabulary runs through `tokenizers`, so use one that tok's core covers, or more cores"
    if stage.limit is Limit.CORES and stage.cores_allowed < usable_cores():
        return "raise --workers"
    if stage.limit is Limit.CORES:
        return "run it on more cores, or on several machines with --part or --ray"
    if stage.limit is Limit.DISK:
        return "keep its input and output on a faster disk"
    if stage.limit is None:
        return "measure with more --seconds to see what holds it back"
    return "it left cores idle on the sample, so more cores may not help"


def comparisons_of(stages: Sequence[StageTiming]) -> list[str]:
    """Return a sentence on each other way of loading. It claims no difference that is within the spread."""
    by_name = {stage.name: stage for stage in stages}
    sentences = []
    for name, (baseline_name, subject) in COMPARED.items():
        if name not in by_name:
            continue
        rate, baseline = by_name[name].tokens_per_second, by_name[baseline_name].tokens_per_second
        if not _differ(by_name[name], by_name[baseline_name]):
            verdict = "is not clearly faster or slower, given the spread"
        elif rate > baseline:
            verdict = f"is {rate / baseline:,.1f} times as fast"
        else:
            verdict = f"takes {baseline / rate:,.1f} times as long"
        sentences.append(f"{subject} {verdict}.")
    return sentences


def _differ(*pair: StageTiming) -> bool:
    """Return whether one stage's runs all beat the other's, and its median does by more than either's spread."""
    slower, faster = sorted(pair, key=lambda stage: stage.tokens_per_second)
    if slower.spread is None or faster.spread is None or faster.rate_range[0] <= slower.rate_range[1]:
        return False
    return faster.tokens_per_second > slower.tokens_per_second * (1 + max(slower.spread, faster.spread))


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
