"""Estimating how many more tokens a vocabulary needs than one learned from the whole corpus, without learning again.

A vocabulary fits its own sample better than other text. About half of that gap is what it loses to a vocabulary from
endless text, and that loss falls with the square root of the sample's size. benchmarks/enough.py checks both.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tok._native import Model, Tally, encode_words
from tok.base.arrays import Array
from tok.stages.vocab.report import SampleVerdict
from tok.vocab.engines.table import model_of
from tok.vocab.learn.counter import NO_BUDGET, Words, as_list
from tok.vocab.vocabulary import Vocab, definition_of

TOLERATED_LOSS = 0.03
AIMED_LOSS = 0.02  # of a fraction that is suggested, which leaves room for the estimate's error
LEAST_SHARE_OF_GAP = 0.5
RARE_DOCUMENTS = 16  # a word that is in more documents than these is split alike in and outside the sample
POINTS = 8000  # at which words are drawn
COMMON = 64  # the class of all words that are not rare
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

    def loss(self, vocab: Vocab) -> float:
        """Return the share of tokens that the vocabulary needs more than one learned from endless text.

        If few of the rare words are in just one document, the text is running out of words. More of it would then
        close nearly all the gap.
        """
        points, documents = self.inside.counts, self.inside.documents
        rare, in_one = points[documents <= RARE_DOCUMENTS].sum(), points[documents == 1].sum()
        recurring = float(1 - in_one / max(1, rare))
        return max(LEAST_SHARE_OF_GAP, recurring**2) * self.gap(vocab)

    def gap(self, vocab: Vocab) -> float:
        """Return by what share the sample's tokens would grow, if the vocabulary had not seen each document.

        Documents differ too much to be compared whole. So only rare words are compared, each with those of its length.
        """
        model = model_of(definition_of(vocab))
        (bytes_in, tokens_in), (bytes_out, tokens_out) = (_by_length(words, model) for words in self)
        in_both = np.flatnonzero(bytes_in[:COMMON] * bytes_out[:COMMON])
        unseen_tokens = bytes_in[in_both] * tokens_out[in_both] / bytes_out[in_both]
        more = (unseen_tokens - tokens_in[in_both]).sum()
        return float(more / tokens_in.sum()) if more > 0 else 0.0


def _by_length(words: Words, model: Model) -> tuple[Array, Array]:
    """Return the drawn bytes and their tokens by class. A rare word's class is the number of bits in its length."""
    listed, lengths = as_list(words.text, words.ends), np.diff(words.ends, prepend=0)
    tokens = words.counts * np.array(list(map(len, encode_words(model, listed)))) / lengths
    classes = np.where(words.documents <= RARE_DOCUMENTS, np.frexp(lengths)[1], COMMON)
    return np.bincount(classes, words.counts, COMMON + 1), np.bincount(classes, tokens, COMMON + 1)


class InputLoss(NamedTuple):
    """What the estimate needs to know of one input."""

    loss: float  # to endless text
    sampled: float  # the share of its documents
    tokens: float  # in proportion to its share of all tokens


def verdict_on(
    inputs: Sequence[InputLoss], fractions_at: Callable[[float], Sequence[float]]
) -> SampleVerdict:
    """Return whether the sample was enough. `fractions_at` tells what a --fraction would take of each input."""

    def loss_to_endless(fractions: Sequence[float]) -> float:
        pairs = zip(inputs, fractions, strict=True)
        lost = sum(one.tokens * one.loss * math.sqrt(one.sampled / fraction) for one, fraction in pairs)
        return lost / sum(one.tokens for one in inputs)

    of_whole = loss_to_endless([1.0] * len(inputs))
    loss = loss_to_endless([one.sampled for one in inputs]) - of_whole
    if loss <= TOLERATED_LOSS:
        return SampleVerdict(True, loss)
    better = next(f for f in ROUND_FRACTIONS if loss_to_endless(fractions_at(f)) - of_whole <= AIMED_LOSS)
    return SampleVerdict(False, loss, better, corpus_too_small=of_whole > TOLERATED_LOSS)


def warnings_of_verdict(verdict: SampleVerdict | None, is_sliced: bool, size_flag: str) -> list[str]:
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
