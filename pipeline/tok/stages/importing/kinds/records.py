"""`--from ids`: records with a list of ids, in Parquet, Arrow or JSON Lines.

The readers of corpus/formats/ open and divide the files, and hand over batches of rows or blocks of lines. This
module only decodes the lists in them. In JSON Lines, a record may also be the list of ids itself.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.corpus.fields import unread_names
from tok.corpus.formats.binary import table_format
from tok.corpus.formats.interface import Extent
from tok.corpus.formats.json.decoding import load_quickly
from tok.corpus.formats.lines import Lines, place_in
from tok.corpus.formats.linewise import read_lines
from tok.corpus.formats.opening import line_format
from tok.corpus.formats.registry import extents_of, reader_of
from tok.corpus.options import Reading
from tok.corpus.records import BadRecord
from tok.corpus.sources.source import Source
from tok.stages.importing.id_blocks import IdBlock, Rules, cut_short
from tok.stages.importing.kinds.extents import Division, IdExtent, ImportRequest
from tok.stages.importing.kinds.id_columns import (
    IDS,
    ColumnChoice,
    IdColumns,
    Lists,
    documents_of,
    refuse_bad_answer,
)

ROWS_AT_ONCE = 1024  # padding takes almost no room in Parquet, so a size in bytes would not bound a batch
LONGEST_LINE_BYTES = 64_000_000  # some ten million ids, which take ten times that as Python's numbers
JSON_LINES = Reading(format="jsonl", whole_records=True, max_document_bytes=LONGEST_LINE_BYTES)
LIST_TYPES = ("list<", "large_list<", "fixed_size_list<")
MEND_FILE = "Mend it, or fetch it again. --from ids reads Parquet, Arrow, or JSON Lines in UTF-8."
# The readers' advice may name a flag that `tok import` lacks. It is replaced by that for the first key found in it.
ADVICE_FOR = {
    "Unpack it": "Unpack it to a file first, which may then have any size.",
    "--max-document-size": "Convert longer records to Parquet.",
    "--encoding": MEND_FILE,
}


class _TableColumns(NamedTuple):
    """What is read of one table: its lists, and any labels of whole answers."""

    lists: IdColumns
    labels: list[str]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.lists.names, *self.labels)


def divide(sources: list[Source], request: ImportRequest, reporter: Reporter) -> Division:
    """Return the files' extents. The first record decides the columns, and every other must have the same."""
    choice = ColumnChoice(request.options.field, request.options.loss_mask)
    columns, extents = None, []
    with _advice_for_import():
        for source in sources:
            format = table_format(source)
            reading = Reading(format=format, batch_rows=ROWS_AT_ONCE) if format else JSON_LINES
            columns = columns or _first_columns(source, reading, choice)
            if columns is None:
                continue
            for extent in extents_of(source, reader_of(source, reading), request.shard_bytes, reading):
                blocks = functools.partial(_blocks, extent, reading, replace(choice, expected=columns))
                # A row group may have any size, so only a range of bytes is sure to fit a shard.
                extents.append(IdExtent(source, extent.start, extent.size, blocks, extent.kind != "bytes"))
    if columns is None:
        return Division([], {})
    uses = {"ids": [columns.ids], "the loss mask": columns.masks, "padding and packing": columns.structure}
    described = [f"{use} from {', '.join(names)}" for use, names in uses.items() if names]
    reporter.note(f"Columns: {'; '.join(described)}")
    return Division(extents, {"columns": list(columns.names)}, has_mask=bool(columns.masks))


@contextmanager
def _advice_for_import() -> Iterator[None]:
    try:
        yield
    except TokError as error:
        for words, advice in ADVICE_FOR.items():
            if words in error.advice:
                raise TokError(error.cause, advice) from None
        raise


def _first_columns(source: Source, reading: Reading, choice: ColumnChoice) -> IdColumns | None:
    """Return the columns to read, as a schema or the first record shows them, or None if there is no record."""
    if reading.format != "jsonl":
        schema = _table_reader(reading).schema_of(source, reading)
        return None if schema is None else _columns_in(schema, source, choice)
    for lines, place in _json_lines(Extent(source, 0), reading):
        if len(lines.numbers):
            try:
                lists = _lists_among(_fields_in(lines.data[lines.starts[0] : lines.ends[0]], choice))
            except BadRecord as bad:
                raise TokError(f"{place(0)}: {bad.cause}", MEND_FILE) from None
            return choice.among(lists, functools.partial(place, 0))
    return None


def _blocks(extent: Extent, reading: Reading, choice: ColumnChoice, rules: Rules) -> Iterator[IdBlock]:
    with _advice_for_import(), extent.source.naming_errors():
        if reading.format == "jsonl":
            for lines, place in _json_lines(extent, reading):
                yield _documents_of_lines(lines, choice, rules, place)
        else:
            yield from _table_blocks(extent, reading, choice, rules)


def _table_reader(reading: Reading) -> Any:
    """Return the module that reads the table. It is imported late, since no other kind of file needs it."""
    from tok.corpus.formats.columnar import arrow, parquet

    return parquet if reading.format == "parquet" else arrow


def _columns_in(schema: Any, source: Source, choice: ColumnChoice) -> IdColumns:
    lists = [column.name for column in schema if str(column.type).startswith(LIST_TYPES)]
    return choice.among(lists, lambda: source.shown)


