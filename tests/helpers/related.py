"""Vocabularies that are extended or pruned by hand, and shards of them."""

import functools
import json
import random
from dataclasses import replace

import tok
from helpers.support import jsonl, wordpiece, write
from tok.vocab.files.old_ids import OLD_IDS, OldIds
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.vocabulary import definition_of, pieces_checksum, vocab_of

OLD_WORDS = [*(f"w{n}" for n in range(70)), "##a"]
NEW_WORDS = [*(f"n{n}" for n in range(66_000)), "##b"]  # so that ids need 32 bits
SENTINELS = [f"<extra_id_{n}>" for n in range(9)]


def edited(vocab, edit, change=None):
    """The vocabulary after `edit` has changed its JSON. With `change`, it has an old_ids.json."""
    old, spec = definition_of(vocab), json.loads(vocab.source)
    edit(spec)
    file = TokenizerFile(json.dumps(spec).encode())
    side_files = {name: data for name, data in old.side_files.items() if name != OLD_IDS}
    if change:
        side_files[OLD_IDS] = OldIds(change, "base", pieces_checksum(vocab), len(vocab), []).encoded()
    return vocab_of(replace(old, file=file, side_files=side_files))


def extended(vocab, pieces=(), merges=(), special=(), change="extend"):
    def edit(spec):
        new = enumerate([*pieces, *map("".join, merges), *special], len(vocab))
        ids = spec["model"]["vocab"] = vocab.ids | {piece: index for index, piece in new}
        spec["added_tokens"] += [{"id": ids[piece], "content": piece, "special": True} for piece in special]
        if merges:
            spec["model"]["merges"] += merges

    return edited(vocab, edit, change)


def pruned(vocab, dropped):
    """A WordPiece vocabulary without some ordinary pieces."""
    kept = [piece for piece in vocab.pieces if piece not in dropped]
    return edited(vocab, lambda spec: spec["model"].update(vocab={p: n for n, p in enumerate(kept)}), "prune")


def with_only_roles(vocab, *roles):
    return vocab_of(replace(definition_of(vocab), roles={role: vocab.roles[role] for role in roles}))


@functools.cache
def narrow():
    return wordpiece(OLD_WORDS)


@functools.cache
def wide():
    return extended(narrow(), NEW_WORDS, special=SENTINELS)


def shard_words(out, vocab, new=False, **options):
    """Shards of the fields text and other. Without `new`, narrow() and wide() give their text the same ids."""
    rng = random.Random(new)
    words = [*OLD_WORDS[:60], "w1a", "w2aa", *([*NEW_WORDS[-99:-1], "w3b"] if new else ())]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 20))) for _ in range(120)]
    records = [{"text": text, "other": other} for text, other in zip(texts[::2], texts[1::2], strict=True)]
    corpus = write(f"{out}.jsonl", jsonl(records))
    tok.shard(corpus, vocab, out=out, **{"field": "text", "workers": 1} | options)
