"""The reader of Arrow: its files and streams, such as those of `datasets`' save_to_disk, and tables in memory.

None of them is divided. A file has its index last, so one that cannot be read in place is held in memory.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tok.corpus.formats.columnar.batches import bytes_in, held_whole, rows_in_a_block, table_chunks
from tok.corpus.formats.columnar.columns import ChooseColumns, TableBatches, pyarrow_for
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.options import Reading
from tok.corpus.records import BLOCK_BYTES
from tok.corpus.sources.compression import peeked
from tok.corpus.sources.source import Source


@contextmanager
def _opened(source: Source, reading: Reading) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Yield a file's schema, and an iterator that reads its batches. A table in memory gives no schema."""
    if source.is_table:
        yield None, iter(source.stream)
        return
    ipc = pyarrow_for(source, "pyarrow.ipc")
    with source.open() as stream:
        head, stream = peeked(stream)
        if head.startswith(b"ARROW1"):
            in_place = source.access.has_ranges and not source.is_compressed and stream.seekable()
            reader = ipc.open_file(stream if in_place else held_whole(source, stream, reading))
            yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = ipc.open_stream(stream)
            yield reader.schema, reader


def schema_of(source: Source, reading: Reading) -> Any:
    """Return a file's schema, or None if it has no rows.

    Only a batch tells whether there are rows, and one may be the whole file. So a large file is taken to have some.
    """
    with _opened(source, reading) as (schema, batches):
        is_large = (source.size or 0) > BLOCK_BYTES
        return schema if is_large or any(map(len, batches)) else None


def read_batches(extent: Extent, reading: Reading, choose: ChooseColumns) -> TableBatches:
    source = extent.source
    wanted = schema = None
    with _opened(source, reading) as (_, batches):
        for batch in filter(len, batches):
            step = reading.batch_rows or len(batch)
            if source.is_table:  # whose one batch may hold all its rows
                step = rows_in_a_block(len(batch), bytes_in(batch))
            for start in range(0, len(batch), step):
                rows = batch.slice(start, step) if step < len(batch) else batch
                rows.validate()
                if wanted is None or not rows.schema.equals(schema):
                    wanted, schema = choose(rows.schema, rows.select), rows.schema
                yield rows, wanted


READER = FormatReader(functools.partial(table_chunks, read_batches))
