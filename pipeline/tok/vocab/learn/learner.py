"""What every kind of vocabulary needs in order to be learned: a way to count words, and to choose pieces from them.

The pass over the corpus, the held-out report and the folder are the same for all. table.py lists the kinds.
"""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from tok import _native
from tok._native import Texts
from tok.base.errors import UsageError, require, require_integer
from tok.vocab.vocabulary import SENTINEL, Vocab

USUAL_WORD_LENGTH = 100
LEARNER_SHARE = 0.75  # of --memory; the rest holds the counted words

Counter = _native.Counter | _native.PatternCounter


@dataclass(frozen=True)
class LearnerOptions:
    """All that a user can ask of a learner."""

    size: int
    reserved: tuple[str, ...] = ()
    names: dict[str, str] = field(default_factory=dict)  # of the special tokens, by role, where given
    extra_ids: int = 0
    min_count: int = 1
    memory_bytes: int = 2_000_000_000
    pattern: str | None = None
    cased: bool = False
    strip_accents: bool | None = None
    max_word_length: int = USUAL_WORD_LENGTH
    max_alphabet: int | None = None

    def __post_init__(self) -> None:
        require_integer("--size", self.size, 1)
        require_integer("--extra-ids", self.extra_ids, 0)
        require_integer("--min-count", self.min_count, 1)
        require_integer("--max-word-length", self.max_word_length, 1)
        if self.max_alphabet is not None:
            require_integer("--max-alphabet", self.max_alphabet, 1)

    @property
    def learner_bytes(self) -> int:
        return int(self.memory_bytes * LEARNER_SHARE)

    def sentinels(self) -> list[str]:
        return [SENTINEL.format(index) for index in reversed(range(self.extra_ids))]

    def flags(self) -> list[str]:
        """Those that it stands for, among the ones that only some learners take."""
        given = {
            "--pattern": self.pattern is not None,
            "--unk": "unk" in self.names,
            "--strip-accents": bool(self.strip_accents),
            "--max-word-length": self.max_word_length != USUAL_WORD_LENGTH,
            "--max-alphabet": self.max_alphabet is not None,
        }
        return [flag for flag, is_given in given.items() if is_given]


@dataclass(frozen=True)
class Learned:
    vocab: Vocab
    alphabet: int  # characters, or bytes
    coverage: float = 1.0  # the share of the characters read that are in the alphabet
    unused: int | None = None  # learned pieces that the sample never uses, if they were counted
    warnings: Sequence[str] = ()


class Learner(Protocol):
    MEANINGLESS: ClassVar[Mapping[str, str]]  # the flags that it refuses, each with the reason
    options: LearnerOptions

    def __init__(self, options: LearnerOptions) -> None: ...

    def recipe(self) -> dict[str, Any]:
        """What the manifest records."""

    def counter(self) -> Counter:
        """A new one, for one thread."""

    def letters(self, tally: _native.Tally) -> Mapping[int, int]:
        """What `learn` needs to know of a job's words even if they are dropped. The jobs' counts are added up."""

    def learn(self, tally: _native.Tally, letters: Mapping[int, int]) -> Learned: ...

    def doubts(self, sample: Texts) -> list[str]:
        """Warnings that the options do not suit this text."""

    def unknown_characters(self, vocab: Vocab, sample: _native.Tally) -> list[str]:
        """The commonest first."""


def check_special_tokens(special: Sequence[str]) -> None:
    for piece in special:
        require(
            piece.isprintable() and piece and piece == piece.strip(),
            f"a special token cannot be {piece!r}",
            "Give printable text with no space at either end.",
        )
    if repeated := [piece for piece, count in collections.Counter(special).items() if count > 1]:
        raise UsageError(f"the special token {repeated[0]!r} is given twice", "Give each token once.")
