"""Measuring the stages that prepare data: reading, learning, sharding and packing.

The last three run as the real commands, in a scratch folder. Each time is then projected to the whole corpus.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tok.base.errors import TokError
from tok.base.options import flags_for
from tok.base.progress import Event, Reporter
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.intake import parse_chosen
from tok.corpus.reading.jobs import divide_into_jobs
from tok.corpus.reading.reader import read_job
from tok.corpus.records import Parsed
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.discovery import Paths
from tok.reports.bench.measure import (
    PeakMemory,
    StageTiming,
    Timing,
    evict,
    read_plainly,
    repeat,
    run_process,
    summarize,
)
from tok.reports.bench.subject import CorpusSample, Subject
from tok.run.jobs import Runtime
from tok.run.scheduler import Scheduler
from tok.run.workers import Workers
from tok.stages.driver.recipes import recipe_keywords
from tok.stages.pack.options import PackOptions
from tok.stages.shard.command import shard
from tok.stages.vocab.counting import JOB_BYTES, Counting
from tok.stages.vocab.run import VocabRun
from tok.storage.folders.manifest import read_manifest
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader
from tok.vocab.engines.library import TokenizersEngine
from tok.vocab.folder import VocabManifest
from tok.vocab.learn.learner import Learner
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.learn.table import learner_for
from tok.vocab.vocabulary import definition_of

BASELINE_BATCH_BYTES = 1 << 16
FEWEST_BLOCKS = 16  # that show a rate


@dataclass(frozen=True)
class Preparing:
    """The measurements of one run of `tok bench`. Each method times one stage for about `seconds`."""

    subject: Subject
    program: Sequence[str]  # the `tok` command
    scratch: Path
    workers: int

    def command(
        self,
        name: str,
        arguments: list[str],
        seconds: float,
        size: int,
        tokens: int,
        share: float | None,
        growing: float | None = None,
    ) -> StageTiming:
        """Time a command on a sample that is `share` of the corpus. Its output stays in the scratch folder.

        `growing` is the part of its time that grows with the corpus; by default, all but start-up.
        """
        out = self.scratch / name

        def once() -> Timing:
            shutil.rmtree(out, ignore_errors=True)
            run = run_process(
                [*self.program, name, *arguments, "-o", out, f"--workers={self.workers}", "--json", "-q"],
                self.scratch,
            )
            return replace(run, bytes=size, tokens=tokens or json.loads(run.output)["tokens"])

        runs = repeat(once, seconds)
        stage = summarize(name, f"`tok {name}`, whole process", runs)
        median = next(run for run in runs if run.seconds == stage.seconds)
        growing = growing or json.loads(median.output)["seconds"]
        return _projected(stage, share, growing)

    def shard(self, sample: CorpusSample, seconds: float) -> StageTiming:
        vocab = str(self.subject.shards or self.subject.vocab)
        flags, steady = [*sample.arguments(), "--vocab", vocab], self._steady_seconds(sample, vocab)
        return self.command("shard", flags, seconds, sample.size, 0, sample.corpus_share, steady)

    def _steady_seconds(self, sample: CorpusSample, vocab: str) -> float | None:
        """Return twice the time that sharding the sample's second half takes, when the word caches are warm."""
        blocks: list[float] = []

        def note(event: Event) -> None:
            if event.kind == "progress":
                blocks.append(time.perf_counter())

        options: Any = sample.options | {"split": "all", "workers": self.workers, "progress": note}
        shutil.rmtree(shard(Paths(sample.files), vocab, out=self.scratch / "steady", **options).out)
        return 2 * (blocks[-1] - blocks[len(blocks) // 2]) if len(blocks) >= FEWEST_BLOCKS else None

    def vocab(self, sample: CorpusSample, tokens: int, seconds: float) -> StageTiming:
        try:
            recipe = read_manifest(self.subject.vocab or self.scratch, VocabManifest)[0].recipe
        except TokError:
            recipe = {}
        learned_with = recipe_keywords(recipe)
        keywords: dict[str, Any] = {
            key: learned_with[key] for key in ("size", "model", "pattern", "cased") if key in learned_with
        }
        fraction = recipe.get("fraction", 1)
        flags = [*sample.arguments(), *flags_for(LearnerOptions, keywords), f"--fraction={fraction}"]
        counting = self._counting_seconds(sample, learner_for(LearnerOptions(**keywords)), fraction)
        return self.command("vocab", flags, seconds, sample.size, tokens, sample.corpus_share, counting)

    def _counting_seconds(self, sample: CorpusSample, learner: Learner, fraction: float) -> float:
        """Time the pass over the corpus alone. The rest depends on the distinct words, which grow far more slowly."""
        started = time.perf_counter()
        corpus = sample.open()
        divider = Divider(corpus, JOB_BYTES, Scheduler(self.workers), Reporter(), in_turn=True)
        fields = list(range(len(corpus.reading.names)))
        VocabRun(divider, Counting(corpus.reading, learner, [fields], 0), "all").count(fraction, "")
        return time.perf_counter() - started

    def pack(self, shards: ShardReader, seconds: float, share: float | None) -> StageTiming:
        flags = [str(shards.path), f"--field={shards.fields[0]}"]
        if self.subject.packed:
            packed = Packed(self.subject.packed)
            recipe, roles = recipe_keywords(msgspec.to_builtins(packed.packing)), packed.manifest.vocab.roles
            recipe |= {"pad": roles.get("pad"), "eos": None if packed.packing.no_eos else roles.get("eos")}
            flags += flags_for(PackOptions, recipe)
        elif not shards.may_cut:
            flags.append("--overflow=truncate")
        tokens = sum(shard.tokens[0] for shard in shards.manifest.shards)
        return self.command(
            "pack", flags, seconds, tokens * np.dtype(shards.manifest.vocabs[0].dtype).itemsize, tokens, share
        )

    def disk(self, sample: CorpusSample, tokens: int, seconds: float) -> StageTiming:
        cold = []

        def once() -> Timing:
            cold.append(evict(sample.files))
            return replace(read_plainly(sample.files), tokens=tokens)

        runs = repeat(once, seconds)
        stage = summarize(
            "disk", "a plain read, " + ("cold" if all(cold) else "warm: the cache cannot be evicted"), runs
        )
        return _projected(stage, sample.corpus_share, stage.seconds)

    def _parsed(self, sample: CorpusSample) -> Iterator[Parsed]:
        corpus = sample.open()
        with Workers(self.workers) as workers:
            for job in divide_into_jobs(corpus.sources, ENDLESS, corpus.reading):
                blocks = read_job(
                    job,
                    corpus.reading,
                    Runtime(workers, lambda count: None),
                    lambda records, placed, job=job: parse_chosen(records, placed.first, job, corpus.reading),  # type: ignore[misc]
                )
                yield from (block.value[0] for block in blocks)

    def read(self, sample: CorpusSample, tokens: int, seconds: float) -> StageTiming:
        def once() -> Timing:
            started = time.perf_counter()
            with PeakMemory() as memory:
                for _ in self._parsed(sample):
                    pass
            return Timing(time.perf_counter() - started, tokens, sample.size, memory.bytes)

        stage = summarize("read", "reading and parsing, warm", repeat(once, seconds))
        return _projected(stage, sample.corpus_share, stage.seconds)

    def tokenizers(
        self, sample: CorpusSample, shards: ShardReader, seconds: float
    ) -> tuple[StageTiming, bool]:
        """Time `tokenizers` on the sample's first documents, and say whether every id equals the shards'."""
        import tokenizers

        vocab, documents = shards.vocab_of(0), ShardReader(shards.path, shards.fields[0]).documents()
        engine = TokenizersEngine(definition_of(vocab))

        def batches() -> Iterator[Any]:
            for parsed in self._parsed(sample):
                texts = parsed.texts[0]
                parts = np.array_split(np.arange(len(texts)), texts.nbytes // BASELINE_BATCH_BYTES + 1)
                yield from map(texts.take, parts)

        results, started = [], time.perf_counter()
        with Workers(self.workers) as workers:
            for encoded in workers.map(engine.encode, batches()):
                results.append(encoded)
                if (elapsed := time.perf_counter() - started) > seconds:
                    break
        equal = all(
            np.array_equal(ids[offsets[i] : offsets[i + 1]], next(documents))
            for ids, offsets in results
            for i in range(len(offsets) - 1)
        )
        what = f"`tokenizers` {tokenizers.__version__}; ids {'equal' if equal else 'DIFFER'}"
        tokens = sum(len(ids) for ids, _ in results)
        size = sample.size * tokens // shards.manifest.tokens  # as stored, like the other stages'
        stage = summarize("tokenizers", what, [Timing(elapsed, tokens, size)])
        measured_share = tokens / shards.manifest.tokens * (sample.corpus_share or 0)
        return _projected(stage, measured_share, stage.seconds), equal


def _projected(stage: StageTiming, share: float | None, growing_seconds: float) -> StageTiming:
    """Add the time for the whole corpus, if the share of it that was measured is known."""
    if not share:
        return stage
    return replace(stage, projected_seconds=stage.seconds - growing_seconds + growing_seconds / share)
