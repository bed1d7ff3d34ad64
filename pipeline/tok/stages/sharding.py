"""`tok shard`."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from tok.base.errors import UsageError, require
from tok.base.folders import PRIVATE, Folder
from tok.base.jobs import Runtime, Scheduler
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.selection import Planner
from tok.corpus.splits import open_corpus
from tok.stages.origin import (
    Origin,
    corpus_arguments,
    corpus_of_vocab,
    hints_of,
    split_of_vocab,
    warn_of_left_splits,
)
from tok.stages.parts import recorded
from tok.stages.shard_commit import check_before_commit, commit, fill_manifests, warn_of_contents
from tok.stages.shard_job import (
    JobResult,
    Sharding,
    ShardJob,
    finished_shards,
    is_whole,
    record_name,
    shard_job,
)
from tok.stages.shard_plan import Pass, Target, plan_pass
from tok.vocab.loading import VocabLike, VocabOptions, load_for_fields


class ShardOptions(CorpusOptions, VocabOptions, total=False):
    pass


@dataclass(frozen=True)
class ShardResult:
    out: str
    documents: int
    tokens: int
    unknown_rate: float
    skipped: int
    engine: str
    shards: int
    shards_reused: int
    input_bytes: int  # as stored; 0 for a pipe
    fields: list[str]
    jobs_missing: int = 0  # with `part`, those still to do; nothing is committed until there are none
    seconds: float = 0.0
    splits: dict[str, "ShardResult"] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def shard(
    corpus: Any = None,
    vocab: VocabLike | Mapping[str, VocabLike] = "tok-out/vocab",
    *,
    out: str | os.PathLike[str] = "tok-out/shards",
    split: str | None = None,
    fraction: float = 1.0,
    seed: int = 0,
    holdout: float = 0.0,
    shard_size: int | str = "256MB",
    keep: str | Sequence[str] = (),
    workers: int | None = None,
    part: str | tuple[int, int] | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
    **options: Unpack[ShardOptions],
) -> ShardResult:
    """Tokenize a corpus into shards. With no corpus, the one that the vocabulary was sampled from."""
    started, reporter = time.perf_counter(), Reporter(progress)
    require(
        0 <= holdout < 1, f"--holdout cannot be {holdout}", "Give a share from 0 to below 1, such as 0.01."
    )
    scheduler, folder = Scheduler.of(workers, part, ray), Folder(out)
    shard_bytes = parse_size("--shard-size", shard_size)
    reading: Any = {key: value for key, value in options.items() if key not in VocabOptions.__annotations__}
    if corpus is None and not any("=" in name for name in as_names(options.get("field"))):
        if (default := corpus_of_vocab(vocab)) is None:
            raise UsageError(
                "no input was given, and the vocabulary names no corpus that is still there", "Name one."
            )
        corpus, reading = default[0], default[1] | reading
        split = split or split_of_vocab(vocab)
    opened = open_corpus(corpus, reading, split, reporter, keep=as_names(keep))
    vocabs = load_for_fields(vocab, opened.reading.names, options, reporter)
    specs = (
        {split: folder}
        if split
        else {name: folder.sibling(name) for name in opened.splits} | {"train": folder}
    )
    require(
        not holdout or split or "validation" not in specs,
        "--holdout would make a validation split, and the corpus has one already",
        "Leave out --holdout, or pass --split train.",
    )
    planner = Planner(opened, shard_bytes, scheduler, reporter)
    with scheduler.session():
        passes = []
        for spec, place in specs.items():
            main = place is folder
            folders = [place, *([folder.sibling("validation")] if holdout and main else [])]
            settings = Sharding(opened.reading, vocabs, folders, holdout if main else 0.0, force)
            passes.append(plan_pass(planner, settings, spec, fraction, seed))
        passes.sort(key=lambda one: one.targets[0].folder is folder)  # it commits last
        jobs = [job.read for one in passes for job in scheduler.share(one.jobs)]
        piped = any(job.once for job in jobs)
        advance = reporter.step("sharding", None if piped else sum(job.size for job in jobs))
        results = [
            list(
                scheduler.run(
                    shard_job,
                    one.settings,
                    scheduler.share(one.jobs),
                    advance,
                    at_once=1 if piped else None,
                    writes_to=one.targets[0].folder.path / PRIVATE,
                )
            )
            for one in passes
        ]
    missing = 0
    if scheduler.part:
        results, missing = _with_other_parts(passes, results, scheduler)
    for one, done in zip(passes, results, strict=True):
        fill_manifests(one, scheduler.share(one.jobs) if missing else one.jobs, done)
    targets = [target for one in passes for target in reversed(one.targets)]
    if not missing:
        check_before_commit(passes, opened, fraction, force, reporter)
        arguments = corpus_arguments(corpus, reading, opened)
        origin = Origin(arguments, hints_of(opened), {v._origin: v.checksum for v in vocabs if v._origin})
        commit(targets, passes[0].settings, origin, sweep=force and not scheduler.part)
        for target in targets:
            warn_of_contents(target, reporter)
        warn_of_left_splits(folder, (target.folder for target in targets), reporter)
    sizes = {id(one.targets[0]): sum(job.read.size for job in one.jobs) for one in passes}
    *others, last = (_result(target, sizes.get(id(target), 0), missing) for target in targets)
    splits = {target.manifest.split: other for target, other in zip(targets, others, strict=False)}
    return replace(last, seconds=time.perf_counter() - started, splits=splits, warnings=reporter.warnings)


def _with_other_parts(
    passes: list[Pass], own: list[list[JobResult]], scheduler: Scheduler
) -> tuple[list[list[JobResult]], int]:
    """Every job's result and 0; or this part's, and how many jobs are missing."""
    missing = 0
    for one in passes:  # a cheap look first, since proving a job finished may mean reading its input
        names = recorded(one.targets[0].folder.path)
        missing += sum(not job.committed[0] and record_name(job.key, 0) not in names for job in one.jobs)
    if missing:
        return own, missing
    everything = []
    for one, results in zip(passes, own, strict=True):
        mine = {job.key: result for job, result in zip(scheduler.share(one.jobs), results, strict=True)}
        others = [job for job in one.jobs if job.key not in mine]
        found = Scheduler(scheduler.workers).run(_look_up, one.settings, others, lambda count: None)
        mine |= {job.key: result for job, result in zip(others, found, strict=True) if result}
        missing += sum(job.key not in mine for job in one.jobs)
        everything.append([mine[job.key] for job in one.jobs if job.key in mine])
    return own if missing else everything, missing


def _look_up(settings: Sharding, job: ShardJob, runtime: Runtime) -> JobResult | None:
    done = finished_shards(settings, job, runtime)
    return JobResult(list(done.values()), len(done)) if is_whole(done) else None


def _result(target: Target, input_bytes: int, missing: int) -> ShardResult:
    manifest = target.manifest
    return ShardResult(
        out=target.folder.shown,
        documents=manifest.documents,
        tokens=manifest.tokens,
        unknown_rate=sum(sum(entry.unknown) for entry in manifest.shards) / max(1, manifest.tokens),
        skipped=sum(entry.skipped for entry in manifest.shards),
        engine="native" if all(vocab.engine == "native" for vocab in manifest.vocabs) else "tokenizers",
        shards=len(manifest.shards),
        shards_reused=target.reused,
        input_bytes=input_bytes,
        fields=manifest.fields,
        jobs_missing=missing,
    )
