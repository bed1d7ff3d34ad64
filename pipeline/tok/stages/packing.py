"""`tok pack`."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from tok.base.errors import TokError, UsageError, require, require_choice, require_integer
from tok.base.folders import PRIVATE, Folder
from tok.base.jobs import Scheduler
from tok.base.manifest import peek
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.stages.origin import Origin, note_origin, stale_reasons, warn_of_left_splits
from tok.stages.pack_job import PackJob, PackPlan, finished_file, pack_job
from tok.stages.parts import note_plan
from tok.store.manifests import PackedFile, PackedManifest, PackedSource, Packing
from tok.store.shards import ShardReader, open_shards
from tok.vocab.folder import StoredVocab
from tok.vocab.roles import with_given

PathLike = str | os.PathLike[str]
LONGEST_ROW = 1 << 24


@dataclass(frozen=True)
class PackResult:
    out: str
    rows: int
    efficiency: float  # the share of positions that are not padding
    tokens: int  # with the start and end tokens
    documents: int
    documents_cut: int
    documents_empty: int  # left out
    seq_len: int
    strategy: str
    frame: str
    files: int
    files_reused: int
    jobs_missing: int = 0  # with `part`, those still to do; nothing is committed until there are none
    seconds: float = 0.0
    splits: dict[str, "PackResult"] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Target:
    plan: PackPlan
    manifest: PackedManifest
    old: PackedManifest | None
    jobs: list[PackJob]


def pack(
    shards: PathLike | Sequence[PathLike] = "tok-out/shards",
    seq_len: int = 512,
    *,
    out: PathLike = "tok-out/packed",
    strategy: str = "best-fit",
    frame: str | None = None,
    file_size: int | str = "64MB",
    seed: int = 0,
    field: str | None = None,
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    workers: int | None = None,
    part: str | tuple[int, int] | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
) -> PackResult:
    """Mix the documents of one or several shards folders, and pack them into rows of `seq_len` tokens."""
    started, reporter = time.perf_counter(), Reporter(progress)
    require_integer("--seq-len", seq_len, 1)
    require(
        seq_len <= LONGEST_ROW, f"--seq-len cannot be {seq_len:,}", f"The longest row is {LONGEST_ROW:,}."
    )
    require_choice("--strategy", strategy, ("best-fit", "concat"))
    require_choice("--frame", frame, (None, "segment", "document"))
    require(
        (strategy, frame) != ("concat", "segment"),
        "--frame segment does not combine with --strategy concat, whose documents run on across rows",
        "Use --strategy best-fit.",
    )
    scheduler, folder, file_bytes = (
        Scheduler.of(workers, part, ray),
        Folder(out),
        parse_size("--file-size", file_size),
    )
    paths = [shards] if isinstance(shards, str | os.PathLike) else list(shards)
    require(paths, "no shards folder was given", "Name one.")
    sources = [open_shards(path, field) for path in paths]
    vocab = _shared_vocab(
        sources, {k: v for k, v in {"bos": bos, "eos": eos, "pad": pad}.items() if v is not None}
    )
    frame = frame or ("segment" if strategy == "best-fit" and "bos" in vocab.ids else "document")
    least = 2 + ("bos" in vocab.ids) if frame == "segment" else 1
    require(seq_len >= least, f"--seq-len {seq_len} leaves no room for text", f"Give {least} or more.")
    packing = Packing(int(seq_len), strategy, frame, file_bytes, int(seed))
    for source in sources:
        for reason in stale_reasons(source.path):
            reporter.warn(reason)

    plans = {
        name: PackPlan(folder.sibling(name), group, packing, vocab)
        for name, group in _siblings(sources, field, reporter).items()
    }
    targets = {
        name: _claim(plan, force)
        for name, plan in (plans | {"": PackPlan(folder, sources, packing, vocab)}).items()
    }
    size = sum(t.plan.token_bytes * len(scheduler.share(t.jobs)) // len(t.jobs) for t in targets.values())
    advance = reporter.step("packing", size)
    reused, missing = {}, 0
    with scheduler.session():
        for name, target in targets.items():
            jobs, private = scheduler.share(target.jobs), target.plan.folder.path / PRIVATE
            done = list(scheduler.run(pack_job, target.plan, jobs, advance, writes_to=private))
            target.manifest.files, reused[name] = [file for file, _ in done], sum(was for _, was in done)
    if scheduler.part:
        found = {name: [finished_file(t.plan, job) for job in t.jobs] for name, t in targets.items()}
        missing = sum(files.count(None) for files in found.values())
        for name, target in targets.items():
            target.manifest.files = list(filter(None, found[name]))
            reused[name] += len(target.manifest.files) - len(scheduler.share(target.jobs))
    siblings: dict[str, str] = {}
    for name, target in targets.items():
        target.manifest.rows = sum(file.rows for file in target.manifest.files)
        target.manifest.tokens = sum(file.tokens for file in target.manifest.files)
        target.manifest.siblings = {} if name else dict(siblings)
        if not missing:
            siblings[name] = _commit(target, folder.path.name if name else None, force and not scheduler.part)
    warn_of_left_splits(folder, (target.plan.folder for target in targets.values()), reporter)
    results = {name: _result(target, reused[name], missing) for name, target in targets.items()}
    return replace(
        results.pop(""), seconds=time.perf_counter() - started, splits=results, warnings=reporter.warnings
    )


def _shared_vocab(sources: list[ShardReader], given: dict[str, str]) -> StoredVocab:
    vocab = sources[0].manifest.vocabs[sources[0].field]
    for source in sources[1:]:
        if source.manifest.vocabs[source.field].file != vocab.file:
            raise TokError(
                f"{source.path} and {sources[0].path} were made with different vocabularies",
                "Shard both with the same --vocab, or pack them apart.",
            )
    if given:
        loaded = sources[0].vocab_of(sources[0].field)
        loaded.roles = with_given(loaded.roles, given, loaded.ids, loaded._shown)
        vocab = msgspec.structs.replace(StoredVocab.of(loaded), engine=vocab.engine)
    if "eos" not in vocab.ids:
        raise UsageError(
            f"the vocabulary of {sources[0].path} has no end token", "Name one of its pieces with --eos."
        )
    return vocab


def _siblings(
    sources: list[ShardReader], field: str | None, reporter: Reporter
) -> dict[str, list[ShardReader]]:
    """The other splits that each folder's manifest lists."""
    groups: dict[str, list[ShardReader]] = {}
    for source in sources:
        for name, fingerprint in source.manifest.siblings.items():
            path = Path(f"{source.path}-{name}")
            if any(other.fingerprint == fingerprint for other in sources):
                raise UsageError(
                    f"{path} is the {name} split of {source.path}, and would be mixed into it",
                    "Leave it out: it is packed into a folder of its own anyway.",
                )
            found = peek(path)
            if found is None or found.fingerprint != fingerprint:
                state = "is missing" if found is None else "was rebuilt on its own"
                reporter.warn(f"{path}, the {name} split, {state}, and is not packed")
            elif (sibling := open_shards(path, field)).manifest.tokens:
                groups.setdefault(name, []).append(sibling)
    return groups


