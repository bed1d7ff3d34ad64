"""Ids back to back, with a token between documents: the files of llm.c, nanoGPT, OLMo and datatrove, and .npy.

A document belongs to the extent in which it starts. So a job passes over the end of the document before it,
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
from tok.base.errors import TokError, UsageError
from tok.base.progress import Reporter
from tok.corpus.formats.interface import equal_ranges
from tok.corpus.sources.source import Source
from tok.stages.importing.id_blocks import OTHER_VOCABULARY, IdBlock, Rules, cut_short, read_array
from tok.stages.importing.kinds.extents import BLOCK_TOKENS, Division, IdExtent, ImportRequest
from tok.stages.trainer_files import LLMC_HEADER, LLMC_KINDS
from tok.vocab.vocabulary import Vocab

NPY_MAGIC = b"\x93NUMPY"
LONGEST_NPY_HEADER = 1 << 14
LEAST_TOKENS_TO_JUDGE = 16


class FlatFile(NamedTuple):
    """A file of ids, with what its header or its size says of them."""

    source: Source
    dtype: str
    first_byte: int  # of the ids; 0 if there is no header
    tokens: int

    @property
    def width(self) -> int:
        return np.dtype(self.dtype).itemsize

    def read(self, start: int, stop: int) -> Array:
        count = min(stop, self.tokens) - start
        return read_array(self.source, self.dtype, self.first_byte + start * self.width, count)

    def place(self, token: int) -> str:
        return f"{self.source.shown}, at byte {self.first_byte + token * self.width:,}"

    def check(self, ids: Array, start: int, rules: Rules) -> None:
        """Refuse wrong ids among those that were read from `start` on. With no header, the type may be at fault."""
        guessed = f"Check --vocab, and --dtype: the file was read as {ids.dtype.name}."
        rules.check(
            ids, lambda index: self.place(start + index), OTHER_VOCABULARY if self.first_byte else guessed
        )


def divide(sources: list[Source], request: ImportRequest, reporter: Reporter) -> Division:
    is_llmc, rules = request.options.from_ == "llmc", request.rules
    files = [_open_llmc(s) if is_llmc else _open_bare(s, request.options.dtype, rules) for s in sources]
    for file in files:
        rules.check_width(file.source, file.dtype)
        rules.check_end(file.source, file.dtype, file.tokens)
    separator = _separator(files, request.vocab, reporter)
    filled = [file for file in files if file.tokens]
    # Only in llm.c's files may a document begin in one file and end in the next.
    groups = [filled] if is_llmc else [[file] for file in filled]
    extents = []
    for group in groups:
        stream = TokenStream(group, separator)
        for file, before in zip(group, stream.edges, strict=False):
            for start, stop in equal_ranges(file.tokens, file.source.size or 0, request.shard_bytes):
                blocks = functools.partial(stream.documents, before + start, before + stop)
                extents.append(IdExtent(file.source, start, (stop - start) * file.width, blocks))
    return Division(extents, {"separator": separator, "dtypes": sorted({file.dtype for file in files})})


def _separator(files: list[FlatFile], vocab: Vocab, reporter: Reporter) -> int:
    """Return the id between documents: the end token, or the start token as in llm.c's files for Llama 3."""

    def is_seen(token: int) -> bool:
        return any((file.read(0, BLOCK_TOKENS) == token).any() for file in files[:4])

    if vocab.eos_id is not None and is_seen(vocab.eos_id):
        return vocab.eos_id
    if vocab.bos_id is not None and is_seen(vocab.bos_id):
        reporter.note(
            f"Documents are split at the start token {vocab.roles['bos']}, as no end token was seen."
        )
        return vocab.bos_id
    if vocab.eos_id is None:
        raise UsageError(
            "the vocabulary has no end token to split documents at", "Name one of its pieces with --eos."
        )
    if tokens := min(BLOCK_TOKENS, files[0].tokens):
        reporter.warn(
            f"the first {tokens:,} ids of {files[0].source.shown} have no end token ({vocab.roles['eos']}), so they "
            "are one document; if they should not be, check --vocab, or name the separator with --eos"
        )
    return vocab.eos_id


def _open_llmc(source: Source) -> FlatFile:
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


