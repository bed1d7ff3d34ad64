"""Choosing the engine for a vocabulary, by what its tokenizer.json holds and never by a model's name.

Each entry of FAMILIES assembles the core for one family of files, and `tokenizers` takes what is left.
"""

from collections.abc import Callable, Sequence
from typing import Any

from tok import _native
from tok.vocab.definition import Definition
from tok.vocab.engines import byte_level, sentencepiece, wordpiece
from tok.vocab.engines.assembly import Assembly, Lacking

# Each gives None for a file of another family, and raises Lacking for one of its own that it cannot run.
FAMILIES: Sequence[Callable[[Definition], Assembly | None]] = (
    wordpiece.assemble,
    byte_level.assemble,
    sentencepiece.assemble,
)


def assembly_of(definition: Definition) -> Assembly | str:
    """Return how the core runs the vocabulary, or else the part of it that the core lacks."""
    try:
        for assemble in FAMILIES:
            if assembly := assemble(definition):
                return assembly
    except Lacking as error:
        return str(error)
    except (KeyError, TypeError, AttributeError) as error:
        return f"a way to read its settings ({error})"  # `tokenizers` will say what is wrong with them
    return f"the model {definition.file.spec.model.kind}"


def assembled(definition: Definition) -> Assembly:
    """Return how the core runs a vocabulary that it is known to run."""
    assembly = assembly_of(definition)
    assert isinstance(assembly, Assembly), assembly
    return assembly


def splitter_of(definition: Definition) -> _native.Splitter:
    return assembled(definition).build()[0]


def model_of(definition: Definition) -> Any:
    return assembled(definition).build()[1]