def _claim(plan: PackPlan, force: bool) -> _Target:
    first = plan.sources[0]
    if not plan.token_bytes:
        raise TokError(f"{first.path} holds no tokens", "Check the corpus that it was made from.")
    manifest = PackedManifest(
        rows=0,
        tokens=0,
        fields=[first.fields[first.field]],
        vocabs=[plan.vocab],
        recipe=plan.packing,
        sources=[
            PackedSource(s.fingerprint, len(s), sum(e.tokens[s.field] for e in s.manifest.shards))
            for s in plan.sources
        ],
        siblings={},
        files=[],
    )
    old = plan.folder.claim(PackedManifest, force)
    reasons = {
        "fields": "another field",
        "sources": "other shards",
        "vocabs": "other special tokens",
        "recipe": old and old.recipe.difference_from(plan.packing),
    }
    differing = [
        words for key, words in reasons.items() if old and getattr(old, key) != getattr(manifest, key)
    ]
    if differing and not force:
        raise plan.folder.refusal(f"it was packed with {differing[0]}")
    committed: dict[int, PackedFile] = dict(enumerate(old.files)) if old and not differing else {}
    note_plan(plan.folder, [(plan.record_name(index), f"file {index}") for index in range(plan.files)])
    return _Target(plan, manifest, old, [PackJob(index, committed.get(index)) for index in range(plan.files)])


def _commit(target: _Target, split_of: str | None, sweep: bool) -> str:
    plan = target.plan
    plan.vocab.store(plan.folder, plan.sources[0].vocab_source(plan.sources[0].field))
    fingerprint = plan.folder.commit(target.manifest, target.old, sweep)
    shards = [(str(source.path), source.fingerprint) for source in plan.sources]
    note_origin(plan.folder, Origin(shards=shards, split_of=split_of))
    return fingerprint


def _result(target: _Target, reused: int, missing: int) -> PackResult:
    manifest, packing = target.manifest, target.plan.packing
    documents = sum(file.documents for file in manifest.files)
    return PackResult(
        out=target.plan.folder.shown,
        rows=manifest.rows,
        efficiency=manifest.tokens / max(1, manifest.rows * packing.seq_len),
        tokens=manifest.tokens,
        documents=documents,
        documents_cut=sum(file.cut for file in manifest.files),
        documents_empty=0 if missing else sum(source.documents for source in manifest.sources) - documents,
        seq_len=packing.seq_len,
        strategy=packing.strategy,
        frame=packing.frame,
        files=len(manifest.files),
        files_reused=reused,
        jobs_missing=missing,
    )
