"""A folder of shards as the target of `tok shard` or `tok import`: claiming it, and listing its shards.

Without --force, a run may only add input files to what the folder holds. Anything else is refused before any work.
"""

import collections
import functools
import os
from collections.abc import Callable, Iterable

import msgspec

from tok.base.account import total
from tok.corpus.reading.lines import LineCounter
from tok.corpus.sources.cleaned import is_cleaned_name, known_as
from tok.stages.driver.jobs import Target
from tok.stages.driver.origin import Origin
from tok.stages.driver.recipes import recipe_refusal
from tok.stages.options import StageOptions
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import Shard, ShardsManifest
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab

ShardsTarget = Target[ShardsManifest]


def claim_shards(
    folder: Folder, manifest: ShardsManifest, vocabs: list[Vocab], origin: Origin, options: StageOptions
) -> ShardsTarget:
    """Return the folder as a target for that manifest, which has no shards yet."""
    old = folder.claim(ShardsManifest, options.force)
    if old and not options.force:
        _refuse_other_tokenizing(folder, old, manifest)
        if refusal := recipe_refusal(folder, type(options), old.recipe, manifest.recipe):
            raise refusal
        _refuse_lost_input(folder, old, manifest, origin)
        # Equal vocabularies may differ in engine or side files, and the entries are part of the jobs' keys.
        kept = old.vocabs
        if "chat" in manifest.recipe:  # only this run's side files are known to hold the recipe's template
            kept = list(map(StoredVocab.with_template_of, old.vocabs, manifest.vocabs))
        manifest.vocabs = kept
    copy_vocabs = functools.partial(_copy_vocabs, vocabs, manifest)
    return Target(folder, manifest.split, manifest, old, origin, copy_vocabs)


def _copy_vocabs(vocabs: list[Vocab], manifest: ShardsManifest, folder: Folder) -> None:
    for stored, vocab in zip(manifest.vocabs, vocabs, strict=True):
        stored.store(folder, vocab)


def _refuse_other_tokenizing(folder: Folder, old: ShardsManifest, new: ShardsManifest) -> None:
    """Raise if the old ids came from the other command, or from a vocabulary with other ids or roles."""
    was_imported = "import" in old.recipe
    if was_imported != ("import" in new.recipe):
        raise folder.refusal(f"it was made by `tok {'import' if was_imported else 'shard'}`")
    for before, now in zip(old.vocabs, new.vocabs, strict=False):  # the recipe shows other fields
        if reason := before.why_ids_differ(now):
            raise folder.refusal(reason)
        if (before.roles, before.own_start) != (now.roles, now.own_start):
            raise folder.refusal("it was made with other special tokens as the vocabulary's roles")


def replaced_by_growth(old: ShardsManifest | None, origin: Origin) -> Callable[[str], bool]:
    """Return the test for whether an old input may be gone, since `tok clean` has only added inputs to its corpus."""
    earlier = {
        content for parent in origin.parents if parent.lineage for content in parent.lineage.grown_from
    }
    now = {parent.content for parent in origin.parents}
    then = {step.content for step in old.made_from} if old else set()
    has_grown = bool(then - now) and then - now <= earlier
    return lambda name: has_grown and is_cleaned_name(os.path.basename(name))


def _refuse_lost_input(folder: Folder, old: ShardsManifest, new: ShardsManifest, origin: Origin) -> None:
    """Raise if one of the old inputs is gone, or has another size."""
    sizes, is_replaced = collections.defaultdict(set), replaced_by_growth(old, origin)
    for name, size in new.inputs:
        sizes[known_as(os.path.basename(name))].add(size)  # new files may move the common folder up
    for name, size in old.inputs:
        now = sizes[known_as(os.path.basename(name))]
        if size not in now and not is_replaced(name):
            reason = f"{name} has changed since it was sharded" if now else f"it was made from {name}"
            raise folder.refusal(reason)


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
    manifest.account = total(shard.account for shard in manifest.shards)
