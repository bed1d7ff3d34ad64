"""Planning `tok shard`: claim each folder, refuse what would replace other data, and list the jobs."""

import collections
import os
from dataclasses import dataclass, replace

import msgspec

from tok.base.folders import Folder
from tok.base.hashing import digest
from tok.base.manifest import FORMAT_VERSION
from tok.corpus.plan import ReadJob
from tok.corpus.selection import Planner
from tok.stages.parts import note_plan
from tok.stages.shard_job import (
    Sharding,
    ShardJob,
    record_name,
)
from tok.store.manifests import Shard, ShardsManifest
from tok.vocab.folder import StoredVocab


@dataclass
class Target:
    """A folder, and the manifest that it is to get."""

    folder: Folder
    manifest: ShardsManifest
    old: ShardsManifest | None
    reused: int = 0


@dataclass(frozen=True)
class Pass:
    """One reading of a split, into one folder or, with a holdout, two."""

    spec: str
    settings: Sharding
    targets: list[Target]
    jobs: list[ShardJob]


def plan_pass(planner: Planner, settings: Sharding, spec: str, fraction: float, seed: int) -> Pass:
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
        targets.append(Target(folder, manifest, old))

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
    return Pass(spec, settings, targets, jobs)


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
