"""The checks that `tok verify` makes of both shards and packed rows.

Each check compares something that a manifest states with what the files hold, and yields a `Problem` where they
differ. So it finds a wrong manifest even when every checksum is right.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array
from tok.storage.folders.files import read_checked
from tok.storage.places import Place
from tok.storage.store import MANIFEST
from tok.tokens.reader import FolderReader, Stored
from tok.vocab.definition import Definition
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.stored import StoredVocab


class Problem(NamedTuple):
    """One thing that is wrong with a folder."""

    name: str  # of the file that is wrong
    text: str

    @staticmethod
    def of_manifest(text: str) -> "Problem":
        return Problem(MANIFEST, text)


def in_manifest(what: str, stated: int, actual: int) -> Iterator[Problem]:
    """Yield a problem if the manifest states another count of `what` than the actual one."""
    if stated != actual:
        yield Problem.of_manifest(f"it says {stated:,} {what}, and there are {actual:,}")


def rises_to(offsets: Array, total: int) -> bool:
    """Return whether the offsets start at 0, never fall, and end at `total`."""
    return bool(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all())


def id_problems(reader: FolderReader, tokens: Stored, size: int) -> Iterator[Problem]:
    largest = int(reader.array(tokens).max(initial=0))
    if largest >= size:
        yield Problem(
            tokens.file.name, f"it holds the id {largest:,}, and the vocabulary has {size:,} pieces"
        )


def role_problems(file: TokenizerFile, size: int, roles: Mapping[str, str]) -> Iterator[Problem]:
    yield from in_manifest("pieces", size, file.size)
    for role, piece in roles.items():
        if piece not in file:
            yield Problem.of_manifest(f"its {role} token, {piece!r}, is not in the vocabulary")


def vocab_problems(folder: Place, vocab: StoredVocab) -> Iterator[Problem]:
    file = TokenizerFile(read_checked(folder, vocab.file), f"the vocabulary of {folder}")
    if problems := list(role_problems(file, vocab.size, vocab.roles)):
        yield from problems
        return
    actual = Definition(file, vocab.roles).role_ids()
    for role in sorted(actual.keys() | vocab.ids.keys()):
        if vocab.ids.get(role) != actual.get(role):
            yield Problem.of_manifest(
                f"it gives the {role} token the id {vocab.ids.get(role)}, and the vocabulary {actual.get(role)}"
            )


def mask_problems(reader: FolderReader, mask: Stored, trained: int) -> Iterator[Problem]:
    values = reader.array(mask)
    if values.max(initial=0) > 1:
        yield Problem(mask.file.name, "it holds something other than 0 and 1")
    yield from in_manifest(f"trained tokens in {mask.file.name}", trained, int(np.count_nonzero(values)))
