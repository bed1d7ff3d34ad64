"""Writing one packed file."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.folders import Folder
from tok.base.hashing import digest
from tok.base.jobs import Runtime
from tok.store.layout import Layout
from tok.store.manifests import PackedFile, Packing
from tok.store.npy import ArrayWriter
from tok.vocab.folder import StoredVocab

BLOCK_TOKENS = 1 << 19


@dataclass(frozen=True)
class Picked:
    """The documents of one packed file, and where their tokens lie."""

    sources: list[Array]
    source_of: Int64s
    starts: Int64s
    lengths: Int64s
    numbers: Int64s


def write_packed(
    folder: Folder,
    index: int,
    picked: Picked,
    layout: Layout,
    packing: Packing,
    vocab: StoredVocab,
    runtime: Runtime,
) -> PackedFile:
    sizes = layout.counts + layout.opens + layout.closes
    firsts, width = layout.first_segments, packing.width
    step = max(1, BLOCK_TOKENS // width)

    def fill(row: int) -> Array:
        edges = firsts[row : row + step + 1]
        these = slice(edges[0], edges[-1])
        before, size = offsets_of(sizes[these]), sizes[these]
        targets = before[:-1] + np.repeat(
            np.arange(len(edges) - 1) * width - before[edges[:-1] - edges[0]], np.diff(edges)
        )
        documents, opens = layout.documents[these], layout.opens[these]
        block = np.full((len(edges) - 1) * width, vocab.ids["pad"], vocab.dtype)
        starts = picked.starts[documents] + layout.starts[these]
        _native.copy_spans(
            block, picked.sources, picked.source_of[documents], starts, layout.counts[these], targets + opens
        )
        block[targets[opens]] = vocab.ids.get("bos", 0)
        block[(targets + size - 1)[layout.closes[these]]] = vocab.ids["eos"]
        return block.reshape(-1, width)

    with ExitStack() as stack:
        writers = {"tokens": stack.enter_context(ArrayWriter(folder.path, vocab.dtype, (width,)))}
        for block in runtime.workers.map(fill, range(0, layout.rows, step)):
            writers["tokens"].append(block)
            runtime.advance(block.nbytes)
        small = (
            ("rows", "<i8", firsts),
            ("segments", "<u4", sizes),
            ("documents", "<i8", picked.numbers[layout.documents]),
        )
        for role, dtype, values in small:
            writers[role] = stack.enter_context(ArrayWriter(folder.path, dtype))
            writers[role].append(values)
        stem = f"{index:05}-{digest([writer.finish() for writer in writers.values()])}"
        tokens, rows, segments, numbers = (
            writer.publish(f"{stem}.{role}.npy") for role, writer in writers.items()
        )
    folder.sync()
    return PackedFile(
        rows=layout.rows,
        segments=len(sizes),
        tokens=int(np.minimum(np.diff(offsets_of(sizes)[firsts]), packing.seq_len).sum()),
        documents=len(picked.lengths),
        cut=int(np.count_nonzero(np.bincount(layout.documents) > 1)),
        files=(tokens, rows, segments, numbers),
    )
