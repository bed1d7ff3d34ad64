"""The space before each word, for words that are encoded one by one.

BERT and T5 mark where a word begins by themselves. A byte-level vocabulary knows that only from the space before the
word, so without one its words run together.
"""

import functools
from dataclasses import replace

import msgspec

from tok import _native
from tok.storage.folders.manifest import is_tok_folder
from tok.vocab.engines.assembly import Assembly
from tok.vocab.engines.core import CoreEngine
from tok.vocab.engines.library import TokenizersEngine
from tok.vocab.engines.table import assembly_of
from tok.vocab.files.side_files import settings_of
from tok.vocab.files.tokenizer_json import flattened, prepend_scheme
from tok.vocab.foreign.amending import GENERIC_CLASSES
from tok.vocab.vocabulary import Vocab, definition_of


def runs_words_together(vocab: Vocab) -> bool:
    """Return whether nothing in a word's ids shows that a word begins, unless it is given a space."""
    spec = definition_of(vocab).file.spec
    steps = [*flattened(spec.normalizer), *flattened(spec.pre_tokenizer)]
    if any(step.get("type") == "Prepend" for step in steps):
        return False
    for step in steps:
        if step.get("type") == "ByteLevel":
            return not step.get("add_prefix_space")
        if step.get("type") == "Metaspace":
            return bool(prepend_scheme(step) == "never")
    return any(step.get("pattern") == {"String": " "} and step.get("content") == "▁" for step in steps)


def takes_prefix_space(vocab: Vocab) -> bool:
    """Return whether `AutoTokenizer` gives each word a space when it is loaded with add_prefix_space=True.

    The classes of GPT-2's family do. The generic class, which tok's own vocabularies and ModernBERT have, does not.
    """
    definition = definition_of(vocab)
    if definition.side_files:
        is_generic = (
            settings_of(definition.side_files, definition.shown).get("tokenizer_class") in GENERIC_CLASSES
        )
    else:
        is_generic = vocab.report is not None or bool(definition.origin and is_tok_folder(definition.origin))
    steps = flattened(definition.file.spec.pre_tokenizer)
    return not is_generic and any(
        step.get("type") == "ByteLevel" and step.get("use_regex", True) for step in steps
    )


@functools.lru_cache(maxsize=4)
def spaced_engine(vocab: Vocab) -> CoreEngine | TokenizersEngine:
    """Return an engine that puts a space before a text and after each added token, unless one is there."""
    definition = definition_of(vocab)
    assembly = assembly_of(definition)
    if isinstance(assembly, Assembly):
        steps = [functools.partial(_native.prepend, " ", True, False), *assembly.pre_splitting]
        return CoreEngine(definition, msgspec.structs.replace(assembly, pre_splitting=steps))
    # This Metaspace changes no character, and only adds the space.
    space = {"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}
    pre_tokenizer = {
        "type": "Sequence",
        "pretokenizers": [space, *flattened(definition.file.spec.pre_tokenizer)],
    }
    return TokenizersEngine(
        replace(definition, file=definition.file.around_same_model(pre_tokenizer=pre_tokenizer))
    )
