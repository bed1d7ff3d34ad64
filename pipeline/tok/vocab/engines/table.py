"""Choosing the engine for a vocabulary, by what its tokenizer.json holds and never by a model's name.

Each entry of FAMILIES assembles the core for one family of files, and `tokenizers` takes what is left.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import cast

from tok.vocab.definition import Definition
from tok.vocab.engines import byte_level, sentencepiece, wordpiece
from tok.vocab.engines.assembly import Assembly, Lacking
from tok.vocab.engines.core import CoreEngine
from tok.vocab.engines.decoding import Decode, decoder_of
from tok.vocab.engines.library import TokenizersEngine

# Each gives None for a file of another family, and raises Lacking for one of its own that it cannot run.
FAMILIES: Sequence[Callable[[Definition], Assembly | None]] = (
    wordpiece.assemble,
    byte_level.assemble,
    sentencepiece.assemble,
)


class Engine:
    """What encodes and decodes for one vocabulary. Each of the two is built when it is first used."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._encoder: CoreEngine | TokenizersEngine | None = None
        self._lock = threading.Lock()

    @functools.cached_property
    def _assembly(self) -> Assembly | str:
        """Return how the core runs the vocabulary, or else the part of it that the core lacks."""
        try:
            for assemble in FAMILIES:
                if assembly := assemble(self._definition):
                    return assembly
        except Lacking as error:
            return str(error)
        except (KeyError, TypeError, AttributeError) as error:
            return f"a way to read its settings ({error})"  # `tokenizers` will say what is wrong with them
        return f"the model {self._definition.file.spec.model.kind}"

    @property
    def lacking(self) -> str | None:
        return self._assembly if isinstance(self._assembly, str) else None

    def encoder(self) -> CoreEngine | TokenizersEngine:
        with self._lock:
            if self._encoder is None:
                if isinstance(self._assembly, Assembly):
                    self._encoder = CoreEngine(self._definition, self._assembly)
                else:
                    self._encoder = TokenizersEngine(self._definition)
            return self._encoder

    @functools.cached_property
    def decode(self) -> Decode:
        """Return the function that decodes. It never builds the core's encoder, which takes time."""
        if self.lacking:
            return cast(TokenizersEngine, self.encoder()).decode
        return decoder_of(self._definition.file) or TokenizersEngine(self._definition).decode
