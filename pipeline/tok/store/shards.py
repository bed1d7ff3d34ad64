"""Reading shards."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import UsageError
from tok.base.manifest import read_checked, read_manifest
from tok.corpus.fields import listed, match_name
from tok.store.columns import all_labels, as_labels
from tok.store.manifests import ShardsManifest
from tok.store.reader import Reader, Stored, checked_index
from tok.vocab.vocabulary import Vocab


class ShardReader(Reader):
    manifest: ShardsManifest

    def __init__(
        self, path: str | os.PathLike[str], field: str | None = None, pinned: str | None = None
    ) -> None:
        self.manifest, fingerprint = read_manifest(Path(path), ShardsManifest)
        super().__init__(path, fingerprint, pinned)
        self.fields = self.manifest.fields
        self._field = field
        self.starts = offsets_of([shard.documents for shard in self.manifest.shards])
        if field is not None:
            self.field_index(field)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShardReader, (self.path, self._field, self.fingerprint)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def document(self, index: int) -> Array:
        shard, local = self._find(index)
        offsets = self.offsets(shard, self.field)
        return self.tokens(shard, self.field)[offsets[local] : offsets[local + 1]]

    def documents(self) -> Iterator[Array]:
        for shard in range(len(self.manifest.shards)):
            tokens, offsets = self.tokens(shard, self.field), self.offsets(shard, self.field)
            yield from (tokens[offsets[i] : offsets[i + 1]] for i in range(len(offsets) - 1))

    def locate(self, index: int) -> tuple[str, int]:
        """The input that a document came from, and its line there, from 1."""
        shard, local = self._find(index)
        stretches = self.manifest.shards[shard].stretches
        stretch = stretches[np.searchsorted(np.cumsum([s.documents for s in stretches]), local, "right")]
        name = stretch.input
        if self._field is not None and (paired := self.manifest.recipe.get("paired")):
            names = [name for name, _ in self.manifest.inputs]
            name = names[names.index(name) + self.field % paired]
        return name, stretch.first_line + int(self.array(self.layout(shard)[2 * len(self.fields)])[local]) + 1

    @functools.cached_property
    def vocab(self) -> Vocab:
        same = all(vocab == self.manifest.vocabs[0] for vocab in self.manifest.vocabs)
        return self.vocab_of(0 if same else self.field)

    def vocab_source(self, field: int) -> bytes:
        return read_checked(self.path, self.manifest.vocabs[field].file)

    def vocab_of(self, field: int) -> Vocab:
        self.check_pinned()
        return self.manifest.vocabs[field].load(self.path)

    @functools.cached_property
    def labels(self) -> dict[str, list[str]]:
        """For each kept column that is not numeric, the label that each number stands for."""
        labels = {}
        for index, name in enumerate(self.manifest.kept):
            columns = [shard.columns[index] for shard in self.manifest.shards]
            if any(column.labels for column in columns):
                values = (self.array(self._column_layout(shard, index)) for shard in range(len(columns)))
                labels[name] = all_labels(zip(values, columns, strict=True))
        return labels

    @functools.cached_property
    def field(self) -> int:
        return self.field_index(self._field)

    def field_index(self, name: str | None) -> int:
        index = match_name(name, self.fields) if name is not None else 0 if len(self.fields) == 1 else None
        if index is None:
            raise UsageError(
                f"{self.path} has the fields {listed(self.fields)}" + f", not {name!r}" * (name is not None),
                "Name one of them with field= or --field.",
            )
        return index

    def layout(self, index: int) -> list[Stored]:
        shard = self.manifest.shards[index]
        kinds: list[tuple[str, int]] = []
        for vocab, tokens in zip(self.manifest.vocabs, shard.tokens, strict=True):
            kinds += [(vocab.dtype, tokens), ("<i8", shard.documents + 1)]
        kinds += [("<i8", shard.documents), *((column.dtype, shard.documents) for column in shard.columns)]
        return [
            Stored(file, dtype, (length,)) for file, (dtype, length) in zip(shard.files, kinds, strict=False)
        ]

    def arrays(self) -> Iterator[Stored]:
        return (stored for index in range(len(self.manifest.shards)) for stored in self.layout(index))

    def tokens(self, index: int, field: int) -> Array:
        shard = self.manifest.shards[index]
        return self.array(
            Stored(shard.files[2 * field], self.manifest.vocabs[field].dtype, (shard.tokens[field],))
        )

    def offsets(self, index: int, field: int) -> Int64s:
        shard = self.manifest.shards[index]
        return self.array(Stored(shard.files[2 * field + 1], "<i8", (shard.documents + 1,)))

    def lengths(self, field: int) -> Iterator[Int64s]:
        """Of every document, a bounded number at a time."""
        for index in range(len(self.manifest.shards)):
            offsets = self.offsets(index, field)
            yield from (
                np.diff(offsets[at : at + (1 << 20) + 1]) for at in range(0, len(offsets) - 1, 1 << 20)
            )

    def column_dtype(self, column: int) -> str:
        floats = any(shard.columns[column].dtype == "<f8" for shard in self.manifest.shards)
        return "<f8" if floats and self.manifest.kept[column] not in self.labels else "<i8"

    def column(self, index: int, column: int, documents: Int64s) -> Array:
        """A kept column's values for some of a shard's documents; labels as indices in `labels`."""
        values = self.array(self._column_layout(index, column))[documents]
        labels = self.labels.get(self.manifest.kept[column])
        return (
            values
            if labels is None
            else as_labels(values, self.manifest.shards[index].columns[column], labels)
        )

    def _column_layout(self, index: int, column: int) -> Stored:
        return self.layout(index)[2 * len(self.fields) + 1 + column]

    def _find(self, index: int) -> tuple[int, int]:
        position = checked_index(index, len(self), "document")
        shard = int(self.starts.searchsorted(position, "right")) - 1
        return shard, position - int(self.starts[shard])


def open_shards(path: str | os.PathLike[str], field: str | None = None) -> ShardReader:
    """With its files checked."""
    shards = ShardReader(path, field)
    shards.check()
    return shards
