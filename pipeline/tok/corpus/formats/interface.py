"""What a format's module offers: a `FormatReader`, which divides a source into extents and reads an extent as chunks."""

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from tok.corpus.format_table import BY_ALIAS
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.sources.source import Source


class Extent(msgspec.Struct, frozen=True, gc=False):
    """A stream from start to end, the lines that begin in a range of bytes, or a range of row groups."""

    source: Source
    size: int  # of input as stored, for progress; 0 if unknown
    kind: Literal["stream", "bytes", "groups"] = "stream"
    start: int = 0
    stop: int = 0
    first_record: int | None = None  # in its split; None: follows on from the extent before
    first_line: int | None = None  # in its file, from 0, if known

    def identity(self) -> tuple[object, ...]:
        return [(file.name, file.size) for file in self.source.files], self.kind, self.start, self.stop


class FormatReader(msgspec.Struct, frozen=True):
    chunks: Callable[[Extent, Budget, Reading], Iterator[Chunk]]
    # Parts of a large file that can be read alone, given the bytes of a shard. With none, it is one stream.
    divide: Callable[[Source, int, Reading], list[Extent]] = lambda source, shard_bytes, reading: []
    count: Callable[[Extent, Reading], int] | None = None  # its records, where a header has them
    compresses: bool = False  # its files are much smaller than their text


def named_format(source: Source, reading: Reading) -> str | None:
    """What --format or the suffix says."""
    return reading.format or BY_ALIAS.get(source.suffix)
