"""Finding a table's separator, header row and wanted columns in its first lines.

The header is the first row that holds the wanted field and has only titles above it. With no such row, it is the
first full row of the table's usual width.
"""

import collections
import csv
import functools
import re
from dataclasses import dataclass
from typing import Any

from tok.base.errors import TokError
from tok.corpus.fields import AmbiguousField, match_column, match_name, no_such_field, unread_names
from tok.corpus.findings import Finding
from tok.corpus.formats.guess import SAMPLE_RECORDS, guess_field
from tok.corpus.options import Reading
from tok.corpus.parsing import FOR_WORDS
from tok.corpus.records import NAME_ENCODING
from tok.corpus.spelled_lists import spelled_list

NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")
NAME = re.compile(r"\s*([^\W\d][\w.#/()-]*( [\w.#/()-]+){0,2}(?<!\.))?:?\s*")
USUAL_COLUMN = re.compile(r"\s*(sentence|content|body|review|comment|document|line|message|tweet)s?\s*", re.I)
DELIMITERS = (",", ";", "\t", "|")
NO_SEPARATOR = "\x1f"  # for a table of one column, whose text may hold any of the usual ones unquoted
MOST_TITLES = 4
NO_HEADER = "Pass --no-header if the table has none; otherwise give --field the column's name."
SOME_LISTS = (
    "only some cells of {!r} spell lists, so each cell is taken whole, as one label. If they are lists of labels, "
    "write every cell as a list."
)


@dataclass(frozen=True)
class TableShape:
    """The facts of a header that decide how rows are read. They are part of each chunk's digest."""

    lines: int  # up to the first line of data
    delimiter: str
    width: int
    columns: list[int]  # of the fields, then of the kept columns


@dataclass(frozen=True)
class TableHeader:
    """All that a table's first lines say about it."""

    shape: TableShape
    names: list[str]
    finding: Finding | None
    where: list[int | None]  # the column of each condition
    lists: frozenset[int]  # the columns whose first cells all spell lists

    @property
    def is_spaced(self) -> bool:
        """Tell whether it was typed with a space after each separator."""
        return len(self.names) > 1 and all(name.startswith(" ") for name in self.names[1:])

    @functools.cached_property
    def keys(self) -> list[str]:
        """Return a key for each column. One that has no name, or that of an earlier one, goes by its number."""
        keys: list[str] = []
        for number, name in enumerate(self.names, 1):
            keys.append(str(number) if not name.strip() or name.strip() in keys else name.strip())
        return keys

    @functools.cached_property
    def unread(self) -> set[str]:
        """Return the keys of the columns that are neither read nor tested."""
        wanted = {*self.shape.columns, *self.where}
        return unread_names([{key: None for index, key in enumerate(self.keys) if index not in wanted}], ())


@dataclass(frozen=True)
class TableLine:
    """One of a table's first rows, which may be a title, the header or data."""

    end: int  # the lines up to its end
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def is_names(self) -> bool:
        return all(map(NAME.fullmatch, self.cells))

    @property
    def is_comment(self) -> bool:
        return len(self.cells) == 1 and self.cells[0].startswith("# ")

    def is_full(self, width: int) -> bool:
        """Tell whether it has that many cells, and most of them are filled."""
        return len(self.cells) == width and 2 * self.filled > width

    def numbers(self) -> set[int]:
        """Return the indices of the cells that hold numbers."""
        return {index for index, cell in enumerate(self.cells) if NUMBER.fullmatch(cell)}


Tables = dict[str, list[TableLine]]  # the first rows that are not empty, under each separator


def quoting_of(reading: Reading) -> Any:
    return csv.QUOTE_NONE if reading.quoting is False else csv.QUOTE_MINIMAL


