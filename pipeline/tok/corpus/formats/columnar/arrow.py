"""Arrow's files and streams, such as those of `datasets`' save_to_disk."""

import io
from collections.abc import Iterator

from tok.corpus.formats.columnar.batches import batch_chunks
from tok.corpus.formats.columnar.columns import find_columns, pyarrow_for
from tok.corpus.formats.interface import Reader, Span
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.sources.compression import peeked


def chunks(span: Span, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    source = span.source
    ipc = pyarrow_for(source, "pyarrow.ipc")
    with source.open() as stream:
        head, stream = peeked(stream)
        if head.startswith(b"ARROW1"):
            in_place = source.access.has_ranges and not source.is_compressed and stream.seekable()
            reader = ipc.open_file(stream if in_place else io.BytesIO(stream.read()))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = ipc.open_stream(stream)
        wanted = None
        for batch in filter(len, batches):
            batch.validate()
            wanted = wanted or find_columns(source, reader.schema, batch.select, reading)
            yield from batch_chunks(source, batch, wanted, budget, reading)


READER = Reader(chunks)
