"""Whole records that are the rows of a table. A column keeps its type, and is made anew only if a value changes."""

import json
from collections.abc import Mapping
from typing import Any, Self

import pyarrow

from tok.base.arrays import Int64s
from tok.corpus.formats.columnar.batches import as_stream, batch_records, take_rows
from tok.corpus.formats.json.picking import BAD_JSON_CELL
from tok.corpus.options import Reading
from tok.corpus.records import MEND, UNREADABLE, Records
from tok.corpus.sources.memory.records import is_json, records_of
from tok.corpus.sources.source import Source
from tok.stages.clean.sifting.rows import BadRow, is_same, set_text
from tok.stages.clean.steps.interface import JsonObject

MISFITS = (pyarrow.ArrowException, TypeError, ValueError, OverflowError)


class TableRows:
    """One of pyarrow's batches."""

    def __init__(self, batch: Any) -> None:
        self._batch = batch

    @classmethod
    def of(cls, stored: bytes) -> Self:
        return cls(pyarrow.ipc.open_stream(stored).read_next_batch())

    def take(self, places: Int64s) -> Self:
        return type(self)(take_rows(self._batch, places))

    def whole(self) -> Any:
        return self._batch

    def stored(self) -> Any:
        return memoryview(as_stream(self._batch))

    def as_records(self, source: Source, reading: Reading) -> Records:
        return batch_records(source, self._batch, reading)

    def objects(self) -> list[JsonObject]:
        records, nulls = records_of(self._batch), dict.fromkeys(self._batch.schema.names)
        if UNREADABLE in records:
            raise BadRow(records.index(UNREADABLE), BAD_JSON_CELL, MEND)
        return [nulls | record for record in records]

    def with_objects(self, objects: Mapping[int, JsonObject]) -> Self:
        batch, old = self._batch, self.objects()
        new = [objects.get(place, record) for place, record in enumerate(old)]
        names = list(dict.fromkeys(name for record in new for name in record))
        for name in names:
            if name not in old[0] or not all(is_same(old[at][name], new[at].get(name)) for at in objects):
                batch = _with_column(batch, name, [record.get(name) for record in new], keeps_type=True)
        return type(self)(batch.select([name for name in batch.schema.names if name in names]))

    def with_values(
        self, field: str, texts: Mapping[int, str], added: Mapping[str, list[Any]]
    ) -> tuple[Self, list[int]]:
        batch, overwritten = self._with_texts(field, texts) if texts else self._batch, set()
        for name, values in added.items():
            if name in batch.schema.names:
                pairs = zip(batch.column(name).to_pylist(), values, strict=True)
                overwritten |= {place for place, (old, new) in enumerate(pairs) if old not in (None, new)}
            batch = _with_column(batch, name, values, keeps_type=False)
        return type(self)(batch), sorted(overwritten)

    def _with_texts(self, field: str, texts: Mapping[int, str]) -> Any:
        schema = self._batch.schema
        if field in schema.names and not is_json(schema.field(field)):
            values = [
                texts.get(place, old) for place, old in enumerate(self._batch.column(field).to_pylist())
            ]
            return _with_column(self._batch, field, values, keeps_type=True)
        records = self.objects()
        for place, text in texts.items():
            set_text(records[place], field, text)
        return self.with_objects({place: records[place] for place in texts}).whole()


def _with_column(batch: Any, name: str, values: list[Any], keeps_type: bool) -> Any:
    """Return the batch with a column added or replaced."""
    index = batch.schema.get_field_index(name) if isinstance(name, str) else -1
    field = batch.schema.field(index) if keeps_type and index >= 0 else None
    column = _column(name, values, field)
    if field is None or column.type != field.type:
        field = pyarrow.field(str(name), column.type)
    return batch.append_column(field, column) if index < 0 else batch.set_column(index, field, column)


def _column(name: str, values: list[Any], field: Any) -> Any:
    """Return the values as an array: of the field's type if that holds them all, and otherwise of their own."""
    if field is not None and is_json(field):
        values = [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    try:
        if field is not None and _fits(values, field.type):
            return pyarrow.array(values, field.type)
        return pyarrow.array(values)
    except MISFITS as error:
        cause = f"from this record on, the values of {name!r} do not fit one column: {error}"
        raise BadRow(0, cause, "Give a field the same type in every record.") from None


def _fits(values: list[Any], kind: Any) -> bool:
    """Tell whether a type holds the values whole. Unasked, pyarrow would round a float, and drop a struct's new member."""
    try:
        stored = pyarrow.array(values, kind).to_pylist()
    except MISFITS:
        return False
    return all(map(_holds, stored, values))


def _holds(stored: Any, value: Any) -> bool:
    if isinstance(stored, dict) and isinstance(value, dict):
        return all(_holds(stored.get(key), inner) for key, inner in value.items())
    if isinstance(stored, list) and isinstance(value, list):
        return all(map(_holds, stored, value))
    return (stored is None) == (value is None) and (not isinstance(stored, int) or stored == value)
