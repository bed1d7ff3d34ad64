"""The space before each word, for words that are encoded one by one.

BERT and T5 mark where a word begins by themselves. A byte-level vocabulary knows that only from the space before the
word, so without one its words run together.
"""

from dataclasses import replace

import msgspec

from tok.storage.folders.manifest import is_tok_folder
from tok.vocab.engines.byte_level import ADDS_SPACE
from tok.vocab.files.side_files import CONFIG, object_in, settings_of
from tok.vocab.files.tokenizer_json import flattened, prepend_scheme
from tok.vocab.foreign.amending import GENERIC_CLASSES
from tok.vocab.vocabulary import Vocab, definition_of, vocab_of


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


def with_prefix_space(vocab: Vocab) -> Vocab:
    """Return the vocabulary with a space put before each text, so that its tokenizer gives a word the same ids."""
    definition = definition_of(vocab)
    file, side_files = definition.file, dict(definition.side_files)
    steps = flattened(file.spec.pre_tokenizer)
    kinds = [step.get("type") for step in steps]
    if kinds == ["ByteLevel"]:
        file = file.around_same_model(pre_tokenizer=steps[0] | {"add_prefix_space": True})
        if CONFIG in side_files:  # GPT-2's class goes by that
            config = object_in(side_files, CONFIG, file.shown) | {"add_prefix_space": True}
            side_files[CONFIG] = msgspec.json.encode(config)
    elif "ByteLevel" in kinds:
        # Its own setting would put a space before each part that the earlier steps split off.
        file = file.around_same_model(
            pre_tokenizer={"type": "Sequence", "pretokenizers": [ADDS_SPACE, *steps]}
        )
    else:
        normalizers = [{"type": "Prepend", "prepend": " "}, *flattened(file.spec.normalizer)]
        file = file.around_same_model(normalizer={"type": "Sequence", "normalizers": normalizers})
    return vocab_of(replace(definition, file=file, side_files=side_files))
