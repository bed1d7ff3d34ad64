"""Reading packed rows."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.manifest import read_manifest
from tok.store.manifests import PackedManifest
from tok.store.reader import Reader, Stored, checked_index
from tok.vocab.vocabulary import Vocab

TOKENS, FIRST_SEGMENTS, LENGTHS, DOCUMENTS = range(4)


class Row(NamedTuple):
    tokens: Array  # padding included
    lengths: Array  # of its segments
    documents: Int64s


class Packed(Reader):
    manifest: PackedManifest

    def __init__(self, path: str | os.PathLike[str], pinned: str | None = None) -> None:
        self.manifest, fingerprint = read_manifest(Path(path), PackedManifest)
        super().__init__(path, fingerprint, pinned)
        self.packing = self.manifest.recipe
        self.starts = offsets_of([file.rows for file in self.manifest.files])

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self.path, self.fingerprint)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def vocab(self) -> Vocab:
        self.check_pinned()
        return self.manifest.vocabs[0].load(self.path)

    def layout(self, index: int) -> list[Stored]:
        file = self.manifest.files[index]
        return [
            Stored(file.files[TOKENS], self.manifest.vocabs[0].dtype, (file.rows, self.packing.width)),
            Stored(file.files[FIRST_SEGMENTS], "<i8", (file.rows + 1,)),
            Stored(file.files[LENGTHS], "<u4", (file.segments,)),
            Stored(file.files[DOCUMENTS], "<i8", (file.segments,)),
        ]

    def arrays(self) -> Iterator[Stored]:
        return (stored for index in range(len(self.manifest.files)) for stored in self.layout(index))

    def row(self, index: int) -> Row:
        position = checked_index(index, len(self), "row")
        file = int(self.starts.searchsorted(position, "right")) - 1
        local = position - self.starts[file]
        tokens, firsts, lengths, documents = map(self.array, self.layout(file))
        segments = slice(firsts[local], firsts[local + 1])
        return Row(tokens[local], lengths[segments], documents[segments])
