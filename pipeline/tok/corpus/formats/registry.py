"""Finding the reader of a source, and dividing the source with it.

A format's module is imported only when a source needs it, so a run pays for none that it does not read.
"""

import functools
import importlib

from tok.corpus.format_table import FORMATS
from tok.corpus.formats import paired
from tok.corpus.formats.interface import Extent, FormatReader, named_format
from tok.corpus.formats.json import values
from tok.corpus.options import Reading
from tok.corpus.sources.source import Source


def reader_of(source: Source, reading: Reading) -> FormatReader:
    if source.stream is not None and source.is_in_memory:
        return _reader("arrow") if source.is_table else values.READER
    if source.partners:
        return paired.READER
    return _reader(named_format(source, reading) or "text")  # that reader also recognises JSON


@functools.cache
def _reader(format: str) -> FormatReader:
    reader: FormatReader = importlib.import_module(f"tok.corpus.formats.{FORMATS[format]}").READER
    return reader


def readers_recipe(sources: list[Source], reading: Reading) -> dict[str, str]:
    """Return what the sources' readers add to a folder's recipe. Most add nothing."""
    recipes = {reader_of(source, reading).recipe for source in sources}
    return dict(sorted(entry for recipe in recipes for entry in recipe().items()))


def extents_of(source: Source, reader: FormatReader, shard_bytes: int, reading: Reading) -> list[Extent]:
    """Return the source's extents: about one for each shard if its format allows that, or else a single one."""
    if extents := reader.divide(source, shard_bytes, reading):
        return extents
    size = sum(file.size or 0 for file in source.files) if source.partners else source.size or 0
    return [Extent(source, size, path=source.path_field if reading.is_one_document(source.suffix) else "")]
