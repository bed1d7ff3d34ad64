"""From pyarrow's record batches to chunks, whose texts are copied straight from the columns' buffers."""

import functools
import io
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from typing import Any, BinaryIO

import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import checksum, digest
from tok.corpus.formats.columnar.columns import WantedColumns, find_columns, pyarrow_for, take_column
from tok.corpus.formats.interface import Batches, Extent
from tok.corpus.formats.json.layout import JsonLayout
from tok.corpus.formats.json.values import element_records
from tok.corpus.options import Reading
from tok.corpus.records import (
    BLOCK_BYTES,
    UNREADABLE,
    BadRecord,
    Budget,
    Chunk,
    Found,
    Parsed,
    Records,
    as_json,
    as_kept,
    parse_each,
    ready,
    too_large,
)
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.memory.records import records_of
from tok.corpus.sources.source import Source

MOST_ROWS = 8192  # in a batch that tok asks for


def rows_in_a_block(rows: int, size: int) -> int:
    """Return how many to take at a time, of so many rows that have that size together."""
    return max(1, min(MOST_ROWS, rows * BLOCK_BYTES // max(1, size)))


def bytes_in(batch: Any) -> int:
    try:
        return int(batch.nbytes)
    except TypeError:  # an older pyarrow cannot tell which part of its buffers a column of views uses
        return int(batch.get_total_buffer_size())


def held_whole(source: Source, stream: BinaryIO, reading: Reading) -> BinaryIO:
    """Read a file whose index comes last into memory, since this stream cannot go there and back."""
    whole = io.BytesIO()
    while data := stream.read(BLOCK_BYTES):
        whole.write(data)
        if whole.tell() > reading.max_document_bytes:
            what = "the table, which is held in memory when it is compressed from outside or piped,"
            raise too_large(source.shown, reading, what, "Unpack it to a file first")
    return whole


def table_chunks(
    read_batches: Callable[..., Batches], extent: Extent, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    """Yield an extent's chunks, given the function that reads its format's batches."""
    source = extent.source
    if extent.kind == "groups":
        budget = Budget(ENDLESS)  # the row groups were chosen to make one shard
    batches = read_batches(extent, reading, functools.partial(find_columns, source, reading=reading))
    with closing(batches), nullcontext() if source.is_table else source.naming_errors():
        for batch, wanted in batches:
            yield from _batch_chunks(source, batch, wanted, budget, reading)


def _batch_chunks(
    source: Source, batch: Any, wanted: WantedColumns, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    if wanted.as_json is not None:
        yield from _decoded_chunks(source, batch, wanted.as_json, budget, reading)
        return
    columns = [take_column(source, batch, path) for path in wanted.paths]
    width = len(reading.names)
    plain = ("string", "binary", "large_string", "large_binary")
    columns[:width] = [c if str(c.type) in plain else c.cast("large_binary") for c in columns[:width]]
    if not len(batch):
        return
    tested = [
        _values(take_column(source, batch, path)) if path else [None] * len(batch) for path in wanted.where
    ]
    ends = np.cumsum(sum(np.diff(_offsets(column)) for column in columns[:width]) + 1)
    row_bytes = bytes_in(batch) // len(batch) if batch.num_columns > width else 0
    start = done = 0
    while start < len(batch):
        stop = min(len(batch), int(np.searchsorted(ends, done + budget.wanted)) + 1)
        size = int(ends[stop - 1]) - done
        if (
            size > reading.max_document_bytes
            and np.diff(ends, prepend=0).max() > reading.max_document_bytes + 1
        ):
            raise too_large(source.shown, reading)
        records = _records([column[start:stop] for column in columns], size, reading)
        if tested:
            records = _with_lookup(records, [values[start:stop] for values in tested], wanted.all_names)
        whole = functools.partial(_take, source, batch[start:stop])
        chunk = ready(records._replace(finding=wanted.finding, whole=whole), budget.spend(size))
        # Small chunks are handed out many at a time, so the size must count the other columns that it holds.
        yield chunk._replace(size=max(size, row_bytes * (stop - start)))
        start, done = stop, done + size


def _decoded_chunks(
    source: Source, batch: Any, layout: JsonLayout, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    """Sizes are of the records as JSON, so that chunks do not depend on how the batch lies in memory."""
    elements = records_of(batch)
    ends = offsets_of([1 if element is UNREADABLE else len(as_json(element)) for element in elements])
    start = 0
    while start < len(batch):
        stop = min(len(batch), int(np.searchsorted(ends, ends[start] + budget.wanted)))
        count, size = stop - start, int(ends[stop] - ends[start])
        records = element_records(elements[start:stop], list(range(count)), count, size, layout, reading)
        whole = functools.partial(_take, source, batch[start:stop])
        yield ready(records._replace(whole=whole), budget.spend(size))
        start = stop


def _take(source: Source, batch: Any, indices: Int64s) -> Any:
    """Given numpy's array, pyarrow would import pandas, which takes 50 MB."""
    arrow = pyarrow_for(source)
    data = arrow.py_buffer(np.ascontiguousarray(indices, np.int64))
    return batch.take(arrow.Array.from_buffers(arrow.int64(), len(indices), [None, data]))


def _values(column: Any) -> list[Any]:
    kind = str(column.type)
    if kind == "float":  # 0.7 in 32 bits is below 0.7 in 64, but is spelled the same
        column = column.cast("string").cast("float64")
    elif kind.startswith("timestamp[ns"):  # which Python's datetime cannot hold
        column = column.cast("timestamp[us]", safe=False)
    values: list[Any] = column.to_pylist()
    return values


def _with_lookup(records: Records, tested: list[list[Any]], names: list[str]) -> Records:
    def lookup(indices: Int64s) -> Found:
        return Found(
            [[values[index] for index in indices.tolist()] for values in tested], lambda index: names
        )

    return records._replace(lookup=lookup, digest=lambda: digest(records.digest(), tested))


def _offsets(column: Any) -> Int64s:
    dtype = np.int64 if str(column.type).startswith("large") else np.int32
    return np.frombuffer(column.buffers()[1], dtype)[column.offset :][: len(column) + 1].astype(np.int64)


def _records(columns: list[Any], size: int, reading: Reading) -> Records:
    width = len(reading.names)
    extents = [(np.frombuffer(c.buffers()[2] or b"", np.uint8), _offsets(c)) for c in columns[:width]]
    has_null = any(column.null_count for column in columns)

    def parse(indices: Int64s) -> Parsed:
        kept = [column.to_pylist() for column in columns[width:]]
        texts = [Texts.from_plain(data, offsets[indices], offsets[indices + 1]) for data, offsets in extents]
        good = [block for block in texts if block is not None]
        if len(good) == width and not has_null:
            try:
                named = zip(reading.keep, kept, strict=True)
                return Parsed(
                    indices, good, [[as_kept(n, values[i]) for i in indices] for n, values in named]
                )
            except BadRecord:
                pass
        values = [column.cast("large_binary").to_pylist() for column in columns[:width]] + kept
        return parse_each(indices, lambda i: [column[i] for column in values], reading)

    def fingerprint() -> str:
        texts = [(checksum(data[o[0] : o[-1]]), checksum(np.diff(o).view(np.uint8))) for data, o in extents]
        nulls = [column.is_null().to_pylist() for column in columns] if has_null else None
        return digest(texts, nulls, [column.to_pylist() for column in columns[width:]])

    return Records(np.arange(len(columns[0])), len(columns[0]), size, parse, fingerprint)
