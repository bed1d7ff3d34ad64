"""A folder of shards as the target of `tok shard` or `tok import`: claiming it, and listing its shards.

Without --force, a run may only add input files to what the folder holds. Anything else is refused before any work.
"""

import collections
import functools
import os
from collections.abc import Iterable

import msgspec

from tok.base.errors import TokError
from tok.stages.driver.jobs import Target
from tok.stages.driver.lines import LineCounter
from tok.stages.driver.origin import Origin
from tok.stages.driver.recipes import recipe_refusal
from tok.stages.options import StageOptions
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import Shard, ShardsManifest
from tok.vocab.vocabulary import Vocab

ShardsTarget = Target[ShardsManifest]


def claim_shards(
    folder: Folder, manifest: ShardsManifest, vocabs: list[Vocab], origin: Origin, options: StageOptions
) -> ShardsTarget:
    """Return the folder as a target for that manifest, which has no shards yet."""
    old = folder.claim(ShardsManifest, options.force)
    if old and not options.force:
        if refusal := _refusal(folder, old, manifest, type(options)):
            raise refusal
        # Equal vocabularies may differ in engine or side files, and saved states hold the manifest's checksum.
        manifest.vocabs = old.vocabs
    return Target(folder, manifest.split, manifest, old, origin, functools.partial(_copy_vocabs, vocabs))


def _copy_vocabs(vocabs: list[Vocab], folder: Folder, manifest: ShardsManifest) -> None:
    for stored, vocab in zip(manifest.vocabs, vocabs, strict=True):
        stored.store(folder, vocab)


def _refusal(
    folder: Folder, old: ShardsManifest, new: ShardsManifest, options: type[StageOptions]
) -> TokError | None:
    """Return the error for a run that would replace the folder's documents, or None if it can only add some."""
    was_imported = "import" in old.recipe
    if was_imported != ("import" in new.recipe):
        return folder.refusal(f"it was made by `tok {'import' if was_imported else 'shard'}`")
    if reason := _other_vocabulary(old, new):
        return folder.refusal(reason)
    if refusal := recipe_refusal(folder, options, old.recipe, new.recipe):
        return refusal
    reason = _lost_input(old, new)
    return folder.refusal(reason) if reason else None


def _other_vocabulary(old: ShardsManifest, new: ShardsManifest) -> str | None:
    """Return how the old manifest's vocabularies differ in their ids or roles, or None if they do not."""
    for before, now in zip(old.vocabs, new.vocabs, strict=False):  # the recipe shows other fields
        if reason := before.why_ids_differ(now):
            return reason
        if (before.roles, before.own_start) != (now.roles, now.own_start):
            return "it was made with other special tokens as the vocabulary's roles"
    return None


def _lost_input(old: ShardsManifest, new: ShardsManifest) -> str | None:
    """Return which of the old inputs is gone or has another size, or None if all are still there."""
    sizes = collections.defaultdict(set)
    for name, size in new.inputs:
        sizes[os.path.basename(name)].add(size)  # new files may move the common folder up
    for name, size in old.inputs:
        now = sizes[os.path.basename(name)]
        if size not in now:
            return f"{name} has changed since it was sharded" if now else f"it was made from {name}"
    return None


def committed_shards(target: ShardsTarget) -> dict[str, list[Shard]]:
    """Return the old manifest's shards, in order, by the key of the job that made them."""
    by_job: dict[str, dict[int, Shard]] = collections.defaultdict(dict)  # a job is listed for each slice
    for shard in target.old.shards if target.old else ():
        by_job[shard.job][shard.index] = shard
    return {key: list(by_index.values()) for key, by_index in by_job.items()}


def list_shards(manifest: ShardsManifest, jobs: Iterable[tuple[Iterable[int | None], list[Shard]]]) -> None:
    """Enter shards in a manifest, with the first line of each stretch, and add up their counts.

    Each job is given as the first line of each of its extents, where that is known, and its shards.
    """
    counter = LineCounter()
    manifest.shards = []
    for first_lines, shards in jobs:
        unbegun = dict(enumerate(first_lines))  # an extent's later stretches follow on from its first
        for shard in shards:
            stretches = []
            for stretch in shard.stretches:
                first_line = counter.take(stretch.lines, unbegun.pop(stretch.extent, None))
                stretches.append(msgspec.structs.replace(stretch, first_line=first_line))
            manifest.shards.append(msgspec.structs.replace(shard, stretches=tuple(stretches)))
    manifest.documents = sum(shard.documents for shard in manifest.shards)
    manifest.tokens = sum(sum(shard.tokens) for shard in manifest.shards)
