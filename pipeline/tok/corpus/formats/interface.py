"""What the module of a format offers.

Its `FormatReader` divides a large source into extents, and reads an extent as chunks of records. Every command
reads through it, so all of them agree on what a file holds.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk
from tok.corpus.sources.cleaned import known_as
from tok.corpus.sources.source import Source


class Extent(msgspec.Struct, frozen=True, gc=False):
    """What one job reads of a source: all of it, the lines that begin in a range of bytes, or some row groups."""

    source: Source
    size: int  # its bytes as stored, for progress; 0 if unknown
    kind: Literal["stream", "bytes", "groups"] = "stream"
    start: int = 0
    stop: int = 0
    first_record: int | None = None  # its number in the split; None if it follows on from the extent before
    first_line: int | None = None  # the lines of its file before it, if they are known
    path: str = ""  # the field of that name, if the file is one document

    def identity(self) -> tuple[object, ...]:
        files = [(known_as(self.source.name), self.source.size)]
        for partner in self.source.partners:
            files.append((known_as(partner.name), partner.size))
        identity = files, self.kind, self.start, self.stop
        return (*identity, self.path) if self.path else identity


class FormatReader(msgspec.Struct, frozen=True):
    """The functions that read one format."""

    chunks: Callable[[Extent, Budget, Reading], Iterator[Chunk]]
    # Given the bytes of a shard, it returns extents that can be read alone. With none, the file is read as a stream.
    divide: Callable[[Source, int, Reading], list[Extent]] = lambda source, shard_bytes, reading: []
    # It returns the number of an extent's records, in a format whose index has that.
    count: Callable[[Extent, Reading], int] | None = None
    compresses: bool = False  # its files are much smaller than their text
    is_slow: bool = False  # parsing costs far more than reading, so a stage must not parse a record twice
    # It returns what decides a record's text besides the file and the options, as entries of a folder's recipe.
    recipe: Callable[[], dict[str, str]] = dict


def equal_ranges(count: int, size_bytes: int, shard_bytes: int) -> list[tuple[int, int]]:
    """Divide `count` bytes, tokens or documents, which take `size_bytes`, into one range for each shard.

    The ranges are equal, so that their jobs finish together.
    """
    shards = -(-size_bytes // shard_bytes)
    ranges = max(1, min(count, shards))
    return list(itertools.pairwise(count * index // ranges for index in range(ranges + 1)))


def named_format(source: Source, reading: Reading) -> str | None:
    """Return the format that --format or the suffix names, if either does."""
    return reading.format_of(source.suffix)
