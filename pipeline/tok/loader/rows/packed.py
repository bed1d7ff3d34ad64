"""Copies rows out of packed folders, with a mark for each token that tells where segments start and padding lies.

The files of all sources are numbered through, so one native call copies a whole bundle.
"""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, offsets_of, ranges_joined
from tok.base.errors import TokError
from tok.loader.order.lanes import Lane
from tok.loader.order.regimes import Widths
from tok.loader.order.shuffle import BlockOrder, Order, groups_of
from tok.loader.rows.memory import Recycler
from tok.loader.rows.rows import PADDING, Compact, Gather, Picks, Rows
from tok.storage.folders.files import REPAIR, File
from tok.storage.mapping import MapCache, advise
from tok.tokens.packed.reader import Packed
from tok.vocab.vocabulary import Vocab

NO_ORIGIN = -1  # of padding


class PackedRows(Rows):
    """The rows of one packed folder."""

    def __init__(self, packed: Packed) -> None:
        super().__init__(packed)
        self.packed, packing = packed, packed.packing
        self.count, self.widths = len(packed), (packing.seq_len,)
        self.stored, self.frame = packed.vocabs[0], packed.frame
        self.facts = {"strategy": packing.strategy}
        self.filler = {"tokens": self.stored.ids["pad"], "marks": PADDING, "origins": NO_ORIGIN}

    def vocabs(self) -> dict[str, Vocab]:
        return {self.packed.manifest.fields[0]: self.packed.vocab}

    def file_rows(self) -> list[int]:
        return [file.rows for file in self.packed.manifest.files]

    def shuffled(self, lane: Lane, seed: tuple[int, ...], window_rows: int) -> Order:
        row_bytes = self.packed.packing.width * np.dtype(self.packed.manifest.vocab.dtype).itemsize
        return BlockOrder(lane, row_bytes, window_rows, seed)

    def gatherer(self, sources: Sequence[Rows], keys: Sequence[str]) -> Gather:
        return PackedFiles(sources, keys)

    def read_ahead(self, ranges: Sequence[tuple[int, int]]) -> None:
        if self.packed.is_remote:  # a supply fetches its files
            return
        for file, own in _by_file(ranges, self.packed.starts).items():
            firsts, lengths, *for_each_token = _arrays(
                self.packed, file, "rows", "segments", "tokens", *self.packed.manifest.token_arrays
            )
            advise(firsts, [(first, last + 1) for first, last in own])
            # Where the rows' segments lie is estimated, since looking it up would wait for the disk.
            share, margin = len(lengths) / max(1, len(firsts) - 1), 4096
            advise(
                lengths, [(int(first * share) - margin, int(last * share) + margin) for first, last in own]
            )
            for array in for_each_token:
                advise(array, own)


def _by_file(ranges: Sequence[tuple[int, int]], starts: Int64s) -> dict[int, list[tuple[int, int]]]:
    """Return each file's parts of those ranges of rows, counted from that file's first row."""
    parts: dict[int, list[tuple[int, int]]] = {}
    for start, stop in ranges:
        for file in range(bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, stop)):
            first, end = int(starts[file]), int(starts[file + 1])
            parts.setdefault(file, []).append((max(start, first) - first, min(stop, end) - first))
    return parts


def _arrays(
    packed: Packed, file: int, *roles: str, fetched: Mapping[File, Array] | None = None
) -> list[Array]:
    """Return a packed file's arrays of those roles. `fetched` has their bytes, if a supply holds them already."""
    stored = packed.arrays_of(file)
    if fetched:
        return [packed.array_in(stored[role], fetched[stored[role].file]) for role in roles]
    return [packed.array(stored[role]) for role in roles]


