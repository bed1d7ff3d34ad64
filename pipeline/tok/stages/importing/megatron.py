"""Megatron-Core's .bin and .idx. The index lists sequences, and which of them make up each document."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.errors import TokError
from tok.corpus.sources.source import Source
from tok.stages.importing.pieces import BLOCK_TOKENS, IdBlock, Rules, cut_short, equal_ranges, read_array
from tok.stages.trainer_files import MEGATRON_CODES, MEGATRON_HEADER, MEGATRON_MAGIC

DOCUMENTS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class MegatronIndex:
    source: Source
    dtype: str
    sequences: int
    documents: int

    def lengths(self, first: int, stop: int) -> Int64s:
        return read_array(self.source, "<i4", MEGATRON_HEADER.size + 4 * first, stop - first).astype(np.int64)

    def first_bytes(self, first: int, stop: int) -> Int64s:
        return read_array(
            self.source, "<i8", MEGATRON_HEADER.size + 4 * self.sequences + 8 * first, stop - first
        )

    def first_sequences(self, first: int, stop: int) -> Int64s:
        """Of those documents, and of the one after them."""
        at_byte = MEGATRON_HEADER.size + 12 * self.sequences + 8 * first
        return read_array(self.source, "<i8", at_byte, stop - first + 1)


def open_index(data: Source) -> MegatronIndex:
    """`data` is the .bin, with the .idx as its partner."""
    (source,) = data.partners
    head = source.read_at(0, MEGATRON_HEADER.size)
    if len(head) < MEGATRON_HEADER.size or not head.startswith(MEGATRON_MAGIC):
        raise TokError(
            f"{source.shown} does not begin as Megatron's index does", "Check the file, and --from."
        )
    _, version, code, sequences, boundaries = MEGATRON_HEADER.unpack(head)
    dtype = next((dtype for dtype, known in MEGATRON_CODES.items() if known == code), None)
    if version != 1 or dtype is None:
        raise TokError(
            f"{source.shown} has version {version} and the type code {code}",
            "Give an index of version 1, of whole numbers.",
        )
    expected = MEGATRON_HEADER.size + 12 * sequences + 8 * boundaries
    if not boundaries or source.size not in (expected, expected + sequences):  # a multimodal one has more
        raise cut_short(source, f"it has {source.size:,} bytes, and its header calls for {expected:,}")
    index = MegatronIndex(source, dtype, sequences, boundaries - 1)
    ends = [int(index.first_sequences(document, document)[0]) for document in (0, index.documents)]
    if ends != [0, sequences]:
        raise cut_short(source, "its documents do not cover its sequences")
    last = max(0, sequences - 1), sequences
    data_bytes = int(index.first_bytes(*last).sum() + index.lengths(*last).sum() * np.dtype(dtype).itemsize)
    if data_bytes != data.size:
        raise cut_short(data, f"it has {data.size:,} bytes, and {source.shown} calls for {data_bytes:,}")
    return index


@dataclass(frozen=True)
class MegatronPiece:
    source: Source
    index: MegatronIndex
    start: int  # documents
    stop: int
    is_stream = False

    @property
    def size(self) -> int:
        return (self.source.size or 0) * (self.stop - self.start) // max(1, self.index.documents)

    def blocks(self, rules: Rules) -> Iterator[IdBlock]:
        width = np.dtype(self.index.dtype).itemsize
        for batch in range(self.start, self.stop, DOCUMENTS_AT_ONCE):
            first_byte, offsets = self._locate(batch, min(batch + DOCUMENTS_AT_ONCE, self.stop))
            first = 0
            while first < len(offsets) - 1:
                last = max(first + 1, int(offsets.searchsorted(offsets[first] + BLOCK_TOKENS, "right")) - 1)
                at_byte = first_byte + int(offsets[first]) * width
                yield self._read(batch + first, at_byte, offsets[first : last + 1] - offsets[first], rules)
                first = last

    def _locate(self, first: int, stop: int) -> tuple[int, Int64s]:
        """The first byte of those documents, and their offsets in tokens from there."""
        index, width = self.index, np.dtype(self.index.dtype).itemsize
        damage = cut_short(
            index.source, f"what it says of documents {first + 1:,} to {stop:,} does not add up"
        )
        sequences = index.first_sequences(first, stop)
        low, high = int(sequences[0]), int(sequences[-1])
        if not 0 <= low <= high <= index.sequences or (np.diff(sequences) < 0).any():
            raise damage
        lengths = index.lengths(low, high)
        places = index.first_bytes(low, min(high + 1, index.sequences))
        if high == index.sequences:
            places = np.append(places, self.source.size or 0)
        inside = 0 <= places[0] <= places[-1] <= (self.source.size or 0)
        if not inside or (lengths < 0).any() or (np.diff(places) != lengths * width).any():
            raise damage
        return int(places[0]), offsets_of(lengths)[sequences - low]

    def _read(self, first_document: int, at_byte: int, offsets: Int64s, rules: Rules) -> IdBlock:
        def place(token: int) -> str:
            return f"{self.source.shown}, document {first_document + offsets.searchsorted(token, 'right'):,}"

        ids = read_array(self.source, self.index.dtype, at_byte, int(offsets[-1]))
        rules.check(ids, place)
        count = len(offsets) - 1
        return rules.stripped(IdBlock(ids, offsets, np.arange(count), count))


def megatron_pieces(data: Source, rules: Rules, shard_bytes: int) -> list[MegatronPiece]:
    index = open_index(data)
    rules.check_width(data, index.dtype)
    rules.check_end(data, index.dtype, (data.size or 0) // np.dtype(index.dtype).itemsize)
    ranges = equal_ranges(index.documents, data.size or 0, shard_bytes)
    return [MegatronPiece(data, index, start, stop) for start, stop in ranges]
