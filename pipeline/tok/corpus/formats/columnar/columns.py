"""Finding the wanted fields in a table's schema, and taking them from a batch of its rows.

The schema is turned into an example record, so that fields are found by the same rules as in JSON.
"""

import re
from collections.abc import Callable, Collection, Generator
from typing import Any, NamedTuple

import numpy as np

from tok.base.arrays import offsets_of
from tok.base.errors import TokError, import_extra
from tok.base.sizes import some_of
from tok.corpus.compositions import is_within
from tok.corpus.fields import (
    AmbiguousField,
    FieldPath,
    all_names,
    class_names_in,
    dotted,
    find_path,
    follow,
    no_such_field,
    text_paths,
    unread_names,
)
from tok.corpus.findings import Finding
from tok.corpus.formats.guess import SAMPLE_RECORDS, guess_field
from tok.corpus.formats.json.picking import FieldPicker
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.parsing import FOR_WORDS
from tok.corpus.records import as_json
from tok.corpus.sources.memory.records import features_in, holds_json, records_of
from tok.corpus.sources.source import Source

TEXT_TYPE = re.compile(r"(large_)?(string|binary)(_view)?")
# Given a table's schema, and a function that reads the first rows of some columns, it returns what the caller wants
# of the table. The `names` of that are the columns to read, or None for all.
ChooseColumns = Callable[[Any, Callable[[list[str]], Any]], Any]
# These are pyarrow's batches, each with what was chosen for its schema.
TableBatches = Generator[tuple[Any, Any], None, None]


class WantedColumns(NamedTuple):
    """Where a table has the values that a run reads."""

    paths: list[FieldPath]  # of the fields, then of the kept columns; an empty one is the whole row
    finding: Finding | None
    where: list[FieldPath | None]  # of each condition's field
    all_names: list[str]
    as_json: FieldPicker | None = None  # where a wanted value lies in JSON text, rows are read as records
    unread: Collection[str] = ()

    @property
    def names(self) -> list[str] | None:
        """Return the names of the columns to read, or None if all are needed."""
        names = [str(path[0]) for path in (*self.paths, *self.where) if path]
        return list(dict.fromkeys(names)) if all(self.paths) else None


class _AnyLength(list[Any]):
    """An example of a list, which has its one element at every index."""

    def __len__(self) -> int:
        return 2**31

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(0)


def pyarrow_for(source: Source, module: str = "pyarrow") -> Any:
    return import_extra(module, "parquet", f"reading {source.shown}")


def find_columns(
    source: Source, schema: Any, first_rows: Callable[[list[str]], Any], reading: Reading
) -> WantedColumns:
    """Return where the wanted values lie. `first_rows` reads some columns, and is called only if rows must be seen."""
    _refuse_class_names(source, schema, reading)
    if reading.sought is not None:
        picker = FieldPicker(source.shown, [], reading, is_json=False)
        return WantedColumns(_sought_columns(schema.names, reading), None, [], schema.names, picker)
    if _wants_json(schema, reading):
        head = records_of(first_rows(schema.names)[:SAMPLE_RECORDS])
        picker = FieldPicker(source.shown, head, reading, is_json=False)
        return WantedColumns([()], picker.finding, [], [], picker)
    record = {field.name: _example(field.type, pyarrow_for(source).types) for field in schema}
    texts = text_paths(record)
    names = list(dict.fromkeys([*record, *map(dotted, texts)]))
    wanted = (*reading.names, *reading.keep)
    try:
        found = [find_path(name, record) for name in wanted]
        where = [find_path(condition.field, record) for condition in reading.where]
    except AmbiguousField as error:
        raise TokError(f"{source.shown}: the field {error}", "Give --field the exact name.") from None
    if reading.whole_records:
        found[0] = ()
    elif found[0] is None and not reading.fields:
        with_text = [name for name in record if _holds_text(record[name])]
        sample = first_rows(with_text)[:SAMPLE_RECORDS].to_pylist() if with_text else []
        found[0] = guess_field(source.shown, [path for path in texts if path not in found], sample, names)
    paths = []
    for index, (name, path) in enumerate(zip(wanted, found, strict=True)):
        if path is None:
            raise no_such_field(source.shown, name, names, reading.flag_of(name))
        if path and index < len(reading.names):
            _require_text(source, name, follow(record, path), reading)
        paths.append(path)
    finding = Finding(dotted(paths[0])) if paths[0] and not reading.fields else None
    unread = () if reading.whole_records else unread_names([record], reading.wanted_names([*paths, *where]))
    return WantedColumns(paths, finding, where, all_names(record), unread=unread)


