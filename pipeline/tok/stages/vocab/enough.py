"""Estimating how many more tokens a vocabulary needs than one learned from the whole corpus, without learning again.

A vocabulary fits its own sample better than other text. About half of that gap is what it loses to a vocabulary from
endless text, and that loss falls with the square root of the sample's size. benchmarks/enough.py checks both.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tok._native import Tally
from tok.base.arrays import Array
from tok.stages.vocab.report import SampleVerdict
from tok.vocab.learn.counter import NO_BUDGET, Words
from tok.vocab.vocabulary import Vocab, encode_block

TOLERATED_LOSS = 0.03
AIMED_LOSS = 0.02  # of a fraction that is suggested, which leaves room for the estimate's error
LOSS_FOR_EACH_GAP = 0.5
RARE_DOCUMENTS = 8  # a word that is in more documents than these is split alike in and outside the sample
POINTS = 10_000  # at which words are drawn
LENGTH_CLASSES = 64
ROUND_FRACTIONS = [*(float(f"{step}e-{power}") for power in range(12, 0, -1) for step in (1, 2, 3, 5)), 1.0]


class DrawnWords(NamedTuple):
    """Words that were drawn in proportion to their bytes: from a sample, and from documents outside it.

    The documents of a word from outside are those that the sample would have for it, with that word's own.
    """

    inside: Words
    outside: Words

    @staticmethod
    def of(sample: Tally, held_out: Words) -> "DrawnWords":
        others = Tally()
        others.add(*held_out, NO_BUDGET)
        outside = Words(*others.draw_evenly(POINTS))
        documents = sample.documents_of(outside.text, outside.ends) + 1
        return DrawnWords(Words(*sample.draw_evenly(POINTS)), outside._replace(documents=documents))

    def gap(self, vocab: Vocab) -> float:
        """Return by what share the sample's tokens would grow, if the vocabulary had not seen each document.

        Documents differ too much to be compared whole. So only rare words are compared, each with those of its length.
        """
        (bytes_in, tokens_in), (bytes_out, tokens_out) = (_by_length(words, vocab) for words in self)
        both = np.flatnonzero(bytes_in[:-1] * bytes_out[:-1])
        unseen_tokens = bytes_in[both] * tokens_out[both] / bytes_out[both]
        more = (unseen_tokens - tokens_in[both]).sum()
        return float(more / tokens_in.sum()) if more > 0 else 0.0


def _by_length(words: Words, vocab: Vocab) -> tuple[Array, Array]:
    """Return the drawn bytes and their tokens, by the power of two of a rare word's length. Other words are last."""
    lengths = np.diff(words.ends, prepend=0)
    _, offsets = encode_block(vocab, words.texts())
    classes = np.where(words.documents <= RARE_DOCUMENTS, np.frexp(lengths)[1], LENGTH_CLASSES)
    tokens = words.counts * np.diff(offsets) / lengths
    return np.bincount(classes, words.counts, LENGTH_CLASSES + 1), np.bincount(
        classes, tokens, LENGTH_CLASSES + 1
    )


class InputGap(NamedTuple):
    """What the estimate needs to know of one input."""

    gap: float
    sampled: float  # the share of its documents
    tokens: float  # in proportion to its share of all tokens


def verdict_on(inputs: Sequence[InputGap], fractions_at: Callable[[float], Sequence[float]]) -> SampleVerdict:
    """Return whether the sample was enough. `fractions_at` tells what a --fraction would take of each input."""

    def loss_to_endless(fractions: Sequence[float]) -> float:
        pairs = zip(inputs, fractions, strict=True)
        gaps = sum(one.tokens * one.gap * math.sqrt(one.sampled / fraction) for one, fraction in pairs)
        return LOSS_FOR_EACH_GAP * gaps / sum(one.tokens for one in inputs)

    of_whole = loss_to_endless([1.0] * len(inputs))
    loss = loss_to_endless([one.sampled for one in inputs]) - of_whole
    if loss <= TOLERATED_LOSS:
        return SampleVerdict(True, loss)
    better = next(f for f in ROUND_FRACTIONS if loss_to_endless(fractions_at(f)) - of_whole <= AIMED_LOSS)
    return SampleVerdict(False, loss, better, corpus_too_small=of_whole > TOLERATED_LOSS)


def warnings_of(verdict: SampleVerdict | None, is_sliced: bool, size_flag: str) -> list[str]:
    if verdict is None or verdict.enough:
        return []
    warning = (
        f"the sample is too small: text will take about {verdict.extra_tokens:.1%} more tokens than if the whole "
        f"corpus were learned from; pass --fraction {verdict.suggested_fraction:g}"
    )
    if is_sliced:
        warning += " in place of the slice"
    if verdict.corpus_too_small:
        warning += f". Even all of the corpus may be too little, so also lower {size_flag} or give more text"
    return [warning]
