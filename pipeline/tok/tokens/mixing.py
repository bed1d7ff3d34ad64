"""Giving folders that are read together one vocabulary, for `tok pack` and for the loader.

Where one folder's vocabulary extends the others', their readers take it in place of their own. Their arrays stay as
they are stored. No file is opened where all the folders have the same tokenizer.json.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tok.tokens.reader import FolderReader
from tok.vocab.related import as_extended, largest_of
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab, definition_of, vocab_of


class MixedField(NamedTuple):
    """A field of one folder, whose ids are to be mixed with others."""

    folder: str  # as messages name it
    reader: FolderReader
    field: int

    @property
    def stored(self) -> StoredVocab:
        return self.reader.vocabs[self.field]


def share_vocab(fields: Sequence[MixedField], differ: str) -> None:
    """Make the readers give the one vocabulary that extends the others. `differ` has the words for a refusal."""
    if all(one.stored.file == fields[0].stored.file for one in fields):
        return
    alike: dict[tuple[bytes, bool], list[MixedField]] = {}  # so that a thousand folders load only a few files
    for one in fields:
        alike.setdefault((msgspec.json.encode(one.stored), one.reader.framed), []).append(one)
    loaded = [(group, definition_of(group[0].reader.vocab_of(group[0].field))) for group in alike.values()]
    largest = largest_of({group[0].folder: own for group, own in loaded}, differ)
    for group, own in loaded:
        if own.file != largest.file:
            vocab = vocab_of(as_extended(own, largest, keeps_template=group[0].reader.framed))
            stored = _entry_of(vocab, group[0].stored)
            for one in group:
                one.reader.use_vocab(one.field, stored, vocab)


def _entry_of(vocab: Vocab, old: StoredVocab) -> StoredVocab:
    """Return the entry of the extended vocabulary, with what the old entry says of how its ids were made."""
    return msgspec.structs.replace(
        StoredVocab.of(vocab),
        engine=old.engine,
        plain_specials=old.plain_specials,
        given_template=old.given_template,
    )
