"""Picking the wanted fields out of JSON records.

A file's first records show the path to each field. With those paths a whole block is decoded at once, and only a
record that does not have them is searched again.
"""

import difflib
import functools
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.corpus.fields import (
    AmbiguousField,
    FieldPath,
    all_names,
    dotted,
    find_path,
    follow,
    listed,
    text_paths,
    unread_names,
)
from tok.corpus.findings import Finding
from tok.corpus.formats.guess import guess_field, other_way_in
from tok.corpus.formats.json.members import parse_members
from tok.corpus.formats.lines import Lines
from tok.corpus.kept import KeptValues
from tok.corpus.options import Reading
from tok.corpus.parsing import parse_each, parsed_at_once
from tok.corpus.records import MEND, UNREADABLE, BadRecord, Found, Parsed, as_json, kind_of

CHOOSE_OR_SKIP = "Choose another with {}, or pass --on-error skip to leave such records out."
BAD_JSON_CELL = "a cell of the type JSON does not hold valid JSON"
ANY_SHAPE = msgspec.json.Decoder()
TOP_OF_SHAPE = msgspec.json.Decoder(dict[str, msgspec.Raw] | str)  # it builds no nested values
_DecodeColumns = Callable[[Iterable[str | memoryview]], list[list[Any]]]


class FieldPicker:
    """The paths to the wanted fields in one file's records, as the first records in `head` show them."""

    def __init__(self, shown: str, head: Sequence[Any], reading: Reading, is_json: bool = True) -> None:
        self.reading, self._is_json = reading, is_json
        self._can_wrap = is_json and not reading.records
        self._names = [*reading.names, *reading.keep]
        self._paths: list[FieldPath | None] = [_first_path(name, head) for name in self._names]
        objects = [record for record in head if isinstance(record, dict)]
        if reading.whole_records:
            self._paths[0] = ()
        elif self._paths[0] is None and not objects and len(self._names) == 1:
            self._paths[0] = () if any(isinstance(record, str) for record in head) else None
        elif self._paths[0] is None and objects and not reading.fields:
            self._paths[0] = path = self._guess(shown, objects)
            self._names[0] = dotted(path)
        self.finding = Finding(self._names[0]) if self._paths[0] and not reading.fields else None
        width = len(reading.names)
        self._texts = _column_decoder(tuple(self._paths[:width]), str)
        last_keys = [str(path[-1]) for path in self._paths[:width] if path]
        self._keys = _native.Texts.from_strings(last_keys) if self._texts and last_keys else None
        self._kept = _column_decoder(tuple(self._paths[width:]), Any)
        top_keys = [path[0] for path in self._paths if path and len(path) == 1 and isinstance(path[0], str)]
        is_flat = len(set(top_keys)) == len(self._paths) and bool(reading.keep or reading.words)
        self._members = top_keys if is_flat else None  # the keys, where the core can pick all that is read
        self._wanted = reading.wanted_names(self._paths)
        self._decode_shape = ANY_SHAPE.decode if "." in "".join(self._wanted) else TOP_OF_SHAPE.decode
        self._last_unread: tuple[list[str], Collection[str]] = [], ()  # a block's shapes, and what they give

    def _guess(self, shown: str, objects: list[dict[Any, Any]]) -> FieldPath:
        paths = dict.fromkeys(path for record in objects for path in text_paths(record))
        candidates = [path for path in paths if path not in self._paths]
        names = [str(key) for record in objects for key in record] + [dotted(path) for path in paths]
        return guess_field(shown, candidates, objects, names, self._can_wrap)

    def parse_records(self, indices: Int64s, record_at: Callable[[int], Any]) -> Parsed:
        """Parse the records one at a time, with a fault for each bad one."""
        seen = []

        def values_at(index: int) -> Iterator[Any]:
            seen.append(record_at(index))
            return self._values_of(seen[-1])

        parsed = parse_each(indices, values_at, self.reading)
        return (
            parsed if self.reading.whole_records else parsed._replace(unread=unread_names(seen, self._wanted))
        )

    def _values_of(self, record: Any) -> Iterator[Any]:
        """Yield one record's fields, and then its kept columns."""
        if record is UNREADABLE:
            raise BadRecord(BAD_JSON_CELL)
        for index, (name, path) in enumerate(zip(self._names, self._paths, strict=True)):
            if index == 0 and self.reading.whole_records:
                yield as_json(record)
                continue
            if isinstance(record, str | bytes) and len(self._names) == 1:
                yield record
                continue
            try:
                yield follow(record, path or None)
            except (LookupError, TypeError):
                yield follow(record, self._path_in(record, name))

    def _path_in(self, record: Any, name: str) -> FieldPath:
        """Return the path to a field in a record that differs from the first ones."""
        try:
            path = find_path(name, record)
        except AmbiguousField as error:
            raise BadRecord(str(error), "Give --field the exact name.") from None
        if path is not None:
            return path
        if not isinstance(record, dict):
            advice = "If the file is one JSON array, pass --format json; to leave such records out, --on-error skip."
            raise BadRecord(
                f"the record is {kind_of(record)}, not an object or a string",
                advice if self._is_json else MEND,
            )
        names = list(map(str, record))
        if close := difflib.get_close_matches(name, names, 1, 0.8):
            advice = f"Did you mean {self.reading.flag_of(name)} {close[0]!r}?"
        elif name == self.reading.tags:
            advice = "Choose another with --tags, or shard words that have no tags apart, with --words."
        else:
            advice = other_way_in([record], names, self._can_wrap) or CHOOSE_OR_SKIP.format(
                self.reading.flag_of(name)
            )
        raise BadRecord(f"the record has no field {name!r}; its fields are {listed(names)}", advice)

    def parse_block(self, lines: Lines, indices: Int64s) -> Parsed | None:
        """Parse those lines all at once. Return None unless each of them is one good record."""
        if self._members and (parsed := parse_members(lines, indices, self._members, self.reading)):
            return parsed._replace(unread=unread_names([dict.fromkeys(parsed.unread)], self._wanted))
        if self.reading.whole_records or self.reading.words or not self._texts or not self._kept:
            return None
        data, starts, ends = lines.data, lines.starts[indices], lines.ends[indices]
        if not (outline := _native.outline(data, starts, ends, self._keys)):
            return None
        # The core has replaced each string with its number in the record, so many records have the same shape.
        strings, shapes, shape_of, firsts = outline
        kept = []
        try:
            distinct = shapes.strings()
            places, unread = self._texts(distinct), self._unread_in(distinct)
            if self.reading.keep:
                records = map(data.__getitem__, map(slice, starts.tolist(), ends.tolist()))
                kept = list(map(KeptValues.of, self._kept(records)))
        except (msgspec.DecodeError, RecursionError, TypeError):  # the last is for an object in a kept column
            return None
        if len(strings) == len(starts):  # each record has just one string
            texts = [strings] * len(places)
        else:
            chosen = [firsts + np.fromiter(map(int, place), np.int64)[shape_of] for place in places]
            texts = list(map(strings.take, chosen))
        parsed = parsed_at_once(indices, texts, kept, self.reading)
        return parsed and parsed._replace(unread=unread)

    def _unread_in(self, shapes: list[str]) -> Collection[str]:
        last_shapes, unread = self._last_unread
        if shapes != last_shapes:
            unread = frozenset(unread_names(map(self._decode_shape, shapes), self._wanted))
            self._last_unread = shapes, unread
        return unread