def find_header(shown: str, head: list[str], usual: str, reading: Reading) -> TableHeader:
    """Return the header in a table's first lines. `usual` is its format's separator, which wins a tie."""
    delimiters = [reading.delimiter] if reading.delimiter else list(dict.fromkeys([usual, *DELIMITERS]))
    tables = {delimiter: _rows(head, delimiter, reading) for delimiter in delimiters}
    named_row = _by_name(tables, reading) if reading.header or reading.every_row else None
    delimiter, row = named_row or _by_shape(tables)
    names = row.cells if reading.header else [str(n + 1) for n in range(len(row.cells))]
    if any("\udc80" <= c <= "\udcff" or c == "\0" for c in "".join(names)):
        raise TokError(
            f"{shown}:{row.end}: the header is not valid {reading.encoding.upper()}", NAME_ENCODING
        )
    above = [other for other in tables[delimiter] if other.end < row.end]
    below = [other for other in tables[delimiter] if other.end > row.end or not reading.header]
    try:
        columns = _columns(shown, names, below, reading)
        where = [match_column(condition.field, names) for condition in reading.where]
        named_columns = [match_name(name, names) for name in _telling_names(reading)]
    except AmbiguousField as error:
        raise TokError(f"{shown}: the field {error}", "Give --field the column's number, from 1.") from None
    by_name = any(column is not None for column in named_columns)
    doubt = _doubt(shown, row, above, below, by_name) if reading.header else ""
    is_only_column = len(names) == 1 and not reading.header
    is_settled = not below or reading.fields or reading.whole_records or is_only_column
    field = "" if is_settled else names[columns[0]]
    if len(names) == 1 and not reading.delimiter and usual != "\t":
        delimiter = NO_SEPARATOR
    are_lists = [_are_lists(index, below) for index in range(len(names))]
    lists = frozenset(index for index, cells in enumerate(are_lists) if cells == {True})
    if reading.fields and not reading.words and columns[0] in lists:
        doubt = doubt or f"{names[columns[0]]!r} is read as text, brackets and all. {FOR_WORDS}"
    for name, index in zip(reading.keep, columns[len(reading.names) :], strict=True):
        if len(are_lists[index]) > 1 and name != reading.tags:
            doubt = doubt or SOME_LISTS.format(name)
    finding = Finding(field, doubt) if field or doubt else None
    shape = TableShape(row.end if reading.header else 0, delimiter, len(names), columns)
    return TableHeader(shape, names, finding, where, lists)


def _are_lists(column: int, rows: list[TableLine]) -> set[bool]:
    """Return, for the cells of a column that are not empty, whether they spell lists of single values."""
    # The last row may be cut short, within a cell of several lines.
    cells = [row.cells[column] for row in rows[:-1] or rows if column < len(row.cells)]
    lists = map(spelled_list, filter(str.strip, cells))
    return {items is not None and not any(isinstance(item, list | dict) for item in items) for items in lists}


def _rows(head: list[str], delimiter: str, reading: Reading) -> list[TableLine]:
    reader = csv.reader(head, delimiter=delimiter, quoting=quoting_of(reading))
    rows = [TableLine(reader.line_num, cells) for cells in reader]
    return [row for row in rows if row.filled]


def _telling_names(reading: Reading) -> list[str]:
    """Return the names by which the header is known. A template's `answers.0` may lie in the column `answers`."""
    if not reading.sought:
        return [reading.names[0]]
    names = [name for field in reading.sought for name in (field, field.partition(".")[0])]
    return [name for name in names if name and not name.isdecimal()]


def _by_name(tables: Tables, reading: Reading) -> tuple[str, TableLine] | None:
    """Return the separator and the first row that holds the wanted field, unless that is a title above a wider row."""
    wanted = {name.strip().casefold() for name in _telling_names(reading) if not name.strip().isdecimal()}
    found = [
        (delimiter, row)
        for delimiter, rows in tables.items()
        for row in rows
        if any(cell.strip().casefold() in wanted for cell in row.cells) and _follows_titles(row, rows, tables)
    ]
    if not found:
        return None
    found.sort(key=lambda pair: (pair[1].end, -len(pair[1].cells)))
    first = found[0][1]
    if first.filled == 1:
        for delimiter, row in found:
            if row.filled > 1 and row.end <= first.end + MOST_TITLES and row.is_names:
                return delimiter, row
    return found[0]


