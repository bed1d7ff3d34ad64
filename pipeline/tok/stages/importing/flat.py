"""Ids back to back, with a token between documents: the files of llm.c, nanoGPT, OLMo and datatrove, and .npy.

A document belongs to the piece in which it starts. So a piece passes over the end of the document before it,
and reads on to the end of its own last one, into the next file if llm.c's files cut it there.
"""

import bisect
import functools
import io
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.corpus.sources.source import Source
from tok.stages.importing.pieces import BLOCK_TOKENS, IdBlock, Rules, cut_short, equal_ranges, read_array
from tok.stages.trainer_files import LLMC_HEADER, LLMC_KINDS

NPY_MAGIC = b"\x93NUMPY"
LONGEST_NPY_HEADER = 1 << 14
LEAST_TOKENS_TO_JUDGE = 16


class FlatFile(NamedTuple):
    source: Source
    dtype: str
    first_byte: int
    tokens: int

    def read(self, start: int, stop: int) -> Array:
        width = np.dtype(self.dtype).itemsize
        return read_array(
            self.source, self.dtype, self.first_byte + start * width, min(stop, self.tokens) - start
        )

    def place(self, token: int) -> str:
        return f"{self.source.shown}, at byte {self.first_byte + token * np.dtype(self.dtype).itemsize:,}"

    @property
    def advice(self) -> str:
        if self.first_byte:
            return "Give --vocab the vocabulary that made the ids."
        return f"Check --vocab, and --dtype: the file was read as {np.dtype(self.dtype).name}."


def open_llmc(source: Source) -> FlatFile:
    if (source.size or 0) < LLMC_HEADER.size:
        raise cut_short(source, f"llm.c's header alone has {LLMC_HEADER.size:,} bytes")
    magic, version, tokens = LLMC_HEADER.unpack(source.read_at(0, LLMC_HEADER.size))
    dtype = next((dtype for dtype, kind in LLMC_KINDS.items() if kind == (magic, version)), None)
    if dtype is None:
        raise TokError(
            f"{source.shown} does not begin as llm.c's token files do",
            "For ids with no header, pass --from nanogpt.",
        )
    return _with_size_checked(FlatFile(source, dtype, LLMC_HEADER.size, tokens))


def open_bare(source: Source, given_dtype: str | None, rules: Rules) -> FlatFile:
    """OLMo's files are named .npy and have no header, so the content decides."""
    head = source.read_at(0, LONGEST_NPY_HEADER)
    if head.startswith(NPY_MAGIC):
        return _open_npy(source, head, given_dtype)
    if len(head) >= 8 and tuple(np.frombuffer(head, "<i4", 2)) in LLMC_KINDS.values():
        raise TokError(f"{source.shown} has llm.c's header", "Pass --from llmc.")
    dtype = np.dtype(given_dtype or ("<u2" if rules.size <= 1 << 16 else "<u4"))
    tokens, spare = divmod(source.size or 0, dtype.itemsize)
    if spare:
        raise TokError(
            f"{source.shown} has {source.size:,} bytes, which is no whole number of {dtype.name} ids",
            "If the file is not cut short, name its ids' type with --dtype.",
        )
    file = FlatFile(source, dtype.str, 0, tokens)
    _refuse_wider_ids(file, rules)
    return file


def _open_npy(source: Source, head: bytes, given_dtype: str | None) -> FlatFile:
    stream = io.BytesIO(head)
    try:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, by_column, dtype = read(stream)
    except ValueError as error:
        raise cut_short(source, str(error)) from None
    if dtype.kind not in "iu" or by_column:
        what = "is stored by column" if by_column else f"holds {dtype.name}"
        raise TokError(f"{source.shown} {what}", "Save the ids as integers, in C order.")
    if given_dtype and np.dtype(given_dtype).name != dtype.name:
        raise TokError(f"{source.shown} says that it holds {dtype.name}", "Leave out --dtype.")
    return _with_size_checked(FlatFile(source, dtype.str, stream.tell(), math.prod(shape)))


def _with_size_checked(file: FlatFile) -> FlatFile:
    expected = file.first_byte + file.tokens * np.dtype(file.dtype).itemsize
    if expected != file.source.size:
        raise cut_short(
            file.source, f"it has {file.source.size:,} bytes, and its header calls for {expected:,}"
        )
    return file


