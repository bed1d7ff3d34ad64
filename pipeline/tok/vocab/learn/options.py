"""The options that decide which vocabulary is learned from a sample."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Literal

from tok.base.errors import UsageError
from tok.base.options import RUNNING, TOKENS, VOCABULARY, Option, as_names, at_least
from tok.base.sizes import parse_size
from tok.vocab.options import ACCENTS, CASE_FLAGS, RoleOptions

WORDPIECE = "WordPiece only"
MARKS = ACCENTS._replace(help="Whether to strip accents and other marks.", section=WORDPIECE, unset="kept")
LEARNER_SHARE = 0.75  # of --memory; the rest holds the counted words
# By --model, the flags that it refuses, each with the reason.
MEANINGLESS = {
    "wordpiece": {"--pattern": "it splits text into words as BERT does"},
    "bpe": {
        "--uncased": "it gives back the exact text, so it keeps letter case",
        "--strip-accents": "it gives back the exact text, so it keeps accents",
        "--unk": "every byte is a piece, so nothing is unknown",
        "--max-alphabet": "its alphabet is the 256 bytes",
        "--max-word-length": "it encodes words of any length",
    },
}


def refuse_meaningless(model: str, flag: str) -> None:
    """Raise a UsageError if this kind of vocabulary has no use for the flag."""
    if reason := MEANINGLESS.get(model, {}).get(flag):
        other = next(name for name, refused in MEANINGLESS.items() if flag not in refused)
        raise UsageError(
            f"{flag} has no meaning for --model {model}: {reason}", f"Leave it out, or use --model {other}."
        )


def _as_tuple(flag: str, tokens: Sequence[str]) -> tuple[str, ...]:
    return as_names(tokens)  # a lone string is one token, and not its characters


class LearnerOptions(RoleOptions):
    """The options of `tok vocab` that a learner needs."""

    size: Annotated[
        int, Option("How many pieces, special tokens included.", "N", VOCABULARY, at_least(1))
    ] = 30_000
    _: KW_ONLY
    model: Annotated[
        Literal["wordpiece", "bpe"], Option("bpe is lossless, for models that write.", section=VOCABULARY)
    ] = "wordpiece"
    pattern: Annotated[
        Literal["llama3", "gpt2", "qwen", "o200k"] | None,
        Option("How bpe splits text into words.", section=VOCABULARY, unset="llama3"),
    ] = None
    min_count: Annotated[
        int, Option("Learn no piece from a word seen less often.", "N", VOCABULARY, at_least(1))
    ] = 1
    reserved_tokens: Annotated[
        Sequence[str], Option("More special tokens.", "TOKENS", TOKENS, _as_tuple, flags=("--reserved",))
    ] = ()
    extra_ids: Annotated[
        int, Option("How many sentinels, for span corruption.", "N", TOKENS, at_least(0))
    ] = 0
    cased: Annotated[
        bool, Option("Whether to keep letter case.", section=WORDPIECE, unset="uncased", flags=CASE_FLAGS)
    ] = False
    strip_accents: Annotated[bool | None, MARKS] = None
    max_word_length: Annotated[int, Option("Longer words are unknown.", "N", WORDPIECE, at_least(1))] = 100
    max_alphabet: Annotated[
        int | None, Option("Keep only this many of the commonest characters.", "N", WORDPIECE, at_least(1))
    ] = None
    memory: Annotated[
        int | str,
        Option(
            "Drop the rarest words to stay within this. If given, it limits the workers too.",
            "SIZE",
            RUNNING,
            parse_size,
        ),
    ] = "2GB"

    @property
    def memory_bytes(self) -> int:
        return int(self.memory)

    @property
    def learner_bytes(self) -> int:
        return int(self.memory_bytes * LEARNER_SHARE)

    def __post_init__(self) -> None:
        super().__post_init__()
        in_use = {
            "--pattern": self.pattern is not None,
            "--unk": self.unk is not None,
            "--strip-accents": bool(self.strip_accents),
            "--max-word-length": self.max_word_length != LearnerOptions.max_word_length,
            "--max-alphabet": self.max_alphabet is not None,
        }
        for flag, is_used in in_use.items():
            if is_used:
                refuse_meaningless(self.model, flag)
