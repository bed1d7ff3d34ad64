"""The reader of CSV and TSV.

The standard library's reader splits the rows, which are gathered into chunks. A quoted cell may hold line ends, so a
file is always read as one stream, and each row keeps the number of its first line.
"""

import csv
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.base.hashing import checksum, digest
from tok.corpus.formats.interface import Extent, FormatReader, named_format
from tok.corpus.formats.lines import oversized, stream_blocks
from tok.corpus.formats.opening import require_text
from tok.corpus.formats.tabular.header import NO_SEPARATOR, TableHeader, find_header, quoting_of
from tok.corpus.options import Reading
from tok.corpus.parsing import as_list, parse_each
from tok.corpus.records import (
    BLOCK_BYTES,
    UNREADABLE,
    BadRecord,
    Budget,
    Chunk,
    Found,
    Parsed,
    Records,
    as_json,
    as_json_lines,
    decoded,
    ready,
    too_large,
)
from tok.corpus.sources.source import Oversized, Source

HEAD_LINES = 100
EMPTY = ' \t\r\n,;"'  # all that a row with no text may hold
BOM = "\ufeff"
QUOTES = "If quotes are plain text in this file, pass --no-quoting; otherwise mend the row."

Cells = list[str] | BadRecord


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    source = extent.source
    usual = "," if named_format(source, reading) == "csv" else "\t"
    csv.field_size_limit(2**31 - 1)  # the limit on a document applies instead
    lines = _lines(source, reading)
    head = []
    for line in lines:
        head.append(line)
        if len(head) >= HEAD_LINES and any(text.strip(EMPTY) for text in head[-HEAD_LINES:]):
            break
    if not any(line.strip(EMPTY) for line in head):
        return
    header = find_header(source.shown, head, usual, reading)
    rows: list[Cells] = []
    starts: list[int] = []
    base = size = 0
    end = header.shape.lines
    rest = itertools.chain(head[header.shape.lines :], lines)
    for row, start, end, length in _rows(source, rest, header, reading):
        rows.append(row)
        starts.append(start - base)
        size += length
        if size >= budget.wanted:
            yield ready(_records(rows, starts, end - base, size, header, reading), budget.spend(size))
            rows, starts, base, size = [], [], end, 0
    if rows:
        yield ready(_records(rows, starts, end - base, size, header, reading))


def _lines(source: Source, reading: Reading) -> Iterator[str]:
    """Yield the lines with their own ends. Bytes that are not UTF-8 stay in as surrogates, for their row to report."""
    count = 0
    try:
        for block in stream_blocks(source, reading, Budget(BLOCK_BYTES)):
            if not count:
                require_text(source, block.data)
            data = bytes(block.data)
            for line in (data if data.endswith((b"\n", b"\r")) else data + b"\n").splitlines(keepends=True):
                count += 1
                yield line.decode(errors="surrogateescape")
    except Oversized as error:
        raise oversized(source, count + error.line + 1, reading) from None


def _rows(
    source: Source, lines: Iterator[str], header: TableHeader, reading: Reading
) -> Iterator[tuple[Cells, int, int, int]]:
    """Yield each row that is not empty, with its first line (from 0), the line after its last, and its bytes."""
    taken: list[str] = []  # the lines of the row that is being read
    names = [name.lstrip(" ") for name in header.names] if header.is_spaced else header.names
    end, size = header.shape.lines, 0

    def watched() -> Iterator[str]:
        nonlocal size
        for line in lines:
            taken.append(line)
            if line[0] == BOM and len(taken) == 1:  # left by `cat`
                line = line[1:]
            if line[-2:] == "\r\n":
                size -= 1  # a line's end counts as one byte, so shards end at the same rows with LF or CRLF
            size += len(line) if line.isascii() else len(line.encode(errors="surrogateescape"))
            if size > reading.max_document_bytes:
                advice = "If a stray quote opens it, pass --no-quoting"
                raise too_large(f"{source.shown}:{end + 1}", reading, "a row", advice)
            yield line

    reader = csv.reader(
        watched(),
        delimiter=header.shape.delimiter,
        quoting=quoting_of(reading),
        skipinitialspace=header.is_spaced,
        strict=True,
    )
    while True:
        row: Cells
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            row = BadRecord(f"a quote is out of place ({error})".replace(NO_SEPARATOR, ","), QUOTES)
        if len(taken) > 1 and (isinstance(row, BadRecord) or _may_be_rows(taken, header, reading)):
            # Never skipped: several rows would go as one.
            choose = "Pass --no-quoting if they are, or --quoting if not."
            raise TokError(
                f"{source.shown}:{end + 1}: a quote opens here and runs on to line {end + len(taken)}, "
                "over what may be separate rows",
                QUOTES if isinstance(row, BadRecord) else choose,
            )
        start, end = end, end + len(taken)
        # Files that were joined with `cat` bring their headers along.
        is_header = row == names and reading.header and (header.shape.width > 1 or taken[0][0] == BOM)
        if isinstance(row, BadRecord) or ("".join(row).strip() and not is_header):
            yield row, start, end, size
        taken.clear()
        size = 0


