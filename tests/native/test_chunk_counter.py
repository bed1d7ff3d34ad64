"""Counting a pattern's words, against `tokenizers` and a Counter."""

import collections
import itertools
import random

import pytest
from tokenizers import Regex, pre_tokenizers

from helpers.families import nasty_texts
from tok import _native
from tok.vocab.engines.patterns import PATTERNS

COUNTERS = {
    name: _native.ChunkCounter(_native.PatternSplitter(pattern.native()))
    for name, pattern in PATTERNS.items()
}


def check_counts(name, texts):
    """The same words in the same order, each with its count and its number of documents."""
    splitter = pre_tokenizers.Split(Regex(PATTERNS[name].regex), "isolated")
    counts, documents = collections.Counter(), collections.Counter()
    for text in texts:
        words = [word.encode() for word, _ in splitter.pre_tokenize_str(text)]
        counts.update(words)
        documents.update(set(words))

    (text, ends, *numbers), too_long, _ = COUNTERS[name].count([], _native.Texts.from_strings(texts))
    words = [text[start:end].tobytes() for start, end in itertools.pairwise([0, *ends])]
    assert list(zip(words, *numbers, strict=True)) == [(w, counts[w], documents[w]) for w in counts]
    assert too_long == 0


def check_fuzzed(data):
    check_counts(list(PATTERNS)[len(data) % len(PATTERNS)], data.decode(errors="ignore").split("|"))


@pytest.mark.parametrize("name", PATTERNS)
def test_one_counter_over_many_blocks(name):
    rng = random.Random(name)
    for documents in (0, 1, 3, 20, 1000, 20):
        check_counts(name, nasty_texts(rng, documents))


@pytest.mark.parametrize("name", PATTERNS)
def test_long_words_and_every_length_of_block(name):
    check_counts(name, [f"{'a' * 15}{'b' * n} {'a' * n}.{'é' * n}" for n in (0, 1, 2, 1, 15, 16, 3000, 3000)])
    for size in (*range(60, 68), *range(1020, 1028)):
        check_counts(name, [("ab \0" * size)[:size]])


def test_what_the_fuzzer_checks():
    check_fuzzed(b"it's |\xff| it's 12345")
