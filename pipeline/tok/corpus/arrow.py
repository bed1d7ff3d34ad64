"""Parquet and Arrow, through pyarrow. A row's number stands in for its line."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.errors import TokError, import_extra
from tok.base.hashing import checksum, digest
from tok.corpus.fields import (
    AmbiguousField,
    FieldPath,
    dotted,
    find_path,
    no_default_field,
    no_such_field,
    text_paths,
)
from tok.corpus.options import Reading
from tok.corpus.records import (
    BLOCK_BYTES,
    BadRecord,
    Budget,
    Chunk,
    Parsed,
    Records,
    as_kept,
    parse_each,
    ready,
    too_large,
)
from tok.corpus.sources import Source


def _pyarrow(source: Source, module: str = "pyarrow") -> Any:
    return import_extra(module, "parquet", f"reading {source.shown}")


@contextmanager
def _parquet(source: Source) -> Iterator[Any]:
    parquet = _pyarrow(source, "pyarrow.parquet")
    with source.open() as stream:
        if source.size is None or source.is_compressed:
            stream = io.BytesIO(stream.read())  # the index is at the end
        elif not source.is_remote:
            stream = _pyarrow(source).OSFile(source.path)  # which reads without the GIL
        with stream:
            yield parquet.ParquetFile(
                stream, buffer_size=BLOCK_BYTES, pre_buffer=False, page_checksum_verification=True
            )


def row_groups(source: Source) -> list[tuple[int, int]]:
    """The rows and the uncompressed bytes of each."""
    with _parquet(source) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return [(group.num_rows, group.total_byte_size) for group in groups]


def parquet_chunks(
    source: Source, start: int, stop: int | None, budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    with _parquet(source) as file:
        paths = _paths(source, file.schema_arrow, reading)
        columns = list(dict.fromkeys(str(path[0]) for path in paths))
        for index in range(start, file.num_row_groups if stop is None else stop):
            group = file.metadata.row_group(index)
            rows = max(1, min(8192, group.num_rows * BLOCK_BYTES // max(1, group.total_byte_size)))
            for batch in file.iter_batches(rows, [index], columns, use_threads=False):
                yield from _slices(source, batch, paths, budget, reading)


def arrow_chunks(source: Source, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    ipc = _pyarrow(source, "pyarrow.ipc")
    with source.open() as stream:
        if stream.peek(6)[:6] == b"ARROW1":  # type: ignore[attr-defined]
            reader = ipc.open_file(stream if stream.seekable() else io.BytesIO(stream.read()))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = ipc.open_stream(stream)
        paths = _paths(source, reader.schema, reading)
        for batch in batches:
            batch.validate()
            yield from _slices(source, batch, paths, budget, reading)


def _paths(source: Source, schema: Any, reading: Reading) -> list[FieldPath]:
    types = _pyarrow(source).types

    def example(kind: Any) -> Any:
        """A record of this type, as the JSON readers would see it."""
        if types.is_struct(kind):
            return {field.name: example(field.type) for field in kind}
        if types.is_dictionary(kind):
            return example(kind.value_type)
        return "" if str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary") else None

    record = {field.name: example(field.type) for field in schema}
    texts = text_paths(record)
    names = list(dict.fromkeys([*record, *map(dotted, texts)]))
    try:
        found = [find_path(name, record) for name in (*reading.names, *reading.keep)]
    except AmbiguousField as error:
        raise TokError(f"{source.shown}: the field {error}", "Give --field the exact name.") from None
    if found[0] is None and not reading.fields:
        if len(others := [path for path in texts if path not in found]) != 1:
            raise no_default_field(source.shown, names)
        found[0] = others[0]
    paths = []
    for index, (name, path) in enumerate(zip((*reading.names, *reading.keep), found, strict=True)):
        if path is None:
            raise no_such_field(source.shown, name, names)
        if index < len(reading.names) and path not in texts:
            raise TokError(
                f"{source.shown}: the column {name!r} does not hold text", "Choose another with --field."
            )
        paths.append(path)
    return paths


def _slices(
    source: Source, batch: Any, paths: list[FieldPath], budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    columns = []
    for path in paths:
        column = batch.column(path[0])
        for name in path[1:]:
            column = column.flatten()[column.type.get_field_index(name)]
        columns.append(column.dictionary_decode() if hasattr(column, "dictionary_decode") else column)
    width = len(reading.names)
    plain = ("string", "binary", "large_string", "large_binary")
    columns[:width] = [c if str(c.type) in plain else c.cast("large_binary") for c in columns[:width]]
    if not len(batch):
        return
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
        yield ready(_records([column[start:stop] for column in columns], size, reading), budget.spend(size))
        start, done = stop, done + size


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