class PackedFiles:
    """The files of all sources. A call copies rows out, with one column more than a batch, for the last target."""

    def __init__(self, sources: Sequence[Rows], keys: Sequence[str]) -> None:
        self.folders = folders = [cast(Packed, rows.reader) for rows in sources]
        self._with_origins = "origin" in keys
        self._dtype = folders[0].vocabs[0].dtype
        self.addresses = [  # of each file: its source, and its number within that source's folder
            (source, number)
            for source, packed in enumerate(folders)
            for number in range(len(packed.manifest.files))
        ]
        self._folder_starts = offsets_of([len(packed) for packed in folders])
        self._file_starts = offsets_of([file.rows for packed in folders for file in packed.manifest.files])
        self.first_files = offsets_of([len(packed.manifest.files) for packed in folders])
        self._first_origins = offsets_of([len(packed.manifest.sources) for packed in folders])
        self._opened: MapCache[_native.PackedFile] = MapCache()
        self._memory = Recycler()

    def _locate(self, picks: Picks) -> tuple[Int64s, Int64s]:
        """Return each pick's row and file, numbered through all folders."""
        rows = self._folder_starts[picks.sources] + picks.rows
        return rows, self._file_starts[1:].searchsorted(rows, "right")

    def files_of(self, picks: Picks) -> list[int]:
        return np.flatnonzero(np.bincount(self._locate(picks)[1])).tolist()

    def folder_of(self, file: int) -> Packed:
        return self.folders[self.addresses[file][0]]

    def loaded(self, file: int) -> list[File]:
        """Return the stored files of those arrays of a packed file that batches are made from."""
        source, number = self.addresses[file]
        stored = self.folders[source].manifest.files[number].files
        return [one for one in stored if self._with_origins or one.role != "documents"]

    def is_open(self, file: int) -> bool:
        return file in self._opened.kept

    def close_remote_but(self, wanted: set[int]) -> None:
        kept: dict[Any, _native.PackedFile] = self._opened.kept
        for file in kept.copy().keys() - wanted:
            if self.folder_of(file).is_remote:
                kept.pop(file, None)

    def __call__(self, picks: Picks, widths: Widths) -> Compact:
        rows, files = self._locate(picks)
        packing = self.folders[picks.sources[0]].packing  # no step mixes lengths
        shape = len(rows), packing.seq_len + 1
        tokens, marks = self._memory.empty(shape, self._dtype), self._memory.empty(shape, np.uint8)
        try:
            self._copy(tokens, marks, rows, files, packing.width)
        except IndexError:
            self._name_the_damaged_folder(tokens, marks, rows, files)
            raise
        compact = {"tokens": tokens, "marks": marks, "row": picks.rows}
        if self._with_origins:
            compact["origins"] = self._origins(rows, files, shape[1])
        return compact

    def _copy(self, tokens: Array, marks: Array, rows: Int64s, files: Int64s, width: int) -> None:
        kept, needed = self._opened.kept, np.flatnonzero(np.bincount(files)).tolist()
        opened = [kept.get(file) or self.open(file) for file in needed]
        _native.gather_rows(tokens, marks, opened, width, rows)

    def open(self, file: int, fetched: Mapping[File, Array] | None = None) -> _native.PackedFile:
        source, number = self.addresses[file]
        packed = self.folders[source]
        roles = "tokens", "rows", "segments", *packed.manifest.token_arrays
        arrays = _arrays(packed, number, *roles, fetched=fetched)
        opened = self._opened.kept[file] = _native.PackedFile(int(self._file_starts[file]), *arrays)
        return opened

    def _name_the_damaged_folder(self, tokens: Array, marks: Array, rows: Int64s, files: Int64s) -> None:
        for file, at in groups_of(files):
            packed = self.folder_of(file)
            try:
                self._copy(tokens[: len(at)], marks[: len(at)], rows[at], files[at], packed.packing.width)
            except IndexError as error:
                raise TokError(f"{packed.path} is damaged: {error}", REPAIR) from None

    def _origins(self, rows: Int64s, files: Int64s, stride: int) -> Array:
        """Return, for each token, which of the packed folders of shards it came from, numbered through all sources."""
        # Each segment adds its origin where it starts and takes it away where it ends; a running sum fills it in.
        steps = np.zeros((len(rows), stride + 1), np.int32)
        for file, at in groups_of(files):
            folder, number = self.addresses[file]
            packed = self.folders[folder]
            firsts, lengths, documents = _arrays(packed, number, "rows", "segments", "documents")
            local = rows[at] - self._file_starts[file]
            counts = firsts[local + 1] - firsts[local]
            segments = ranges_joined(firsts[local], counts)
            edges = offsets_of(lengths[segments])
            row_edges = np.repeat(edges[offsets_of(counts)[:-1]], counts)
            last_documents = np.cumsum([source.documents for source in packed.manifest.sources])
            origins = self._first_origins[folder] + last_documents.searchsorted(documents[segments], "right")
            lines = np.repeat(at, counts)
            steps[lines, edges[:-1] - row_edges] += origins - NO_ORIGIN
            steps[lines, edges[1:] - row_edges] -= origins - NO_ORIGIN
        steps[:, 0] += NO_ORIGIN
        return steps[:, :stride].cumsum(axis=1, dtype=np.int32)
