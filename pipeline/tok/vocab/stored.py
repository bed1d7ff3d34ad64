"""The entry that a manifest of shards or rows has for each of its vocabularies.

An entry names the folder's copy of the vocabulary's files, and holds all else that decides the ids. So two
vocabularies are compared by their entries, and no file is opened for it.
"""

from collections.abc import Sequence

import msgspec

from tok.base.hashing import checksum
from tok.storage.folders.files import File, FileName, read_checked
from tok.storage.folders.folder import Folder
from tok.storage.places import Place
from tok.storage.stores import store_at
from tok.vocab.definition import Definition
from tok.vocab.engines.library import tokenizers_major
from tok.vocab.files.tokenizer_file import TokenizerFile, id_dtype
from tok.vocab.roles import ROLES
from tok.vocab.vocabulary import Vocab, definition_of, vocab_of

EXACT_ENGINES = {"native", "tokenizers 0"}  # they give the same ids


class StoredVocab(msgspec.Struct, frozen=True, omit_defaults=True):
    """A vocabulary as a manifest lists it: all that decides its ids, and what readers need of its roles."""

    file: File
    size: int
    roles: dict[str, str]
    ids: dict[str, int]  # by role; pad falls back to eos
    parse_special: bool
    engine: str  # "native", or "tokenizers" and its major version
    plain_specials: bool = False  # special tokens were kept out of a Unigram model, which finds them in text
    own_start: bool = False  # documents get the start token, though the file's post-processor adds none
    side_files: dict[FileName, File] = {}  # by their usual names
    given_template: bool = False  # --chat-template has replaced the chat templates that it came with

    @staticmethod
    def of(vocab: Vocab) -> "StoredVocab":
        definition = definition_of(vocab)
        return StoredVocab(
            file=_file("tokenizer.json", vocab.source, vocab.checksum),
            size=len(vocab),
            roles={role: vocab.roles[role] for role in ROLES if role in vocab.roles},
            ids=definition.role_ids(),
            parse_special=vocab.parse_special,
            engine="native" if vocab.engine == "native" else f"tokenizers {tokenizers_major()}",
            plain_specials=bool(definition.hidden_ids),
            own_start=definition.own_start,
            side_files={name: _file(name, data) for name, data in sorted(definition.side_files.items())},
        )

    def key(self) -> "StoredVocab":
        """Return the part of the entry that goes into a job's key."""
        return msgspec.structs.replace(self, own_start=False, side_files={}, given_template=False)

    def with_template_of(self, other: "StoredVocab") -> "StoredVocab":
        """Return the entry with another's side files, and so with its chat template. No id depends on them."""
        return msgspec.structs.replace(self, side_files=other.side_files, given_template=other.given_template)

    def why_ids_differ(self, other: "StoredVocab") -> str | None:
        """Return why this folder may hold other ids than `other` gives, or None if the ids are the same."""
        if self.file != other.file:
            return "it was made with another vocabulary"
        if self.parse_special != other.parse_special:
            return f"it was made {'with' if self.parse_special else 'without'} --parse-special"
        if self.plain_specials != other.plain_specials:
            became = "stayed text" if self.plain_specials else "became that token"
            return (
                f"it was made by another version of tok, in which text that spells a special token {became}"
            )
        if self.engine != other.engine and not {self.engine, other.engine} <= EXACT_ENGINES:
            return f"it was made with another engine ({self.engine}), whose ids may differ"
        return None

    @property
    def dtype(self) -> str:
        return id_dtype(self.size)

    @property
    def files(self) -> list[File]:
        return [self.file, *self.side_files.values()]

    def load(self, folder: Place) -> Vocab:
        """Return the vocabulary, read from the folder's copy of its files."""
        file = TokenizerFile(read_checked(folder, self.file), f"the vocabulary of {folder}")
        side_files = {name: read_checked(folder, entry) for name, entry in self.side_files.items()}
        return vocab_of(Definition(file, self.roles, self.parse_special, self.own_start, side_files))

    def store(self, folder: Folder, vocab: Vocab) -> None:
        """Write those of the vocabulary's files that this entry lists and the folder lacks."""
        for name, data in {"tokenizer.json": vocab.source, **definition_of(vocab).side_files}.items():
            file = _file(name, data, vocab.checksum if name == "tokenizer.json" else None)
            if file in self.files and not folder.holds(file):
                folder.write(file.name, data)

    def copy(self, sources: Sequence[Place], folder: Folder) -> None:
        """Write the files that the folder lacks, each from the first of the other folders that has it."""
        for file in self.files:
            if not folder.holds(file):
                holders = (source for source in sources if any(store_at(source).entries([file.name])))
                folder.write(file.name, read_checked(next(holders, sources[0]), file))


def _file(name: str, data: bytes, known_checksum: str | None = None) -> File:
    found = known_checksum or checksum(data)
    return File(f"{found}.{name.replace('/', '.')}", len(data), found)
