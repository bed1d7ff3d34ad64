"""A bounded random sample of documents, and the score of a vocabulary on it.

Each document draws a lot, and those with the lowest lots stay. So the order in which they come does not matter.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tok._native import Tally, Texts
from tok.base.arrays import Array, Int64s
from tok.stages.vocab.report import Score
from tok.vocab.learn.counter import Words
from tok.vocab.learn.learner import Learner
from tok.vocab.learn.letters import unknown_characters
from tok.vocab.vocabulary import Vocab, definition_of, encode_block

MOST_DOCUMENTS = 10_000
MOST_CHARACTERS = 4_000_000
DOCUMENT_CHARACTERS = 250_000


class Draws(NamedTuple):
    """Some documents, with the random number that each drew."""

    lots: Array
    characters: Int64s  # over all fields
    fields: Array  # of strings: a row for each document, and a column for each field

    def take(self, indices: Int64s) -> "Draws":
        return Draws(*(column[indices] for column in self))


class ScoringSample:
    """The documents with the lowest lots so far. `share` is the part of all lots that may get in at first."""

    def __init__(self, share: float = 1.0) -> None:
        self.threshold = min(int(share * 2**64), 2**64 - 1)  # no lot above it can get in
        self._draws: list[Draws] = []
        self._documents = self._characters = 0

    def wants(self, lots: Array) -> Array:
        """Return the indices of the lots that are low enough to get in."""
        return np.flatnonzero(lots <= np.uint64(self.threshold))

    def add(self, draws: Iterable[Draws]) -> None:
        for more in draws:
            self._draws.append(more)
            self._documents += len(more.lots)
            self._characters += int(more.characters.sum())
        if self._documents > 2 * MOST_DOCUMENTS or self._characters > 2 * MOST_CHARACTERS:
            self._trim()

    def draws(self) -> list[Draws]:
        """Return the sample's documents. The list is empty if it has none."""
        self._trim()
        return self._draws

    def texts(self, fields: Iterable[int]) -> Texts:
        columns = [draws.fields[:, field].tolist() for field in fields for draws in self.draws()]
        return Texts.from_strings(itertools.chain.from_iterable(columns))

    def _trim(self) -> None:
        if not self._draws:
            return
        draws = Draws(*map(np.concatenate, zip(*self._draws, strict=True)))
        order = np.argsort(draws.lots, kind="stable")
        # Equal lots go by their texts, which matters only where the sample ends.
        lots = draws.lots[order]
        tied = np.flatnonzero(lots == lots[_how_many_fit(draws.characters[order]) - 1])
        order[tied] = sorted(order[tied], key=lambda index: draws.fields[index].tolist())

        count = _how_many_fit(draws.characters[order])
        if count < len(order):
            self.threshold = int(lots[count])
        kept = draws.take(order[:count])
        self._draws, self._documents, self._characters = [kept], count, int(kept.characters.sum())


def _how_many_fit(characters: Int64s) -> int:
    """Return how many documents of these sizes a sample takes, from the first. Its last may pass the limit."""
    before_each = np.cumsum(characters) - characters
    return min(MOST_DOCUMENTS, int(before_each.searchsorted(MOST_CHARACTERS)))


def draws_of(lots: Array, fields: list[Texts]) -> list[Draws]:
    """Return the documents with their lots, each text cut to DOCUMENT_CHARACTERS. The list is empty if there are none."""
    if not len(lots):
        return []
    draws = Draws(lots, np.zeros(len(lots), np.int64), np.empty((len(lots), len(fields)), object))
    for field, texts in enumerate(fields):
        characters = texts.characters()
        draws.fields[:, field] = texts.strings()
        for index in np.flatnonzero(characters > DOCUMENT_CHARACTERS):
            draws.fields[index, field] = draws.fields[index, field][:DOCUMENT_CHARACTERS]
        draws.characters[:] += np.minimum(characters, DOCUMENT_CHARACTERS)
    return [draws]


def enough_share(input_bytes: float) -> float:
    """Return a share of the documents that is likely to fill a sample, if all of them take this many bytes."""
    return min(1.0, 1.5 * MOST_CHARACTERS / input_bytes) if input_bytes > 0 else 1.0


class SampleWords(NamedTuple):
    """A sample of documents with its words, which are counted once and then serve for any number of vocabularies."""

    texts: Texts
    words: Words
    total: int  # of words, with those that are too long
    in_sample: bool

    @staticmethod
    def of(texts: Texts, learner: Learner, in_sample: bool = False) -> "SampleWords":
        words, too_long, _ = learner.counter().count(texts)
        return SampleWords(texts, words, int(words.counts.sum()) + too_long, in_sample)

    def score(self, vocab: Vocab) -> Score:
        ids, _ = encode_block(vocab, self.texts)
        unknown = 0 if vocab.unk_id is None else int(np.count_nonzero(ids == vocab.unk_id))
        return Score(
            tokens_per_word=len(ids) / max(1, self.total),
            unknown_rate=unknown / max(1, len(ids)),
            unknown_characters=unknown_characters(definition_of(vocab).file, self.words.letters())
            if unknown
            else [],
            documents=len(self.texts),
            words=self.total,
            in_sample=self.in_sample,
            bytes_per_token=self.texts.nbytes / max(1, len(ids)),
        )

    def share_unseen_in(self, tally: Tally) -> float:
        """Return the share of (word, document) pairs whose word the tally lacks."""
        words = self.words
        unseen = tally.documents_of(words.text, words.ends) == 0
        return int(words.documents[unseen].sum()) / max(1, int(words.documents.sum()))
