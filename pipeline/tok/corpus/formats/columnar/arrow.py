"""Arrow's files and streams, such as those of `datasets`' save_to_disk, and tables in memory."""

from collections.abc import Iterable, Iterator
from typing import Any

from tok.corpus.formats.columnar.batches import batch_chunks, bytes_in, held_whole, rows_in_a_block
from tok.corpus.formats.columnar.columns import find_columns, pyarrow_for
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.sources.compression import peeked
from tok.corpus.sources.source import Source


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    source = extent.source
    if source.is_table:
        yield from _chunks_of(source, _in_blocks(source.stream), budget, reading)
        return
    ipc = pyarrow_for(source, "pyarrow.ipc")
    with source.open() as stream:
        head, stream = peeked(stream)
        if head.startswith(b"ARROW1"):
            in_place = source.access.has_ranges and not source.is_compressed and stream.seekable()
            reader = ipc.open_file(stream if in_place else held_whole(source, stream, reading))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = ipc.open_stream(stream)
        yield from _chunks_of(source, batches, budget, reading)


def _chunks_of(source: Source, batches: Iterable[Any], budget: Budget, reading: Reading) -> Iterator[Chunk]:
    wanted = schema = None
    for batch in filter(len, batches):
        batch.validate()
        if wanted is None or not batch.schema.equals(schema):
            wanted, schema = find_columns(source, batch.schema, batch.select, reading), batch.schema
        yield from batch_chunks(source, batch, wanted, budget, reading)


def _in_blocks(batches: Iterable[Any]) -> Iterator[Any]:
    """Slice a table's batches, since one may hold all of it."""
    for batch in batches:
        rows = rows_in_a_block(len(batch), bytes_in(batch))
        for start in range(0, len(batch), rows):
            yield batch.slice(start, rows)


READER = FormatReader(chunks)
