"""Measuring the stages that prepare data: reading, learning, sharding and packing.

The last three run as the real commands, in a scratch folder. Each time is then projected to the whole corpus.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from tok.base.errors import TokError
from tok.base.options import flags_for
from tok.base.progress import Event, Reporter
from tok.corpus.reading.intake import parse_chosen
from tok.corpus.reading.jobs import divide_into_jobs
from tok.corpus.reading.reader import read_job
from tok.corpus.records import Parsed
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.discovery import Paths
from tok.reports.bench.measure import (
    StageTiming,
    Timing,
    evict,
    median_run,
    read_plainly,
    repeat,
    run_process,
    summarize,
    time_call,
)
from tok.reports.bench.subject import CorpusSample, Subject
from tok.run.jobs import Runtime
from tok.run.machine import usable_memory
from tok.run.scheduler import Scheduler
from tok.run.workers import Workers
from tok.stages.driver.recipes import recipe_keywords
from tok.stages.pack.options import PackOptions
from tok.stages.shard.command import shard
from tok.stages.vocab.command import divider_for_counting
from tok.stages.vocab.sampling.counting import Counting
from tok.stages.vocab.sampling.inputs import SampledInput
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
class TimedCommand:
    """A command to time, and what is known of it beforehand."""

    name: str
    arguments: list[str]
    size: int  # of its input, in bytes
    share: float | None  # of the corpus that its input is
    tokens: int = 0  # by default, as many as it reports
    growing_seconds: float | None = None  # the time that grows with the corpus; by default, all but start-up
    start_up_seconds: float | None = None  # by default, the time that it does not count itself
    serial_work: str = ""

    @classmethod
    def over(cls, sample: CorpusSample, name: str, flags: list[str]) -> Self:
        arguments = [*sample.arguments(), *flags]
        return cls(name, arguments, sample.size, sample.corpus_share, serial_work=_serial_reading(sample))


@dataclass(frozen=True)
class Preparing:
    """The measurements of one run of `tok bench`. Each method times one stage for about `seconds`."""

    subject: Subject
    program: Sequence[str]  # the `tok` command
    scratch: Path
    workers: int

    def run(self, name: str, arguments: Sequence[str]) -> Timing:
        """Run a command once. Its output stays in the scratch folder."""
        shutil.rmtree(out := self.scratch / name, ignore_errors=True)
        flags = ["-o", str(out), f"--workers={self.workers}", "--json", "-q"]
        return run_process([*self.program, name, *arguments, *flags], self.scratch, watch_threads=True)

    def command(self, command: TimedCommand, seconds: float) -> StageTiming:
        """Time a command on the sample, and project its time to the whole corpus."""

        def once() -> Timing:
            run = self.run(command.name, command.arguments)
            return replace(run, bytes=command.size, tokens=command.tokens or json.loads(run.output)["tokens"])

        runs = repeat(once, seconds)
        median = median_run(runs)
        own_seconds = json.loads(median.output)["seconds"]
        growing = command.growing_seconds or own_seconds
        is_mostly_learning = command.name == "vocab" and own_seconds > 2 * growing
        stage = summarize(
            command.name,
            f"`tok {command.name}`, whole process",
            runs,
            workers=self.workers,
            start_up_seconds=command.start_up_seconds or max(0.0, median.seconds - own_seconds),
            serial_work="the learner's merging" if is_mostly_learning else command.serial_work,
        )
        return _projected(stage, command.share, growing)

    def shard(self, sample: CorpusSample, seconds: float) -> StageTiming:
        vocab = str(self.subject.shards or self.subject.vocab)
        steady = self._steady_seconds(sample, vocab)
        start_up = self.run("shard", [*self._one_document(sample), "--vocab", vocab]).seconds
        command = TimedCommand.over(sample, "shard", ["--vocab", vocab])
        command = replace(command, growing_seconds=steady, start_up_seconds=start_up)
        return self.command(command, seconds - start_up)

    def _one_document(self, sample: CorpusSample) -> list[str]:
        """Write one short document with the sample's fields, and return the words with which a command reads it."""
        names, path = list(sample.open().reading.names), self.scratch / "one-document.jsonl"
        path.write_text(json.dumps(dict.fromkeys(names, "A short document.")) + "\n")
        return CorpusSample([path], {"field": names}, 0, None).arguments()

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
        learned_with = {} if "prune" in recipe else recipe_keywords(recipe)  # that --size was not learned
        keywords: dict[str, Any] = {
            key: learned_with[key] for key in ("size", "model", "pattern", "cased") if key in learned_with
        }
        fraction = recipe.get("fraction", 1)
        flags = [*flags_for(LearnerOptions, keywords), f"--fraction={fraction}"]
        counting = self._counting_seconds(
            sample, learner_for(LearnerOptions(**keywords), Reporter()), fraction
        )
        command = replace(TimedCommand.over(sample, "vocab", flags), tokens=tokens, growing_seconds=counting)
        return self.command(command, seconds)

    def _counting_seconds(self, sample: CorpusSample, learner: Learner, fraction: float) -> float:
        """Time the pass over the corpus alone. The rest depends on the distinct words, which grow far more slowly."""
        started = time.perf_counter()
        corpus = sample.open()
        divider = divider_for_counting(corpus, Scheduler(self.workers), Reporter())
        fields = list(range(len(corpus.reading.names)))
        counting = Counting(corpus.reading, learner, [fields], 0, divider.in_turn, usable_memory())
        SampledInput(divider, counting, "all").count(fraction, "")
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
        size = tokens * np.dtype(shards.manifest.vocabs[0].dtype).itemsize
        return self.command(TimedCommand("pack", flags, size, share, tokens), seconds)

    def disk(self, sample: CorpusSample, tokens: int, seconds: float) -> StageTiming:
        cold = []

        def read() -> int:
            read_plainly(sample.files)
            return tokens

        def once() -> Timing:
            cold.append(evict(sample.files))
            return replace(time_call(read), bytes=sample.size)

        runs = repeat(once, seconds)
        what = "a plain read, " + ("cold" if all(cold) else "warm: the cache cannot be evicted")
        stage = summarize("disk", what, runs, workers=1)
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
        def parse() -> int:
            for _ in self._parsed(sample):
                pass
            return tokens

        runs = repeat(lambda: replace(time_call(parse), bytes=sample.size), seconds)
        what, serial_work = "reading and parsing, warm", _serial_reading(sample)
        stage = summarize("read", what, runs, workers=self.workers, serial_work=serial_work)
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

        results = []

        def encode(workers: Workers) -> int:
            deadline = time.perf_counter() + seconds
            for encoded in workers.map(engine.encode, batches()):
                results.append(encoded)
                if time.perf_counter() > deadline:
                    break
            return sum(len(ids) for ids, _ in results)

        with Workers(self.workers) as workers:
            run = time_call(lambda: encode(workers))
        equal = all(
            np.array_equal(ids[offsets[i] : offsets[i + 1]], next(documents))
            for ids, offsets in results
            for i in range(len(offsets) - 1)
        )
        what = f"`tokenizers` {tokenizers.__version__}; ids {'equal' if equal else 'DIFFER'}"
        size = sample.size * run.tokens // shards.manifest.tokens  # as stored, like the other stages'
        stage = summarize("tokenizers", what, [replace(run, bytes=size)], workers=self.workers)
        measured_share = run.tokens / shards.manifest.tokens * (sample.corpus_share or 0)
        return _projected(stage, measured_share, stage.seconds), equal


def _serial_reading(sample: CorpusSample) -> str:
    """Return the part of reading the sample that only one thread can do, if there is one."""
    first, *others = sample.open().sources
    return "unpacking one compressed file" if first.is_compressed and not others else ""


def _projected(stage: StageTiming, share: float | None, growing_seconds: float) -> StageTiming:
    """Add the time for the whole corpus, if the share of it that was measured is known."""
    if not share:
        return stage
    return replace(stage, projected_seconds=stage.seconds - growing_seconds + growing_seconds / share)