def _open_bare(source: Source, given_dtype: str | None, rules: Rules) -> FlatFile:
    """Open a .npy file, or one with no header. The content decides, since OLMo's bare files are named .npy too."""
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
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, by_column, dtype = np.lib.format.read_array_header_2_0(stream)
    except ValueError as error:
        raise cut_short(source, str(error)) from None
    if dtype.kind not in "iu" or by_column:
        what = "is stored by column" if by_column else f"holds {dtype.name}"
        raise TokError(f"{source.shown} {what}", "Save the ids as integers, in C order.")
    if given_dtype and np.dtype(given_dtype).name != dtype.name:
        raise TokError(f"{source.shown} says that it holds {dtype.name}", "Leave out --dtype.")
    return _with_size_checked(FlatFile(source, dtype.str, stream.tell(), math.prod(shape)))


def _with_size_checked(file: FlatFile) -> FlatFile:
    expected = file.first_byte + file.tokens * file.width
    if expected != file.source.size:
        raise cut_short(
            file.source, f"it has {file.source.size:,} bytes, and its header calls for {expected:,}"
        )
    return file


def _refuse_wider_ids(file: FlatFile, rules: Rules) -> None:
    """Refuse ids that were read at half their width.

    All of those pass as ids, but every second one is the upper half of the one before, and so is small.
    """
    head, bits = file.read(0, BLOCK_TOKENS), 8 * file.width
    largest_upper_half = (rules.size - 1) >> bits
    if bits < 64 and len(head) >= LEAST_TOKENS_TO_JUDGE and head[1::2].max() <= largest_upper_half:
        is_64_bits = bits == 32 or (bits == 16 and not head[2::4].any())
        wider = "int64" if is_64_bits else f"uint{2 * bits}"
        raise TokError(
            f"{file.place(1)}: read as {head.dtype.name}, no second id is above {head[1::2].max()}, "
            "so the ids are wider",
            f"Pass --dtype {wider}.",
        )


@dataclass(frozen=True)
class TokenStream:
    """Files that are read as one run of tokens. A position counts tokens from the start of the first."""

    files: list[FlatFile]  # none is empty
    separator: int

    @functools.cached_property
    def edges(self) -> list[int]:
        """Return the position of each file's first token, and then that of the end."""
        return [0, *itertools.accumulate(file.tokens for file in self.files)]

    def _blocks_from(self, position: int) -> Iterator[tuple[int, Array, FlatFile, int]]:
        """Yield each block's position, its ids, its file, and the index of its first token in that file."""
        while position < self.edges[-1]:
            index = bisect.bisect_right(self.edges, position) - 1
            file, local = self.files[index], position - self.edges[index]
            ids = file.read(local, local + BLOCK_TOKENS)
            yield position, ids, file, local
            position += len(ids)

    def documents(self, start: int, stop: int, rules: Rules) -> Iterator[IdBlock]:
        """Yield, in blocks, the documents that begin between those positions."""
        first = self._first_document(start, stop)
        if first is None:
            return
        at_start = True
        for position, ids, file, local in self._blocks_from(first):
            separators = np.flatnonzero(ids == self.separator)
            closing = int(separators.searchsorted(stop - 1 - position))  # the one that ends the last document
            is_last = closing < len(separators)
            if is_last:
                separators = separators[: closing + 1]
                ids = ids[: separators[-1] + 1]
            file.check(ids, local, rules)
            ends_stream = position + len(ids) == self.edges[-1]
            yield _split_at(ids, separators, at_start, ends_stream, rules.start)
            at_start = ids[-1] == self.separator
            if is_last:
                return

    def _first_document(self, start: int, stop: int) -> int | None:
        """Return the position of the first document that begins between those positions, if any does."""
        if start == 0 and not self._opens_with_separator():
            return 0
        for position, ids, _, _ in self._blocks_from(max(start - 1, 0)):
            separators = np.flatnonzero(ids == self.separator)
            if len(separators):
                first = position + int(separators[0]) + 1
                return first if first < stop else None
            if position + len(ids) >= stop:
                break
        return None

    def _opens_with_separator(self) -> bool:
        """Tell whether the separator stands before each document, as llm.c's scripts write it.

        If the stream ends with one too, it stands after each, and the first document is an empty one.
        """
        first, last = self.files[0], self.files[-1]
        first_id, last_id = first.read(0, 1)[0], last.read(last.tokens - 1, last.tokens)[0]
        return bool(first_id == self.separator and last_id != self.separator)


def _split_at(
    ids: Array, separators: Array, at_start: bool, ends_stream: bool, start_token: int | None
) -> IdBlock:
    """Return the ids as documents, without the separators and start tokens. `at_start`: ids[0] begins a document."""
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
    changed = {"unframed": len(separators)}
    return IdBlock(kept, np.append(0, ends), np.arange(len(ends)), len(ends), changed=changed)
