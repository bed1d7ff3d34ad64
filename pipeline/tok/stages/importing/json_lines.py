"""JSON Lines with a list of ids in each record. A record may also be that list itself."""

import codecs
import functools
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec
import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.sizes import format_size
from tok.corpus.sources.source import Source
from tok.stages.importing.id_columns import IDS, PACKED, IdColumns, Lists, Wanted, documents_of
from tok.stages.importing.pieces import IdBlock, Rules, equal_ranges

BLOCK_BYTES = 1 << 21
LONGEST_LINE_BYTES = 64_000_000  # some ten million ids, which take ten times that as Python's numbers


class _BadLine(Exception):
    pass


def _lists_in(line: bytes, wanted: Wanted) -> dict[str, list[Any]]:
    if len(line) > LONGEST_LINE_BYTES:
        raise _BadLine(f"the line is longer than the limit of {format_size(LONGEST_LINE_BYTES)}")
    if line.startswith((b"PAR1", b"ARROW1")):
        raise _BadLine("this is Parquet or Arrow, compressed from outside, so unpack it")
    try:
        record = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _BadLine(f"invalid JSON ({error})") from None
    if isinstance(record, list):
        return {wanted.field or IDS: record}
    if not isinstance(record, dict):
        raise _BadLine("the record is neither an object nor a list of ids")
    return {name: value for name, value in record.items() if isinstance(value, list)}


def _numbers(name: str, values: list[Any], columns: IdColumns) -> Array:
    try:
        array = np.array(values) if values else np.empty(0, np.int64)
    except ValueError:
        array = np.empty(0, object)
    if array.ndim != 1 or array.dtype.kind not in ("if" if name in (columns.ids, PACKED) else "ibf"):
        raise _BadLine(f"{name!r} is not a list of whole numbers")
    return array


def _fault(place: str, error: _BadLine) -> TokError:
    return TokError(
        f"{place}: {error}", "Mend it. --from ids reads Parquet, Arrow, or JSON with a record on each line."
    )


def first_columns(source: Source, wanted: Wanted) -> IdColumns | None:
    """None if it has no record."""
    with _decompressed(source) as stream:
        filled = ((number, line) for number, line in enumerate(_lines(stream), 1) if not _is_blank(line))
        number, line = next(filled, (0, b""))
    place = f"{source.shown}:{number}"
    try:
        return wanted.among(_lists_in(line, wanted), lambda: place) if line else None
    except _BadLine as error:
        raise _fault(place, error) from None


@contextmanager
def _decompressed(source: Source) -> Iterator[BinaryIO]:
    """Without a buffer, a decompressor would be asked for a line byte by byte."""
    with source.open() as stream:
        yield io.BufferedReader(stream, 1 << 18)  # type: ignore[type-var]


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """A line that is too long is cut just past the limit, and is the last."""
    while line := stream.readline(LONGEST_LINE_BYTES + 1):
        yield line
        if len(line) > LONGEST_LINE_BYTES:
            return


def _is_blank(line: bytes) -> bool:
    return len(line) <= LONGEST_LINE_BYTES and not line.removeprefix(codecs.BOM_UTF8).strip()


@dataclass(frozen=True)
class JsonPiece:
    """The lines that begin in a range of bytes, or all those of a compressed file."""

    source: Source
    wanted: Wanted
    columns: IdColumns
    start: int
    stop: int
    is_stream: bool

    @property
    def size(self) -> int:
        return self.stop - self.start

    def blocks(self, rules: Rules) -> Iterator[IdBlock]:
        first = 0
        for lines in self._line_blocks():
            yield self._documents(lines, first, rules)
            first += len(lines)

    def _line_blocks(self) -> Iterator[list[bytes]]:
        with _decompressed(self.source) if self.is_stream else self.source.open_raw() as stream:
            position, following = 0, _lines(stream)
            if self.start:  # the line that runs into this piece belongs to the one before
                stream.seek(self.start - 1)
                position = self.start - 1 + len(next(following, b""))
            lines, size = [], 0
            while (self.is_stream or position < self.stop) and (line := next(following, b"")):
                lines.append(line)
                position, size = position + len(line), size + len(line)
                if size >= BLOCK_BYTES:
                    yield lines
                    lines, size = [], 0
            if lines:
                yield lines

    def _documents(self, lines: list[bytes], first: int, rules: Rules) -> IdBlock:
        filled = np.array([index for index, line in enumerate(lines) if not _is_blank(line)], np.int64)

        def place(record: int) -> str:
            return f"{self.source.shown}:{self._lines_before() + first + filled[record] + 1}"

        arrays: dict[str, list[Array]] = {name: [] for name in self.columns.names}
        seen: set[tuple[str, ...]] = set()
        for record, index in enumerate(filled.tolist()):
            try:
                lists = _lists_in(lines[index], self.wanted)
                if tuple(lists) not in seen:
                    self.wanted.require_same(self.columns, lists, functools.partial(place, record))
                    seen.add(tuple(lists))
                for name, column in arrays.items():
                    column.append(_numbers(name, lists[name], self.columns))
            except _BadLine as error:
                raise _fault(place(record), error) from None
        joined = {
            name: Lists(
                np.concatenate([np.empty(0, np.int64), *column]), np.array(list(map(len, column)), np.int64)
            )
            for name, column in arrays.items()
        }
        block = documents_of(joined, self.columns, rules, place)
        return block._replace(lines=filled[block.lines], line_count=len(lines))

    def _lines_before(self) -> int:
        """Counted only for a message."""
        if not self.start:
            return 0
        edges = range(0, self.start - 1, BLOCK_BYTES)
        return 1 + sum(
            self.source.read_at(at, min(BLOCK_BYTES, self.start - 1 - at)).count(b"\n") for at in edges
        )


def json_pieces(source: Source, wanted: Wanted, columns: IdColumns, shard_bytes: int) -> list[JsonPiece]:
    size = source.size or 0
    if source.read_plain(16) is None:
        return [JsonPiece(source, wanted, columns, 0, size, is_stream=True)]
    ranges = equal_ranges(size, size, shard_bytes)
    return [JsonPiece(source, wanted, columns, start, stop, is_stream=False) for start, stop in ranges]
