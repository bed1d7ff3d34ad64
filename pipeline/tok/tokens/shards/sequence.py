"""`tok.open` and `tok.Shards`: a shards folder as users see it.

A path or a URL goes in, and a sequence of documents comes out. It is the small public face of `ShardReader`.
"""

import os
from collections.abc import Iterator
from typing import overload

from tok.base.arrays import Array
from tok.base.errors import require
from tok.storage.places import Location, is_url
from tok.tokens.shards.reader import open_shards
from tok.tokens.token_arrays import WORDS
from tok.vocab.vocabulary import Vocab


class Shards:
    """The documents of a shards folder, as a sequence of read-only arrays of ids. `tok.open` makes one.

    shards = tok.open("tok-out/shards")
    print(len(shards), shards.vocab.decode(shards[0]), shards.locate(0))
    """

    def __init__(self, path: str | os.PathLike[str], field: str | None = None) -> None:
        self._reader = open_shards(path, field)

    def _read_through(self, folder: Location | None, size: int | str | None) -> None:
        """Download the files from now on into the cache in that folder, of that size."""
        from tok.storage.fetch.cache import Cache

        cache, reader = Cache(folder, size), self._reader
        largest = max((sum(file.size for file in shard.files) for shard in reader.manifest.shards), default=0)
        cache.require_room(2 * largest, "it must hold the shard that is being read, and the next")
        reader.cache, reader.kept_bytes = cache, cache.limit - largest

    def __repr__(self) -> str:
        return f"<tok.Shards of {len(self):,} documents in {self._reader.path}>"

    def __len__(self) -> int:
        return len(self._reader)

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> list[Array]: ...
    def __getitem__(self, index: int | slice) -> Array | list[Array]:
        if isinstance(index, slice):
            return list(map(self._reader.document, range(*index.indices(len(self)))))
        return self._reader.document(index)

    def __iter__(self) -> Iterator[Array]:
        return self._reader.documents()

    def mask(self, index: int) -> Array:
        """Return, for each token of a document, whether it is trained on. In plain text, all are."""
        return self._reader.mask(index)

    def word_ids(self, index: int) -> Array:
        """Return, for each token of a document that was a list of words, the number of its word."""
        require(
            self._reader.has_words, f"{self._reader.path} holds no words", "Shard it with --tags or --words."
        )
        return self._reader.document(index, WORDS)

    def tags(self, index: int) -> Array:
        """Return the tag of each of a document's words, as a number. `labels` has their names."""
        require(self._reader.tags is not None, f"{self._reader.path} holds no tags", "Shard it with --tags.")
        return self._reader.tags_of(index)

    def locate(self, index: int) -> tuple[str, int]:
        """Return the name of the file that a document came from, and its line there, counted from 1."""
        return self._reader.locate(index)

    @property
    def vocab(self) -> Vocab:
        return self._reader.vocab

    @property
    def fields(self) -> list[str]:
        return self._reader.fields

    @property
    def labels(self) -> dict[str, list[str]]:
        """For the tags and each kept column that have names, the label that each number stands for."""
        return self._reader.labels


def open(
    path: str | os.PathLike[str],
    field: str | None = None,
    *,
    cache: Location | None = None,
    cache_size: int | str | None = None,
) -> Shards:
    """Return the documents of a folder that `tok shard` wrote.

    `field` picks one of several fields. `cache` and `cache_size` are for a folder behind a URL.

    shards = tok.open("tok-out/shards")
    print(shards.vocab.decode(shards[0]))
    """
    shards = Shards(path, field)
    if is_url(path):
        shards._read_through(cache, cache_size)
    return shards
