"""A vocabulary on disk: a folder of its own, or the copy in a folder of shards or rows."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from tok.base.folders import Folder
from tok.base.manifest import File, Manifest, Name, read_checked
from tok.vocab.engines import tokenizers_major
from tok.vocab.roles import CONFIG_KEYS, ROLES
from tok.vocab.vocabulary import Vocab

RELEARN = "Run `tok vocab` again. To use a file that you edited, give --vocab that file itself."


class VocabManifest(Manifest):
    KIND = "vocab"
    size: int
    roles: dict[str, str]
    parse_special: bool
    recipe: dict[str, Any]
    files: list[File]

    def all_files(self) -> Iterator[File]:
        return iter(self.files)


class PerFieldManifest(Manifest):
    KIND = "vocabs"
    folders: dict[str, Name]  # by field

    def all_files(self) -> Iterator[File]:
        return iter(())


class StoredVocab(msgspec.Struct, frozen=True):
    """All that decides the ids, and what a reader needs without opening the file."""

    file: File
    size: int
    roles: dict[str, str]
    ids: dict[str, int]  # by role; pad falls back to eos
    parse_special: bool
    engine: str  # "native", or "tokenizers" and its major version

    @staticmethod
    def of(vocab: Vocab) -> "StoredVocab":
        return StoredVocab(
            File(f"{vocab.checksum}.tokenizer.json", len(vocab.source), vocab.checksum),
            len(vocab),
            {role: vocab.roles[role] for role in ROLES if role in vocab.roles},
            {role: index for role in ROLES if (index := getattr(vocab, f"{role}_id")) is not None},
            vocab.parse_special,
            "native" if vocab.engine == "native" else f"tokenizers {tokenizers_major()}",
        )

    @property
    def dtype(self) -> str:
        return "<u2" if self.size <= 1 << 16 else "<u4"

    def load(self, folder: Path) -> Vocab:
        return Vocab(
            read_checked(folder, self.file), self.roles, self.parse_special, f"the vocabulary of {folder}"
        )

    def store(self, folder: Folder, source: bytes) -> None:
        if not folder.holds(self.file):
            folder.write(self.file.name, source)


def subfolder_name(field: str) -> str:
    return quote(field, safe="").replace(".", "%2E").replace("~", "%7E")


def save_vocab(
    vocab: Vocab, path: str | os.PathLike[str], recipe: dict[str, Any] | None = None, force: bool = False
) -> None:
    folder = Folder(path)
    old = folder.claim(VocabManifest, force)
    config = {
        key: vocab.roles[role] for role, keys in CONFIG_KEYS.items() if role in vocab.roles for key in keys
    }
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **config}
    files = {
        "tokenizer.json": vocab.source,
        "tokenizer_config.json": msgspec.json.format(msgspec.json.encode(config)) + b"\n",
    }
    if vocab._spec.model.is_wordpiece or vocab._spec.model.type == "WordLevel":
        files["vocab.txt"] = "".join(f"{piece}\n" for piece in vocab.pieces).encode()
    manifest = VocabManifest(
        size=len(vocab),
        roles=StoredVocab.of(vocab).roles,
        parse_special=vocab.parse_special,
        recipe=recipe or {},
        files=[folder.write(name, data) for name, data in files.items()],
    )
    folder.commit(manifest, old, force)


def read_vocab(folder: Path, manifest: VocabManifest) -> Vocab:
    files = {file.name: read_checked(folder, file, RELEARN) for file in manifest.files}
    return Vocab(files.get("tokenizer.json", b""), manifest.roles, manifest.parse_special, str(folder))
