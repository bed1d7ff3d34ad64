"""CSV and TSV, through the standard library's reader."""

import csv
import itertools
from collections.abc import Iterator

import numpy as np

from tok.base.errors import TokError
from tok.base.hashing import checksum, digest
from tok.corpus.header import NO_SEPARATOR, Header, find_header, quoting_of
from tok.corpus.lines import oversized, stream_blocks
from tok.corpus.options import Reading
from tok.corpus.records import (
    BLOCK_BYTES,
    BadRecord,
    Budget,
    Chunk,
    Records,
    decoded,
    parse_each,
    ready,
    too_large,
)
from tok.corpus.sources import Oversized, Source

HEAD_LINES = 100
QUOTES = "If quotes are plain text in this file, pass --no-quoting; otherwise mend the row."

Row = list[str] | BadRecord


def table_chunks(source: Source, usual: str, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    csv.field_size_limit(2**31 - 1)  # the limit on a document applies instead
    lines = _lines(source, reading)
    head = []
    for line in lines:
        head.append(line)
        if len(head) >= HEAD_LINES and any(text.strip(' \t\n,;"') for text in head[-HEAD_LINES:]):
            break
    if not any(line.strip(' \t\n,;"') for line in head):
        return
    header = find_header(source.shown, head, usual, reading)
    rows: list[Row] = []
    starts: list[int] = []
    base = size = 0
    end = header.lines
    rest = itertools.chain(head[header.lines :], lines)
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
    """Each ended by LF. Bytes that are not UTF-8 stay in as surrogates, for their row to report."""
    count = 0
    try:
        for block in stream_blocks(source, reading, Budget(BLOCK_BYTES)):
            for line in bytes(block.data).splitlines():
                count += 1
                yield line.decode(errors="surrogateescape") + "\n"
    except Oversized as error:
        raise oversized(source, count + error.line + 1, reading) from None


def _rows(
    source: Source, lines: Iterator[str], header: Header, reading: Reading
) -> Iterator[tuple[Row, int, int, int]]:
    """Each row that is not empty, its first line (from 0), the line after its last, and its bytes."""
    taken: list[str] = []
    end, size = header.lines, 0

    def watched() -> Iterator[str]:
        nonlocal size
        for line in lines:
            taken.append(line)
            size += len(line) if line.isascii() else len(line.encode(errors="surrogateescape"))
            if size > reading.max_document_bytes:
                advice = "If a stray quote opens it, pass --no-quoting"
                raise too_large(f"{source.shown}:{end + 1}", reading, "a row", advice)
            yield line

    reader = csv.reader(watched(), delimiter=header.delimiter, quoting=quoting_of(reading), strict=True)  # type: ignore[arg-type]
    while True:
        row: Row
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            row = BadRecord(f"a quote is out of place ({error})".replace(NO_SEPARATOR, ","), QUOTES)
        if len(taken) > 1 and (isinstance(row, BadRecord) or _may_be_rows(taken, header, reading)):
            # Never skipped: several rows would go as one.
            raise TokError(
                f"{source.shown}:{end + 1}: a quote opens here and runs on to line {end + len(taken)}, "
                "over what may be separate rows",
                QUOTES
                if isinstance(row, BadRecord)
                else "Pass --no-quoting if they are, or --quoting if not.",
            )
        start, end = end, end + len(taken)
        if isinstance(row, BadRecord) or "".join(row).strip():
            yield row, start, end, size
        taken.clear()
        size = 0


def _may_be_rows(lines: list[str], header: Header, reading: Reading) -> bool:
    """Whether the lines of one quoted cell would be whole rows of a TSV file that has no quoting."""
    if reading.quoting or header.delimiter != "\t":
        return False
    return sum(line.count("\t") >= header.width - 1 for line in lines) > 1


def _records(
    rows: list[Row], starts: list[int], line_count: int, size: int, header: Header, reading: Reading
) -> Records:
    def values_of(index: int) -> list[str]:
        row = rows[index]
        if isinstance(row, BadRecord):
            raise row
        if not (joined := "".join(row)).isascii():
            decoded(joined.encode(errors="surrogateescape"), reading)
        if len(row) <= max(header.columns) or "".join(row[header.width :]).strip():
            raise BadRecord(
                f"the row has {len(row)} cells, where the table has {header.width}",
                "Quote the cells that hold a separator, check --delimiter, or pass --on-error skip.",
            )
        return [row[column] for column in header.columns]

    return Records(
        np.array(starts, np.int64),
        line_count,
        size,
        lambda indices: parse_each(indices, values_of, reading),
        lambda: digest(header, starts, [_checksum(row) for row in rows]),
    )


def _checksum(row: Row) -> str:
    return "" if isinstance(row, BadRecord) else checksum("\0".join(row).encode(errors="surrogateescape"))
