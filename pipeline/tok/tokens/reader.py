"""What the readers of shards and of packed rows share.

A reader takes a folder, on a disk or behind a URL, and hands out its arrays, each mapped or downloaded when first
used. It is pinned to the content that it opened, so a folder that is rebuilt meanwhile gives an error, not other data.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.storage.folders.files import NPY_HEADER_BYTES, REPAIR, File, check_sizes
from tok.storage.folders.manifest import Committed, Manifest, peek, read_manifest
from tok.storage.mapping import MapCache, advise
from tok.storage.places import Location, Url, absolute, as_place
from tok.storage.remote.together import together
from tok.storage.store import Refusal
from tok.storage.stores import store_at
from tok.tokens.npy import Shape, as_array, check_stored_header, map_array
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab

if TYPE_CHECKING:
    from tok.storage.fetch.cache import Cache, Demand

RANGES_AT_ONCE = 8
HEADERS_CHECKED_AT_ONCE = 512  # the others are checked when first used


class Stored(NamedTuple):
    """An array's file, with the type and the shape that the manifest implies for it."""

    file: File
    dtype: str
    shape: Shape


class FolderReader:
    """An open folder of shards or of packed rows."""

    manifest: Manifest
    starts: Int64s  # the first document of each shard, or row of each file, with their total last
    has_mask: bool  # whether a loss mask is stored beside the ids
    framed: bool  # whether any of its documents came with their own special tokens, as a conversation does
    vocabs: list[StoredVocab]  # by field: the manifest's, or an extension of it that `use_vocab` was given

    # Behind a URL, each file is downloaded whole. These defaults suit a command, which reads a file once or twice and
    # leaves nothing on the disk.
    cache: "Cache | None" = None  # without one, downloads go into memory
    kept_bytes = 512 << 20  # of the latest arrays

    def __init__(
        self, path: Location, kind: type[Manifest], pinned: str | None, found: Committed | None
    ) -> None:
        self.manifest, self.fingerprint = read_manifest(as_place(path), kind, found)
        self.path = absolute(path)
        self.is_remote = isinstance(self.path, Url)
        if pinned is not None and pinned != self.content:
            raise self._rebuilt()
        self._maps: MapCache[Array] = MapCache()
        self._extensions: dict[int, Vocab] = {}  # by field

    @functools.cached_property
    def content(self) -> str:
        return self.manifest.content()

    def __getstate__(self) -> dict[str, Any]:
        """Return what a copy in another process needs, besides opening the folder again."""
        return {"cache": self.cache, "kept_bytes": self.kept_bytes}

    def __len__(self) -> int:
        return int(self.starts[-1])

    def vocab_of(self, field: int) -> Vocab:
        if field in self._extensions:
            return self._extensions[field]
        self.check_pinned()
        return self.vocabs[field].load(self.path)

    def use_vocab(self, field: int, stored: StoredVocab, vocab: Vocab) -> None:
        """Give a field this vocabulary, which extends its own. Its ids keep the width in which they are stored."""
        self.vocabs[field], self._extensions[field] = stored, vocab

    def arrays_of(self, index: int) -> dict[str, Stored]:
        """Return the arrays of one shard or packed file, by role."""
        raise NotImplementedError

    def files_of(self, index: int) -> Iterable[File]:
        """Return all the files of one shard or packed file."""
        return [stored.file for stored in self.arrays_of(index).values()]

    def _find(self, index: int, noun: str) -> tuple[int, int]:
        """Return the shard or packed file that holds a document or a row, and its number there."""
        position = checked_index(index, len(self), noun)
        holder = int(self.starts.searchsorted(position, "right")) - 1
        return holder, position - int(self.starts[holder])

    def _by_role(self, files: Iterable[File], kinds: dict[str, tuple[str, Shape]]) -> dict[str, Stored]:
        """Return an array for each role in `kinds`, which gives its type and its shape."""
        named = {file.role: file for file in files}
        if missing := kinds.keys() - named.keys():
            raise TokError(f"the manifest of {self.path} lacks a file of {min(missing)}", REPAIR)
        return {role: Stored(named[role], dtype, shape) for role, (dtype, shape) in kinds.items()}

    def check(self) -> None:
        """Raise if a file has the wrong size or header. Behind a URL, each is checked as it arrives instead."""
        if self.is_remote:
            return
        check_sizes(self.path, self.manifest.all_files())
        arrays = (
            stored for index in range(len(self.starts) - 1) for stored in self.arrays_of(index).values()
        )
        for stored in itertools.islice(arrays, HEADERS_CHECKED_AT_ONCE):
            check_stored_header(self.path, *stored)

    def array(self, stored: Stored) -> Array:
        name = stored.file.name
        if (array := self._maps.kept.get(name)) is not None:
            return array
        if self.is_remote:
            return self._fetched_array(stored)
        try:
            array = map_array(self.path, *stored)
        except (TokError, FileNotFoundError):
            self.check_pinned()
            raise
        return self._maps.kept.setdefault(name, array)

    def _fetched_array(self, stored: Stored) -> Array:
        self._make_room(stored.file.size)
        data = self.fetch(stored.file)
        assert data is not None
        array = self.array_in(stored, data)
        if self.kept_bytes:
            self._maps.kept[stored.file.name] = array
        return array

    def _make_room(self, size: int) -> None:
        """Let go of the oldest arrays until there is room for one of `size` bytes."""
        held = self._maps.kept.copy()
        excess = size + sum(array.nbytes for array in held.values()) - self.kept_bytes
        for name, array in held.items():
            if excess <= 0:
                return
            self._maps.kept.pop(name, None)
            excess -= array.nbytes

    def array_in(self, stored: Stored, data: Array) -> Array:
        """Return the array within `data`, which is all the bytes of its file."""
        return as_array(self.path, stored.file, data, stored.dtype, stored.shape)

    def fetch(self, file: File, demand: "Demand | None" = None) -> Array | None:
        """Return the file's bytes, or None if the cache is full and the demand does not wait for room."""
        from tok.storage.fetch.cache import Demand
        from tok.storage.fetch.download import into_memory

        assert isinstance(self.path, Url)
        try:
            if self.cache is None:
                return into_memory(self.path, file)
            if demand is not None:
                return self.cache.get(self.path, file, demand)
            with self.cache.waiting():
                return self.cache.get(self.path, file, Demand())
        except Refusal:
            self.check_pinned()
            raise

    def excerpt(self, stored: Stored, starts: Int64s, stops: Int64s) -> tuple[Array, Int64s]:
        """Return an array that holds those ranges of a flat one, and where each range begins in it.

        On a disk that is the whole array, with the ranges read ahead. Behind a URL only the ranges are downloaded.
        """
        if not self.is_remote:
            array = self.array(stored)
            advise(array, zip(starts.tolist(), stops.tolist(), strict=True))
            return array, starts
        joined, places = _joined_ranges(starts, stops)
        size, store = np.dtype(stored.dtype).itemsize, store_at(self.path)

        def read(bounds: tuple[int, int]) -> bytes:
            return store.read(stored.file.name, *(NPY_HEADER_BYTES + size * at for at in bounds))

        try:
            data = b"".join(together(read, joined, RANGES_AT_ONCE))
        except FileNotFoundError:
            self.check_pinned()
            raise
        if len(data) != size * sum(stop - start for start, stop in joined):
            raise TokError(f"{self.path / stored.file.name} is shorter than its manifest says", REPAIR)
        return np.frombuffer(data, stored.dtype), places

    def check_pinned(self) -> None:
        """Raise if the folder no longer has the content that was opened."""
        found = peek(self.path)
        if found is None or found.kind != self.manifest.KIND:
            raise self._rebuilt()
        if found.fingerprint != self.fingerprint:
            now, _ = read_manifest(self.path, type(self.manifest), found)
            if now.content() != self.content:
                raise self._rebuilt()

    def _rebuilt(self) -> TokError:
        return TokError(f"{self.path} was rebuilt or removed after it was opened", "Open it again.")

    def __deepcopy__(self, memo: Any) -> "FolderReader":
        return self


def _joined_ranges(starts: Int64s, stops: Int64s) -> tuple[list[tuple[int, int]], Int64s]:
    """Return the ranges to download, and where each given range begins once those lie end to end.

    Empty ranges are left out, and ranges that touch become one.
    """
    joined: list[tuple[int, int]] = []
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        if joined and joined[-1][1] == start:
            joined[-1] = joined[-1][0], stop
        elif start < stop:
            joined.append((start, stop))
    return joined, offsets_of(stops - starts)[:-1]


def checked_index(index: int, size: int, noun: str) -> int:
    """Return an index that may count from the end as one that counts from the start, or raise IndexError."""
    position = index.__index__()
    if not -size <= position < size:
        raise IndexError(f"there is no {noun} {index}: the folder has {size:,}, numbered from 0")
    return position % size
