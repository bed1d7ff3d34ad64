"""Exporting shards as the token files of Megatron-Core, llm.c and nanoGPT.

All three hold one stream of documents, with an end token after each. They differ in dtype, headers and index.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tok.base.account import Account
from tok.base.arrays import Array, offsets_of
from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.stages.export.request import ExportRequest, document_blocks, stored_files
from tok.stages.options import USUAL_SHARDS
from tok.stages.trainer_files import LLMC_HEADER, LLMC_KINDS, MEGATRON_CODES, MEGATRON_HEADER, MEGATRON_MAGIC
from tok.storage.file_set import FileSet
from tok.tokens.integrity import check_arrays
from tok.tokens.shards.answer_labels import refuse_bad_answers
from tok.tokens.shards.reader import ShardReader
from tok.vocab.files.tokenizer_file import id_dtype

BLOCK_TOKENS = 1 << 22
LLMC_FILE_TOKENS = 10**8
MEGATRON_WIDE_FROM = 65_500  # pieces; from here on, Megatron's own scripts write int32


@dataclasses.dataclass(frozen=True)
class _Stream:
    """The documents of one field, back to back, each followed by the end token."""

    shards: ShardReader
    eos_id: int
    dtype: str
    reporter: Reporter
    written: list[int] = dataclasses.field(default_factory=list)  # the documents of each block so far

    @property
    def tokens(self) -> int:
        return self.shards.token_count + len(self.shards)

    def blocks(self) -> Iterator[Array]:
        shards, field = self.shards, self.shards.field
        advance = self.reporter.step("exporting", self.tokens * np.dtype(self.dtype).itemsize)
        for index in range(len(shards.manifest.shards)):
            check_arrays(shards, shards.field_arrays(index, field))
            tokens, offsets = shards.tokens(index, field), shards.offsets(index, field)
            for first, last in document_blocks(offsets, BLOCK_TOKENS):
                ends = offsets[first + 1 : last + 1] - offsets[first]
                block = np.insert(tokens[offsets[first] : offsets[last]], ends, self.eos_id)
                block = block.astype(self.dtype, copy=False)
                advance(block.nbytes)
                self.written.append(last - first)
                yield block


class _Trainer(NamedTuple):
    """How one trainer's files are named and written."""

    endings: str  # a pattern for all that an earlier export may have left
    dtype_for: Callable[[int], str]  # takes the vocabulary's size
    write: Callable[[FileSet, _Stream], None]


def export_tokens(request: ExportRequest) -> dict[str, Any]:
    """Write one trainer's files, and return what `--json` prints."""
    trainer, prefix = TRAINERS[request.options.to], request.prefix()
    shards = ShardReader(request.options.source or USUAL_SHARDS, request.options.field)
    refuse_bad_answers([shards], "these files")
    if shards.has_mask or shards.framed or not shards.may_cut:
        fault = "have no place for their loss mask" if shards.has_mask else "are framed and cut as plain text"
        raise TokError(
            f"{shards.path} holds conversations, and these files {fault}",
            "Use --to parquet, or train with tok.Loader.",
        )
    request.check(shards)
    size = shards.stored_vocab.size
    stream = _Stream(shards, request.end_token(shards), trainer.dtype_for(size), request.reporter)
    with request.files(prefix, trainer.endings, stored_files(shards)) as files:
        trainer.write(files, stream)
        account = Account.of(len(shards), sum(stream.written), unread=shards.unread_fields())
        written = request.commit(files, account)
    return {
        "files": written,
        "account": account.as_dict(),
        "documents": account.kept,
        "tokens": stream.tokens,
        "dtype": np.dtype(stream.dtype).name,
        "eos_id": stream.eos_id,
        "vocab_size": size,
    }


def _megatron_dtype(size: int) -> str:
    return "<u2" if size < MEGATRON_WIDE_FROM else "<i4"


def _nanogpt_dtype(size: int) -> str:
    if size > 1 << 16:
        raise TokError(
            f"nanoGPT reads ids of 16 bits, and the vocabulary has {size:,} pieces",
            "Use --to megatron or --to llmc, or a vocabulary of up to 65,536 pieces.",
        )
    return "<u2"


def _write_flat(files: FileSet, stream: _Stream) -> None:
    with files.create(".bin") as file:
        for block in stream.blocks():
            file.write(block.data)


def _write_megatron(files: FileSet, stream: _Stream) -> None:
    """Write the tokens, and an index with each document's length, its offset in bytes, and its number."""
    _write_flat(files, stream)
    shards, count = stream.shards, len(stream.shards)
    with files.create(".idx") as file:
        file.write(MEGATRON_HEADER.pack(MEGATRON_MAGIC, 1, MEGATRON_CODES[stream.dtype], count, count + 1))
        for lengths in shards.lengths(shards.field):
            if lengths.max() >= 2**31 - 1:
                raise TokError(
                    "Megatron's index cannot hold a document of 2^31 tokens", "Split that document."
                )
            file.write((lengths + 1).astype("<i4").data)
        start = 0
        for lengths in shards.lengths(shards.field):
            starts = start + offsets_of(lengths + 1) * np.dtype(stream.dtype).itemsize
            file.write(starts[:-1].data)
            start = int(starts[-1])
        for first in range(0, count + 1, BLOCK_TOKENS):
            file.write(np.arange(first, min(first + BLOCK_TOKENS, count + 1), dtype="<i8").data)


def _write_llmc(files: FileSet, stream: _Stream) -> None:
    blocks = stream.blocks()
    block: Array = np.empty(0)
    for index, left in enumerate(_llmc_file_sizes(stream.tokens)):
        with files.create(f"_{index:06}.bin") as file:
            file.write(LLMC_HEADER.pack(*LLMC_KINDS[stream.dtype], left))
            while left:
                block = block if len(block) else next(blocks)
                taken, block = block[:left], block[left:]
                file.write(taken.data)
                left -= len(taken)


def _llmc_file_sizes(tokens: int) -> list[int]:
    """Return how many tokens each file gets.

    llm.c stops at a file that is shorter than a batch, so a short last file shares evenly with the one before.
    """
    full_files, rest = divmod(tokens, LLMC_FILE_TOKENS)
    sizes = [LLMC_FILE_TOKENS] * full_files
    if sizes and 0 < rest < LLMC_FILE_TOKENS // 2:
        shared = sizes.pop() + rest
        return [*sizes, shared - shared // 2, shared // 2]
    return [*sizes, rest] if rest else sizes


TRAINERS = {
    "megatron": _Trainer(r"\.bin|\.idx", _megatron_dtype, _write_megatron),
    "llmc": _Trainer(r"_\d{6}\.bin", id_dtype, _write_llmc),
    "nanogpt": _Trainer(r"\.bin|\.idx", _nanogpt_dtype, _write_flat),
}
