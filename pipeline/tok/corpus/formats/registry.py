"""Finding the reader of a source."""

import functools
import importlib
from collections.abc import Iterator

from tok.corpus.format_table import FORMATS
from tok.corpus.formats import paired
from tok.corpus.formats.interface import Extent, FormatReader, named_format
from tok.corpus.formats.json import values
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.sources.source import Source


def reader_of(source: Source, reading: Reading) -> FormatReader:
    if source.is_table:
        return _reader("arrow")
    if source.is_in_memory:
        return values.READER
    if source.partners:
        return paired.READER
    return _reader(named_format(source, reading) or "text")  # whose reader also tells JSON by its opening


@functools.cache
def _reader(format: str) -> FormatReader:
    reader: FormatReader = importlib.import_module(f"tok.corpus.formats.{FORMATS[format].module}").READER
    return reader


def stream_chunks(source: Source, shard_bytes: int, reading: Reading, live: bool) -> Iterator[Chunk]:
    """A source from start to end."""
    return reader_of(source, reading).chunks(Extent(source, 0), Budget(shard_bytes, live), reading)