def _refuse_wider_ids(file: FlatFile, rules: Rules) -> None:
    """Read at half their width, ids all pass as ids, and every second one is the upper half of the one before."""
    head, bits = file.read(0, BLOCK_TOKENS), 8 * np.dtype(file.dtype).itemsize
    if bits < 64 and len(head) >= LEAST_TOKENS_TO_JUDGE and head[1::2].max() <= (rules.size - 1) >> bits:
        wider = "int64" if bits == 32 or (bits == 16 and not head[2::4].any()) else f"uint{2 * bits}"
        raise TokError(
            f"{file.place(1)}: read as {head.dtype.name}, no second id is above {head[1::2].max()}, "
            "so the ids are wider",
            f"Pass --dtype {wider}.",
        )


def count_in_heads(files: list[FlatFile], token: int | None) -> int:
    """How often it comes in the first block of each of the first few files."""
    return sum(int(np.count_nonzero(file.read(0, BLOCK_TOKENS) == token)) for file in files[:4])


@dataclass(frozen=True)
class Stream:
    """Files through which documents run on."""

    files: list[FlatFile]  # none is empty
    separator: int

    @functools.cached_property
    def edges(self) -> list[int]:
        return [0, *itertools.accumulate(file.tokens for file in self.files)]

    def blocks_from(self, position: int) -> Iterator[tuple[int, Array, FlatFile, int]]:
        """Each block's position in the stream, its ids, its file and its position there."""
        while position < self.edges[-1]:
            index = bisect.bisect_right(self.edges, position) - 1
            file, local = self.files[index], position - self.edges[index]
            ids = file.read(local, local + BLOCK_TOKENS)
            yield position, ids, file, local
            position += len(ids)

    def opens_with_separator(self) -> bool:
        """As llm.c's scripts write it. With one at the end as well, the first document is an empty one."""
        first, last = self.files[0], self.files[-1]
        return bool(first.read(0, 1)[0] == self.separator != last.read(last.tokens - 1, last.tokens)[0])


@dataclass(frozen=True)
class FlatPiece:
    stream: Stream
    file: int
    start: int  # tokens, in that file
    stop: int
    is_stream = False

    @property
    def source(self) -> Source:
        return self.stream.files[self.file].source

    @property
    def size(self) -> int:
        return (self.stop - self.start) * np.dtype(self.stream.files[self.file].dtype).itemsize

    def blocks(self, rules: Rules) -> Iterator[IdBlock]:
        stream, before = self.stream, self.stream.edges[self.file]
        stop = before + self.stop
        first = self._first_document(before + self.start, stop)
        if first is None:
            return
        at_start = True
        for position, ids, file, local in stream.blocks_from(first):
            separators = np.flatnonzero(ids == stream.separator)
            own = int(separators.searchsorted(stop - 1 - position)) + 1  # the last of them ends the piece
            if is_last := own <= len(separators):
                separators = separators[:own]
                ids = ids[: separators[-1] + 1]
            rules.check(ids, lambda index: file.place(local + index), file.advice)  # noqa: B023 - it is called at once
            ends_stream = position + len(ids) == stream.edges[-1]
            yield _documents(ids, separators, at_start, ends_stream, rules.start)
            at_start = ids[-1] == stream.separator
            if is_last:
                return

    def _first_document(self, start: int, stop: int) -> int | None:
        """Where the first one starts, if any does in that range of the stream."""
        if start == 0 and not self.stream.opens_with_separator():
            return 0
        for position, ids, _, _ in self.stream.blocks_from(max(start - 1, 0)):
            separators = np.flatnonzero(ids == self.stream.separator)
            if len(separators):
                first = position + int(separators[0]) + 1
                return first if first < stop else None
            if position + len(ids) >= stop:
                break
        return None


def _documents(
    ids: Array, separators: Array, at_start: bool, ends_stream: bool, start_token: int | None
) -> IdBlock:
    keep = np.ones(len(ids), bool)
    keep[separators] = False
    if start_token is not None:
        firsts = np.append(0, separators + 1) if at_start else separators + 1
        firsts = firsts[firsts < len(ids)]
        keep[firsts[ids[firsts] == start_token]] = False
    kept = ids[keep]
    ends = separators - np.flatnonzero(~keep).searchsorted(separators)
    if ends_stream and len(ids) - 1 not in separators[-1:]:
        ends = np.append(ends, len(kept))
    return IdBlock(kept, np.append(0, ends), np.arange(len(ends)), len(ends))


def flat_pieces(files: list[FlatFile], run_on: bool, separator: int, shard_bytes: int) -> list[FlatPiece]:
    """With `run_on`, a document may begin in one file and end in the next."""
    filled = [file for file in files if file.tokens]
    pieces = []
    for group in [filled] if run_on else [[file] for file in filled]:
        stream = Stream(group, separator)
        for index, file in enumerate(group):
            ranges = equal_ranges(file.tokens, file.source.size or 0, shard_bytes)
            pieces += [FlatPiece(stream, index, start, stop) for start, stop in ranges]
    return pieces
