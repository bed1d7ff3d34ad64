"""From pyarrow's record batches to chunks, whose texts are copied straight from the columns' buffers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.hashing import checksum, digest
from tok.corpus.formats.columnar.columns import Columns, take_column
from tok.corpus.options import Reading
from tok.corpus.records import (
    BadRecord,
    Budget,
    Chunk,
    Found,
    Parsed,
    Records,
    as_kept,
    parse_each,
    ready,
    too_large,
)
from tok.corpus.sources.source import Source


def batch_chunks(
    source: Source, batch: Any, wanted: Columns, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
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
        yield ready(
            records._replace(finding=wanted.finding, whole=batch[start:stop].take), budget.spend(size)
        )
        start, done = stop, done + size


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
    spans = [(np.frombuffer(c.buffers()[2] or b"", np.uint8), _offsets(c)) for c in columns[:width]]
    has_null = any(column.null_count for column in columns)

    def parse(indices: Int64s) -> Parsed:
        kept = [column.to_pylist() for column in columns[width:]]
        texts = [Texts.from_plain(data, offsets[indices], offsets[indices + 1]) for data, offsets in spans]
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
        texts = [(checksum(data[o[0] : o[-1]]), checksum(np.diff(o).view(np.uint8))) for data, o in spans]
        nulls = [column.is_null().to_pylist() for column in columns] if has_null else None
        return digest(texts, nulls, [column.to_pylist() for column in columns[width:]])

    return Records(np.arange(len(columns[0])), len(columns[0]), size, parse, fingerprint)
