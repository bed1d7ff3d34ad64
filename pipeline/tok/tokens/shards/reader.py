"""Reading a shards folder, by document or by whole arrays.

The manifest gives each shard's count of documents, so a document is found by one search among the shards and one
look at that shard's offsets. Only the files that are used get mapped.
"""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s, cut_into, offsets_of, ranges_joined
from tok.base.errors import UsageError
from tok.corpus.fields import listed, match_name
from tok.storage.folders.files import File, read_checked
from tok.storage.places import Location
from tok.tokens.npy import Shape
from tok.tokens.reader import FolderReader, Stored
from tok.tokens.shards.columns import NO_LABEL, spelled_out
from tok.tokens.shards.labels import LabelledFolder
from tok.tokens.shards.manifest import Shard, ShardsManifest, column_role, field_role, list_offsets_role
from tok.tokens.token_arrays import MASK, TOKEN_ARRAYS, WORDS, TokenRole
from tok.vocab.roles import framing_tokens
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab

MOST_DESCRIBED_SHARDS = 8192  # for which the result of `arrays_of` is cached
LENGTHS_AT_ONCE = 1 << 20


class ShardReader(FolderReader):
    """An open shards folder. The methods that take no field read the one that it was opened with."""

    manifest: ShardsManifest

    def __init__(self, path: Location, field: str | None = None, pinned: str | None = None) -> None:
        super().__init__(path, ShardsManifest, pinned, found=None)
        self.fields, self.vocabs = self.manifest.fields, list(self.manifest.vocabs)
        self.has_mask = MASK in self.manifest.token_arrays
        self.has_words = WORDS in self.manifest.token_arrays
        self.packed_roles: list[TokenRole] = (
            [MASK] if self.has_mask else []
        )  # the arrays that packed rows keep
        tags = (name for name, lists in self.manifest.lists.items() if lists.kind == "tags")
        self.tags = next(map(self.manifest.kept.index, tags), None)  # the kept column that holds them
        self.framed, self.may_cut = self.manifest.framed, self.manifest.may_cut
        self._field = field
        self.labelled = LabelledFolder(self.path, self.manifest)
        self._labels: dict[int, list[str] | None] = {}  # by column
        self._given_numbers: dict[int, dict[str, int]] = {}
        self._renumberings: dict[tuple[int, int], Int64s] = {}  # by shard and column
        self._described: dict[int, dict[str, Stored]] = {}
        self._tokenizer_frames: dict[int, dict[str, str]] = {}
        self.starts = offsets_of([shard.documents for shard in self.manifest.shards])
        if field is not None:
            self.field_index(field)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShardReader, (self.path, self._field, self.content), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        given = {column: self._labels[column] for column in self._given_numbers}
        return super().__getstate__() | {"_labels": given, "_given_numbers": self._given_numbers}

    def document(self, index: int, role: str = "tokens") -> Array:
        shard, local = self._find(index, "document")
        offsets = self.offsets(shard, self.field)
        return self.by_token(shard, self.field, role)[offsets[local] : offsets[local + 1]]

    def mask(self, index: int) -> Array:
        if self.has_mask:
            return self.document(index, MASK).view(bool)
        return np.ones(len(self.document(index)), bool)

    def documents(self) -> Iterator[Array]:
        for shard in range(len(self.manifest.shards)):
            tokens, offsets = self.tokens(shard, self.field), self.offsets(shard, self.field)
            yield from (tokens[offsets[i] : offsets[i + 1]] for i in range(len(offsets) - 1))

    def locate(self, index: int) -> tuple[str, int]:
        """Return the name of the file that a document came from, and its line there, counted from 1."""
        shard, local = self._find(index, "document")
        stretches = self.manifest.shards[shard].stretches
        stretch = stretches[np.searchsorted(np.cumsum([s.documents for s in stretches]), local, "right")]
        name = stretch.input
        # A stretch names the first of several paired files. The manifest lists the others right after it.
        if self._field is not None and (paired := self.manifest.recipe.get("paired")):
            names = [name for name, _ in self.manifest.inputs]
            name = names[names.index(name) + self.field % paired]
        lines = self.array(self.arrays_of(shard)["lines"])
        return name, stretch.first_line + int(lines[local]) + 1

    @functools.cached_property
    def vocab(self) -> Vocab:
        same = all(vocab == self.manifest.vocabs[0] for vocab in self.manifest.vocabs)
        return self.vocab_of(0 if same else self.field)

    @property
    def stored_vocab(self) -> StoredVocab:
        return self.vocabs[self.field]

    @property
    def token_count(self) -> int:
        return sum(shard.tokens[self.field] for shard in self.manifest.shards)

    def tokenizer_frame(self, field: int) -> dict[str, str]:
        """Return the "bos" and "eos" pieces that the vocabulary's own post-processor adds."""
        if field not in self._tokenizer_frames:
            source = read_checked(self.path, self.manifest.vocabs[field].file)
            self._tokenizer_frames[field] = framing_tokens(source)
        return self._tokenizer_frames[field]

    def framing_ids(self, field: int) -> dict[str, int]:
        """Return the special ids by role, with "bos" and "eos" only if they are to be put around a document.

        All code that frames documents asks here.
        """
        vocab = self.vocabs[field]
        if self.framed:
            return {role: token for role, token in vocab.ids.items() if role not in ("bos", "eos")}
        if "bos" not in vocab.ids or vocab.own_start or "bos" in self.tokenizer_frame(field):
            return vocab.ids
        return {role: token for role, token in vocab.ids.items() if role != "bos"}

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

    @functools.cached_property
    def field(self) -> int:
        return self.field_index(self._field)

    def unread_fields(self) -> list[str]:
        """Return the fields and kept columns that are passed over by a stage that takes only its own field's ids."""
        return [*(name for index, name in enumerate(self.fields) if index != self.field), *self.manifest.kept]

    def field_index(self, name: str | None) -> int:
        """Return the number of the named field. The name may be None if there is only one."""
        if name is None and len(self.fields) == 1:
            return 0
        index = None if name is None else match_name(name, self.fields)
        if index is None:
            wanted = "" if name is None else f", not {name!r}"
            raise UsageError(
                f"{self.path} has the fields {listed(self.fields)}{wanted}",
                "Name one of them with field= or --field.",
            )
        return index

    def arrays_of(self, index: int) -> dict[str, Stored]:
        if (arrays := self._described.get(index)) is None:
            if len(self._described) >= MOST_DESCRIBED_SHARDS:
                self._described.clear()
            arrays = self._described[index] = self._describe(self.manifest.shards[index])
        return arrays

    def files_of(self, index: int) -> Sequence[File]:
        return self.manifest.shards[index].files

    def _describe(self, shard: Shard) -> dict[str, Stored]:
        kinds: dict[str, tuple[str, Shape]] = {}
        fields = len(self.fields)
        for field, (vocab, tokens) in enumerate(zip(self.manifest.vocabs, shard.tokens, strict=True)):
            kinds[field_role("tokens", field, fields)] = vocab.dtype, (tokens,)
            kinds[field_role("offsets", field, fields)] = "<i8", (shard.documents + 1,)
            for role in self.manifest.token_arrays:
                kinds[field_role(role, field, fields)] = TOKEN_ARRAYS[role].dtype, (tokens,)
        kinds["lines"] = "<i8", (shard.documents,)
        for number, column in enumerate(shard.columns):
            kinds[column_role(number)] = column.dtype, (shard.items.get(number, shard.documents),)
        for number in shard.items:
            kinds[list_offsets_role(number)] = "<i8", (shard.documents + 1,)
        return self._by_role(shard.files, kinds)

    def stored(self, index: int, field: int, role: str) -> Stored:
        return self.arrays_of(index)[field_role(role, field, len(self.fields))]

    def field_arrays(self, index: int, field: int) -> list[Stored]:
        """Return all the arrays that a copy of one shard's documents is made from, with the ids first."""
        return [self.stored(index, field, role) for role in ("tokens", "offsets", *self.packed_roles)]

    def by_token(self, index: int, field: int, role: str) -> Array:
        """Return one shard's ids, or another of its arrays that has a value for each token."""
        return self.array(self.stored(index, field, role))

    def tokens(self, index: int, field: int) -> Array:
        return self.by_token(index, field, "tokens")

    def offsets(self, index: int, field: int) -> Int64s:
        return self.array(self.stored(index, field, "offsets"))

    def lengths(self, field: int) -> Iterator[Int64s]:
        """Yield the lengths of all documents in order, a bounded number at a time."""
        for index in range(len(self.manifest.shards)):
            offsets = self.offsets(index, field)
            for first in range(0, len(offsets) - 1, LENGTHS_AT_ONCE):
                yield np.diff(offsets[first : first + LENGTHS_AT_ONCE + 1])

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


def open_shards(path: Location, field: str | None = None) -> ShardReader:
    """Return a reader of the folder, after checking the sizes and the headers of its files."""
    shards = ShardReader(path, field)
    shards.check()
    return shards
