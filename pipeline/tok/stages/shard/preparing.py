"""Planning `tok shard`: claim each folder, refuse what would replace other data, and list the jobs.

A job's key is a digest of all that decides its shards, so finished work is found again by name.
"""

import collections
import functools
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec

from tok.base.errors import require
from tok.base.hashing import digest
from tok.corpus.options import Reading
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.sources.discovery import ARCHIVES
from tok.corpus.sources.not_data import NOT_DATA
from tok.stages.driver.drive import Plan, Target
from tok.stages.driver.origin import Origin
from tok.stages.shard.options import ShardOptions
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import Shard, ShardsManifest
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab

if TYPE_CHECKING:
    from tok.chat.rendering.blocks import Chat

KEY_VERSION = 1  # changing it would orphan all finished work


@dataclass(frozen=True)
class ShardRequest:
    """The user's options, with what has been opened and settled from them."""

    options: ShardOptions
    folder: Folder
    vocabs: list[Vocab]  # by field
    split: str | None
    holdout: float  # of this split
    origin: Origin
    chat: "Chat | None" = None


class Sharding(msgspec.Struct, frozen=True):
    """What the jobs of a pass share."""

    reading: Reading
    vocabs: list[Vocab]  # by field
    folders: list[Folder]  # a second one takes the held-out documents
    holdout: float
    force: bool
    chat: "Chat | None" = None

    @property
    def token_arrays(self) -> list[TokenRole]:
        return [MASK] if self.chat else []


class ShardJob(msgspec.Struct, frozen=True):
    read: ReadJob
    key: str
    committed: list[list[Shard]]  # what each folder's manifest has under this key

    @property
    def record(self) -> str:
        return record_name(self.key, 0)

    @property
    def size(self) -> int | None:
        return None if self.read.once else self.read.size

    @property
    def is_committed(self) -> bool:
        return any(self.committed)

    def describe(self) -> str:
        return self.read.describe()


Pass = Plan[ShardsManifest, Sharding, ShardJob]  # one reading of a split, into one folder or two


def record_name(key: str, index: int) -> str:
    return f"job-{key}-{index}.json"


def plan_passes(divider: Divider, request: ShardRequest) -> list[Pass]:
    """One for each split, with the main folder's last."""
    others = [] if request.split else [name for name in divider.corpus.splits if name != "train"]
    require(
        not request.holdout or "validation" not in others,
        "--holdout would make a validation split, and the corpus has one already",
        "Leave out --holdout, or pass --split train.",
    )
    main = plan_pass(divider, request, request.split or "train")
    siblings = [
        plan_pass(divider, replace(request, folder=request.folder.sibling(name), holdout=0.0), name)
        for name in others
    ]
    return [*siblings, main]


def plan_pass(divider: Divider, request: ShardRequest, spec: str) -> Pass:
    reading, blank = divider.corpus.reading, _blank_manifest(divider, request, spec)
    claim = functools.partial(
        claim_shards, vocabs=request.vocabs, origin=request.origin, force=request.options.force
    )
    targets = [claim(request.folder, blank)]
    if request.holdout:
        held_out = msgspec.structs.replace(blank, split="validation")
        targets.append(claim(request.folder.sibling("validation"), held_out))
    reads = (
        replace(divider, cache=request.folder)
        .select(spec, request.options.fraction, request.options.seed)
        .jobs()
    )

    main, *side_targets = targets
    # The folders share their jobs, whose keys hold the vocabularies' entries, so they share those too.
    stored = next((target.manifest.vocabs for target in targets if target.old), blank.vocabs)
    for target in targets:
        target.manifest.vocabs = stored
    committed = [_shards_by_job(target.old) for target in targets]
    jobs = [
        ShardJob(read, key, [by_job.get(key, []) for by_job in committed])
        for read, key in zip(reads, _job_keys(blank.recipe, reads, stored), strict=True)
    ]
    folders = [target.folder for target in targets]
    settings = Sharding(
        reading, request.vocabs, folders, request.holdout, request.options.force, request.chat
    )
    return Pass(settings, jobs, main, side_targets)


