"""A table's separator, header row and wanted columns, from its first lines."""

import collections
import csv
import re
from dataclasses import dataclass

from tok.base.errors import TokError
from tok.corpus.fields import AmbiguousField, match_column, match_name, no_default_field, no_such_field
from tok.corpus.options import Reading
from tok.corpus.records import NAME_ENCODING

NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")
NAME = re.compile(r"\s*([^\W\d][\w.#/()-]*( [\w.#/()-]+){0,2}(?<!\.))?:?\s*")
NO_SEPARATOR = "\x1f"  # for a table of one column, whose text may hold any of the usual ones unquoted


@dataclass(frozen=True)
class Header:
    lines: int  # up to the first line of data
    delimiter: str
    width: int
    columns: list[int]  # of the fields, then of the kept columns


@dataclass(frozen=True)
class Row:
    end: int  # the lines up to its end
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def quoting_of(reading: Reading) -> int:
    return csv.QUOTE_NONE if reading.quoting is False else csv.QUOTE_MINIMAL


def find_header(shown: str, head: list[str], usual: str, reading: Reading) -> Header:
    delimiters = [reading.delimiter] if reading.delimiter else list(dict.fromkeys([usual, ",", ";", "\t"]))
    tables = {delimiter: _rows(head, delimiter, reading) for delimiter in delimiters}
    try:
        delimiter, row = (reading.header and _by_name(tables, reading)) or _by_shape(tables)
        names = row.cells if reading.header else [str(n + 1) for n in range(len(row.cells))]
        below = [other for other in tables[delimiter] if other.end > row.end or not reading.header]
        if any("\udc80" <= c <= "\udcff" or c == "\0" for c in "".join(names)):
            raise TokError(
                f"{shown}:{row.end}: the header is not valid {reading.encoding.upper()}", NAME_ENCODING
            )
        columns = _columns(shown, names, below, reading)
        by_name = match_name(reading.names[0], names) is not None
    except AmbiguousField as error:
        raise TokError(f"{shown}: the field {error}", "Give --field the column's number, from 1.") from None
    if reading.header and not by_name and not all(map(NAME.fullmatch, names)):
        raise TokError(
            f"{shown}:{row.end}: this row looks like data, not like a header",
            "Pass --no-header if the table has none; otherwise give --field the column's name.",
        )
    if len(names) == 1 and not reading.delimiter and usual != "\t":
        delimiter = NO_SEPARATOR
    return Header(row.end if reading.header else 0, delimiter, len(names), columns)


def _rows(head: list[str], delimiter: str, reading: Reading) -> list[Row]:
    reader = csv.reader(head, delimiter=delimiter, quoting=quoting_of(reading))  # type: ignore[arg-type]
    return [row for cells in reader if (row := Row(reader.line_num, cells)).filled]


def _by_name(tables: dict[str, list[Row]], reading: Reading) -> tuple[str, Row] | None:
    """The first row that holds the wanted field, unless it is a title of that one word above a wider row."""
    wanted = reading.names[0]
    if wanted.isdecimal():
        return None
    found = [
        (delimiter, row)
        for delimiter, rows in tables.items()
        for row in rows
        if any(cell.strip().casefold() == wanted.strip().casefold() for cell in row.cells)
    ]
    if not found:
        return None
    found.sort(key=lambda pair: (pair[1].end, -len(pair[1].cells)))
    first = found[0][1]
    if first.filled == 1:
        for delimiter, row in found:
            if row.filled > 1 and row.end <= first.end + 4 and all(map(NAME.fullmatch, row.cells)):
                return delimiter, row
    return found[0]


def _by_shape(tables: dict[str, list[Row]]) -> tuple[str, Row]:
    """The separator that gives the most rows of one width, and the first such row that is not a title."""

    def commonest(rows: list[Row]) -> tuple[int, int]:
        width, count = collections.Counter(len(row.cells) for row in rows).most_common(1)[0]
        return (count if width > 1 else 0), width

    delimiter = max((d for d in tables if tables[d]), key=lambda d: commonest(tables[d])[0])
    rows, (_, width) = tables[delimiter], commonest(tables[delimiter])
    full = [row for row in rows if len(row.cells) == width]
    return delimiter, next((row for row in full if 2 * row.filled > width), full[0])


def _columns(shown: str, names: list[str], rows: list[Row], reading: Reading) -> list[int]:
    columns = []
    for wanted in (*reading.fields, *reading.keep):
        if (index := match_column(wanted, names)) is None:
            raise no_such_field(shown, wanted, names)
        columns.append(index)
    if reading.fields:
        return columns
    if (index := match_name(reading.names[0], names)) is not None:
        return [index, *columns]
    cells = ((i, cell) for row in rows for i, cell in enumerate(row.cells[: len(names)]))
    texts = {i for i, cell in cells if cell.strip() and not NUMBER.fullmatch(cell)} - set(columns)
    if len(texts) != 1 and len(names) != 1:
        raise no_default_field(shown, names)
    return [min(texts, default=0), *columns]
