"""A table's rows as the records that JSON Lines would give.

Two things differ in Arrow. A struct has every member in every row, with null where the record lacked one. And a
column of the type `arrow.json`, which `datasets` uses for values that differ in shape, holds them as JSON text.
"""

import json
from collections.abc import Callable
from typing import Any

from tok.corpus.records import UNREADABLE

JSON_TYPE = "arrow.json"
Convert = Callable[[Any], Any]


def holds_json(field: Any) -> bool:
    """Tell whether a column is of that type, or has it anywhere inside."""
    return is_json(field) or any(map(holds_json, _members(field)))


def records_of(batch: Any) -> list[Any]:
    """Return a dict for each row, or UNREADABLE for one whose JSON is not valid."""
    convert = _of_struct(list(batch.schema))
    records = []
    for row in batch.to_pylist():
        try:
            records.append(convert(row))
        except (ValueError, RecursionError):
            records.append(UNREADABLE)
    return records


def features_in(schema: Any) -> Any:
    """Return the features that `datasets` wrote into a schema, such as the names of classes, or None."""
    try:
        return json.loads(schema.metadata[b"huggingface"])["info"]["features"]
    except (AttributeError, LookupError, TypeError, ValueError):
        return None


def without_nulls(value: Any) -> Any:
    """Return a record of a streamed data set, which has no schema, without the null members that Arrow gave it.

    `records_of` does not use this, since the schema spares it a look at every value: with this, it took 1.2 times as
    long on conversations, and 4.6 times on lists of ids.
    """
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def is_json(field: Any) -> bool:
    """Tell whether a field holds JSON text. A pyarrow that does not know the type leaves its name in the metadata."""
    name = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return str(getattr(field.type, "extension_name", name)) == JSON_TYPE


def _members(field: Any) -> list[Any]:
    return [field.type.field(index) for index in range(field.type.num_fields)]


def _converter(field: Any) -> Convert | None:
    """Return the function that makes a field's value what JSON would give, or None where it is so already."""
    members = _members(field)
    if is_json(field):
        return json.loads
    if str(field.type).startswith("struct"):
        return _of_struct(members)
    if str(field.type).startswith("map"):
        return _of_map(_converter(field.type.item_field))
    of_item = _converter(members[0]) if len(members) == 1 else None  # a list has one member
    if of_item:
        return lambda items: [None if item is None else of_item(item) for item in items]
    return None


def _of_struct(members: list[Any]) -> Convert:
    converters = {member.name: convert for member in members if (convert := _converter(member))}
    return lambda row: {
        key: converters[key](value) if key in converters else value
        for key, value in row.items()
        if value is not None
    }


def _of_map(of_value: Convert | None) -> Convert:
    return lambda pairs: {
        key: of_value(value) if of_value and value is not None else value for key, value in pairs
    }