def _follows_titles(row: TableLine, rows: list[TableLine], tables: Tables) -> bool:
    """Tell whether all above the row can be titles. If not, it is data that happens to spell a field's name."""
    width = len(row.cells)
    above = [other for other in rows if other.end < row.end]
    below = [other for other in rows if other.end > row.end]
    if not above:
        return True
    shape_delimiter, first = _by_shape(tables)
    fits = width > 1 and 2 * sum(len(other.cells) == width for other in below) >= len(below)
    in_other_table = len(first.cells) > 1 and first.end < row.end and tables[shape_delimiter] is not rows
    if in_other_table and not (fits and below):
        return False  # it is part of a cell, under another separator
    rivals = _rivals(row, above)
    if not rivals:
        return True
    if len(rivals) > MOST_TITLES or not row.is_names:
        return False
    if row.end > rivals[-1].end + 1:  # a blank line sets them off
        return True
    numbers_below = set.intersection(*(other.numbers() for other in below)) if below else set()
    if numbers_below and all(row.cells[index].strip() for index in numbers_below if index < width):
        return not any(numbers_below <= rival.numbers() for rival in rivals[1:])
    is_phrase = width == 1 and " " in rivals[0].cells[0].strip()
    return len(rivals) == 1 and (is_phrase or not rivals[0].is_names)


def _rivals(row: TableLine, above: list[TableLine]) -> list[TableLine]:
    """Return the rows above this one that could be the header in its place."""
    return [other for other in above if other.is_full(len(row.cells)) and not other.is_comment]


def _by_shape(tables: Tables) -> tuple[str, TableLine]:
    """Return the separator that gives the most rows of one width, and the first such row that is not a title."""

    def commonest(rows: list[TableLine]) -> tuple[int, int]:
        """Return how many rows have the commonest width, and that width. Rows of one cell count for nothing."""
        width, count = collections.Counter(len(row.cells) for row in rows).most_common(1)[0]
        return (count if width > 1 else 0), width

    delimiter = max((d for d in tables if tables[d]), key=lambda d: commonest(tables[d])[0])
    rows, (_, width) = tables[delimiter], commonest(tables[delimiter])
    of_width = [row for row in rows if len(row.cells) == width]
    return delimiter, next((row for row in of_width if row.is_full(width)), of_width[0])


def _doubt(shown: str, row: TableLine, above: list[TableLine], below: list[TableLine], by_name: bool) -> str:
    """Return a warning if the header, or a title above it, may be data. Raise if the header most likely is."""
    looks_like_data = TokError(f"{shown}:{row.end}: this row looks like data, not like a header", NO_HEADER)
    if not by_name and not row.is_names:
        raise looks_like_data
    may_be_data = f"line {row.end} is taken as the header. If it is data, pass --no-header"
    if not by_name and len(row.cells) == 1 and not USUAL_COLUMN.fullmatch(row.cells[0]):
        if " " in row.cells[0].strip() or 2 * sum(other.is_names for other in below) >= len(below):
            raise looks_like_data
        return f"{may_be_data}; if not, --field with its name says so."
    if 0 in row.numbers():
        return f"{may_be_data}, and give --field the column's number."
    rivals = _rivals(row, above)
    if len(rivals) > 1 or (rivals and rivals[0].end + 1 == row.end):
        return f"line {row.end} is taken as the header, and what is above it as a title. If that is data, pass --no-header."
    return ""


def _columns(shown: str, names: list[str], rows: list[TableLine], reading: Reading) -> list[int]:
    """Return the index of each field's column, and then of each kept column."""
    columns = []
    for wanted in (*reading.fields, *reading.keep):
        if (index := match_column(wanted, names)) is None:
            raise no_such_field(shown, wanted, names, reading.flag_of(wanted))
        columns.append(index)
    if reading.fields:
        return columns
    if reading.whole_records:
        return [0 if reading.every_row or reading.only_sought else len(names) - 1, *columns]
    if (index := match_name(reading.names[0], names)) is None:
        index = _guess_column(shown, names, rows, columns, reading)
    return [index, *columns]


def _guess_column(
    shown: str, names: list[str], rows: list[TableLine], kept: list[int], reading: Reading
) -> int:
    if len(names) == 1 and not (reading.header and NAME.fullmatch(names[0])):
        return 0  # with no header, there is nothing to choose
    if not rows:
        return 0  # there is nothing to read
    whole_rows = [row for row in rows if len(row.cells) >= len(names)] or rows
    cells = ((i, cell) for row in whole_rows for i, cell in enumerate(row.cells[: len(names)]))
    texts = {i for i, cell in cells if cell.strip() and not NUMBER.fullmatch(cell)} - set(kept)
    indices = sorted(texts) if len(names) > 1 else [0]
    sample = [
        {names[index]: row.cells[index] for index in indices if index < len(row.cells)}
        for row in rows[:SAMPLE_RECORDS]
    ]
    guess_field(shown, [(names[index],) for index in indices], sample, names)
    return indices[0]
