"""The options that say which vocabulary to load, and how to read it."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Protocol, TypeAlias, Union

from tok.base.errors import require
from tok.base.options import TOKENS, VOCABULARY, Option, Options
from tok.storage.places import is_url

if TYPE_CHECKING:
    from tok.vocab.vocabulary import Vocab

USUAL_VOCAB = "tok-out/vocab"
KINDS_OF_VOCAB = "A folder, tokenizer.json, vocab.txt or hub model[@revision]"


class TokenizersObject(Protocol):
    """A tokenizer of `tokenizers`."""

    def to_str(self) -> str: ...


class TransformersObject(Protocol):
    """A tokenizer of `transformers` that runs on `tokenizers`."""

    @property
    def backend_tokenizer(self) -> TokenizersObject: ...


VocabLike: TypeAlias = Union[str, os.PathLike[str], "Vocab", TokenizersObject, TransformersObject]
OneVocab = Annotated[VocabLike, Option(f"{KINDS_OF_VOCAB}.", "V", VOCABULARY)]
VocabByField = Annotated[
    VocabLike | Mapping[str, VocabLike],
    Option(f"{KINDS_OF_VOCAB}; or one for each field.", "[FIELD=]V", VOCABULARY),
]
OneField = Annotated[str | None, Option("Which of several fields to use.", "NAME")]
Pad = Annotated[str | None, Option("The pad token.", "TOKEN", TOKENS)]
Bos = Annotated[str | None, Option("The start token.", "TOKEN", TOKENS)]
Eos = Annotated[str | None, Option("The end token.", "TOKEN", TOKENS)]

CASE_FLAGS = ("--cased/--uncased",)
ACCENTS = Option(
    "Whether to strip accents.",
    unset="stripped unless cased",
    flags=("--strip-accents/--keep-accents",),
    section=VOCABULARY,
)


def as_vocab(arguments: list[str]) -> str | dict[str, str]:
    """Return the one vocabulary that --vocab names, or a dict of them by field."""
    first, *others = arguments
    if not others and ("=" not in first or os.path.exists(first) or is_url(first)):
        return first
    require(
        all("=" in a for a in arguments),
        "--vocab is given twice",
        "For several, write --vocab FIELD=V each time.",
    )
    return {name: path for name, _, path in (argument.partition("=") for argument in arguments)}


def as_tokens(arguments: list[str]) -> list[str]:
    """Return the tokens of --reserved, which may be separated by spaces or commas."""
    tokens = []
    for argument in arguments:
        tokens += argument.replace(",", " ").split() or [argument]  # a blank one goes on, to be refused
    return tokens


class RoleOptions(Options):
    """The pieces that the user names as special tokens."""

    _: KW_ONLY
    pad: Pad = None
    unk: Annotated[str | None, Option("The unknown token.", "TOKEN", TOKENS)] = None
    bos: Bos = None
    eos: Eos = None
    mask: Annotated[str | None, Option("The mask token.", "TOKEN", TOKENS)] = None


class VocabOptions(RoleOptions):
    """How a vocabulary that exists already is to be read."""

    _: KW_ONLY
    cased: Annotated[
        bool | None,
        Option(
            "Whether a bare vocab.txt keeps letter case.",
            section=VOCABULARY,
            unset="inferred",
            flags=CASE_FLAGS,
        ),
    ] = None
    strip_accents: Annotated[bool | None, ACCENTS] = None
    pretokenized: Annotated[
        bool,
        Option(
            "The text is pieces with spaces between, as in 'un ##able': only look them up.",
            section=VOCABULARY,
        ),
    ] = False
    parse_special: Annotated[bool, Option("Read [SEP] and the like in text as tokens.", section=TOKENS)] = (
        False
    )


class LoadVocabOptions(VocabOptions):
    """The arguments of `tok.load_vocab`."""

    source: Annotated[VocabLike, Option(f"{KINDS_OF_VOCAB}.", flags=("--vocab",))]
    _: KW_ONLY
    field: OneField = None
