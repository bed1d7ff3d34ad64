"""`tok shard`."""

import collections
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.folders import PRIVATE, Folder
from tok.base.hashing import digest
from tok.base.jobs import Runtime, Scheduler
from tok.base.manifest import FORMAT_VERSION, read_checked
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.plan import ReadJob
from tok.corpus.selection import Planner, nothing_chosen
from tok.corpus.skips import Skips
from tok.corpus.splits import Corpus, open_corpus
from tok.stages.origin import Origin, corpus_arguments, corpus_of_vocab, hints_of, note_origin
from tok.stages.parts import note_plan, recorded
from tok.stages.shard_job import (
    JobResult,
    Sharding,
    ShardJob,
    finished_shards,
    is_whole,
    record_name,
    shard_job,
)
from tok.store.manifests import Shard, ShardsManifest
from tok.store.shard_writer import Skipped
from tok.vocab.folder import StoredVocab
from tok.vocab.loading import VocabLike, VocabOptions, load_for_fields

SUSPECT_UNKNOWN_RATE = 0.05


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


@dataclass
class _Target:
    """A folder, and the manifest that it is to get."""

    folder: Folder
    manifest: ShardsManifest
    old: ShardsManifest | None
    reused: int = 0


@dataclass(frozen=True)
class _Pass:
    """One reading of a split, into one folder or, with a holdout, two."""

    spec: str
    settings: Sharding
    targets: list[_Target]
    jobs: list[ShardJob]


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
        for spec, target in specs.items():
            main = target is folder
            folders = [target, *([folder.sibling("validation")] if holdout and main else [])]
            settings = Sharding(opened.reading, vocabs, folders, holdout if main else 0.0, force)
            passes.append(_plan(planner, settings, spec, fraction, seed))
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
        _fill(one, scheduler.share(one.jobs) if missing else one.jobs, done)
    targets = [target for one in passes for target in reversed(one.targets)]
    if not missing:
        _check_before_commit(passes, opened, fraction, force, reporter)
        arguments = corpus_arguments(corpus, reading, opened)
        origin = Origin(arguments, hints_of(opened), {v.origin: v.checksum for v in vocabs if v.origin})
        _commit(targets, passes[0].settings, origin, sweep=force and not scheduler.part)
        for target in targets:
            _warn(target, reporter)
    sizes = {id(one.targets[0]): sum(job.read.size for job in one.jobs) for one in passes}
    *others, last = (_result(target, sizes.get(id(target), 0), missing) for target in targets)
    splits = {target.manifest.split: other for target, other in zip(targets, others, strict=False)}
    return replace(last, seconds=time.perf_counter() - started, splits=splits, warnings=reporter.warnings)


def _plan(planner: Planner, settings: Sharding, spec: str, fraction: float, seed: int) -> _Pass:
    corpus, reading = planner.corpus, settings.reading
    stored = [StoredVocab.of(vocab) for vocab in settings.vocabs]
    recipe = {
        "split": spec.replace(" ", ""),
        "fraction": fraction,
        "seed": seed if fraction < 1 else 0,
        "holdout": settings.holdout,
        "shard_bytes": planner.shard_bytes,
        "paired": len(corpus.sources[0].files) if corpus.sources[0].partners else 0,
        "reading": reading.recipe(),
    }
    recipe = msgspec.json.decode(msgspec.json.encode(recipe))  # as a manifest gives it back
    files = [
        file for name in planner.splits_of(spec) for source in corpus.splits[name] for file in source.files
    ]
    targets = []
    for folder, name in zip(settings.folders, (spec, "validation"), strict=False):
        manifest = ShardsManifest(
            split=name.replace(" ", ""),
            documents=0,
            tokens=0,
            fields=list(reading.names),
            kept=list(reading.keep),
            vocabs=stored,
            recipe=recipe,
            siblings={},
            inputs=[(file.name, file.size) for file in files],
            shards=[],
        )
        old = folder.claim(ShardsManifest, settings.force)
        if old and not settings.force and (reason := _difference(old, manifest)):
            raise folder.refusal(reason)
        targets.append(_Target(folder, manifest, old))

    committed: list[dict[str, dict[int, Shard]]] = [collections.defaultdict(dict) for _ in targets]
    for by_job, target in zip(committed, targets, strict=True):
        for entry in target.old.shards if target.old else ():
            by_job[entry.job][entry.index] = entry
    base = digest(FORMAT_VERSION, recipe["reading"], stored, settings.holdout)

    def job_of(read: ReadJob) -> ShardJob:
        key = digest(base, read.identity())
        return ShardJob(read, key, [list(by_job.get(key, {}).values()) for by_job in committed])

    jobs = list(map(job_of, replace(planner, cache=settings.folders[0]).select(spec, fraction, seed).jobs()))
    note_plan(settings.folders[0], [(record_name(job.key, 0), job.read.describe()) for job in jobs])
    return _Pass(spec, settings, targets, jobs)


