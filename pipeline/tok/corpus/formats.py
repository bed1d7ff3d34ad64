"""Telling a source's format, and reading it as chunks."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from tok.base.errors import TokError
from tok.corpus.jsonl import array_elements, jsonl_records, layout_of_lines
from tok.corpus.lines import NOT_BLANK, LineBlock, read_block, stream_blocks
from tok.corpus.options import ALIASES, DEFAULT_FIELD, FORMATS, Reading
from tok.corpus.records import BLOCK_BYTES, Budget, Chunk, Records, too_large
from tok.corpus.sources import Source
from tok.corpus.text import text_records
from tok.corpus.values import flatten, value_chunks

OPENS_OBJECT = re.compile(rb'\s*\{\s*(?:"(?:[^"\\\n]|\\.)*+"\s*:|\}\s*(?:[\r\n]|\Z))')
OPENS_STRING = re.compile(rb'\s*"(?:[^"\\\r\n]++|\\.)*+"[ \t]*(?:[\r\n]|\Z)')
OPENS_RECORDS = re.compile(rb'\s*\[\s*(?:\{\s*"|"(?:[^"\\\r\n]++|\\.)*+"\s*[,\]])')
OPENS_ARRAY = re.compile(rb"\s*\[")
BY_SUFFIX = {format: format for format in FORMATS} | ALIASES

ToRecords = Callable[[memoryview], Records]


def named_format(source: Source, reading: Reading) -> str | None:
    """What --format or the suffix says."""
    return reading.format or BY_SUFFIX.get(source.suffix)


def line_format(source: Source, head: memoryview, reading: Reading) -> str:
    """One of text, jsonl and json, given the first block that is not blank."""
    named = named_format(source, reading)
    if named == "json":
        return "json" if OPENS_ARRAY.match(head) else "jsonl"
    if named == "jsonl" or (named is None and OPENS_OBJECT.match(head)):
        return "jsonl"
    if reading.format is None:
        openings = [(OPENS_OBJECT, "a JSON object", "jsonl"), (OPENS_RECORDS, "a JSON array", "json")]
        if named is None:  # a .txt may well open with a quotation
            openings.append((OPENS_STRING, "a JSON string", "jsonl"))
        for opening, what, format in openings:
            if opening.match(head):
                raise TokError(
                    f"{source.shown} opens with {what}, so it may not be plain text",
                    f"Say which it is: --format {format}, or --format text.",
                )
    lone_field = len(reading.names) == 1 and (named == "text" or reading.names == (DEFAULT_FIELD,))
    if reading.keep or not lone_field:
        raise TokError(
            f"{source.shown} is read as plain text, which has no fields",
            "If it is a table, pass --format csv or --format tsv; otherwise leave out --field and --keep.",
        )
    return "text"


def to_records(
    source: Source, format: str, head: memoryview, reading: Reading, paired: bool = False
) -> ToRecords:
    if format == "text":
        return functools.partial(text_records, reading=reading)
    layout = layout_of_lines(source.shown, head, reading)
    return lambda data: jsonl_records(data, layout, reading, paired)


def head_of(source: Source, reading: Reading) -> memoryview:
    """A plain file's first lines that are not blank."""
    step = 1 << 16
    for start in range(0, source.size or 0, step):
        data = read_block(source, start, min(start + step, source.size or 0), reading.max_document_bytes)
        if NOT_BLANK.search(data):
            return data
    return memoryview(b"")


def has_byte_ranges(source: Source, reading: Reading) -> bool:
    """Whether any range of its bytes can be read alone."""
    named = named_format(source, reading)
    if source.size is None or source.partners or reading.encoding != "utf-8" or reading.docs != "line":
        return False
    if named not in (None, "text", "jsonl", "json") or source.read_plain(16) is None:
        return False
    return named != "json" or not OPENS_ARRAY.match(source.read_at(0, 1 << 16).removeprefix(b"\xef\xbb\xbf"))


def range_chunks(source: Source, start: int, stop: int, reading: Reading) -> Iterator[Chunk]:
    """The workers read these themselves."""
    head = head_of(source, reading)
    convert = to_records(source, line_format(source, head, reading) if head else "text", head, reading)

    def load(first: int) -> Records:
        return convert(read_block(source, first, min(first + BLOCK_BYTES, stop), reading.max_document_bytes))

    for first in range(start, stop, BLOCK_BYTES):
        yield Chunk(functools.partial(load, first))


def stream_chunks(source: Source, shard_bytes: int, reading: Reading, live: bool) -> Iterator[Chunk]:
    named, budget = named_format(source, reading), Budget(shard_bytes)
    if source.is_texts:
        return value_chunks(source.shown, flatten(source.stream), budget, reading)
    if source.partners:
        from tok.corpus.paired import paired_chunks

        return paired_chunks(source, shard_bytes, reading)
    if named in ("csv", "tsv"):
        from tok.corpus.tables import table_chunks

        return table_chunks(source, "," if named == "csv" else "\t", budget, reading)
    if named in ("parquet", "arrow"):
        from tok.corpus.arrow import arrow_chunks, parquet_chunks

        if named == "arrow":
            return arrow_chunks(source, budget, reading)
        return parquet_chunks(source, 0, None, budget, reading)
    unit = reading.docs if named in (None, "text") else "line"
    return _line_chunks(source, stream_blocks(source, reading, budget, unit, live), shard_bytes, reading)


def _line_chunks(
    source: Source, blocks: Iterator[LineBlock], shard_bytes: int, reading: Reading
) -> Iterator[Chunk]:
    convert: ToRecords | None = None
    blank = functools.partial(text_records, reading=reading)
    for block in blocks:
        if convert is None and NOT_BLANK.search(block.data):
            format = line_format(source, block.data, reading)
            if format == "json":
                yield from _array_chunks(source, itertools.chain([block], blocks), shard_bytes, reading)
                return
            convert = to_records(source, format, block.data, reading)
        yield Chunk(
            functools.partial(convert or blank, block.data), block.ends_shard, block.urgent, len(block.data)
        )


def _array_chunks(
    source: Source, blocks: Iterator[LineBlock], shard_bytes: int, reading: Reading
) -> Iterator[Chunk]:
    data = bytearray()
    for block in blocks:
        data += block.data
        if len(data) > reading.max_document_bytes:
            advice = "Turn it into JSON Lines with `jq -c '.[]'`"
            raise too_large(source.shown, reading, "a JSON array, which is read whole,", advice)
    elements = zip(*array_elements(source.shown, bytes(data), reading), strict=True)
    yield from value_chunks(source.shown, elements, Budget(shard_bytes), reading)