def _may_be_rows(lines: list[str], header: TableHeader, reading: Reading) -> bool:
    """Tell whether the lines of one quoted cell would be whole rows of a TSV file that has no quoting."""
    if reading.quoting or header.shape.delimiter != "\t":
        return False
    return sum(line.count("\t") >= header.shape.width - 1 for line in lines) > 1


def _records(
    rows: list[Cells], starts: list[int], line_count: int, size: int, header: TableHeader, reading: Reading
) -> Records:
    places = enumerate(header.shape.columns[len(reading.names) :], len(reading.names))
    kept_lists = {place: header.keys[column] for place, column in places if column in header.lists}

    def good_row(index: int) -> list[str]:
        row = rows[index]
        if isinstance(row, BadRecord):
            raise row
        if not (joined := "".join(row)).isascii():
            decoded(joined.encode(errors="surrogateescape"), reading)
        if len(row) <= max(header.shape.columns) or "".join(row[header.shape.width :]).strip():
            raise BadRecord(
                f"the row has {len(row)} cells, where the table has {header.shape.width}",
                "Quote the cells that hold a separator, check --delimiter, or pass --on-error skip.",
            )
        return row

    def record_of(row: list[str]) -> dict[str, str]:
        return dict(zip(header.keys, row, strict=False))

    def whole(indices: Int64s) -> bytes:
        return as_json_lines(record_of(good_row(index)) for index in indices.tolist())

    def values_of(index: int) -> list[Any]:
        row = good_row(index)
        values: list[Any] = [row[column] for column in header.shape.columns]
        if reading.whole_records:
            values[0] = as_json(record_of(row))
        for place, name in kept_lists.items():
            values[place] = as_list(name, values[place], "labels")
        return values

    def parse(indices: Int64s) -> Parsed:
        chosen = [rows[index] for index in indices.tolist()]
        is_only_text = not (reading.keep or reading.words or reading.whole_records)
        texts = _texts_of_clean(chosen, header) if is_only_text else None
        parsed = parse_each(indices, values_of, reading) if texts is None else Parsed(indices, texts)
        return parsed if reading.whole_records else parsed._replace(unread=header.unread)

    def cell(index: int, column: int | None) -> object:
        try:
            row = good_row(index)
        except BadRecord:
            return UNREADABLE
        return row[column] if column is not None and column < len(row) and row[column].strip() else None

    def lookup(indices: Int64s) -> Found:
        values = [[cell(index, column) for index in indices.tolist()] for column in header.where]
        return Found(values, lambda index: header.names)

    def fingerprint() -> str:
        # In a whole record, the names say what each cell is. Otherwise the shape has the columns that are read.
        keys = header.keys if (reading.whole_records or reading.all_columns) and reading.header else []
        return digest(
            header.shape, starts, [_checksum(row) for row in rows], *header.where, *keys, *kept_lists
        )

    def stored(index: int) -> dict[str, str]:
        return record_of(good_row(index))

    lines = np.array(starts, np.int64)
    records = Records(lines, line_count, size, parse, fingerprint, header.finding, lookup, whole=whole)
    return records._replace(stored=stored, spelled_lists=[header.keys[column] for column in header.lists])


def _texts_of_clean(rows: list[Any], header: TableHeader) -> list[Texts] | None:
    """Return the rows' fields all at once, or None unless every row is good, of the table's width, and UTF-8."""
    if not all(isinstance(row, list) and len(row) == header.shape.width for row in rows):
        return None
    try:
        "".join(itertools.chain.from_iterable(rows)).encode()
    except UnicodeEncodeError:
        return None
    return [Texts.from_strings(row[column] for row in rows) for column in header.shape.columns]


def _checksum(row: Cells) -> str:
    return "" if isinstance(row, BadRecord) else checksum("\0".join(row).encode(errors="surrogateescape"))


READER = FormatReader(chunks)
