"""Making chunks of pyarrow's record batches, for Parquet and Arrow alike.

A batch is cut where the budget says. Its rows are decoded only for --compose, or where a field lies in a column of JSON.
"""

import functools
import io
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from typing import Any, BinaryIO

import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import checksum, digest
from tok.corpus.formats.columnar.buffers import as_plain, column_records, row_sizes
from tok.corpus.formats.columnar.columns import (
    ChooseColumns,
    TableBatches,
    WantedColumns,
    find_columns,
    take_column,
)
from tok.corpus.formats.interface import Extent
from tok.corpus.formats.json.picking import FieldPicker
from tok.corpus.formats.json.values import element_records
from tok.corpus.options import Reading
from tok.corpus.records import (
    BLOCK_BYTES,
    UNREADABLE,
    Budget,
    Chunk,
    Found,
    Records,
    as_json,
    ready,
    too_large,
)
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.memory.records import records_of
from tok.corpus.sources.source import Source

MOST_ROWS = 8192  # in a batch that tok asks for


def rows_in_a_block(rows: int, size: int) -> int:
    """Return how many rows fill a block, given that `rows` of them take `size` bytes."""
    return max(1, min(MOST_ROWS, rows * BLOCK_BYTES // max(1, size)))


def bytes_in(batch: Any) -> int:
    try:
        return int(batch.nbytes)
    except TypeError:  # an older pyarrow cannot tell which part of its buffers a column of views uses
        return int(batch.get_total_buffer_size())


def held_whole(source: Source, stream: BinaryIO, reading: Reading) -> BinaryIO:
    """Read a file whose index comes last into memory, since the stream cannot seek."""
    whole = io.BytesIO()
    while data := stream.read(BLOCK_BYTES):
        whole.write(data)
        if whole.tell() > reading.max_document_bytes:
            what = "the table, which is held in memory when it is compressed from outside or piped,"
            raise too_large(source.shown, reading, what, "Unpack it to a file first")
    return whole


def table_chunks(
    read_batches: Callable[..., TableBatches], extent: Extent, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    """Yield an extent's chunks, given the function that reads its format's batches."""
    source = extent.source
    if extent.kind == "groups":
        budget = Budget(ENDLESS)  # the row groups were chosen to make one shard
    batches = read_batches(extent, reading, functools.partial(find_columns, source, reading=reading))
    with closing(batches), nullcontext() if source.is_table else source.naming_errors():
        for batch, wanted in batches:
            if wanted.as_json is None:
                yield from _column_chunks(source, batch, wanted, budget, reading)
            elif reading.sought is None:
                elements = records_of(batch)
                sizes = [1 if element is UNREADABLE else len(as_json(element)) for element in elements]
                yield from _decoded_chunks(batch, elements, sizes, wanted.as_json, budget)
            else:
                elements = _stored_rows(batch, wanted)
                sizes = list(map(_size_of, elements))
                if max(sizes, default=0) > reading.max_document_bytes + 1:
                    raise too_large(source.shown, reading)
                yield from _decoded_chunks(batch, elements, sizes, wanted.as_json, budget)


def batch_records(source: Source, batch: Any, reading: Reading) -> Records:
    """Return all the rows of a batch in memory, which must have some, as the records of one chunk."""

    def read_batches(extent: Extent, reading: Reading, choose: ChooseColumns) -> TableBatches:
        yield batch, choose(batch.schema, batch.select)

    (chunk,) = table_chunks(read_batches, Extent(source, 0), _OneChunk(ENDLESS), reading)
    return chunk.load()


class _OneChunk(Budget):
    @property
    def wanted(self) -> int:
        return self.shard_bytes


def _column_chunks(
    source: Source, batch: Any, wanted: WantedColumns, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    """Yield the chunks of a batch that has each wanted field in a column of its own."""
    columns = [take_column(batch, path) for path in wanted.paths]
    width = len(reading.names)
    columns[:width] = map(as_plain, columns[:width])
    if not len(batch):
        return
    tested = [_values(take_column(batch, path)) if path else [None] * len(batch) for path in wanted.where]
    # A row counts one byte more than its texts, as if it ended a line.
    sizes: Any = sum(map(row_sizes, columns[:width])) + 1
    row_bytes = bytes_in(batch) // len(batch) if batch.num_columns > width else 0
    for rows, size in _cut(sizes, budget):
        if size > reading.max_document_bytes and sizes.max() > reading.max_document_bytes + 1:
            raise too_large(source.shown, reading)
        records = column_records([column[rows] for column in columns], size, reading, wanted.unread)
        if tested:
            records = _with_lookup(records, [values[rows] for values in tested], wanted.all_names)
        records = _with_whole(records._replace(finding=wanted.finding), batch[rows], reading)
        chunk = ready(records, budget.spend(size))
        # Small chunks are handed out many at a time, so the size must count the other columns that it holds.
        yield chunk._replace(size=max(size, row_bytes * records.line_count))


def _decoded_chunks(
    batch: Any, elements: list[Any], sizes: list[int], picker: FieldPicker, budget: Budget
) -> Iterator[Chunk]:
    """Yield the chunks of a batch whose rows are decoded: for --compose, or as a wanted field lies in a column of JSON.

    The sizes are those of the decoded rows, so that chunks do not depend on how the batch lies in memory.
    """
    row_bytes = bytes_in(batch) // max(1, len(batch)) if picker.reading.only_sought else 0
    for rows, size in _cut(sizes, budget):
        count = rows.stop - rows.start
        records = element_records(elements[rows], list(range(count)), count, size, picker)
        chunk = ready(_with_whole(records, batch[rows], picker.reading), budget.spend(size))
        yield chunk._replace(size=max(size, row_bytes * count))  # as in _column_chunks


def _stored_rows(batch: Any, wanted: WantedColumns) -> list[Any]:
    """Return the rows for --compose. Each has all the table's columns in order, with None in those that are not read."""
    names = wanted.names or batch.schema.names
    fields = [(index, field) for index, field in enumerate(batch.schema) if field.name in names]
    narrow = {index: field.name for index, field in fields if _needs_cast(str(field.type))}
    others = [index for index, _ in fields if index not in narrow]
    blank = dict.fromkeys(wanted.all_names)
    records = records_of(batch.select(others)) if others else [{}] * len(batch)
    rows: list[Any] = [record if record is UNREADABLE else blank | record for record in records]
    for index, name in narrow.items():
        for row, value in zip(rows, _values(batch.column(index)), strict=True):
            if row is not UNREADABLE:
                row[name] = value
    return rows


def _size_of(row: Any) -> int:
    """Return about how much text a row holds. It counts one more, as if it ended a line."""
    values = () if row is UNREADABLE else row.values()
    return 1 + sum(len(v if isinstance(v, str | bytes) else repr(v)) for v in values if v is not None)


def _cut(sizes: Any, budget: Budget) -> Iterator[tuple[slice, int]]:
    """Yield each chunk's rows and bytes, given the bytes of every row. The caller spends them before the next."""
    offsets, start = offsets_of(sizes), 0
    while start < len(sizes):
        stop = min(len(sizes), int(offsets.searchsorted(offsets[start] + budget.wanted)))
        yield slice(start, stop), int(offsets[stop] - offsets[start])
        start = stop


def _with_whole(records: Records, batch: Any, reading: Reading) -> Records:
    """Return records that can give their whole rows. If all columns are read, the digest covers all."""

    def digest_of_all() -> str:
        return records.digest() + checksum(as_stream(take_rows(batch, np.arange(len(batch)))))

    whole = functools.partial(take_rows, batch)
    return records._replace(whole=whole, digest=digest_of_all if reading.all_columns else records.digest)


def as_stream(batch: Any) -> Any:
    """Return a batch with its schema, as a buffer in Arrow's format for streams."""
    import pyarrow

    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def take_rows(batch: Any, indices: Int64s) -> Any:
    """Return those rows. The indices go as a buffer, since for numpy's array pyarrow imports 50 MB of pandas."""
    import pyarrow

    data = pyarrow.py_buffer(np.ascontiguousarray(indices, np.int64))
    return batch.take(pyarrow.Array.from_buffers(pyarrow.int64(), len(indices), [None, data]))


def _needs_cast(kind: str) -> bool:
    """Tell whether `_values` gives a column of this type otherwise than pyarrow would."""
    return kind == "float" or kind.startswith("timestamp[ns")


def _values(column: Any) -> list[Any]:
    """Return a column as the Python values that --where compares."""
    kind = str(column.type)
    if kind == "float":  # 0.7 in 32 bits is below 0.7 in 64, but is spelled the same
        column = column.cast("string").cast("float64")
    elif kind.startswith("timestamp[ns"):  # which Python's datetime cannot hold
        column = column.cast("timestamp[us]", safe=False)
    values: list[Any] = column.to_pylist()
    return values


def _with_lookup(records: Records, tested: list[list[Any]], names: list[str]) -> Records:
    def lookup(indices: Int64s) -> Found:
        chosen = indices.tolist()
        return Found([[values[index] for index in chosen] for values in tested], lambda index: names)

    return records._replace(lookup=lookup, digest=lambda: digest(records.digest(), tested))
