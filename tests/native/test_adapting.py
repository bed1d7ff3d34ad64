"""Extending and pruning random vocabularies of every shape on nasty text, with `tokenizers` as the judge."""

import contextlib
import json
import os
import random
import warnings

import pytest
from tokenizers import Tokenizer

import tok
from helpers import families
from helpers.families import expected_ids, fuzzed_vocabulary, nasty_texts, random_vocabulary
from tok.vocab.vocabulary import definition_of

SEEDS = int(os.environ.get("TOK_TEST_SEEDS", 2))


def adapted(texts, **options):
    with warnings.catch_warnings(action="ignore", category=tok.TokWarning):
        vocab = tok.learn_vocab(texts, workers=1, **options)
    assert vocab.engine == "native"
    return vocab, json.loads(definition_of(vocab).side_files["old_ids.json"])["old_ids"]


def has_unknown(vocab, texts):
    """For each text, whether the model drops part of it, or gives the unknown token for it."""
    whole = json.loads(vocab.source)
    model = whole["model"]
    if model["type"] == "BPE" and model.get("unk_token") is None:
        model = model | {"unk_token": "<unk>", "vocab": {"<unk>": 10**6} | model["vocab"]}
    tokenizer = Tokenizer.from_str(json.dumps(whole | {"model": model}))
    tokenizer.encode_special_tokens = not vocab.parse_special
    return [tokenizer.token_to_id("<unk>") in one.ids for one in tokenizer.encode_batch(texts)]


def check_extending(old, sample, texts, add):
    vocab, old_ids = adapted(sample, extend=old, add=add, reserved_tokens=["<|new|>"])
    before, after = (Tokenizer.from_str(one.source.decode()) for one in (old, vocab))
    assert before.get_vocab().items() <= after.get_vocab().items()
    assert after.get_vocab() == vocab.ids
    assert sorted(vocab.ids.values()) == list(range(len(old_ids)))
    assert vocab.ids["<|new|>"] == len(vocab) - 1
    found = vocab.encode(texts)
    assert found == expected_ids(vocab, texts)

    if json.loads(old.source)["model"]["type"] == "BPE":
        after.model.ignore_merges = False
        for index, piece in enumerate(vocab.pieces[len(old) : -1], len(old)):
            assert [token.id for token in after.model.tokenize(piece)] == [index]
            assert old_ids[index] == [token.id for token in before.model.tokenize(piece)]
        for then, now, is_unknown in zip(old.encode(texts), found, has_unknown(old, texts), strict=True):
            assert len(now) <= len(then) or is_unknown
    return vocab


def random_old(family, rng):
    source = random_vocabulary(family, rng, nasty_texts(rng, 60))
    return tok.Vocab(source, {}, parse_special=rng.random() < 0.5)


@pytest.mark.parametrize("family", [family for family in families.FAMILIES if "unigram" not in family])
def test_extending(family):
    for seed in range(SEEDS):
        rng = random.Random(f"{family} {seed}")
        old, sample, add = random_old(family, rng), nasty_texts(rng, 150), rng.choice((5, 100))
        try:
            vocab = check_extending(old, sample, [*sample[:50], *nasty_texts(rng, 50)], add)
        except tok.UsageError as error:
            assert "ordinary text would then become that token" in str(error)
            continue
        assert len(vocab) == len(old) + add


@pytest.mark.parametrize("family", families.FAMILIES)
def test_pruning(family):
    for seed in range(SEEDS):
        rng = random.Random(f"{family} {seed}")
        old, texts = random_old(family, rng), nasty_texts(rng, 100)
        with pytest.raises(tok.UsageError, match="too small for the alphabet") as refusal:
            tok.learn_vocab(texts, 1, prune=old)
        least = int(refusal.value.advice.split()[1])
        size = rng.choice((least, (least + len(old)) // 2))
        vocab, old_ids = adapted(texts[:50], prune=old, size=size)

        assert len(vocab) == size
        assert vocab.pieces == [old.pieces[index] for (index,) in old_ids]
        assert Tokenizer.from_str(vocab.source.decode()).get_vocab() == vocab.ids
        assert definition_of(vocab).file.added.keys() == definition_of(old).file.added.keys()
        assert vocab.encode(texts) == expected_ids(vocab, texts)
        if "unigram" in family:  # it may take a path through the unknown token where a character is no piece
            is_lucky = [
                not all(c in old.ids for i in ids for c in old.pieces[i]) for ids in old.encode(texts)
            ]
            texts = [
                text for text, lucky in zip(texts, is_lucky, strict=True) if not lucky and "<unk>" not in text
            ]
        was_unknown, is_unknown = (has_unknown(one, texts) for one in (old, vocab))
        assert not any(now and not then for then, now in zip(was_unknown, is_unknown, strict=True))


def check_fuzzed(data):
    old, _ = fuzzed_vocabulary(data[0] if data else 0)
    texts = ["a", *data[1:].decode(errors="ignore").split("|")]
    if b'"Unigram"' not in old.source and len(data) % 8 == 0:
        with contextlib.suppress(tok.TokError):  # the sample has no word
            check_extending(old, texts, texts, 1 + len(data) % 40)


def test_what_the_fuzzer_checks():
    for first in range(0, 40, 5):
        check_fuzzed(bytes([first]) + "it's é|ab ab 中 ".encode().ljust(23))