def _difference(old: ShardsManifest, new: ShardsManifest) -> str | None:
    """None if the new one can only add files to the old."""
    if old.vocabs != new.vocabs:
        return "it was made with another vocabulary"
    if changed := [key for key in new.recipe if old.recipe.get(key) != new.recipe[key]]:
        return f"it was made with another {changed[0]} setting ({old.recipe.get(changed[0])})"
    sizes = collections.defaultdict(set)
    for name, size in new.inputs:
        sizes[os.path.basename(name)].add(size)  # new files may move the common folder up
    for name, size in old.inputs:
        if size not in (now := sizes[os.path.basename(name)]):
            return f"{name} has changed since it was sharded" if now else f"it was made from {name}"
    return None


def _with_other_parts(
    passes: list[_Pass], own: list[list[JobResult]], scheduler: Scheduler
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


def _fill(one: _Pass, jobs: Sequence[ShardJob], results: list[JobResult]) -> None:
    for index, target in enumerate(one.targets):
        manifest = target.manifest
        manifest.shards = list(_with_first_lines(jobs, results, index))
        manifest.documents = sum(entry.documents for entry in manifest.shards)
        manifest.tokens = sum(sum(entry.tokens) for entry in manifest.shards)
        target.reused = sum(result.reused for result in results)


def _with_first_lines(jobs: Sequence[ShardJob], results: list[JobResult], output: int) -> Iterator[Shard]:
    line = 0
    for job, result in zip(jobs, results, strict=True):
        current = None
        for entry in (outputs[output] for outputs in result.shards):
            stretches = []
            for stretch in entry.stretches:
                if stretch.span != current:
                    current, span = stretch.span, job.read.spans[stretch.span]
                    line = span.first_line if span.first_line is not None else line if span.start else 0
                stretches.append(msgspec.structs.replace(stretch, first_line=line))
                line += stretch.lines
            yield msgspec.structs.replace(entry, stretches=tuple(stretches))


def _check_before_commit(
    passes: list[_Pass], corpus: Corpus, fraction: float, force: bool, reporter: Reporter
) -> None:
    corpus.check_unchanged()
    for one in passes:
        for target in one.targets:
            now = {found for entry in target.manifest.shards for found in entry.fingerprints}
            old = (
                stretch
                for entry in (target.old.shards if target.old and not force else ())
                for stretch in entry.stretches
            )
            if gone := next((stretch for stretch in old if stretch.fingerprint not in now), None):
                raise target.folder.refusal(f"what was read of {gone.input} has changed since it was sharded")
    manifest = passes[-1].targets[0].manifest
    if not manifest.documents:
        records = sum(stretch.records for entry in manifest.shards for stretch in entry.stretches)
        raise nothing_chosen(
            corpus, passes[-1].spec, fraction, records, sum(e.skipped for e in manifest.shards)
        )
    if not manifest.tokens:
        raise TokError("the corpus is empty: its documents hold no text", "Check the input and --field.")
    reporter.before_commit()


def _commit(targets: list[_Target], settings: Sharding, origin: Origin, sweep: bool) -> None:
    siblings: dict[str, str] = {}
    for target in targets:
        for stored, vocab in zip(target.manifest.vocabs, settings.vocabs, strict=True):
            stored.store(target.folder, vocab.source)
        target.manifest.siblings = dict(sorted(siblings.items())) if target is targets[-1] else {}
        siblings[target.manifest.split] = target.folder.commit(target.manifest, target.old, sweep)
        note_origin(target.folder, origin)


def _warn(target: _Target, reporter: Reporter) -> None:
    manifest, skips = target.manifest, Skips(target.folder.path / PRIVATE / "skipped.jsonl")
    for entry in manifest.shards:
        if entry.skipped:
            for bad in msgspec.json.decode(
                read_checked(target.folder.path, entry.files[-1]), type=list[Skipped]
            ):
                skips.add(bad.file, entry.stretches[bad.stretch].first_line + bad.line + 1, bad.cause)
    skips.report(reporter)
    if not manifest.documents:
        reporter.warn(f"{target.folder.shown} has no documents")
    for index, name in enumerate(manifest.fields):
        rate = sum(e.unknown[index] for e in manifest.shards) / max(
            1, sum(e.tokens[index] for e in manifest.shards)
        )
        if rate > SUSPECT_UNKNOWN_RATE:
            where = target.folder.shown + f" ({name})" * (len(manifest.fields) > 1)
            reporter.warn(
                f"{rate:.1%} of the tokens in {where} are unknown; is this the right vocabulary for the text?"
            )


def _result(target: _Target, input_bytes: int, missing: int) -> ShardResult:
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
