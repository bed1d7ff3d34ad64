"""Whether a vocabulary's model is given `token_type_ids`, as `AutoTokenizer` decides it.

The side files settle that, by a list of the model's inputs or by the class that they name. `transformers` takes
seconds to import, so a table has its classes, and a test holds the table to it.
"""

from tok.vocab.files.side_files import settings_of
from tok.vocab.foreign.tokenizer_classes import gives_token_types
from tok.vocab.vocabulary import Vocab, definition_of


def takes_token_types(vocab: Vocab) -> bool:
    """Return whether `AutoTokenizer` returns token_type_ids for this vocabulary without being asked to."""
    definition = definition_of(vocab)
    return gives_token_types(definition.file, settings_of(definition.side_files, definition.shown))
