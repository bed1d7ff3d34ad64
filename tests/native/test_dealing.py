"""The kernel that deals rows to sources, held to plain arithmetic on Python's integers."""

import random

import numpy as np
import pytest

from tok import _native
from tok.loader.order.dealing import balanced, in_turn


def twin(forks, number):
    side = 0
    while side >= 0:
        left_weight, weight, left, right = forks[side]
        before, after = ((n * left_weight + weight // 2) // weight for n in (number, number + 1))
        side, number = (left, before) if after > before else (right, number - before)
    return ~side, number


def check_fuzzed(data):
    rng = random.Random(data)
    weights = [rng.randint(1, rng.choice([3, 100, 2**50])) for _ in range(rng.randint(2, 12))]
    starts = [rng.randrange(rng.choice([5, 2**62])) for _ in range(4)]
    numbers = [start + ahead for start in starts for ahead in range(rng.randrange(20))]
    for dealer in (in_turn(weights), balanced(weights)):
        sources, counts = dealer.deal(np.array(numbers, np.int64))
        assert list(zip(sources, counts, strict=True)) == [twin(dealer.forks, number) for number in numbers]
        assert all(dealer.counts(n)[s] == count for n, s, count in zip(numbers, sources, counts, strict=True))


def test_runs_and_jumps_of_any_size():
    for seed in range(150):
        check_fuzzed(seed)


@pytest.mark.parametrize(
    ("fork", "number"),
    [([1, 2, 0, -1], 0), ([1, 2, -1, 1], 0), ([3, 2, -1, -2], 0), ([0, 0, -1, -2], 0), ([1, 2, -1, -2], -1)],
)
def test_what_is_no_tree_or_no_row_is_refused(fork, number):
    with pytest.raises(ValueError, match="no "):
        _native.deal(np.array([fork]), np.array([number]))