def as_object(record: Any, reading: Reading) -> Any:
    """Return the record as an object. One that is only its text gets a field for that."""
    text = record.decode() if isinstance(record, bytes) else record
    return {reading.names[0]: text} if isinstance(text, str) else record


def look_up(records: list[Any], reading: Reading) -> Found:
    """Return what the records have in the fields that --where names."""

    def names(index: int) -> list[str]:
        return all_names(records[index])

    return Found([_values_at(condition.field, records) for condition in reading.where], names)


def _values_at(field: str, records: list[Any]) -> list[Any]:
    values = []
    exact: FieldPath | None = None  # the last path that was spelled as the field is
    for record in records:
        try:
            values.append(follow(record, exact))
        except (LookupError, TypeError):
            path = _first_path(field, [record])
            if not path:
                values.append(UNREADABLE if record is UNREADABLE else None)
                continue
            values.append(follow(record, path))
            if dotted(path) == field and not field[0].isdecimal():
                exact = path
    return values


def _first_path(name: str, head: Sequence[Any]) -> FieldPath | None:
    """Return the path to a field in these records, preferring one that is spelled exactly as `name`."""
    paths = []
    for record in head:
        try:
            paths.append(find_path(name, record))
        except AmbiguousField:
            continue
    found = [path for path in paths if path is not None]
    return min(found, key=lambda path: dotted(path) != name, default=None)


@functools.lru_cache(maxsize=64)
def _column_decoder(paths: tuple[FieldPath | None, ...], kind: Any) -> _DecodeColumns | None:
    """Return a function that decodes just those paths of records into a column of `kind` each, if msgspec can."""
    if paths == ((),):
        whole = msgspec.json.Decoder(kind)
        return lambda records: [list(map(whole.decode, records))]
    if any(not path or any(isinstance(step, int) for step in path) for path in paths):
        return None
    attributes: list[list[str]] = [[] for _ in paths]

    def type_of(members: list[tuple[int, Any]]) -> Any:
        """Return the type to decode a value as, given the index and the rest of each path that leads into it."""
        if any(not path for _, path in members):
            if len(members) > 1:
                raise ValueError("one path lies inside another")
            return kind
        keys = list(dict.fromkeys(path[0] for _, path in members))
        for index, path in members:
            attributes[index].append(f"f{keys.index(path[0])}")  # a key need not be a name in Python
        inner = [type_of([(i, path[1:]) for i, path in members if path[0] == key]) for key in keys]
        names = {f"f{i}": key for i, key in enumerate(keys)}
        return msgspec.defstruct("Record", list(zip(names, inner, strict=True)), rename=names, gc=False)

    try:
        decoder = msgspec.json.Decoder(type_of(list(enumerate(paths))))
    except ValueError:  # also for a key that msgspec cannot match, such as one with a quote
        return None
    getters = [operator.attrgetter(".".join(path)) for path in attributes]

    def pick(records: Iterable[str | memoryview]) -> list[list[Any]]:
        decoded = list(map(decoder.decode, records))
        return [list(map(getter, decoded)) for getter in getters]

    return pick
