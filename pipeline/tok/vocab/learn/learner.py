"""What every kind of vocabulary needs in order to be learned: a way to count words, and to choose pieces from them.

The pass over the corpus, the held-out report and the folder are the same for all. table.py lists the kinds.
"""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tok import _native
from tok.base.errors import UsageError, require
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.vocabulary import SENTINEL, Vocab

WordCounter = _native.Counter | _native.PatternCounter


@dataclass(frozen=True)
class Learned:
    """A vocabulary that has just been learned, with what its learner has to report."""

    vocab: Vocab
    alphabet: int  # characters, or bytes
    coverage: float = 1.0  # the share of the characters read that are in the alphabet
    unused: int | None = None  # learned pieces that the sample never uses, if they were counted
    warnings: Sequence[str] = ()


class Learner(Protocol):
    """What learns one kind of vocabulary. It checks its options when it is made."""

    options: LearnerOptions

    def __init__(self, options: LearnerOptions) -> None: ...

    def recipe(self) -> dict[str, Any]:
        """Return the options that the manifest stores."""

    def counter(self) -> WordCounter:
        """Return a new counter of words, for one thread."""

    def letters(self, tally: _native.Tally) -> Mapping[int, int]:
        """Return the counts of characters in a job's words, dropped ones too, if `learn` needs them."""
        return {}

    def learn(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Learned:
        """Return the vocabulary that suits the counted words, which is the same for any number of threads.

        `letters` is the sum over all jobs.
        """

    def unknown_characters(self, vocab: Vocab, sample: _native.Tally) -> list[str]:
        """Return the characters of the sample that the vocabulary lacks, the commonest first."""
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
