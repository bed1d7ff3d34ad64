"""Reading a packed folder, by row or by whole arrays.

The manifest gives each file's count of rows, so a row is found by one search among the files. Only the files that
are used get mapped.
"""

import functools
from typing import Any, NamedTuple

from tok.base.arrays import Array, Int64s, offsets_of
from tok.storage.folders.manifest import Committed
from tok.storage.places import Location
from tok.tokens.npy import Shape
from tok.tokens.packed.manifest import PackedManifest
from tok.tokens.reader import FolderReader, Stored
from tok.tokens.token_arrays import MASK, TOKEN_ARRAYS
from tok.vocab.vocabulary import Vocab


class PackedRow(NamedTuple):
    """One row as it is stored."""

    tokens: Array  # padding included
    lengths: Array  # of its segments
    documents: Int64s  # the number of each segment's document
    mask: Array | None = None


class Packed(FolderReader):
    """An open packed folder."""

    manifest: PackedManifest

    def __init__(self, path: Location, pinned: str | None = None, found: Committed | None = None) -> None:
        super().__init__(path, PackedManifest, pinned, found)
        self.packing, self.vocabs = self.manifest.recipe, list(self.manifest.vocabs)
        self.frame = self.packing.frame_of(self.manifest.vocab)
        self.has_mask = MASK in self.manifest.token_arrays
        self.framed = any(file.framed for file in self.manifest.files)
        self.starts = offsets_of([file.rows for file in self.manifest.files])

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self.path, self.content), self.__getstate__()

    @functools.cached_property
    def vocab(self) -> Vocab:
        return self.vocab_of(0)

    def arrays_of(self, index: int) -> dict[str, Stored]:
        file = self.manifest.files[index]
        kinds: dict[str, tuple[str, Shape]] = {
            "tokens": (self.manifest.vocab.dtype, (file.rows, self.packing.width)),
            "rows": ("<i8", (file.rows + 1,)),  # each one's first segment
            "segments": ("<u4", (file.segments,)),  # their lengths
            "documents": ("<i8", (file.segments,)),
        }
        for role in self.manifest.token_arrays:
            kinds[role] = TOKEN_ARRAYS[role].dtype, (file.rows, self.packing.width)
        return self._by_role(file.files, kinds)

    def row(self, index: int) -> PackedRow:
        file, local = self._find(index, "row")
        arrays = {role: self.array(stored) for role, stored in self.arrays_of(file).items()}
        segments = slice(arrays["rows"][local], arrays["rows"][local + 1])
        mask = arrays[MASK][local].view(bool) if self.has_mask else None
        return PackedRow(
            arrays["tokens"][local], arrays["segments"][segments], arrays["documents"][segments], mask
        )
