"""The copy of a vocabulary in a folder of shards or rows, and when two of them give the same ids.

Job keys and manifests have always named the engine and the roles, though neither changes an id. They are still
written, and a folder is recognised under every form that an earlier release may have given it.
"""

import itertools
from dataclasses import replace

import msgspec

from tok.base.hashing import checksum
from tok.storage.folders.files import File, Name, read_checked
from tok.storage.folders.folder import Folder
from tok.storage.places import Place
from tok.vocab.definition import Definition
from tok.vocab.engines.library import tokenizers_major
from tok.vocab.roles import ROLES
from tok.vocab.tokenizer_file import TokenizerFile
from tok.vocab.vocabulary import Vocab, definition_of, vocab_of

EXACT_ENGINES = ("native", "tokenizers 0")  # they give the same ids


class StoredVocab(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that decides the ids, and what a reader needs without opening the file."""

    file: File
    size: int
    roles: dict[str, str]
    ids: dict[str, int]  # by role; pad falls back to eos
    parse_special: bool
    engine: str  # "native", or "tokenizers" and its major version
    plain_specials: bool = False  # special tokens were kept out of a Unigram model, which finds them in text
    own_start: bool = False  # as in Definition
    side_files: dict[Name, File] = {}

    @staticmethod
    def of(vocab: Vocab) -> "StoredVocab":
        engine = "native" if vocab.engine == "native" else f"tokenizers {tokenizers_major()}"
        return _stored(definition_of(vocab), engine)

    @staticmethod
    def identities(vocab: Vocab) -> list["StoredVocab"]:
        """Each form under which this vocabulary may have been stored, today's first. Compare their `key()`."""
        current, definition = StoredVocab.of(vocab), definition_of(vocab)
        engines = EXACT_ENGINES if current.engine in EXACT_ENGINES else (current.engine,)
        readings = [definition, *_released(definition)]
        forms = [current]
        for reading, engine in itertools.product(readings, engines):
            form = _stored(reading, engine)
            if all(form.key() != known.key() for known in forms):
                forms.append(form)
        return forms

    def key(self) -> "StoredVocab":
        """What goes into a job's key."""
        return msgspec.structs.replace(self, own_start=False, side_files={})

    def same_ids(self, other: "StoredVocab") -> bool:
        """Whether each text has the same ids in both. Their roles may differ."""
        engines = {self.engine, other.engine}
        return (
            self.file == other.file
            and (self.parse_special, self.plain_specials) == (other.parse_special, other.plain_specials)
            and (len(engines) == 1 or engines <= set(EXACT_ENGINES))
        )

    def why_not(self, new: "StoredVocab") -> str:
        """Why a folder that stores this one cannot go on with one that has no identity in common with it."""
        if self.file != new.file:
            return "it was made with another vocabulary"
        if self.parse_special != new.parse_special:
            return f"it was made {'with' if self.parse_special else 'without'} --parse-special"
        if self.plain_specials != new.plain_specials:
            return (
                "it was made by an earlier tok, in which text that spells a special token became that token"
            )
        if not self.same_ids(new):
            return f"it was made with another engine ({self.engine}), whose ids may differ"
        return "it was made with other special tokens as the vocabulary's roles"

    @property
    def dtype(self) -> str:
        return "<u2" if self.size <= 1 << 16 else "<u4"

    @property
    def files(self) -> list[File]:
        return [self.file, *self.side_files.values()]

    def load(self, folder: Place) -> Vocab:
        file = TokenizerFile(read_checked(folder, self.file), f"the vocabulary of {folder}")
        side_files = {name: read_checked(folder, entry) for name, entry in self.side_files.items()}
        return vocab_of(Definition(file, self.roles, self.parse_special, self.own_start, side_files))

    def store(self, folder: Folder, vocab: Vocab) -> None:
        """Write the files that the folder lacks. An entry adopted from it keeps the side files that it has."""
        definition = definition_of(vocab)
        sources = [
            ("tokenizer.json", reading.file.source) for reading in (definition, *_released(definition))
        ]
        for name, data in (*sources, *definition.side_files.items()):
            file = _file(name, data)
            if file in self.files and not folder.holds(file):
                folder.write(file.name, data)

    def copy(self, source: Place, folder: Folder) -> None:
        """Write the files that the folder lacks, from another folder that has them."""
        for file in self.files:
            if not folder.holds(file):
                folder.write(file.name, read_checked(source, file))


def _released(definition: Definition) -> list[Definition]:
    """With --parse-special, even a special token that a side file adds can change ids."""
    released = definition.released
    if released is None or (definition.parse_special and released.file != definition.file):
        return []
    return [replace(released, parse_special=definition.parse_special)]


def _stored(definition: Definition, engine: str) -> StoredVocab:
    return StoredVocab(
        file=_file("tokenizer.json", definition.file.source),
        size=definition.file.size,
        roles={role: definition.roles[role] for role in ROLES if role in definition.roles},
        ids=definition.role_ids(),
        parse_special=definition.parse_special,
        engine=engine,
        plain_specials=bool(definition.hidden_ids),
        own_start=definition.own_start,
        side_files={name: _file(name, data) for name, data in sorted(definition.side_files.items())},
    )


def _file(name: str, data: bytes) -> File:
    found = checksum(data)
    return File(f"{found}.{name}", len(data), found)
