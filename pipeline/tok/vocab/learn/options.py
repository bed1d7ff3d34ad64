"""The options that decide which vocabulary is learned from a sample."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Literal

from tok.base.errors import UsageError, require
from tok.base.options import RUNNING, TOKENS, VOCABULARY, Option, as_names, at_least
from tok.base.sizes import parse_size
from tok.vocab.options import ACCENTS, CASE_FLAGS, RoleOptions, VocabLike

WORDPIECE = "WordPiece only"
ADAPTING = "From an existing vocabulary"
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
# The options that each way of adapting takes. The old vocabulary settles the others.
TAKEN_BY = {
    "extend": {"extend", "add", "reserved_tokens", "min_count", "max_alphabet", "memory"},
    "prune": {"prune", "size", "memory"},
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
    extend: Annotated[
        VocabLike | None, Option("Add pieces to this folder, file or hub model's vocabulary.", "V", ADAPTING)
    ] = None
    add: Annotated[
        int | None, Option("How many pieces to add, reserved tokens included.", "N", ADAPTING, at_least(1))
    ] = None
    prune: Annotated[
        VocabLike | None, Option("Cut this vocabulary down to --size pieces.", "V", ADAPTING)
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
        require(
            self.add is None or self.extend is not None,
            "--add needs --extend",
            "Name the vocabulary to add to.",
        )
        if self.extend is not None:
            require(
                self.prune is None,
                "--extend does not combine with --prune",
                "Prune first, and extend the result.",
            )
            require(
                self.add is not None,
                "--extend needs --add",
                "Say how many pieces to add, such as --add 4000.",
            )
            self._refuse_what_is_settled("extend")
        elif self.prune is not None:
            require(
                "size" in self.given,
                "--prune needs --size",
                "Say how many pieces to keep, such as --size 32000.",
            )
            self._refuse_what_is_settled("prune")
        else:
            self._refuse_for_model()

    def _refuse_what_is_settled(self, change: str) -> None:
        for keyword, option in LearnerOptions.declared.items():
            # A given --size or --model says what the result should be, even at its default.
            is_used = keyword in self.given & {"size", "model"} or not option.is_default(
                getattr(self, keyword)
            )
            require(
                not is_used or keyword in TAKEN_BY[change],
                f"{option.flags[0].partition('/')[0]} has no meaning with --{change}, which keeps the settings "
                "of the vocabulary that it is given",
                "Leave it out.",
            )

    def _refuse_for_model(self) -> None:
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