def _blank_manifest(divider: Divider, request: ShardRequest, spec: str) -> ShardsManifest:
    corpus, first_source = divider.corpus, divider.corpus.sources[0]
    recipe = {
        "split": spec.replace(" ", ""),
        "fraction": request.options.fraction,
        "seed": request.options.seed if request.options.fraction < 1 else 0,
        "holdout": request.holdout,
        "shard_bytes": divider.shard_bytes,
        "paired": len(first_source.files) if first_source.partners else 0,
        "reading": corpus.reading.recipe(),
    }
    if request.chat:
        recipe["chat"] = request.chat.recipe()
    sources = [source for name in divider.splits_of(spec) for source in corpus.splits[name]]
    return ShardsManifest(
        split=spec.replace(" ", ""),
        documents=0,
        tokens=0,
        fields=list(request.chat.fields if request.chat else corpus.reading.names),
        kept=list(corpus.reading.keep),
        vocabs=[StoredVocab.of(vocab) for vocab in request.vocabs],
        recipe=msgspec.json.decode(msgspec.json.encode(recipe)),  # as a manifest gives it back
        siblings={},
        inputs=[(file.name, file.size) for source in sources for file in source.files],
        shards=[],
        token_arrays=[MASK] if request.chat else [],
    )


def claim_shards(
    folder: Folder, manifest: ShardsManifest, vocabs: list[Vocab], origin: Origin, force: bool
) -> Target[ShardsManifest]:
    old = folder.claim(ShardsManifest, force)
    if old and not force:
        if ("import" in old.recipe) != ("import" in manifest.recipe):
            raise folder.refusal(f"it was made by `tok {'import' if 'import' in old.recipe else 'shard'}`")
        if reason := _other_vocabulary(old, manifest) or _other_corpus(old, manifest):
            raise folder.refusal(reason)
        # Equal vocabularies may differ in engine or side files, and saved states hold the manifest's checksum.
        manifest.vocabs = old.vocabs
    return Target(folder, manifest.split, manifest, old, origin, functools.partial(_copy_vocabs, vocabs))


def _copy_vocabs(vocabs: list[Vocab], folder: Folder, manifest: ShardsManifest) -> None:
    for stored, vocab in zip(manifest.vocabs, vocabs, strict=True):
        stored.store(folder, vocab)


def _other_vocabulary(old: ShardsManifest, new: ShardsManifest) -> str | None:
    """Return how the old manifest's vocabularies differ in their ids or roles, or None if they do not."""
    if len(old.vocabs) != len(new.vocabs):
        return "it was made with other fields"
    for before, now in zip(old.vocabs, new.vocabs, strict=True):
        if reason := before.why_ids_differ(now):
            return reason
        if (before.roles, before.own_start) != (now.roles, now.own_start):
            return "it was made with other special tokens as the vocabulary's roles"
    return None


def _other_corpus(old: ShardsManifest, new: ShardsManifest) -> str | None:
    """None if the new one can only add files to the old."""
    if reason := _other_chat(old.recipe.get("chat"), new.recipe.get("chat")):
        return reason
    for key, value in new.recipe.items():
        if old.recipe.get(key) != value:
            return f"it was made with another {key} setting ({old.recipe.get(key)})"
    sizes = collections.defaultdict(set)
    for name, size in new.inputs:
        sizes[os.path.basename(name)].add(size)  # new files may move the common folder up
    for name, size in old.inputs:
        if size not in (now := sizes[os.path.basename(name)]):
            return f"{name} has changed since it was sharded" if now else _no_longer_read(name)
    return None


def _other_chat(old: dict[str, Any] | None, new: dict[str, Any] | None) -> str | None:
    if old == new:
        return None
    if old is None or new is None:
        return f"it was made {'with' if old else 'without'} --chat"
    key = next(key for key in new if old.get(key) != new[key])
    if key == "template":
        return "it was made with another chat template"
    return f"it was made with another {key.replace('_', '-')} setting ({old.get(key)})"


def _job_keys(recipe: dict[str, Any], reads: list[ReadJob], stored: list[StoredVocab]) -> list[str]:
    base = digest(KEY_VERSION, recipe["reading"], [vocab.key() for vocab in stored], recipe["holdout"])
    if "chat" in recipe:
        base = digest(base, recipe["chat"])
    return [digest(base, read.identity()) for read in reads]


def _shards_by_job(manifest: ShardsManifest | None) -> dict[str, list[Shard]]:
    by_job: dict[str, dict[int, Shard]] = collections.defaultdict(dict)  # a job is listed for each slice
    for entry in manifest.shards if manifest else ():
        by_job[entry.job][entry.index] = entry
    return {key: list(entries.values()) for key, entries in by_job.items()}


def _no_longer_read(name: str) -> str:
    if name.lower().endswith(ARCHIVES) or NOT_DATA.fullmatch(os.path.basename(name)):
        return f"it was made from {name}, whose bytes were read as text"
    return f"it was made from {name}"
