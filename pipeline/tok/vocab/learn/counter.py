"""Counting the words of a block of texts, as the vocabulary that is being learned will split them.

Special tokens are taken out first, so that no piece is learned from their spelling. They are counted apart.
"""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.vocab.engines.assembly import MakeStep
from tok.vocab.engines.core import steps_of
from tok.vocab.files.tokenizer_json import AddedToken

END_OF_TEXT = "<|endoftext|>"  # corpora are joined with it, whichever vocabulary is to be learned from them
NO_BUDGET = 2**62  # for a tally that is to drop no word


class Words(NamedTuple):
    """Distinct words, how often each was seen, and in how many documents."""

    text: Array
    ends: Int64s
    counts: Int64s
    documents: Int64s

    def texts(self) -> _native.Texts:
        """Return each word as a document."""
        texts = _native.Texts.from_plain(self.text, self.ends - np.diff(self.ends, prepend=0), self.ends)
        assert texts is not None, "a counter cuts text only between characters"
        return texts

    def letters(self) -> dict[int, int]:
        tally = _native.Tally()
        tally.add(*self, NO_BUDGET)
        return tally.letters()


def as_list(text: Array, ends: Int64s) -> list[bytes]:
    """Return the words or pieces that lie end to end in `text`, each by itself."""
    data = text.tobytes()
    return [data[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]


class CountedWords(NamedTuple):
    """What a counter found in one block."""

    words: Words
    too_long: int  # words, which are left out
    spelled: collections.Counter[str]  # how often the text spelled each special token


class WordCounter:
    """A counter of the core, with the steps that prepare text for it. One thread at a time may use it."""

    def __init__(
        self,
        counter: _native.Counter | _native.ChunkCounter,
        special: Iterable[str],
        added: Iterable[AddedToken] = (),
        normalizing: Sequence[MakeStep] = (),
        pre_splitting: Sequence[MakeStep] = (),
    ) -> None:
        """`special` are the new special tokens. The rest comes from an old vocabulary, if there is one."""
        self._counter = counter
        new = {content: AddedToken(0, content, special=True) for content in (*special, END_OF_TEXT)}
        self._tokens = list((new | {token.content: token for token in added}).values())
        numbered = [_as_sought(token, index) for index, token in enumerate(self._tokens)]
        self._steps = steps_of(numbered, normalizing, pre_splitting, parse_special=True)

    def count(self, texts: _native.Texts) -> CountedWords:
        words, too_long, added = self._counter.count(self._steps, texts)
        found = collections.Counter(added.tolist())
        spelled = {self._tokens[i].content: count for i, count in found.items() if self._tokens[i].special}
        return CountedWords(Words(*words), too_long, collections.Counter(spelled))


def _as_sought(token: AddedToken, index: int) -> AddedToken:
    """Return the token with this id. A special one that is spelled like a word is not sought inside longer words."""
    is_word = token.special and token.content.isalnum()
    return msgspec.structs.replace(token, id=index, single_word=token.single_word or is_word)
