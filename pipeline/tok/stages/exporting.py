"""`tok export`: shards as the files of Megatron-Core, llm.c and nanoGPT, with an end token after each document."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tok.base.arrays import Array, offsets_of
from tok.base.errors import TokError, UsageError, require_choice
from tok.base.progress import Advance, Reporter
from tok.stages.origin import stale_reasons
from tok.store.shards import ShardReader, open_shards
from tok.vocab.roles import with_given

BLOCK_TOKENS = 1 << 22
LLMC_FILE_TOKENS = 10**8
MEGATRON_CODES = {"<u2": 8, "<i4": 4}


def export(
    path: Path, to: str, prefix: str, field: str | None, eos: str | None, force: bool, reporter: Reporter
) -> dict[str, Any]:
    require_choice("--to", to, ("megatron", "llmc", "nanogpt"))
    shards = open_shards(path, field)
    for reason in stale_reasons(shards.path):
        reporter.warn(reason)
    vocab = shards.vocab_of(shards.field)
    vocab.roles = with_given(vocab.roles, {"eos": eos} if eos else {}, vocab.ids, vocab._shown)
    if vocab.eos_id is None:
        raise UsageError(f"{vocab._shown} has no end token", "Name one of its pieces with --eos.")
    if to != "megatron" and len(vocab) > 1 << 16:
        raise TokError(
            f"{'llm.c' if to == 'llmc' else 'nanoGPT'} reads ids of 16 bits, and {vocab._shown} has {len(vocab):,} pieces",
            "Use --to megatron, or a vocabulary of up to 65,536 pieces.",
        )
    dtype = "<i4" if to == "megatron" and len(vocab) >= 65_500 else "<u2"  # Megatron's own threshold
    total = sum(shard.tokens[shards.field] for shard in shards.manifest.shards) + len(shards)
    prefix = prefix.removesuffix(".bin")
    if to == "llmc":
        names = [f"{prefix}_{index:06}.bin" for index in range(-(-total // LLMC_FILE_TOKENS))]
    else:
        names = [f"{prefix}.bin", *[f"{prefix}.idx"] * (to == "megatron")]
    if not force and (taken := [name for name in names if os.path.lexists(name)]):
        raise TokError(f"{taken[0]} exists already", "Pass --force to replace it, or give -o another prefix.")
    blocks = _blocks(
        shards, vocab.eos_id, dtype, reporter.step("exporting", total * np.dtype(dtype).itemsize)
    )
    if to == "llmc":
        _write_llmc(names, blocks, total)
    else:
        with _whole(names[0]) as file:
            for block in blocks:
                file.write(block.data)
            if to == "megatron":
                _write_index(names[1], shards, dtype)
    return {
        "files": names,
        "documents": len(shards),
        "tokens": total,
        "dtype": np.dtype(dtype).name,
        "eos_id": vocab.eos_id,
    }


@contextmanager
def _whole(name: str) -> Iterator[BinaryIO]:
    draft = Path(f"{name}.{os.getpid()}.part")
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(name)
    finally:
        draft.unlink(missing_ok=True)


def _blocks(shards: ShardReader, eos_id: int, dtype: str, advance: Advance) -> Iterator[Array]:
    for index in range(len(shards.manifest.shards)):
        tokens, offsets, first = shards.tokens(index, shards.field), shards.offsets(index, shards.field), 0
        while first < len(offsets) - 1:
            last = max(first + 1, int(offsets.searchsorted(offsets[first] + BLOCK_TOKENS, "right")) - 1)
            ends = offsets[first + 1 : last + 1] - offsets[first]
            block = np.insert(tokens[offsets[first] : offsets[last]], ends, eos_id).astype(dtype, copy=False)
            advance(block.nbytes)
            yield block
            first = last


def _write_llmc(names: list[str], blocks: Iterator[Array], total: int) -> None:
    block: Array = np.empty(0)
    for index, name in enumerate(names):
        left = min(LLMC_FILE_TOKENS, total - index * LLMC_FILE_TOKENS)
        with _whole(name) as file:
            file.write(struct.pack("<3i", 20240520, 1, left).ljust(1024, b"\0"))
            while left:
                block = block if len(block) else next(blocks)
                taken, block = block[:left], block[left:]
                file.write(taken.data)
                left -= len(taken)


def _write_index(name: str, shards: ShardReader, dtype: str) -> None:
    count = len(shards)
    with _whole(name) as file:
        file.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, MEGATRON_CODES[dtype], count, count + 1))
        for lengths in shards.lengths(shards.field):
            if lengths.max() >= 2**31 - 1:
                raise TokError(
                    "Megatron's index cannot hold a document of 2^31 tokens", "Split that document."
                )
            file.write((lengths + 1).astype("<i4").data)
        start = 0
        for lengths in shards.lengths(shards.field):
            starts = start + offsets_of(lengths + 1) * np.dtype(dtype).itemsize
            file.write(starts[:-1].data)
            start = int(starts[-1])
        for first in range(0, count + 1, BLOCK_TOKENS):
            file.write(np.arange(first, min(first + BLOCK_TOKENS, count + 1), dtype="<i8").data)
