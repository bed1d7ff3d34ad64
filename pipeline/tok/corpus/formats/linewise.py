"""The reader of plain text, JSON Lines and JSON.

All three are read in blocks of whole lines, and the first block says which of them a file is. A plain file is divided
into ranges of bytes. A compressed file, a pipe, or one whose records are not lines is read as a stream.
"""

import codecs
import functools
import itertools
from collections.abc import Callable, Iterator

from tok.corpus.findings import Finding
from tok.corpus.formats.file_record import file_records
from tok.corpus.formats.interface import Extent, FormatReader, equal_ranges, named_format
from tok.corpus.formats.json.lines import jsonl_records, picker_for_lines
from tok.corpus.formats.json.whole import whole_chunks
from tok.corpus.formats.lines import (
    NOT_BLANK,
    Lines,
    lines_before,
    lines_of,
    oversized,
    range_blocks,
    read_block,
    stream_blocks,
)
from tok.corpus.formats.opening import OPENS_STRING, is_read_whole, line_format
from tok.corpus.formats.text import text_records
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES, Budget, Chunk, Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.source import Oversized, Source

ToRecords = Callable[[memoryview], Records]
QUOTED_LINES = Finding(
    doubt="its first lines are JSON strings, so it is read as JSON Lines. --format jsonl says so, and "
    "--format text keeps the quotes."
)


def to_records(
    source: Source, format: str, head: memoryview, reading: Reading, paired: bool = False
) -> ToRecords:
    """Return the function that makes records of each block of a file, given its format and its first block."""
    if format == "text":
        return functools.partial(text_records, reading=reading)
    picker = picker_for_lines(source.shown, head, reading)
    inferred = named_format(source, reading) is None and OPENS_STRING.match(head)
    finding = QUOTED_LINES if inferred else picker.finding
    return lambda data: jsonl_records(data, picker, finding, paired)


def divide(source: Source, shard_bytes: int, reading: Reading) -> list[Extent]:
    size = source.size or 0
    if size <= min(shard_bytes, BLOCK_BYTES) or not _has_byte_ranges(source, reading):
        return []
    ranges = equal_ranges(size, size, shard_bytes)
    return [Extent(source, stop - start, "bytes", start, stop) for start, stop in ranges]


def _has_byte_ranges(source: Source, reading: Reading) -> bool:
    """Tell whether any range of the file's bytes can be read alone."""
    if reading.encoding != "utf-8" or reading.docs != "line" or not source.access.has_ranges:
        return False
    named = named_format(source, reading)
    if named == "text" or (named == "jsonl" and not reading.records):
        return source.read_plain(16) is not None
    head = source.read_plain(1 << 16)
    return head is not None and not is_read_whole(named, head.removeprefix(codecs.BOM_UTF8), reading)


def read_lines(extent: Extent, reading: Reading) -> Iterator[tuple[int, Lines]]:
    """Yield an extent's lines unparsed, a block at a time, each after the number of the extent's lines before it."""
    source, count = extent.source, 0
    if extent.kind == "bytes":
        blocks = range_blocks(source, extent.start, extent.stop, reading.max_document_bytes)
    else:
        blocks = (block.data for block in stream_blocks(source, reading, Budget(ENDLESS)))
    try:
        for data in filter(len, blocks):
            lines = lines_of(data, reading, keep_blank=False)
            yield count, lines
            count += lines.total
    except Oversized as error:
        raise oversized(source, lines_before(extent) + count + error.line + 1, reading) from None


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    if extent.kind == "bytes":
        return _range_chunks(extent.source, extent.start, extent.stop, reading)
    return _stream_chunks(extent, budget, reading)


def _range_chunks(source: Source, start: int, stop: int, reading: Reading) -> Iterator[Chunk]:
    """Yield the chunks of a range of bytes. Those of a local file are read by the workers that load them."""
    head, limit = _head_of(source, reading), reading.max_document_bytes
    convert = to_records(source, line_format(source, head, reading) if head else "text", head, reading)
    del head  # It may be a very long document, which its chunk reads again.

    def load(first: int) -> Records:
        return convert(read_block(source, first, min(first + BLOCK_BYTES, stop), limit))

    if source.is_remote:
        for block in range_blocks(source, start, stop, limit):
            yield Chunk(functools.partial(convert, block), size=len(block))
    else:
        for first in range(start, stop, BLOCK_BYTES):
            yield Chunk(functools.partial(load, first))


def _head_of(source: Source, reading: Reading) -> memoryview:
    """Return a plain file's first lines that are not all blank."""
    step = 1 << 16
    for start in range(0, source.size or 0, step):
        data = read_block(source, start, min(start + step, source.size or 0), reading.max_document_bytes)
        if NOT_BLANK.search(data):
            return data
    return memoryview(b"")


def _stream_chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    source = extent.source
    is_text = named_format(source, reading) in (None, "text")
    unit = reading.docs if is_text else "line"
    blocks = stream_blocks(source, reading, budget, unit)
    convert: ToRecords | None = None
    blank = functools.partial(text_records, reading=reading)  # for blank blocks before the first record
    for block in blocks:
        if convert is None and NOT_BLANK.search(block.data):
            format = line_format(source, block.data, reading)
            if format == "json":
                yield from whole_chunks(source, itertools.chain([block], blocks), budget.shard_bytes, reading)
                return
            if format == "text" and unit == "file":
                convert = functools.partial(file_records, extent, reading=reading)
            else:
                convert = to_records(source, format, block.data, reading)
        load = functools.partial(convert or blank, block.data)
        yield Chunk(load, block.ends_shard, block.urgent, len(block.data))


READER = FormatReader(chunks, divide)