def _require_text(source: Source, name: str, example: Any, reading: Reading) -> None:
    """Raise unless a field's column can hold text or, with --words, lists of it."""
    is_words = isinstance(example, list) and example[0] in ("", ...)
    if example not in ("", ...) and not (is_words and reading.words):
        advice = f"{FOR_WORDS} Otherwise choose" if is_words else "Choose"
        raise TokError(
            f"{source.shown}: the column {name!r} does not hold {'lists of words' if reading.words else 'text'}",
            f"{advice} another with --field.",
        )


def _sought_columns(names: list[str], reading: Reading) -> list[FieldPath]:
    """Return the columns in which a field that --compose looks for may lie, or the whole row."""
    sought = reading.sought or ()
    paths: list[FieldPath] = [
        (name,)
        for number, name in enumerate(names, 1)
        if any(is_within(field, name) or is_within(field, str(number)) for field in sought)
    ]
    return paths if reading.only_sought and paths else [()]


def _wants_json(schema: Any, reading: Reading) -> bool:
    """Tell whether a field that the run reads may lie in a column that holds JSON."""
    with_json = [field.name.strip().casefold() for field in schema if holds_json(field)]
    if not with_json:
        return False
    must_guess = not reading.fields and DEFAULT_FIELD not in map(str.casefold, schema.names)
    wanted = (*reading.names, *reading.keep, *(condition.field for condition in reading.where))
    by_number = any(name[:1].isdecimal() for name in wanted)
    by_name = any(name.strip().casefold().startswith(tuple(with_json)) for name in wanted)
    return reading.whole_records or must_guess or by_number or by_name


def _example(kind: Any, types: Any) -> Any:
    """Return a value of this type as the JSON readers would see it: "" for text, and ... for only nulls."""
    if types.is_struct(kind):
        return {field.name: _example(field.type, types) for field in kind}
    if types.is_dictionary(kind):
        return _example(kind.value_type, types)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _AnyLength([_example(kind.value_type, types)])
    if types.is_null(kind):
        return ...
    return "" if TEXT_TYPE.fullmatch(str(kind)) else None


def _holds_text(example: Any) -> bool:
    if isinstance(example, dict):
        return any(map(_holds_text, example.values()))
    return _holds_text(example[0]) if isinstance(example, list) else example == ""


def take_column(batch: Any, path: FieldPath) -> Any:
    """Return each row's value at that path, or null where there is none. The empty path gives the row as JSON."""
    import pyarrow

    if not path:
        texts = list(map(as_json, records_of(batch)))
        buffers = [None, *map(pyarrow.py_buffer, (offsets_of(list(map(len, texts))), b"".join(texts)))]
        # `pyarrow.array` would import pandas.
        return pyarrow.Array.from_buffers(pyarrow.large_binary(), len(texts), buffers)
    column = batch.column(path[0])
    for step in path[1:]:
        if isinstance(step, str):
            column = column.flatten()[column.type.get_field_index(step)]
        else:
            lists = column.cast(pyarrow.large_list(column.type.value_type))
            offsets = np.asarray(lists.offsets)
            missing = (np.diff(offsets) <= step) | np.asarray(lists.is_null())
            column = lists.values.take(pyarrow.array(offsets[:-1] + step, mask=missing))
    return column.dictionary_decode() if hasattr(column, "dictionary_decode") else column


def _refuse_class_names(source: Source, schema: Any, reading: Reading) -> None:
    """Raise if --where compares the numbers of a ClassLabel with text, which none of them would equal."""
    for condition in reading.where:
        names = class_names_in(features_in(schema), condition.field)
        if names and (texts := [operand.text for operand in condition.operands if operand.number is None]):
            raise TokError(
                f"--where: {condition.field!r} holds the numbers of classes in {source.shown}, and not {texts[0]!r}",
                f"Give the class's number: {some_of([f'{number} for {name!r}' for number, name in enumerate(names)], 20)}.",
            )
