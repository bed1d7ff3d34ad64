"""The engine of one vocabulary: the core where the table of families allows it, and otherwise `tokenizers`."""

import functools
import threading
from collections.abc import Callable
from typing import cast

from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly
from tok.vocab.engines.core import CoreEngine
from tok.vocab.engines.decoding import Decode, decoder_of, for_plain_ids
from tok.vocab.engines.library import TokenizersEngine
from tok.vocab.engines.table import assembly_of


class Engine:
    """What encodes and decodes for one vocabulary. Each of the two is built when it is first used."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._encoder: CoreEngine | TokenizersEngine | None = None
        self._lock = threading.Lock()

    @functools.cached_property
    def _assembly(self) -> Assembly | str:
        return assembly_of(self._definition)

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
    def encode_text(self) -> Callable[[str], list[int]]:
        """Return the function that encodes one text."""
        return self.encoder().encode_text

    @functools.cached_property
    def decode(self) -> Decode:
        """Return the function that decodes. It never builds the core's encoder, which takes time."""
        file = self._definition.file
        if self.lacking:
            library = cast(TokenizersEngine, self.encoder())
        elif own := decoder_of(file):
            return own
        else:
            library = TokenizersEngine(self._definition)
        return for_plain_ids(library.decode, file.size)
