"""Adding counted words to a tally, against a Counter and against adding a few at a time."""

import collections
import itertools
import random

import numpy as np
import pytest

from tok import _native

BATCH = 32  # the words that are added between two looks at the budget


def add(tally, counts, budget, threads=1):
    text = np.frombuffer(b"".join(counts), np.uint8)
    numbers = np.array(list(counts.values()), np.int64)
    tally.add(text, np.cumsum([len(word) for word in counts]), numbers, 2 * numbers, budget, threads=threads)


def contents(tally):
    text, ends, counts, documents = tally.take_words()
    words = [text[start:end].tobytes() for start, end in itertools.pairwise([0, *ends])]
    return list(zip(words, counts.tolist(), documents.tolist(), strict=True))


@pytest.fixture(scope="module")
def jobs():
    """Three jobs' counts, of words that differ in one byte at every place of every length."""
    rng = random.Random(0)
    words = sorted({bytes(rng.choices(b"ab", (6, 1), k=rng.randint(1, 40))) for _ in range(40_000)})
    return [{word: round(50 ** rng.random()) for word in rng.sample(words, 13_000)} for _ in range(3)]


@pytest.mark.parametrize("threads", [1, 3])
def test_words_are_summed_in_order_of_first_appearance(jobs, threads):
    tally, expected = _native.Tally(), collections.Counter()
    for counts in jobs:
        add(tally, counts, 2**40, threads)
        expected.update(counts)
    assert contents(tally) == [(word, count, 2 * count) for word, count in expected.items()]


@pytest.mark.parametrize("threads", [1, 3])
def test_the_words_that_are_dropped_are_those_of_adding_a_batch_at_a_time(jobs, threads):
    whole, batched = _native.Tally(), _native.Tally()
    for counts in jobs:
        add(whole, counts, 1_500_000, threads)
        items = list(counts.items())
        for first in range(0, len(items), BATCH):
            add(batched, dict(items[first : first + BATCH]), 1_500_000)
    assert whole.dropped == batched.dropped > 0
    assert contents(whole) == contents(batched)
