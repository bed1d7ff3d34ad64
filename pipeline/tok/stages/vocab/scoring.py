"""Scoring a vocabulary on each input, and on all of them together.

The documents to score on are not drawn in the inputs' shares. So the inputs' scores are averaged by those shares.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from tok.stages.vocab.report import Score
from tok.stages.vocab.sample import SampleWords
from tok.vocab.vocabulary import Vocab


class Scorer(NamedTuple):
    """The documents of each input to score on."""

    samples: list[SampleWords]
    shares: list[float]
    common: SampleWords | None = None  # held out for all inputs, where none has any of its own

    def scores(self, vocab: Vocab) -> tuple[Score, list[Score]]:
        """Return the score on all text, and that on each input."""
        by_input = [sample.score(vocab) for sample in self.samples]
        overall = self.common.score(vocab) if self.common else mean_score(by_input, self.shares)
        return overall, by_input

    def as_held_out(self) -> "Scorer":
        """Return the scorer for a vocabulary that was not learned from any of this text."""
        return self._replace(samples=[sample._replace(in_sample=False) for sample in self.samples])


def mean_score(scores: Sequence[Score], shares: Sequence[float]) -> Score:
    """Return the score on a text whose bytes come from the scored texts in these shares."""
    with_words = [
        (score, share) for score, share in zip(scores, shares, strict=True) if score.tokens_per_word
    ]
    if len(scores) == 1 or not with_words:
        return scores[0]
    text_bytes = tokens = words = unknown = 0.0
    for score, share in with_words:
        own_tokens = share / score.bytes_per_token
        text_bytes += share
        tokens += own_tokens
        words += own_tokens / score.tokens_per_word
        unknown += own_tokens * score.unknown_rate
    by_rank = itertools.zip_longest(*(score.unknown_characters for score in scores))
    characters = dict.fromkeys(filter(None, itertools.chain.from_iterable(by_rank)))
    return Score(
        tokens_per_word=tokens / words,
        unknown_rate=unknown / tokens,
        unknown_characters=list(characters)[: max(len(score.unknown_characters) for score in scores)],
        documents=sum(score.documents for score in scores),
        words=sum(score.words for score in scores),
        in_sample=any(score.in_sample for score in scores),
        bytes_per_token=text_bytes / tokens,
    )
