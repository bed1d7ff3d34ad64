"""Giving each input its share of the sample's text.

The inputs are measured, and each is sampled at the fraction that gives it its share. What is then missing, by chance or
because an input is too small, is made up by counting that input's words more than once.
"""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tok._native import Tally
from tok.base.arrays import Int64s
from tok.base.hashing import key_of
from tok.base.sizes import format_size
from tok.stages.vocab.report import InputResult
from tok.stages.vocab.sampling.inputs import TextSize
from tok.vocab.learn.counter import NO_BUDGET, Words

MOST_OF_AN_INPUT = 0.9  # the rest is left to score on
FEWEST_TO_SPARE = 100  # documents; an input with fewer may be taken whole
MANY_REPEATS, FEW_BYTES = 10, 1_000_000


def fractions_of(fraction: float, shares: Sequence[float], sizes: Sequence[TextSize]) -> list[float]:
    """Return the fraction to take of each input, so that the sample is `fraction` of all their text.

    What an input is too small to give comes from the others, by their shares.
    """
    if fraction == 1 or not sizes:
        return [fraction] * len(shares)
    fractions = [
        max(fraction, MOST_OF_AN_INPUT) if size.documents >= FEWEST_TO_SPARE else 1 for size in sizes
    ]
    shortest_first = sorted(range(len(sizes)), key=lambda i: fractions[i] * sizes[i].bytes / shares[i])
    # The result of `sum` depends on Python's version, and that of `fsum` does not.
    bytes_left = fraction * math.fsum(size.bytes for size in sizes)
    for place, index in enumerate(shortest_first):
        wanted = bytes_left * shares[index] / math.fsum(shares[i] for i in shortest_first[place:])
        fractions[index] = min(fractions[index], wanted / sizes[index].bytes)
        bytes_left -= fractions[index] * sizes[index].bytes
    return fractions


def repeats_of(shares: Sequence[float], text_bytes: Sequence[int]) -> list[float]:
    """Return how many times each input's text must count to have its share. The least is 1."""
    needs = [share / size for share, size in zip(shares, text_bytes, strict=True)]
    return [need / min(needs) for need in needs]


def warnings_of_repeats(inputs: Sequence[InputResult]) -> list[str]:
    """Return a warning for each input of which a little text stands for a lot."""
    return [
        f"{one.name} gives only {format_size(one.bytes)} for its {one.share:.1%} of the sample, so it counts "
        f"{one.repeats:,.0f} times and even its rarest words may become pieces; give more such text, or lower "
        "its weight"
        for one in inputs
        if one.repeats > MANY_REPEATS and one.bytes < FEW_BYTES
    ]


class TalliedWords(NamedTuple):
    """What a learner learns from."""

    tally: Tally
    letters: Mapping[int, int]


def pooled(inputs: Sequence[TalliedWords], repeats: Sequence[float], min_count: int) -> TalliedWords:
    """Return the words of all inputs together, each input's counted so many times. Their tallies are emptied."""
    if len(inputs) == 1:
        return inputs[0]
    tally, letters = Tally(), collections.Counter[int]()
    for one, times in zip(inputs, repeats, strict=True):
        tally.add(*repeated(Words(*one.tally.take_words()), times, min_count), NO_BUDGET)
        letters.update({letter: round(count * times) for letter, count in one.letters.items()})
    return TalliedWords(tally, letters)


def repeated(words: Words, times: float, min_count: int) -> Words:
    """Return the counts of so many copies of the text. A word seen under `min_count` times keeps its own.

    A word's hash decides whether its counts are rounded up, so that the sum is right even if every count is 1.
    """
    lots = (words.texts().hashes(key_of("weights")) >> np.uint64(48)) / 2**16

    def scaled(counts: Int64s) -> Int64s:
        return np.where(words.counts < min_count, counts, (counts * times + lots).astype(np.int64))

    return words._replace(counts=scaled(words.counts), documents=scaled(words.documents))
