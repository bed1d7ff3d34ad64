"""Reading the kept columns of a shards folder: single values, lists and tags.

Each shard numbers its own labels, so its values are renumbered as they are read, to the folder's list or to a model's.
"""

import bisect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s, cut_into, ranges_joined
from tok.base.labels import NO_LABEL
from tok.storage.places import Location
from tok.tokens.reader import FolderReader
from tok.tokens.shards.columns import spelled_out
from tok.tokens.shards.labels import LabelledFolder
from tok.tokens.shards.manifest import ShardsManifest, column_role, list_offsets_role


class ColumnReader(FolderReader):
    """The part of an open shards folder that gives its kept columns."""

    manifest: ShardsManifest

    def __init__(self, path: Location, pinned: str | None) -> None:
        super().__init__(path, ShardsManifest, pinned, found=None)
        tags = (name for name, lists in self.manifest.lists.items() if lists.kind == "tags")
        self.tags = next(map(self.manifest.kept.index, tags), None)  # the kept column that holds them
        self.labelled = LabelledFolder(self.path, self.manifest)
        self._labels: dict[int, list[str] | None] = {}  # by column
        self._given_numbers: dict[int, dict[str, int]] = {}
        self._renumberings: dict[tuple[int, int], Int64s] = {}  # by shard and column

    def __getstate__(self) -> dict[str, Any]:
        given = {column: self._labels[column] for column in self._given_numbers}
        return super().__getstate__() | {"_labels": given, "_given_numbers": self._given_numbers}

    @property
    def labels(self) -> dict[str, list[str]]:
        """For the tags and each kept column that have names, the label that each number stands for."""
        every = {name: self.labels_of(column) for column, name in enumerate(self.manifest.kept)}
        return {name: labels for name, labels in every.items() if labels is not None}

    def labels_of(self, column: int) -> list[str] | None:
        if column not in self._labels:
            self._labels[column] = self.labelled.labels(column)
        return self._labels[column]

    def renumber(self, column: int, labels: list[str], numbers: dict[str, int]) -> None:
        """Give a column this list in place of its own. `numbers` has the place in it of each label that is stored."""
        self._labels[column], self._given_numbers[column] = labels, numbers
        self._renumberings.clear()

    def row_width(self, column: int) -> int | None:
        """Return the width of the rows in which a column's lists are given, or None for tags or single values."""
        lists = self.labelled.list_column(column)
        if lists is None or lists.kind == "tags":
            return None
        labels = self.labels_of(column)
        return lists.width if labels is None else len(labels)

    def column(self, index: int, column: int, documents: Int64s) -> Array:
        """Return a kept column's values for some of a shard's documents. A label is its index in `labels`.

        A list of labels is a row of ones and zeros, and a list that is a row stays as it is.
        """
        lists = self.labelled.list_column(column)
        if lists is None:
            return self._renumbered(index, column, self.stored_column(index, column)[documents])
        items, lengths = self.list_items(index, column, documents)
        if lists.kind == "row":
            return items.astype(np.float64).reshape(len(documents), lists.width)
        rows, is_label = np.zeros((len(documents), self.row_width(column) or 0)), items >= 0
        rows[np.repeat(np.arange(len(documents)), lengths)[is_label], items[is_label]] = 1
        return rows

    def list_items(self, index: int, column: int, documents: Int64s) -> tuple[Array, Int64s]:
        """Return some documents' lists end to end, in the folder's numbering, and the length of each."""
        items, lengths = self._stored_lists(index, column, documents)
        return self._renumbered(index, column, items), lengths

    def word_tags(self, index: int, documents: Int64s, words: Array) -> Int64s:
        """Return the tag of each of `words`, which has a line of word numbers for each of a shard's `documents`."""
        assert self.tags is not None
        stored = self.stored_column(index, self.tags)
        if not len(stored):
            return np.full(words.shape, NO_LABEL)
        starts = self.list_offsets(index, self.tags)[documents]
        tags = stored.take(starts[:, None] + words, mode="clip")  # the last documents may have no words
        return self._renumbered(index, self.tags, tags).astype(np.int64, copy=False)

    def list_offsets(self, index: int, column: int) -> Int64s:
        return self.array(self.arrays_of(index)[list_offsets_role(column)])

    def _stored_lists(self, index: int, column: int, documents: Int64s) -> tuple[Array, Int64s]:
        stored = self.stored_column(index, column)
        if column not in self.manifest.shards[index].items:  # each has a single value
            return stored[documents], np.ones(len(documents), np.int64)
        offsets = self.list_offsets(index, column)
        lengths = offsets[documents + 1] - offsets[documents]
        return stored[ranges_joined(offsets[documents], lengths)], lengths

    def _renumbered(self, index: int, column: int, values: Array) -> Array:
        """Return one shard's stored values in the folder's numbering. A value that stands for no label stays."""
        if self.labels_of(column) is None:
            return values
        if (index, column) not in self._renumberings:
            if not (own := self._own_labels(index, column)):
                return self._numbers_as_labels(column, values)
            self._renumberings[index, column] = self._numbers_of(own, column)
        numbers = self._renumberings[index, column].take(values.astype(np.int64, copy=False), mode="clip")
        return np.where(values < 0, values, numbers).astype(np.int64, copy=False)

    def _own_labels(self, index: int, column: int) -> Sequence[str] | None:
        own = self.labelled.own_labels(self.manifest.shards[index], column)
        return own or self.labelled.class_names(column)

    def _numbers_as_labels(self, column: int, values: Array) -> Int64s:
        """Return the folder's numbers for a shard that happens to hold only numbers, in a column of labels."""
        is_label = values != NO_LABEL if self.labelled.list_column(column) else np.full(values.shape, True)
        distinct, inverse = np.unique(values[is_label], return_inverse=True)
        numbers = np.full(values.shape, NO_LABEL)
        numbers[is_label] = self._numbers_of(spelled_out(distinct, None), column)[inverse]
        return numbers

    def _numbers_of(self, names: Sequence[str], column: int) -> Int64s:
        given, declared = self._given_numbers.get(column), self.labelled.class_names(column)
        if not given and names == declared:
            return np.arange(len(names))
        if numbers := given or {name: number for number, name in enumerate(declared or ())}:
            return np.array([numbers[name] for name in names], np.int64)
        labels = self.labels_of(column) or []
        return np.array([bisect.bisect_left(labels, name) for name in names], np.int64)

    def kept_values(self, index: int, column: int) -> Callable[[Int64s], list[Any] | Array]:
        """Return a function that gives a column's numbers, or its labels as text, for some of a shard's documents."""
        stored, has_labels = self.stored_column(index, column), self.labelled.has_labels(column)
        own = self._own_labels(index, column)

        def lists(documents: Int64s) -> list[Any]:
            items, lengths = self._stored_lists(index, column, documents)
            return cut_into(spelled_out(items, own) if has_labels else items.tolist(), lengths)

        if self.labelled.list_column(column):
            return lists
        if not has_labels:
            return lambda documents: stored[documents].astype(self.labelled.dtype(column))
        return lambda documents: spelled_out(stored[documents], own)

    def kept_with(self, document: int) -> dict[str, Any]:
        """Return one document's value in each kept column."""
        shard, local = self._find(document, "document")
        columns = (
            self.kept_values(shard, column)(np.array([local])) for column in range(len(self.manifest.kept))
        )
        values = (one[0] if isinstance(one, list) else one.item() for one in columns)
        return dict(zip(self.manifest.kept, values, strict=True))

    def tags_of(self, document: int) -> Int64s:
        """Return the tag of each of a document's words, in the folder's numbering."""
        assert self.tags is not None
        shard, local = self._find(document, "document")
        return self.list_items(shard, self.tags, np.array([local]))[0].astype(np.int64)

    def stored_column(self, index: int, column: int) -> Array:
        """Return a kept column as one shard stores it. A label is its index in that shard's own list."""
        return self.array(self.arrays_of(index)[column_role(column)])
