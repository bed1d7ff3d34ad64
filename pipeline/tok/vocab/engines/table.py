"""The table of engines. Each row covers a family of tokenizer.json files, and `tokenizers` takes what is left."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

import msgspec

from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.vocab.definition import Definition
from tok.vocab.engines import byte_level, sentencepiece, wordpiece
from tok.vocab.engines.assembly import Assembly, Lacking
from tok.vocab.engines.core import CoreEngine
from tok.vocab.engines.library import TokenizersEngine


class Engine(Protocol):
    def encode(self, texts: Texts, special_at: Int64s | None = None) -> tuple[Array, Int64s]: ...
    def decode(self, ids: Sequence[int], skip_special: bool) -> str: ...


# Each gives None for a file of another family, and raises Lacking for one of its own that it cannot run.
FAMILIES: Sequence[Callable[[Definition], Assembly | None]] = (
    wordpiece.assemble,
    byte_level.assemble,
    sentencepiece.assemble,
)


class EngineChoice(msgspec.Struct, frozen=True):
    build: Callable[[], Engine]
    lacking: str | None  # the part of the file that keeps it off the core


def choose_engine(vocab: Definition) -> EngineChoice:
    lacking = f"the model {vocab.file.spec.model.kind}"
    try:
        for assemble in FAMILIES:
            if assembly := assemble(vocab):
                return EngineChoice(functools.partial(CoreEngine, vocab, assembly), None)
    except Lacking as error:
        lacking = str(error)
    except (KeyError, TypeError, AttributeError) as error:
        lacking = f"a way to read its settings ({error})"  # `tokenizers` will say what is wrong with them
    return EngineChoice(functools.partial(TokenizersEngine, vocab), lacking)
