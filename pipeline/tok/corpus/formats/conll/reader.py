"""The reader of CoNLL.

A file is read in blocks that end at blank lines, and a large plain one is divided among jobs there too. Each sentence
is a record with a list for each column, and with `text`, its words joined by spaces.
"""

import functools
import itertools
from collections.abc import Iterator

import msgspec

from tok.corpus.formats.conll.inferring import HEAD_BYTES, find_columns
from tok.corpus.formats.conll.records import sentence_records
from tok.corpus.formats.interface import Extent, FormatReader, equal_ranges
from tok.corpus.formats.lines import (
    PARAGRAPH_END,
    LineBlock,
    line_end,
    range_blocks,
    stream_blocks,
    without_bom,
)
from tok.corpus.formats.opening import require_text
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.compression import stream_of
from tok.corpus.sources.source import Source

SEARCH_BYTES = 1 << 16  # in which a blank line must lie, for a job to begin there


def divide(source: Source, shard_bytes: int, reading: Reading) -> list[Extent]:
    """Return ranges of bytes that each begin at a blank line, but for the first."""
    size = source.size or 0
    if size <= shard_bytes or reading.encoding != "utf-8" or not source.access.has_ranges:
        return []
    if source.read_plain(16) is None:
        return []
    cuts = {0, size}
    for start, _ in equal_ranges(size, size, shard_bytes)[1:]:
        data = source.read_at(start, SEARCH_BYTES)
        if found := PARAGRAPH_END.search(data):
            cuts.add(start + (line_end(data, found.start()) or 0))
    return [
        Extent(source, stop - start, "bytes", start, stop) for start, stop in itertools.pairwise(sorted(cuts))
    ]


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    source = extent.source
    if extent.kind == "bytes":
        head = bytes(without_bom(memoryview(source.read_at(0, 2 * HEAD_BYTES))))
        blocks = stream_blocks(_as_stream(extent, reading), reading, Budget(ENDLESS), "paragraph")
    else:
        head, blocks = _with_head(stream_blocks(source, reading, budget, "paragraph"))
    if extent.kind == "stream" and not head.strip():
        return
    require_text(source, memoryview(head))
    columns, finding = find_columns(source.shown, head, reading)
    to_records = sentence_records(source.shown, columns, finding, reading)
    for block in blocks:
        yield Chunk(functools.partial(to_records, block.data), block.ends_shard, size=len(block.data))


def _as_stream(extent: Extent, reading: Reading) -> Source:
    """Return a source that has only the extent's bytes."""
    parts = range_blocks(extent.source, extent.start, extent.stop, reading.max_document_bytes)
    return msgspec.structs.replace(extent.source, size=None, stream=stream_of(map(bytes, filter(len, parts))))


def _with_head(blocks: Iterator[LineBlock]) -> tuple[bytes, Iterator[LineBlock]]:
    """Return the first bytes, more than HEAD_BYTES unless the file ends there, and all the blocks."""
    taken, head = [], b""
    for block in blocks:
        taken.append(block)
        head += block.data[: HEAD_BYTES + 1]
        if len(head) > HEAD_BYTES and head.strip():
            break
    return head, itertools.chain(taken, blocks)


READER = FormatReader(chunks, divide)
