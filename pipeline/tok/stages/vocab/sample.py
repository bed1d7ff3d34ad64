"""A bounded random sample of documents, and the score of a vocabulary on it.

Each document draws a lot, and those with the lowest lots stay. So the order in which they come does not matter.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tok._native import Tally, Texts
from tok.base.arrays import Array
from tok.stages.vocab.report import Score
from tok.vocab.learn.learner import Learner
from tok.vocab.vocabulary import Vocab, encode_block

MOST_DOCUMENTS = 10_000
MOST_CHARACTERS = 4_000_000
DOCUMENT_CHARACTERS = 250_000
NO_BUDGET = 2**62


class DrawnDocument(NamedTuple):
    """A document's texts by field, with the random number that it drew."""

    lot: int
    fields: tuple[str, ...]

    @property
    def characters(self) -> int:
        return sum(map(len, self.fields))


class ScoringSample:
    """The documents with the lowest lots so far. `share` is the part of all lots that may get in at first."""

    def __init__(self, share: float = 1.0) -> None:
        self.threshold = min(int(share * 2**64), 2**64 - 1)  # no lot above it can get in
        self._draws: list[DrawnDocument] = []
        self._characters = 0

    def wants(self, lots: Array) -> Array:
        """Return the indices of the lots that are low enough to get in."""
        return np.flatnonzero(lots <= np.uint64(self.threshold))

    def add(self, draws: Iterable[DrawnDocument]) -> None:
        for draw in draws:
            self._draws.append(draw)
            self._characters += draw.characters
        if len(self._draws) > 2 * MOST_DOCUMENTS or self._characters > 2 * MOST_CHARACTERS:
            self._trim()

    def draws(self) -> list[DrawnDocument]:
        self._trim()
        return self._draws

    def texts(self, fields: Iterable[int]) -> Texts:
        draws = self.draws()
        return Texts.from_strings(draw.fields[field] for field in fields for draw in draws)

    def _trim(self) -> None:
        self._draws.sort()
        self._characters = 0
        for count, draw in enumerate(self._draws):
            if count == MOST_DOCUMENTS or self._characters >= MOST_CHARACTERS:
                self.threshold = draw.lot
                del self._draws[count:]
                break
            self._characters += draw.characters


def draws_of(lots: Array, fields: list[Texts]) -> list[DrawnDocument]:
    """Return the documents with their lots, each text cut to DOCUMENT_CHARACTERS."""
    columns = []
    for texts in fields:
        columns.append([text[:DOCUMENT_CHARACTERS] for text in texts.strings()])
    documents = zip(*columns, strict=True)
    return [DrawnDocument(lot, document) for lot, document in zip(lots.tolist(), documents, strict=True)]


def enough_share(input_bytes: float) -> float:
    """Return a share of the documents that is likely to fill a sample, if all of them take this many bytes."""
    return min(1.0, 1.5 * MOST_CHARACTERS / input_bytes) if input_bytes > 0 else 1.0


class SampleWords:
    """A sample of documents with its words, which are counted once and then serve for any number of vocabularies."""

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

    def share_unseen_in(self, tally: Tally) -> float:
        """Return the share of (word, document) pairs whose word the tally lacks."""
        unseen = tally.documents_of(self._text, self._ends) == 0
        return int(self._documents[unseen].sum()) / max(1, int(self._documents.sum()))

    def _tally(self) -> Tally:
        tally = Tally()
        tally.add(self._text, self._ends, self._counts, self._documents, NO_BUDGET)
        return tally
