"""What `tok verify` checks of shards besides their checksums.

Whatever can be derived from something else is derived again, and compared with what is stored.
"""

from collections.abc import Iterator

import numpy as np

from tok import _native
from tok.tokens.audit import Problem, id_problems, in_manifest, mask_problems, rises_to
from tok.tokens.shards.manifest import ShardsManifest, list_offsets_role
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import MASK, WORDS


def manifest_problems(manifest: ShardsManifest) -> Iterator[Problem]:
    fields, has_mask = len(manifest.fields), MASK in manifest.token_arrays
    for number, shard in enumerate(manifest.shards):
        if not len(shard.tokens) == len(shard.unknown) == len(manifest.vocabs) == fields:
            yield Problem.of_manifest(f"shard {number} does not have its {fields} fields")
        yield from in_manifest(f"masks in shard {number}", len(shard.trained), fields if has_mask else 0)
        if has_mask != any(file.role.endswith(MASK) for file in shard.files):
            yield Problem.of_manifest(f"it is wrong about whether shard {number} has a mask")
        yield from in_manifest(f"kept columns in shard {number}", len(manifest.kept), len(shard.columns))
        if any(
            name not in manifest.lists for column, name in enumerate(manifest.kept) if column in shard.items
        ):
            yield Problem.of_manifest(f"it does not say what the lists in shard {number} stand for")
        in_stretches = sum(stretch.documents for stretch in shard.stretches)
        yield from in_manifest(f"documents from the inputs of shard {number}", in_stretches, shard.documents)
        if bool(shard.skipped) != any(file.role == "skipped" for file in shard.files):
            yield Problem.of_manifest(f"its count of skipped records in shard {number} is wrong")
    yield from in_manifest("documents", manifest.documents, sum(shard.documents for shard in manifest.shards))
    yield from in_manifest("tokens", manifest.tokens, sum(sum(shard.tokens) for shard in manifest.shards))


def array_problems(shards: ShardReader, index: int) -> Iterator[Problem]:
    entry = shards.manifest.shards[index]
    for field, vocab in enumerate(shards.manifest.vocabs):
        tokens, offsets = shards.stored(index, field, "tokens"), shards.stored(index, field, "offsets")
        yield from id_problems(shards, tokens, vocab.size)
        if not rises_to(shards.array(offsets), entry.tokens[field]):
            yield Problem(offsets.file.name, "its offsets do not rise from 0 to the number of tokens")
        unknown = _native.count(shards.array(tokens), vocab.ids["unk"]) if "unk" in vocab.ids else 0
        yield from in_manifest(f"unknown tokens in shard {index}", entry.unknown[field], unknown)
        if shards.has_mask:
            yield from mask_problems(shards, shards.stored(index, field, MASK), entry.trained[field])
    for number, column in enumerate(entry.columns):
        values = shards.stored_column(index, number)
        labels = shards.labelled.own_labels(entry, number)
        if labels and (values.max(initial=0) >= len(labels) or column.labels not in (len(labels), labels)):
            yield Problem.of_manifest(f"shard {index} has more labels than it lists")
        if number in entry.items and not rises_to(shards.list_offsets(index, number), entry.items[number]):
            name = shards.arrays_of(index)[list_offsets_role(number)].file.name
            yield Problem(name, "its offsets do not rise from 0 to the number of items")
        elif number == shards.tags and entry.documents and not _has_tag_for_each_word(shards, index, number):
            yield Problem(shards.stored(index, 0, WORDS).file.name, "it numbers a word that has no tag")


def _has_tag_for_each_word(shards: ShardReader, index: int, column: int) -> bool:
    words, offsets = shards.by_token(index, 0, WORDS), shards.offsets(index, 0)
    if not rises_to(offsets, len(words)):
        return True  # that is reported by itself
    filled = np.flatnonzero(np.diff(offsets))
    last_words = np.maximum.reduceat(words, offsets[filled])
    return bool((last_words < np.diff(shards.list_offsets(index, column))[filled]).all())
