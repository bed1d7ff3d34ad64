"""Reading a shards folder, by document or by whole arrays.

The manifest gives each shard's count of documents, so a document is found by one search among the shards and one
look at that shard's offsets. Only the files that are used get mapped.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import UsageError
from tok.corpus.fields import listed, match_name
from tok.storage.folders.files import File, read_checked
from tok.storage.places import Location
from tok.tokens.npy import Shape
from tok.tokens.reader import Stored
from tok.tokens.shards.column_reader import ColumnReader
from tok.tokens.shards.manifest import Shard, column_role, field_role, list_offsets_role
from tok.tokens.token_arrays import MASK, TOKEN_ARRAYS, WORDS, TokenRole
from tok.vocab.roles import framing_tokens
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab

MOST_DESCRIBED_SHARDS = 8192  # for which the result of `arrays_of` is cached
LENGTHS_AT_ONCE = 1 << 20


class ShardReader(ColumnReader):
    """An open shards folder. The methods that take no field read the one that it was opened with."""

    def __init__(self, path: Location, field: str | None = None, pinned: str | None = None) -> None:
        super().__init__(path, pinned)
        self.fields, self.vocabs = self.manifest.fields, list(self.manifest.vocabs)
        self.has_mask = MASK in self.manifest.token_arrays
        self.has_words = WORDS in self.manifest.token_arrays
        # The arrays that packed rows keep.
        self.packed_roles: list[TokenRole] = [MASK] if self.has_mask else []
        self.framed, self.may_cut = self.manifest.framed, self.manifest.may_cut
        self._field = field
        self._described: dict[int, dict[str, Stored]] = {}
        self._tokenizer_frames: dict[int, dict[str, str]] = {}
        self.starts = offsets_of([shard.documents for shard in self.manifest.shards])
        if field is not None:
            self.field_index(field)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShardReader, (self.path, self._field, self.content), self.__getstate__()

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


def open_shards(path: Location, field: str | None = None) -> ShardReader:
    """Return a reader of the folder, after checking the sizes and the headers of its files."""
    shards = ShardReader(path, field)
    shards.check()
    return shards
