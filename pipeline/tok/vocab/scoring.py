"""How well a vocabulary fits some text."""

import collections
import unicodedata
from dataclasses import dataclass

import numpy as np

from tok import _native
from tok._native import Texts
from tok.vocab.learning import Learning
from tok.vocab.tokenizer_json import PREFIX, Normalizer
from tok.vocab.vocabulary import Vocab

SHOWN_CHARACTERS = 10


@dataclass(frozen=True)
class Score:
    tokens_per_word: float
    unknown_rate: float
    unknown_characters: list[str]  # the commonest first
    documents: int
    words: int
    in_sample: bool


class SampleWords:
    """The words of a sample of documents."""

    def __init__(self, texts: Texts, learning: Learning) -> None:
        self._texts, self._learning = texts, learning
        counter = _native.Counter(learning.normalizer.native(), learning.max_word_length)
        (self._text, self._ends, self._counts, self._documents), too_long = counter.count(texts)
        self.total = int(self._counts.sum()) + too_long

    def score(self, vocab: Vocab, in_sample: bool) -> Score:
        ids, _ = vocab._encode_block(self._texts)
        unknown = int(np.count_nonzero(ids == vocab.unk_id))
        return Score(
            tokens_per_word=len(ids) / max(1, self.total),
            unknown_rate=unknown / max(1, len(ids)),
            unknown_characters=self._unknown_characters(vocab) if unknown else [],
            documents=len(self._texts),
            words=self.total,
            in_sample=in_sample,
        )

    def _unknown_characters(self, vocab: Vocab) -> list[str]:
        tally = _native.Tally()
        tally.add(self._text, self._ends, self._counts, self._documents, 2**62)
        missing: collections.Counter[str] = collections.Counter()
        for letter, count in tally.letters().items():
            if PREFIX * (letter % 2) + chr(letter // 2) not in vocab.ids:
                missing[chr(letter // 2)] += count
        return [character for character, _ in missing.most_common(SHOWN_CHARACTERS)]

    def share_unseen_in(self, tally: _native.Tally) -> float:
        """The share of (word, document) pairs whose word the tally lacks."""
        unseen = tally.documents_of(self._text, self._ends) == 0
        return int(self._documents[unseen].sum()) / max(1, int(self._documents.sum()))

    def share_changed_by_stripping(self) -> float:
        """Of the words. Splitting Hangul into its letters loses nothing, and does not count."""
        accented = Normalizer(self._learning.normalizer.lowercase, strip_accents=False)
        (text, ends, counts, _), _ = _native.Counter(accented.native(), 2**62).count(self._texts)
        starts = ends - np.diff(ends, prepend=0)
        data, changed = text.tobytes(), 0
        for index in np.unique(np.searchsorted(ends, np.flatnonzero(text >= 0x80), "right")).tolist():
            word = unicodedata.normalize("NFD", data[starts[index] : ends[index]].decode())
            changed += int(counts[index]) * any(unicodedata.category(c) == "Mn" for c in word)
        return changed / max(1, self.total)
