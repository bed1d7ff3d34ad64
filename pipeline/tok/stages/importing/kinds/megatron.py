"""Megatron-Core's .bin and .idx files.

The .bin has the ids back to back. The .idx lists its sequences, and which of them make up each document. So a file
is divided by documents, and each job checks the part of the index that it uses.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.corpus.formats.interface import equal_ranges
from tok.corpus.sources.source import Source
from tok.stages.importing.id_blocks import IdBlock, Rules, cut_short, read_array
from tok.stages.importing.kinds.extents import BLOCK_TOKENS, Division, IdExtent, ImportRequest
from tok.stages.trainer_files import MEGATRON_CODES, MEGATRON_HEADER, MEGATRON_MAGIC

DOCUMENTS_AT_ONCE = 1 << 16


def divide(sources: list[Source], request: ImportRequest, reporter: Reporter) -> Division:
    extents = []
    for data in sources:
        index, size = _open_index(data), data.size or 0
        request.rules.check_width(data, index.dtype)
        request.rules.check_end(data, index.dtype, size // np.dtype(index.dtype).itemsize)
        for start, stop in equal_ranges(index.documents, size, request.shard_bytes):
            share = size * (stop - start) // max(1, index.documents)
            extents.append(IdExtent(data, start, share, functools.partial(_blocks, data, index, start, stop)))
    return Division(extents, {})


@dataclass(frozen=True)
class MegatronIndex:
    """An .idx file, whose three arrays are read a range at a time."""

    source: Source
    dtype: str  # of the ids in the .bin
    sequences: int
    documents: int

    def lengths(self, first: int, stop: int) -> Int64s:
        """Return the number of tokens in each of those sequences."""
        return read_array(self.source, "<i4", MEGATRON_HEADER.size + 4 * first, stop - first).astype(np.int64)

    def first_bytes(self, first: int, stop: int) -> Int64s:
        """Return where each of those sequences begins in the .bin."""
        at_byte = MEGATRON_HEADER.size + 4 * self.sequences + 8 * first
        return read_array(self.source, "<i8", at_byte, stop - first)

    def first_sequences(self, first: int, stop: int) -> Int64s:
        """Return the first sequence of each of those documents, and of the document after them."""
        at_byte = MEGATRON_HEADER.size + 12 * self.sequences + 8 * first
        return read_array(self.source, "<i8", at_byte, stop - first + 1)


def _open_index(data: Source) -> MegatronIndex:
    """Return the index of a .bin, which is its partner, after checking that the sizes of the two agree."""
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


def _blocks(data: Source, index: MegatronIndex, start: int, stop: int, rules: Rules) -> Iterator[IdBlock]:
    """Yield the documents from `start` to `stop`, in blocks of about BLOCK_TOKENS."""
    width = np.dtype(index.dtype).itemsize

    def read(first_document: int, at_byte: int, offsets: Int64s) -> IdBlock:
        def place(token: int) -> str:
            return f"{data.shown}, document {first_document + offsets.searchsorted(token, 'right'):,}"

        ids = read_array(data, index.dtype, at_byte, int(offsets[-1]))
        rules.check(ids, place)
        count = len(offsets) - 1
        return rules.stripped(IdBlock(ids, offsets, np.arange(count), count))

    for base in range(start, stop, DOCUMENTS_AT_ONCE):
        first_byte, offsets = _locate(data, index, base, min(base + DOCUMENTS_AT_ONCE, stop))
        first = 0
        while first < len(offsets) - 1:
            last = max(first + 1, int(offsets.searchsorted(offsets[first] + BLOCK_TOKENS, "right")) - 1)
            at_byte = first_byte + int(offsets[first]) * width
            yield read(base + first, at_byte, offsets[first : last + 1] - offsets[first])
            first = last


def _locate(data: Source, index: MegatronIndex, first: int, stop: int) -> tuple[int, Int64s]:
    """Return the first byte of those documents, and their offsets in tokens from there."""
    width, size = np.dtype(index.dtype).itemsize, data.size or 0
    damage = cut_short(index.source, f"what it says of documents {first + 1:,} to {stop:,} does not add up")
    sequences = index.first_sequences(first, stop)
    low, high = int(sequences[0]), int(sequences[-1])
    if not 0 <= low <= high <= index.sequences or (np.diff(sequences) < 0).any():
        raise damage
    lengths = index.lengths(low, high)
    places = index.first_bytes(low, min(high + 1, index.sequences))
    if high == index.sequences:
        places = np.append(places, size)
    inside = 0 <= places[0] <= places[-1] <= size
    if not inside or (lengths < 0).any() or (np.diff(places) != lengths * width).any():
        raise damage
    return int(places[0]), offsets_of(lengths)[sequences - low]
