"""What the module of a format offers.

Its `FormatReader` divides a large source into extents, and reads an extent as chunks of records. Every command
reads through it, so all of them agree on what a file holds.
"""

from collections.abc import Callable, Generator, Iterator
from typing import Any, Literal

import msgspec

from tok.corpus.format_table import BY_ALIAS
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.sources.source import Source

# Given a table's schema, and a function that reads the first rows of some columns, it returns what the caller wants
# of the table. The `names` of that are the columns to read, or None for all.
ChooseColumns = Callable[[Any, Callable[[list[str]], Any]], Any]
TableBatches = Generator[
    tuple[Any, Any], None, None
]  # pyarrow's batches, each with what was chosen for its schema


class Extent(msgspec.Struct, frozen=True, gc=False):
    """What one job reads of a source: all of it, the lines that begin in a range of bytes, or some row groups."""

    source: Source
    size: int  # its bytes as stored, for progress; 0 if unknown
    kind: Literal["stream", "bytes", "groups"] = "stream"
    start: int = 0
    stop: int = 0
    first_record: int | None = None  # its number in the split; None if it follows on from the extent before
    first_line: int | None = None  # the lines of its file before it, if they are known

    def identity(self) -> tuple[object, ...]:
        return [(file.name, file.size) for file in self.source.files], self.kind, self.start, self.stop


class FormatReader(msgspec.Struct, frozen=True):
    """The functions that read one format."""

    chunks: Callable[[Extent, Budget, Reading], Iterator[Chunk]]
    # Given the bytes of a shard, it returns extents that can be read alone. With none, the file is read as a stream.
    divide: Callable[[Source, int, Reading], list[Extent]] = lambda source, shard_bytes, reading: []
    count: Callable[[Extent, Reading], int] | None = (
        None  # an extent's records, where an index has their number
    )
    # A columnar format also gives its rows undecoded, for a caller that wants other values than text.
    batches: Callable[[Extent, Reading, ChooseColumns], TableBatches] | None = None
    compresses: bool = False  # its files are much smaller than their text


def named_format(source: Source, reading: Reading) -> str | None:
    """Return the format that --format or the suffix names, if either does."""
    return reading.format or BY_ALIAS.get(source.suffix)
