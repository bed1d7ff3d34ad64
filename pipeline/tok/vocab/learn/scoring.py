"""Scoring a vocabulary on a sample of documents: tokens per word, and how many tokens are unknown.

The sample's words are counted once, as the learner counts them, and then serve for any number of vocabularies.
"""

from dataclasses import dataclass

import numpy as np

from tok import _native
from tok._native import Texts
from tok.vocab.learn.learner import Learner
from tok.vocab.vocabulary import Vocab, encode_block

NO_BUDGET = 2**62


@dataclass(frozen=True)
class Score:
    """How well one vocabulary fits a sample. `in_sample` says that it was learned from those documents."""

    tokens_per_word: float
    unknown_rate: float
    unknown_characters: list[str]  # the commonest first
    documents: int
    words: int
    in_sample: bool
    bytes_per_token: float = 0.0


class SampleWords:
    """A sample of documents with its counted words."""

    def __init__(self, texts: Texts, learner: Learner) -> None:
        self._texts, self._learner = texts, learner
        (self._text, self._ends, self._counts, self._documents), too_long = learner.counter().count(texts)
        self.total = int(self._counts.sum()) + too_long

    def score(self, vocab: Vocab, in_sample: bool) -> Score:
        ids, _ = encode_block(vocab, self._texts)
        unknown = 0 if vocab.unk_id is None else int(np.count_nonzero(ids == vocab.unk_id))
        return Score(
            tokens_per_word=len(ids) / max(1, self.total),
            unknown_rate=unknown / max(1, len(ids)),
            unknown_characters=self._learner.unknown_characters(vocab, self._tally()) if unknown else [],
            documents=len(self._texts),
            words=self.total,
            in_sample=in_sample,
            bytes_per_token=self._texts.nbytes / max(1, len(ids)),
        )

    def share_unseen_in(self, tally: _native.Tally) -> float:
        """Return the share of (word, document) pairs whose word the tally lacks."""
        unseen = tally.documents_of(self._text, self._ends) == 0
        return int(self._documents[unseen].sum()) / max(1, int(self._documents.sum()))

    def _tally(self) -> _native.Tally:
        tally = _native.Tally()
        tally.add(self._text, self._ends, self._counts, self._documents, NO_BUDGET)
        return tally
