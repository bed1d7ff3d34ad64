"""The labels of a folder's kept columns, and the one numbering that all splits of a run share.

Each shard numbers its own labels. A folder's list is the sorted union of those, unless its manifest has the list of all
the splits together. It has that only where the two differ. Names that the corpus declared come before both, in their
own order.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.base.labels import NO_LABEL
from tok.storage.folders.files import REPAIR, File, read_checked
from tok.storage.folders.folder import Folder
from tok.storage.places import Place
from tok.storage.stores import store_at
from tok.tokens.npy import as_array
from tok.tokens.shards.columns import MOST_LISTED, labels_among
from tok.tokens.shards.manifest import (
    ListColumn,
    Shard,
    ShardsManifest,
    SharedColumn,
    column_role,
    labels_role,
    list_offsets_role,
)

MOST_SHARED = 100_000  # labels; a column with more names its documents, and each split numbers its own


class LabelledFolder(NamedTuple):
    """A folder of shards with its manifest, which need not be committed yet."""

    path: Place
    manifest: ShardsManifest

    def own_labels(self, shard: Shard, column: int) -> Sequence[str] | None:
        """Return the list that one shard's values index, or None if they are numbers."""
        labels = shard.columns[column].labels
        return self._read(self._file(shard, labels_role(column))) if isinstance(labels, int) else labels

    def class_names(self, column: int) -> list[str] | None:
        """Return the names that the corpus declared for a column's numbers, if it did."""
        return self.manifest.class_names.get(self.manifest.kept[column])

    def list_column(self, column: int) -> ListColumn | None:
        return self.manifest.lists.get(self.manifest.kept[column])

    def has_labels(self, column: int) -> bool:
        if self.class_names(column):
            return True
        if shared := self._shared(column):
            return bool(shared.labels or shared.file)
        return any(shard.columns[column].labels for shard in self.manifest.shards)

    def fewest_labels(self, column: int) -> int:
        """Return the most labels that one shard has, without reading any."""
        lists = (shard.columns[column].labels or 0 for shard in self.manifest.shards)
        return max((labels if isinstance(labels, int) else len(labels) for labels in lists), default=0)

    def has_label_files(self, column: int) -> bool:
        shared = self._shared(column)
        in_shards = any(isinstance(shard.columns[column].labels, int) for shard in self.manifest.shards)
        return in_shards or bool(shared and shared.file)

    def dtype(self, column: int) -> str:
        """Return the type in which the folder gives a column. A list other than tags is given as a row of floats."""
        if lists := self.list_column(column):
            return "<i8" if lists.kind == "tags" else "<f8"
        if shared := self._shared(column):
            return shared.dtype
        has_floats = any(shard.columns[column].dtype == "<f8" for shard in self.manifest.shards)
        return "<f8" if has_floats and not self.has_labels(column) else "<i8"

    def labels(self, column: int) -> list[str] | None:
        """Return the folder's labels by their numbers, or None if the column is numeric."""
        if names := self.class_names(column):
            return list(names)
        if not self.has_labels(column):
            return None
        if shared := self._shared(column):
            return self._read(shared.file) if shared.file else list(shared.labels)
        return sorted(set().union(*self.labels_by_shard(column)))

    def labels_by_shard(self, column: int) -> Iterator[Sequence[str]]:
        for shard in self.manifest.shards:
            if own := self.own_labels(shard, column):
                yield own
            elif shard.documents:
                values = self.values(shard, column)
                yield labels_among(values[values != NO_LABEL] if self.list_column(column) else values)

    def values(self, shard: Shard, column: int) -> Array:
        """Return a column as one shard stores it."""
        count = shard.items.get(column, shard.documents)
        return self._array(shard, column_role(column), shard.columns[column].dtype, count)

    def list_lengths(self, shard: Shard, column: int) -> Int64s:
        if column not in shard.items:
            return np.ones(shard.documents, np.int64)
        return np.diff(self._array(shard, list_offsets_role(column), "<i8", shard.documents + 1))

    def _array(self, shard: Shard, role: str, dtype: str, count: int) -> Array:
        file = self._file(shard, role)
        data = np.frombuffer(store_at(self.path).read(file.name), np.uint8)
        return as_array(self.path, file, data, dtype, (count,))

    def _shared(self, column: int) -> SharedColumn | None:
        return self.manifest.columns.get(self.manifest.kept[column])

    def _file(self, shard: Shard, role: str) -> File:
        for file in shard.files:
            if file.role == role:
                return file
        raise TokError(f"the manifest of {self.path} lacks a file of {role}", REPAIR)

    def _read(self, file: File) -> list[str]:
        return msgspec.json.decode(read_checked(self.path, file), type=list[str])


def share_columns(splits: Sequence[tuple[Folder, ShardsManifest]], others: Mapping[str, set[str]]) -> None:
    """Give the manifests of a run's splits one type and one list of labels for each kept column.

    `others` has, by column, labels that the list must hold as well.
    """
    folders = [LabelledFolder(folder.path, manifest) for folder, manifest in splits]
    for column, name in enumerate(folders[0].manifest.kept if len(folders) > 1 or others else ()):
        if folders[0].class_names(column):
            continue
        if not any(folder.has_labels(column) for folder in folders):
            dtype = min(folder.dtype(column) for folder in folders)  # floats sort first
            for folder in folders:
                if folder.dtype(column) != dtype:
                    folder.manifest.columns[name] = SharedColumn(dtype)
            continue
        by_split = _labels_by_split(folders, column)
        together = sorted(set().union(*by_split, others.get(name, ())))
        is_long = len(together) > MOST_LISTED or any(folder.has_label_files(column) for folder in folders)
        for (output, manifest), folder, own in zip(splits, folders, by_split, strict=False):
            if len(own) < len(together) or not folder.has_labels(column):
                manifest.columns[name] = (
                    _stored(together, output) if is_long else SharedColumn("<i8", tuple(together))
                )


def _labels_by_split(folders: Sequence[LabelledFolder], column: int) -> list[set[str]]:
    """Return each folder's labels, or nothing if there are too many to share."""
    if any(folder.fewest_labels(column) > MOST_SHARED for folder in folders):
        return []
    by_split: list[set[str]] = [set() for _ in folders]
    together: set[str] = set()
    for own, folder in zip(by_split, folders, strict=True):
        for labels in folder.labels_by_shard(column):
            own.update(labels)
            together.update(labels)
            if len(together) > MOST_SHARED:
                return []
    return by_split


def _stored(labels: list[str], folder: Folder) -> SharedColumn:
    data = msgspec.json.encode(labels)
    file = File(f"{checksum(data)}.labels.json", len(data), checksum(data))
    if not folder.holds(file):
        folder.write(file.name, data)
    return SharedColumn("<i8", file=file)
