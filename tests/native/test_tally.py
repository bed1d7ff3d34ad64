"""Adding counted words to a tally, against a Counter and against adding a few at a time."""

import collections
import itertools
import random

import numpy as np
import pytest

from tok import _native
from twins.kernels import hash_bytes

BATCH = 32  # the words that are added between two looks at the budget


def add(tally, counts, budget):
    text = np.frombuffer(b"".join(counts), np.uint8)
    numbers = np.array(list(counts.values()), np.int64)
    tally.add(text, np.cumsum([len(word) for word in counts]), numbers, 2 * numbers, budget)


def contents(tally):
    return listed(*tally.take_words())


def listed(text, ends, counts, documents):
    words = [text[start:end].tobytes() for start, end in itertools.pairwise([0, *ends])]
    return list(zip(words, counts.tolist(), documents.tolist(), strict=True))


@pytest.fixture(scope="module")
def jobs():
    """Three jobs' counts, of words that differ in one byte at every place of every length."""
    rng = random.Random(0)
    words = sorted({bytes(rng.choices(b"ab", (6, 1), k=rng.randint(1, 40))) for _ in range(40_000)})
    return [{word: round(50 ** rng.random()) for word in rng.sample(words, 13_000)} for _ in range(3)]


def test_words_are_summed_in_order_of_first_appearance(jobs):
    tally, expected = _native.Tally(), collections.Counter()
    for counts in jobs:
        add(tally, counts, 2**40)
        expected.update(counts)
    assert contents(tally) == [(word, count, 2 * count) for word, count in expected.items()]


def test_the_words_that_are_dropped_are_those_of_adding_a_batch_at_a_time(jobs):
    whole, batched = _native.Tally(), _native.Tally()
    for counts in jobs:
        add(whole, counts, 1_500_000)
        items = list(counts.items())
        for first in range(0, len(items), BATCH):
            add(batched, dict(items[first : first + BATCH]), 1_500_000)
    assert whole.dropped == batched.dropped > 0
    assert contents(whole) == contents(batched)


def test_a_word_s_hash_decides_its_share(jobs):
    tally, expected = _native.Tally(), [[] for _ in range(5)]
    add(tally, jobs[0], 2**40)
    for word, count in jobs[0].items():
        expected[(hash_bytes(1, word) >> 32) * 5 >> 32].append((word, count, 2 * count))
    assert [listed(*share) for share in tally.take_shares(5)] == expected
    assert not len(tally)


@pytest.mark.parametrize("points", [1, 50, 3000, 10**9])
def test_an_even_draw_takes_the_words_at_even_steps_through_the_written_text(jobs, points):
    tally, counts = _native.Tally(), dict(list(jobs[0].items())[:500])
    add(tally, counts, 2**40)
    word_at_byte = [word for word, count in counts.items() for _ in range(len(word) * count)]
    step = max(1, len(word_at_byte) // points)
    drawn = collections.Counter(word_at_byte[step - 1 :: step])
    expected = [(word, hits, 2 * counts[word]) for word, hits in drawn.items()]
    assert listed(*tally.draw_evenly(points)) == expected
    assert len(tally) == len(counts)
