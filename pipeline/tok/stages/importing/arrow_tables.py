"""Parquet and Arrow files with a column of lists of ids."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tok.base.errors import TokError, import_extra
from tok.corpus.sources.source import Source
from tok.stages.importing.id_columns import PACKED, IdColumns, Lists, Wanted, documents_of
from tok.stages.importing.pieces import IdBlock, Rules, cut_short, equal_ranges

PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARRO", b"\xff\xff\xff\xff"  # how each begins
ROWS_AT_ONCE = 1024


def is_table(source: Source) -> bool:
    return source.read_at(0, 4) in (PARQUET, ARROW_FILE, ARROW_STREAM)


def _arrow(module: str = "pyarrow") -> Any:
    return import_extra(module, "parquet", "reading Parquet or Arrow")


@contextlib.contextmanager
def _opened(source: Source) -> Iterator[Any]:
    """A ParquetFile, or a reader of Arrow's batches."""
    magic, arrow = source.read_at(0, 4), _arrow()
    try:
        with source.open_raw() as file:
            if magic == PARQUET:
                yield _arrow("pyarrow.parquet").ParquetFile(file, page_checksum_verification=True)
            else:
                yield arrow.ipc.open_file(file) if magic == ARROW_FILE else arrow.ipc.open_stream(file)
    except (arrow.ArrowException, OSError) as error:
        raise cut_short(source, str(error)) from None


def _list_columns(reader: Any) -> list[str]:
    types = _arrow().types
    kinds = (types.is_list, types.is_large_list, types.is_fixed_size_list)
    schema = getattr(reader, "schema_arrow", None) or reader.schema
    return [column.name for column in schema if any(is_kind(column.type) for is_kind in kinds)]


def first_columns(source: Source, wanted: Wanted) -> IdColumns:
    with _opened(source) as reader:
        return wanted.among(_list_columns(reader), lambda: source.shown)


@dataclass(frozen=True)
class TablePiece:
    """A range of Parquet's row groups, or a whole Arrow file."""

    source: Source
    columns: IdColumns
    size: int
    start: int = 0
    stop: int | None = None  # None for Arrow
    first_row: int = 0
    is_stream = True  # a row group may have any size

    def blocks(self, rules: Rules) -> Iterator[IdBlock]:
        row = self.first_row
        with _opened(self.source) as reader:
            for batch in self._batches(reader):
                for at in range(0, len(batch), ROWS_AT_ONCE):
                    yield self._documents(batch.slice(at, ROWS_AT_ONCE), row + at, rules)
                row += len(batch)

    def _batches(self, reader: Any) -> Any:
        if self.stop is not None:
            groups = list(range(self.start, self.stop))
            return reader.iter_batches(ROWS_AT_ONCE, groups, list(self.columns.names), use_threads=False)
        if hasattr(reader, "get_batch"):
            return map(reader.get_batch, range(reader.num_record_batches))
        return reader

    def _documents(self, batch: Any, first_row: int, rules: Rules) -> IdBlock:
        def place(row: int) -> str:
            return f"{self.source.shown}, row {first_row + row + 1:,}"

        lists = {}
        for name in self.columns.names:
            column = batch.column(name)
            flat, lengths = column.flatten(), column.value_lengths().fill_null(0).to_numpy().astype(np.int64)
            if column.null_count or flat.null_count:
                row = next(i for i, cell in enumerate(column.to_pylist()) if cell is None or None in cell)
                raise TokError(f"{place(row)}: {name!r} has a null", "Mend the record.")
            values = flat.to_numpy(zero_copy_only=False) if len(flat) else np.empty(0, np.int64)
            if values.dtype.kind not in ("iuf" if name in (self.columns.ids, PACKED) else "iubf"):
                raise TokError(
                    f"{self.source.shown}: {name!r} holds lists of {flat.type}, not of whole numbers",
                    "Name the column of ids with --field.",
                )
            if name == self.columns.ids:
                rules.check_width(self.source, values.dtype)
            lists[name] = Lists(values, lengths)
        return documents_of(lists, self.columns, rules, place)


def table_pieces(source: Source, wanted: Wanted, columns: IdColumns, shard_bytes: int) -> list[TablePiece]:
    size = source.size or 0
    with _opened(source) as reader:
        wanted.require_same(columns, _list_columns(reader), lambda: source.shown)
        if not hasattr(reader, "num_row_groups"):
            return [TablePiece(source, columns, size)]
        rows = [reader.metadata.row_group(group).num_rows for group in range(reader.num_row_groups)]
    return [
        TablePiece(source, columns, size * (stop - start) // len(rows), start, stop, sum(rows[:start]))
        for start, stop in equal_ranges(len(rows), size, shard_bytes)
        if start < stop
    ]
