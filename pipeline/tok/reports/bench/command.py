"""`tok bench`: find what there is to measure, and share the time out among the stages.

Each stage gets a fixed share of --seconds. The corpus is sampled to a size that fits, and loading is measured on
the larger of the user's packed folder and the sample's.
"""

import functools
import importlib.util
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tok.base.progress import Reporter
from tok.loader.data.phase import is_plan_file
from tok.loader.loader import Loader
from tok.reports.bench.loaders import Loading
from tok.reports.bench.measure import FEWEST_ROUNDS, StageTiming, Timing, interleave, repeat, summarize
from tok.reports.bench.planned import bench_plan
from tok.reports.bench.preparing import Preparing
from tok.reports.bench.report import BenchResult, bottleneck_of, comparisons_of
from tok.reports.bench.subject import find_subject, take_sample
from tok.reports.options import BenchOptions
from tok.run.machine import usual_workers
from tok.stages.staleness import warn_if_stale
from tok.storage.places import Place
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader
from tok.vocab.finding import load_vocab, vocab_fields

SAMPLE_BYTES_PER_SECOND = 5_000_000  # of --seconds, for each pair of cores
SLOW_ENGINE = 25  # how much smaller the sample is when `tokenizers` makes the ids
TORCH_FROM_SECONDS = 10  # importing torch alone takes several
ORDER = ("disk", "read", "vocab", "shard", "tokenizers", "pack")

_Way = tuple[str, Callable[[float], Timing]]  # what it is, and a run of it for at most so many seconds


def bench(path: Place, program: Sequence[str], options: BenchOptions) -> BenchResult:
    """Measure each stage. `program` is the `tok` command, and it writes to a scratch folder on the same disk."""
    reporter = Reporter(options.progress)
    seconds, device = options.seconds, options.device
    if is_plan_file(path):
        return bench_plan(path, options, reporter)
    subject = find_subject(path)
    if device is not None:
        Loader([[0, 0]], 1, seq_len=1, device=device, rank=0, world_size=1)  # a wrong one fails now, not last
    warn_if_stale(subject.folders, reporter)
    result = BenchResult(step_ms=options.step_ms, warnings=reporter.warnings)
    beside = subject.folders[0].parent
    is_writable = isinstance(beside, Path) and os.access(beside, os.W_OK)
    with tempfile.TemporaryDirectory(prefix=".tok-bench-", dir=str(beside) if is_writable else None) as name:
        preparing = Preparing(subject, program, Path(name), options.workers or usual_workers())
        packed, share = _prepare(preparing, seconds, result, reporter)
        if packed is not None:
            result.batch_size = min(options.batch_size, len(Packed(packed)))
            loading = Loading(packed, result.batch_size, Path(name, "cache"))
            measure = _load if isinstance(packed, Path) else _load_remote
            with reporter.relaying_warnings():
                measure(loading, seconds, device, result, reporter)
            _project_epochs(result.stages, Packed(packed).manifest.tokens / share if share else None)
    result.bottleneck = bottleneck_of(result, subject.vocab is not None)
    return result


