"""Making records of Arrow's columns, straight from their buffers.

Texts, words and the items of lists are copied as they lie. They become Python's objects only where a record may be
bad, or a kept column has an unusual type.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s, ranges_joined
from tok.base.hashing import checksum, digest
from tok.corpus.kept import KeptValues
from tok.corpus.options import Reading
from tok.corpus.parsing import parse_each, parsed_at_once
from tok.corpus.records import Parsed, Records, WordLists

PLAIN_TYPES = ("string", "binary", "large_string", "large_binary")  # whose buffers can be read as they are
LIST_TYPES = ("list<", "large_list<")
MOST_IN_A_RANGE = 4096  # whole numbers that span no more are coded without a sort


def as_plain(column: Any) -> Any:
    """Return a column of texts, or of lists of them, in a type whose buffers can be read as they are."""
    import pyarrow

    if "list<" not in str(column.type):
        return column if str(column.type) in PLAIN_TYPES else column.cast("large_binary")
    is_plain = _is_list(column) and str(column.type.value_type) in PLAIN_TYPES
    return column if is_plain else column.cast(pyarrow.large_list(pyarrow.large_binary()))


def row_sizes(column: Any) -> Int64s:
    """Return the bytes of each row's text, or of its words with a space after each."""
    offsets = _offsets(column)
    return np.diff(_offsets(column.values)[offsets] + offsets if _is_list(column) else offsets)


def column_records(columns: list[Any], size: int, reading: Reading, unread: Collection[str]) -> Records:
    """Return the records in these columns, which are the plain fields and then the kept columns."""
    fields, kept = columns[: len(reading.names)], columns[len(reading.names) :]
    has_null = any(column.null_count or _items(column).null_count for column in columns)

    def parse(indices: Int64s) -> Parsed:
        parsed = None if has_null else _parse_buffers(fields, kept, indices, reading)
        if parsed is None:  # the careful way says which record is bad
            values = [_field_values(column, reading) for column in fields] + [c.to_pylist() for c in kept]
            parsed = parse_each(indices, lambda i: [column[i] for column in values], reading)
        return parsed._replace(unread=unread)

    def fingerprint() -> str:
        nulls = [column.is_null().to_pylist() for column in columns] if has_null else None
        values = [_checksums(c) if _has_plain_items(c) and not has_null else c.to_pylist() for c in kept]
        if has_null and _is_list(fields[0]):
            values.append(_items(fields[0]).is_null().to_pylist())
        return digest(list(map(_checksums, fields)), nulls, values)

    return Records(np.arange(len(columns[0])), len(columns[0]), size, parse, fingerprint)


def _parse_buffers(fields: list[Any], kept: list[Any], indices: Int64s, reading: Reading) -> Parsed | None:
    try:
        values = [_kept_values(column) for column in kept]
    except (TypeError, ValueError):  # an object, a nested list, or text that is not UTF-8
        return None
    if len(indices) < len(fields[0]):
        values = [column.take(indices) for column in values]
    if not reading.words:
        texts = [block for column in fields if (block := _texts(column, indices)) is not None]
        return parsed_at_once(indices, texts, values, reading) if len(texts) == len(fields) else None
    if not _is_list(fields[0]):
        return None
    offsets = _offsets(fields[0])
    counts = np.diff(offsets)[indices]
    words = _texts(_items(fields[0]), ranges_joined(offsets[indices] - offsets[0], counts))
    return None if words is None else parsed_at_once(indices, WordLists(words, counts), values, reading)


def _kept_values(column: Any) -> KeptValues:
    if not _has_plain_items(column):
        return KeptValues.of(column.to_pylist())
    items, lengths = _items(column), np.diff(_offsets(column))
    if "string" in str(items.type):
        if (texts := _texts(items, np.arange(len(items)))) is None:
            raise ValueError
        distinct, codes = texts.distinct()
        return KeptValues(distinct.strings(), codes, lengths)
    numbers = _numbers(items)
    least, most = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    if most - least < MOST_IN_A_RANGE:
        return KeptValues(list(range(least, most + 1)), numbers.astype(np.int32) - least, lengths)
    values, places = np.unique(numbers, return_inverse=True)
    return KeptValues(values.tolist(), places, lengths)


def _field_values(column: Any, reading: Reading) -> list[Any]:
    """Return a field's values with bytes for text, which may not be UTF-8. A text that spells words is decoded."""
    import pyarrow

    binary = pyarrow.large_binary()
    values: list[Any] = column.cast(pyarrow.large_list(binary) if _is_list(column) else binary).to_pylist()
    if reading.words and not _is_list(column):
        return [None if value is None else value.decode(errors="surrogateescape") for value in values]
    return values


def _checksums(column: Any) -> tuple[object, ...]:
    """Return the checksums of a column of texts, or of lists of texts or of whole numbers."""
    if _is_list(column):
        return _checksums(_items(column)), checksum(np.diff(_offsets(column)).view(np.uint8))
    if str(column.type) not in PLAIN_TYPES:
        return str(column.type), checksum(_numbers(column).view(np.uint8))
    offsets = _offsets(column)
    return checksum(_data(column)[offsets[0] : offsets[-1]]), checksum(np.diff(offsets).view(np.uint8))


def _is_list(column: Any) -> bool:
    return str(column.type).startswith(LIST_TYPES)


def _has_plain_items(column: Any) -> bool:
    """Tell whether a column holds lists of strings or of whole numbers."""
    return _is_list(column) and bool(re.fullmatch(r"(large_)?string|u?int\d+", str(column.type.value_type)))


def _items(column: Any) -> Any:
    """Return the items of a column's lists end to end, or any other column as it is."""
    if not _is_list(column):
        return column
    offsets = _offsets(column)
    return column.values[offsets[0] : offsets[-1]]


def _texts(column: Any, indices: Int64s) -> Texts | None:
    offsets = _offsets(column)
    return Texts.from_plain(_data(column), offsets[indices], offsets[indices + 1])


def _data(column: Any) -> Array:
    return np.frombuffer(column.buffers()[2] or b"", np.uint8)


def _numbers(column: Any) -> Array:
    return np.frombuffer(column.buffers()[1] or b"", str(column.type))[column.offset :][: len(column)]


def _offsets(column: Any) -> Int64s:
    if not len(column):  # which need not have a buffer
        return np.zeros(1, np.int64)
    dtype = np.int64 if str(column.type).startswith("large") else np.int32
    return np.frombuffer(column.buffers()[1], dtype)[column.offset :][: len(column) + 1].astype(np.int64)