def _table_blocks(extent: Extent, reading: Reading, choice: ColumnChoice, rules: Rules) -> Iterator[IdBlock]:
    def choose(schema: Any, first_rows: Any) -> _TableColumns:
        columns = _columns_in(schema, extent.source, choice)
        unread.update(_unread(schema.names, columns))
        return _TableColumns(columns, columns.answer_labels(schema.names))

    def place(row: int) -> str:
        return place_in(extent, first_row + row)

    first_row, unread = 0, set[str]()
    for batch, (columns, labels) in _table_reader(reading).read_batches(extent, reading, choose):
        for name in labels:
            for row, label in enumerate(batch.column(name).to_pylist()):
                refuse_bad_answer(name, label, functools.partial(place, row))
        block = documents_of(_lists_of(batch, columns, rules, extent.source, place), columns, rules, place)
        yield block._replace(unread=frozenset(unread))
        first_row += len(batch)


def _unread(names: Iterable[str], columns: IdColumns) -> set[str]:
    return unread_names([dict.fromkeys(name for name in names if name not in columns.names)], ())


def _lists_of(
    batch: Any, columns: IdColumns, rules: Rules, source: Source, place: Callable[[int], str]
) -> dict[str, Lists]:
    """Return a batch's columns as arrays, after checking that they hold numbers."""
    lists = {}
    for name in columns.names:
        column = batch.column(name)
        flat, lengths = column.flatten(), column.value_lengths().fill_null(0).to_numpy().astype(np.int64)
        if (lengths < 0).any():
            raise cut_short(source, f"the offsets of {name!r} do not rise")
        if column.null_count or flat.null_count:
            row = next(i for i, cell in enumerate(column.to_pylist()) if cell is None or None in cell)
            raise TokError(f"{place(row)}: {name!r} has a null", "Mend the record.")
        values = flat.to_numpy(zero_copy_only=False) if len(flat) else np.empty(0, np.int64)
        if not columns.accepts(name, values):
            raise TokError(
                f"{source.shown}: {name!r} holds lists of {flat.type}, not of whole numbers",
                "Name the column of ids with --field.",
            )
        if name == columns.ids:
            rules.check_width(source, values.dtype)
        lists[name] = Lists(values, lengths)
    return lists


def _json_lines(extent: Extent, reading: Reading) -> Iterator[tuple[Lines, Callable[[int], str]]]:
    """Yield each block's lines, with a function that names the place of a record by its index in the block."""

    def place(lines: Lines, first_line: int, record: int) -> str:
        return place_in(extent, first_line + int(lines.numbers[record]))

    for first_line, lines in read_lines(extent, reading):
        if extent.start == first_line == 0 and len(lines.numbers):
            try:  # this says what the file is, if not JSON Lines
                line_format(extent.source, lines.data, reading)
            except TokError as error:
                raise TokError(error.cause, MEND_FILE) from None
        yield lines, functools.partial(place, lines, first_line)


def _documents_of_lines(
    lines: Lines, choice: ColumnChoice, rules: Rules, place: Callable[[int], str]
) -> IdBlock:
    columns = choice.expected
    assert columns is not None
    arrays: dict[str, list[Array]] = {name: [] for name in columns.names}
    checked: set[tuple[str, ...]] = set()  # the sets of lists that earlier records had
    names: set[str] = set()
    for record, (start, end) in enumerate(zip(lines.starts.tolist(), lines.ends.tolist(), strict=True)):
        try:
            fields = _fields_in(lines.data[start:end], choice)
            lists = _lists_among(fields)
            names.update(fields)
            if tuple(lists) not in checked:
                choice.among(lists, functools.partial(place, record))
                checked.add(tuple(lists))
            for name in columns.answer_labels(fields):
                refuse_bad_answer(name, fields[name], functools.partial(place, record))
            for name, column in arrays.items():
                column.append(_numbers(name, lists[name], columns))
        except BadRecord as bad:
            raise TokError(f"{place(record)}: {bad.cause}", MEND_FILE) from None
    joined = {}
    for name, column in arrays.items():
        values = np.concatenate([np.empty(0, np.int64), *column])
        joined[name] = Lists(values, np.array(list(map(len, column)), np.int64))
    block = documents_of(joined, columns, rules, place)
    return block._replace(
        lines=lines.numbers[block.lines], line_count=lines.total, unread=_unread(names, columns)
    )


def _fields_in(line: memoryview, choice: ColumnChoice) -> dict[str, Any]:
    """Return the fields of a JSON record. A bare list is its ids."""
    record = load_quickly(line, JSON_LINES)
    if isinstance(record, list):
        return {choice.field or IDS: record}
    if not isinstance(record, dict):
        raise BadRecord("the record is neither an object nor a list of ids")
    return record


def _lists_among(fields: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: value for name, value in fields.items() if isinstance(value, list)}


def _numbers(name: str, values: list[Any], columns: IdColumns) -> Array:
    try:
        array = np.array(values) if values else np.empty(0, np.int64)
    except ValueError:
        array = np.empty(0, object)
    # numpy chooses an unsigned type only for numbers that int64 cannot hold.
    if array.ndim != 1 or array.dtype.kind == "u" or not columns.accepts(name, array):
        raise BadRecord(f"{name!r} is not a list of whole numbers")
    return array
