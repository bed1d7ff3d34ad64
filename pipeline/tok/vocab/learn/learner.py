"""What every kind of vocabulary needs in order to be learned: a way to count words, and to choose pieces from them.

The pass over the corpus, the held-out report and the folder are the same for all. table.py lists the kinds.
"""

import collections
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tok import _native
from tok.base.errors import UsageError, require
from tok.vocab.learn.counter import WordCounter
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.vocabulary import SENTINEL, Vocab


@dataclass(frozen=True)
class Learned:
    """A vocabulary that has just been learned, with what its learner has to report."""

    vocab: Vocab
    alphabet: int | None = None  # characters or bytes, unless the vocabulary was extended
    coverage: float = 1.0  # the share of the characters read that are in the alphabet
    unused: int | None = None  # learned pieces that the sample never uses, if they were counted
    warnings: Sequence[str] = ()


class Learner(Protocol):
    """What learns one kind of vocabulary. It checks its options when it is made."""

    options: LearnerOptions
    size: int  # that the vocabulary is to have
    old: Vocab | None = None  # the one that it extends or prunes

    def recipe(self) -> dict[str, Any]:
        """Return the options that the manifest stores."""

    def counter(self) -> WordCounter:
        """Return a new counter of words, for one thread."""

    def letters(self, tally: _native.Tally, spelled: Mapping[str, int]) -> Mapping[int, int]:
        """Return the counts of characters in a job's words, dropped ones too, if `learn` needs them.

        `spelled` has the special tokens that the counter took out of the text.
        """
        return {}

    def learn(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Learned:
        """Return the vocabulary that suits the counted words, which is the same for any number of threads.

        `letters` is the sum over all jobs.
        """

    def by_size(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Iterator[Vocab]:
        """Yield vocabularies of rising size between the old one and the result, both included."""
        return iter(())

    def warnings_about(self, texts: _native.Texts) -> list[str]:
        """Return what the user should know of how this vocabulary treats such texts."""
        return []


def named_then_reserved(roles: Mapping[str, str], options: LearnerOptions) -> list[str]:
    """Return the tokens that have a role, each once though it may have several, and then the reserved ones."""
    named = list(dict.fromkeys(roles.values()))
    return [*named, *(piece for piece in options.reserved_tokens if piece not in named)]


def sentinels(count: int) -> list[str]:
    """Return the sentinels in the order of their ids, which counts down as in T5."""
    return [SENTINEL.format(index) for index in reversed(range(count))]


def check_special_tokens(special: Sequence[str]) -> None:
    for piece in special:
        require(
            piece.isprintable() and piece and piece == piece.strip(),
            f"a special token cannot be {piece!r}",
            "Give printable text with no space at either end.",
        )
    if repeated := [piece for piece, count in collections.Counter(special).items() if count > 1]:
        raise UsageError(f"the special token {repeated[0]!r} is given twice", "Give each token once.")