def _prepare(
    preparing: Preparing, seconds: float, result: BenchResult, reporter: Reporter
) -> tuple[Place | None, float]:
    """Measure all but loading. Return the packed folder to measure that on, and its share of the corpus."""
    subject, stages = preparing.subject, result.stages
    shards, share = ShardReader(subject.shards) if subject.shards else None, 1.0
    wanted = seconds * SAMPLE_BYTES_PER_SECOND * min(8, max(1, preparing.workers // 2))
    if vocab := subject.shards or subject.vocab:
        result.engine = _engine_of(vocab)
    sample_bytes = wanted / SLOW_ENGINE if result.engine == "tokenizers" else wanted
    reporter.step("sampling", None)
    sample = take_sample(subject, int(sample_bytes), preparing.scratch, result.notes)
    if sample:
        result.sample_bytes, result.sample_copies = sample.size, sample.copies
        reporter.step("measuring shard", None)
        stages.append(preparing.shard(sample, 0.18 * seconds))
        shards, share = ShardReader(preparing.scratch / "shard"), sample.corpus_share or 0.0
        reporter.step("measuring read and vocab", None)
        stages.append(preparing.disk(sample, shards.manifest.tokens, 0.02 * seconds))
        stages.append(preparing.read(sample, shards.manifest.tokens, 0.03 * seconds))
        stages.append(preparing.vocab(sample, shards.manifest.tokens, 0.15 * seconds))
        reporter.step("measuring tokenizers", None)
        baseline, result.ids_equal = preparing.tokenizers(sample, shards, 0.04 * seconds)
        stages.append(baseline)
        if not result.ids_equal:
            reporter.warn(
                "the ids differ from those of `tokenizers`; tok follows 0.23, and 1.0 differs on a few characters"
            )
    candidates = [subject.packed] if subject.packed else []
    if shards is None or (sample is None and shards.manifest.tokens > 2 * wanted):
        result.notes.append("Packing is not measured: there are no shards of a size that fits the time.")
    elif "eos" not in shards.manifest.vocabs[0].ids and not subject.packed:
        result.notes.append(
            "Packing is not measured: the vocabulary has no end token. Run `tok pack --eos` first."
        )
    else:
        reporter.step("measuring pack", None)
        stages.append(preparing.pack(shards, 0.12 * seconds, share or None))
        candidates.append(preparing.scratch / "pack")
    stages.sort(key=lambda stage: ORDER.index(stage.name))
    if subject.packed and not isinstance(subject.packed, Path):
        return subject.packed, 1.0
    largest = max(candidates, key=lambda folder: Packed(folder).manifest.tokens, default=None)
    return largest, 1.0 if largest == subject.packed else share


def _engine_of(folder: Place) -> str:
    """Return the engine that runs the first field's vocabulary."""
    return load_vocab(folder, field=next(iter(vocab_fields(folder)), None)).engine


def _load(
    loading: Loading, seconds: float, device: str | None, result: BenchResult, reporter: Reporter
) -> None:
    result.cache_evicted = loading.evict()
    if result.cache_evicted:
        reporter.step("measuring loading from disk", None)
        result.stages += _cold_stages(loading, 0.16 * seconds)
    else:
        result.notes.append("The page cache cannot be evicted here, so there are no cold figures.")
    has_torch = importlib.util.find_spec("torch") is not None
    with_torch = has_torch and bool(device or seconds >= TORCH_FROM_SECONDS)
    if with_torch:
        reporter.step("importing torch", None)
        import torch

        if device is None and torch.cuda.is_available():
            device = "cuda"
    elif has_torch:
        result.notes.append(
            f"torch's DataLoader and the GPU are measured from --seconds {TORCH_FROM_SECONDS}."
        )
    reporter.step("measuring loading from memory", None)
    result.stages += _warm_stages(loading, 0.04 * seconds, with_torch, device)
    result.comparisons = comparisons_of(result.stages)
    if result.step_ms:
        reporter.step("simulating training", None)
        result.wait_fraction = loading.waiting(result.step_ms / 1000, 0.1 * seconds, device)


def _cold_stages(loading: Loading, seconds: float) -> list[StageTiming]:
    """Time each way of loading from the disk, in about `seconds` for them all."""
    ways: dict[str, _Way] = {
        "load-cold": ("tok.Loader, shuffled", lambda most: loading.one_epoch(most, True)),
        "load-cold-unshuffled": ("tok.Loader, in order", lambda most: loading.one_epoch(most, False)),
        "load-cold-rows": ("a row-by-row shuffle", lambda most: loading.timed(loading.row_by_row(), most)),
    }

    def evicted_first(load: Callable[[float], Timing]) -> Timing:
        loading.evict()
        return load(seconds / len(ways) / FEWEST_ROUNDS)

    calls = {name: functools.partial(evicted_first, load) for name, (_, load) in ways.items()}
    runs = interleave(calls, seconds)
    return [summarize(name, f"{what}, cold", runs[name]) for name, (what, _) in ways.items()]


def _warm_stages(loading: Loading, seconds: float, with_torch: bool, device: str | None) -> list[StageTiming]:
    """Time each way of loading from memory, in about `seconds` for each."""
    ways: dict[str, _Way] = {
        "load": ("tok.Loader, shuffled, warm", loading.warm),
        "load-unshuffled": ("tok.Loader, in order, warm", lambda most: loading.warm(most, shuffle=False)),
        "load-rows": ("a row-by-row shuffle, warm", lambda most: loading.timed(loading.row_by_row(), most)),
    }
    if with_torch:
        what = "torch's DataLoader, shuffled, warm"
        ways["torch"] = (what, lambda most: loading.timed(loading.torch_loader(), most))
    if with_torch and device:
        ways["device"] = (f"tok.Loader, to {device}", lambda most: loading.warm(most, device=device))
    for _, load in ways.values():
        load(seconds / 3)  # Each way starts at other rows, which must be in the page cache too.
    calls = {name: functools.partial(load, seconds / 8) for name, (_, load) in ways.items()}
    runs = interleave(calls, seconds * len(ways))
    return [summarize(name, what, runs[name]) for name, (what, _) in ways.items()]


def _load_remote(
    loading: Loading, seconds: float, device: str | None, result: BenchResult, reporter: Reporter
) -> None:
    """Measure loading from an object store, through a cache of its own that is deleted afterwards."""
    reporter.step("measuring load-cold", None)
    result.cache_evicted = loading.evict()
    cold = loading.one_epoch(0.3 * seconds, True)
    result.stages.append(summarize("load-cold", "tok.Loader, from the store, empty cache", [cold]))
    reporter.step("measuring load", None)
    batches = cold.tokens // (loading.batch_size * Packed(loading.folder).packing.seq_len)
    warm = repeat(functools.partial(loading.first_batches, batches), 0.05 * seconds)
    result.stages.append(summarize("load", "tok.Loader, the same rows from the cache", warm))
    if result.step_ms:
        reporter.step("simulating training", None)
        loading.evict()
        result.wait_fraction = loading.waiting(result.step_ms / 1000, 0.2 * seconds, device)


def _project_epochs(stages: list[StageTiming], tokens: float | None) -> None:
    for index, stage in enumerate(stages):
        if tokens and stage.name not in ORDER:
            stages[index] = replace(stage, projected_seconds=tokens / stage.tokens_per_second)
