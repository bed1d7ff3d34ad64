"""The reader of Parquet.

A file's index, at its end, gives the number of rows, and lets a large file be divided by row groups. Only the wanted
columns are read, in batches of about a block's size.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tok.corpus.formats.columnar.batches import held_whole, rows_in_a_block, table_chunks
from tok.corpus.formats.columnar.columns import ChooseColumns, TableBatches, pyarrow_for
from tok.corpus.formats.columnar.repeats import rows_that_fit
from tok.corpus.formats.columnar.wide import column_groups, joined_batches
from tok.corpus.formats.guess import SAMPLE_RECORDS
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES, too_large
from tok.corpus.sources.source import USUAL_COMPRESSION, Source


@contextmanager
def _opener(source: Source, reading: Reading) -> Iterator[Callable[..., Any]]:
    """Yield a function that makes a ParquetFile of it, and takes that class's other keywords."""
    parquet = pyarrow_for(source, "pyarrow.parquet")
    with source.naming_errors():
        if not _is_read_in_place(source):
            with source.open() as whole:
                stream: Any = held_whole(source, whole, reading)
        elif source.is_remote or source.member:
            stream = source.open_raw()
        else:
            stream = pyarrow_for(source).OSFile(source.path)  # which reads without the GIL
        with stream:
            yield functools.partial(
                parquet.ParquetFile,
                stream,
                buffer_size=BLOCK_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            )


def _is_read_in_place(source: Source) -> bool:
    if source.size is None or not source.access.has_ranges:
        return False
    # A name like x.parquet.gzip may tell of the codec inside the file.
    return not source.is_compressed or source.read_at(0, 4) == b"PAR1"


def _row_groups(source: Source, reading: Reading) -> list[tuple[int, int]]:
    """Return the number of rows, and of uncompressed bytes, in each row group."""
    with _opener(source, reading) as open_file:
        metadata = open_file().metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return [(group.num_rows, group.total_byte_size) for group in groups]


def divide(source: Source, shard_bytes: int, reading: Reading) -> list[Extent]:
    size = source.size or 0
    if size * USUAL_COMPRESSION <= shard_bytes or not _is_read_in_place(source):
        return []
    groups = _row_groups(source, reading)
    total = max(1, sum(group_bytes for _, group_bytes in groups))
    extents = []
    start = first_row = rows = held = 0
    for stop, (group_rows, group_bytes) in enumerate(groups, 1):
        rows += group_rows
        held += group_bytes
        if held >= shard_bytes or stop == len(groups):
            extents.append(Extent(source, size * held // total, "groups", start, stop, first_line=first_row))
            start, first_row, held = stop, rows, 0
    return extents


def count(extent: Extent, reading: Reading) -> int:
    groups = _row_groups(extent.source, reading)[extent.start : extent.stop or None]
    return sum(rows for rows, _ in groups)


def schema_of(source: Source, reading: Reading) -> Any:
    """Return a file's schema, or None if it has no rows."""
    with _opener(source, reading) as open_file:
        file = open_file()
        return file.schema_arrow if file.metadata.num_rows else None


def read_batches(extent: Extent, reading: Reading, choose: ChooseColumns) -> TableBatches:
    source = extent.source
    with _opener(source, reading) as open_file:
        file = open_file()
        if not file.metadata.num_rows:
            return  # writers often give an empty file's columns no type, or leave them out

        reopen = functools.partial(open_file, metadata=file.metadata)

        def batches(index: int, columns: list[str] | None, rows: int, only_first: bool = False) -> Any:
            """Return an iterator over the batches of one row group."""
            group = file.metadata.row_group(index)
            _check_sizes(source, group, columns, reading)
            rows = rows_that_fit(rows, index, group, reopen)
            if reading.table_bytes is not None:
                names = columns or file.schema_arrow.names
                groups = column_groups(file, index, names, reading.table_bytes)
                if len(groups) > 1 and len(set(names)) == len(names):
                    return joined_batches(file, index, groups, rows, only_first)
            return file.iter_batches(rows, [index], columns, use_threads=False)

        def first_rows(names: list[str]) -> Any:
            filled = next(i for i in range(file.num_row_groups) if file.metadata.row_group(i).num_rows)
            return next(batches(filled, names, SAMPLE_RECORDS, only_first=True))

        wanted = choose(file.schema_arrow, first_rows)
        columns = None if reading.all_columns or wanted.names is None else list(wanted.names)
        indices = range(extent.start, extent.stop or file.num_row_groups)
        if reading.batch_rows:
            # Such batches run on through row groups, which is twice as fast for small ones.
            for batch in file.iter_batches(reading.batch_rows, list(indices), columns, use_threads=False):
                yield batch, wanted
            return
        for index in indices:
            group = file.metadata.row_group(index)
            rows = rows_in_a_block(group.num_rows, group.total_byte_size)
            for batch in batches(index, columns, rows, reading.head_only):
                yield batch, wanted


def _check_sizes(source: Source, group: Any, columns: list[str] | None, reading: Reading) -> None:
    """Refuse values that the index shows to be too large, before they are decompressed."""
    most_bytes = (group.num_rows + 1) * reading.max_document_bytes + BLOCK_BYTES
    if group.total_byte_size <= most_bytes:
        return
    for leaf in map(group.column, range(group.num_columns)):
        is_read = columns is None or leaf.path_in_schema.partition(".")[0] in columns
        if is_read and leaf.total_uncompressed_size > most_bytes:
            raise too_large(source.shown, reading)


READER = FormatReader(functools.partial(table_chunks, read_batches), divide, count, compresses=True)
