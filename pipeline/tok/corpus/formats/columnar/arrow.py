"""The reader of Arrow: its files and streams, such as those of `datasets`' save_to_disk, and tables in memory.

None of them is divided. A file has its index last, so one that cannot be read in place is held in memory.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from tok.corpus.formats.columnar.batches import bytes_in, held_whole, rows_in_a_block, table_chunks
from tok.corpus.formats.columnar.columns import pyarrow_for
from tok.corpus.formats.interface import ChooseColumns, Extent, FormatReader, TableBatches
from tok.corpus.options import Reading
from tok.corpus.sources.compression import peeked
from tok.corpus.sources.source import Source


def read_batches(extent: Extent, reading: Reading, choose: ChooseColumns) -> TableBatches:
    source = extent.source
    wanted = schema = None
    for batch in filter(len, source.stream if source.is_table else _stored_batches(source, reading)):
        for rows in _sliced(batch, source, reading):
            rows.validate()
            if wanted is None or not rows.schema.equals(schema):
                wanted, schema = choose(rows.schema, rows.select), rows.schema
            yield rows, wanted


def _stored_batches(source: Source, reading: Reading) -> Iterator[Any]:
    ipc = pyarrow_for(source, "pyarrow.ipc")
    with source.open() as stream:
        head, stream = peeked(stream)
        if head.startswith(b"ARROW1"):
            in_place = source.access.has_ranges and not source.is_compressed and stream.seekable()
            reader = ipc.open_file(stream if in_place else held_whole(source, stream, reading))
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from ipc.open_stream(stream)


def _sliced(batch: Any, source: Source, reading: Reading) -> Iterable[Any]:
    """Return a batch in slices, where one of its size is unwanted. That of a table in memory may hold all its rows."""
    rows = rows_in_a_block(len(batch), bytes_in(batch)) if source.is_table else reading.batch_rows
    if rows is None or rows >= len(batch):
        return [batch]
    return (batch.slice(start, rows) for start in range(0, len(batch), rows))


READER = FormatReader(functools.partial(table_chunks, read_batches), batches=read_batches)
