"""A plan's schedule, held to a twin that deals one row at a time."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from tok.loader.order.schedule import Schedule, ScheduledPhase


class Side:
    """A source, or two sides between which rows are shared."""

    def __init__(self, weight, source, left=None, right=None):
        self.weight, self.source, self.left, self.right = weight, source, left, right
        self.owed = weight // 2

    def take(self):
        if self.left is None:
            return self.source
        self.owed += self.left.weight
        if self.owed < self.weight:
            return self.right.take()
        self.owed -= self.weight
        return self.left.take()


def steady(weights):
    sides = [Side(weight, source) for source, weight in enumerate(weights) if weight]
    while len(sides) > 1:
        sides.sort(key=lambda side: (side.weight, side.source))
        left, right = sorted(sides[:2], key=lambda side: side.source)
        sides[:2] = [Side(left.weight + right.weight, left.source, left, right)]
    while True:
        yield sides[0].take()


def shares(first, last, progress):
    return [
        (1 - progress) * Fraction(a, sum(first)) + progress * Fraction(b, sum(last))
        for a, b in zip(first, last, strict=True)
    ]


def ramp(first, last, rows):
    owed, elapsed = [0] * len(first), 0
    drawn = [source for source in range(len(first)) if first[source] or last[source]]
    for place, source in enumerate(drawn):
        owed[source] = Fraction(2 * place + 1, 2 * len(drawn))
    while True:
        for _ in range(math.isqrt(rows)):
            now = shares(first, last, min(1, Fraction(2 * elapsed + 1, 2 * rows)))
            owed, elapsed = [debt + share for debt, share in zip(owed, now, strict=True)], elapsed + 1
        quotas, owed = [debt // 1 for debt in owed], [debt % 1 for debt in owed]
        interval = steady(quotas)
        yield from (next(interval) for _ in range(sum(quotas)))


def twin(phases):
    given = [0] * len(phases[0].weights)
    for index, phase in enumerate(phases):
        sources = (
            ramp(phases[index - 1].weights, phase.weights, phase.rows)
            if phase.dealing == "ramp"
            else steady(phase.weights)
        )
        for _ in range(phase.rows):
            source = next(sources)
            yield source, given[source]
            given[source] += 1


def random_phases(rng, sources, longest):
    phases = []
    for index in range(rng.randint(1, 4)):
        weights = [rng.choice([0, 1, 1, rng.randint(1, 1000)]) for _ in range(sources)]
        weights[rng.randrange(sources)] += 1
        rows = rng.randint(1, rng.choice([5, longest]))
        phases.append(
            ScheduledPhase(rows, weights, "ramp" if index > 0 and rng.random() < 0.6 else "balanced")
        )
    return phases


@pytest.mark.parametrize("seed", range(40))
def test_any_positions_in_any_order_are_dealt_as_by_the_twin(seed):
    rng = random.Random(seed)
    phases = random_phases(rng, rng.randint(1, 8), 200)
    plan, expected = Schedule(phases), list(twin(phases))
    for positions in (list(range(plan.rows)), rng.choices(range(plan.rows), k=30)):
        assert list(zip(*plan.deal(0, np.array(positions)), strict=True)) == [
            expected[at] for at in positions
        ]
    for position in (0, rng.randrange(plan.rows), plan.rows):
        sources = [source for source, _ in expected[:position]]
        assert plan.counts(0, position).tolist() == [sources.count(s) for s in range(len(phases[0].weights))]


@pytest.mark.parametrize("seed", range(10))
def test_each_source_keeps_close_to_its_share_at_every_row(seed):
    rng = random.Random(seed)
    first, last = ([rng.choice([1, rng.randint(1, 1000)]) for _ in range(20)] for _ in range(2))
    plan = Schedule([ScheduledPhase(3000, first), ScheduledPhase(3000, last, "ramp")])
    taken = plan.deal(0, np.arange(6000))[0].reshape(2, 3000, 1) == np.arange(20)
    first, last, progress = (
        np.divide(first, sum(first)),
        np.divide(last, sum(last)),
        np.arange(0.5, 3000)[:, None] / 3000,
    )
    assert np.abs((taken[0] - first).cumsum(0)).max() < 2
    assert np.abs((taken[1] - first - (last - first) * progress).cumsum(0)).max() < 3


def test_the_end_of_a_trillion_rows_is_found_without_dealing_them():
    plan = Schedule([ScheduledPhase(10**12, [8, 2, 0]), ScheduledPhase(10**12, [3, 3, 4], "ramp")])
    assert plan.counts(0, plan.rows).tolist() == [135 * 10**10, 45 * 10**10, 20 * 10**10]
    start = plan.rows - 50_000
    sources, counts = plan.deal(0, np.arange(start, plan.rows))
    for source, (first, end) in enumerate(zip(plan.counts(0, start), plan.counts(0, plan.rows), strict=True)):
        assert counts[sources == source].tolist() == list(range(first, end))
