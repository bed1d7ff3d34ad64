"""JSON Lines and JSON arrays.

The core lifts the strings out of a block, and msgspec parses the few distinct shapes that are left. A block
that either refuses is read again a line at a time with `json`, which accepts NaN and names the bad line.
"""

import difflib
import functools
import json
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.corpus.fields import (
    AmbiguousField,
    FieldPath,
    dotted,
    find_path,
    listed,
    no_default_field,
    text_paths,
)
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.records import BadRecord, Parsed, Records, as_kept, decoded, kind_of, parse_each
from tok.corpus.text import check_sizes

HEAD_RECORDS = 16  # which decide a file's field names
HEAD_BYTES = 1 << 16
FILLED_LINE = re.compile(rb"\S[^\r\n]*")

Picker = Callable[[Iterable[str | memoryview]], list[list[Any]]]


class JsonLayout:
    """Where a file's records have the wanted fields, as its first records show."""

    def __init__(self, shown: str, head: Sequence[Any], reading: Reading) -> None:
        self._reading = reading
        self._names = [*reading.names, *reading.keep]
        self._paths: list[FieldPath | None] = [_first_path(name, head) for name in self._names]
        objects = [record for record in head if isinstance(record, dict)]
        if self._paths[0] is None and not objects and len(self._names) == 1:
            self._paths[0] = () if any(isinstance(record, str) for record in head) else None
        elif self._paths[0] is None and objects and not reading.fields:
            paths = dict.fromkeys(path for record in objects for path in text_paths(record))
            candidates = [path for path in paths if path not in self._paths]
            if len(candidates) != 1:
                keys = [key for record in objects for key in record]
                raise no_default_field(shown, list(dict.fromkeys([*keys, *map(dotted, paths)])))
            self._paths[0], self._names[0] = candidates[0], dotted(candidates[0])
        width = len(reading.names)
        self._texts = _picker(tuple(self._paths[:width]), str)
        self._kept = _picker(tuple(self._paths[width:]), Any)

    def values_of(self, record: Any) -> Iterator[Any]:
        for name, path in zip(self._names, self._paths, strict=True):
            if isinstance(record, str | bytes) and len(self._names) == 1:
                yield record
                continue
            try:
                yield _follow(record, path or None)
            except (LookupError, TypeError):
                yield _follow(record, self._path_in(record, name))

    def _path_in(self, record: Any, name: str) -> FieldPath:
        try:
            path = find_path(name, record)
        except AmbiguousField as error:
            raise BadRecord(str(error), "Give --field the exact name.") from None
        if path is not None:
            return path
        if not isinstance(record, dict):
            advice = "If the file is one JSON array, pass --format json; to leave such records out, --on-error skip."
            raise BadRecord(f"the record is {kind_of(record)}, not an object or a string", advice)
        raise BadRecord(
            f"the record has no field {name!r}; its fields are {listed(list(record))}",
            f"Did you mean --field {close[0]!r}?"
            if (close := difflib.get_close_matches(name, list(map(str, record)), 1, 0.8))
            else "Choose another with --field, or pass --on-error skip to leave such records out.",
        )

    def parse_block(self, data: memoryview, starts: Int64s, ends: Int64s, indices: Int64s) -> Parsed | None:
        """None unless each of these lines is one good record."""
        if not self._texts or not self._kept or not (outline := _native.outline(data, starts, ends)):
            return None
        strings, shapes, shape_of, firsts = outline
        kept = []
        try:
            places = self._texts(shapes.strings())
            if self._reading.keep:
                lines = map(data.__getitem__, map(slice, starts.tolist(), ends.tolist()))
                for name, values in zip(self._reading.keep, self._kept(lines), strict=True):
                    kept.append([as_kept(name, value) for value in values])
        except (msgspec.DecodeError, RecursionError, BadRecord):
            return None
        if len(strings) == len(starts):  # each record's only string
            return Parsed(indices, [strings] * len(places), kept)
        chosen = (firsts + np.fromiter(map(int, place), np.int64)[shape_of] for place in places)
        return Parsed(indices, list(map(strings.take, chosen)), kept)


def _first_path(name: str, head: Sequence[Any]) -> FieldPath | None:
    paths = []
    for record in head:
        try:
            paths.append(find_path(name, record))
        except AmbiguousField:
            continue
    found = [path for path in paths if path is not None]
    return min(found, key=lambda path: dotted(path) != name, default=None)


def _follow(record: Any, path: FieldPath | None) -> Any:
    if path is None:
        raise LookupError
    for step in path:
        if isinstance(record, str):
            raise TypeError
        record = record[step]
    return record


@functools.lru_cache(maxsize=64)
def _picker(paths: tuple[FieldPath | None, ...], kind: Any) -> Picker | None:
    """Decodes only those paths of each record, as `kind`, into a column each. None if msgspec cannot."""
    if paths == ((),):
        whole = msgspec.json.Decoder(kind)
        return lambda records: [list(map(whole.decode, records))]
    if any(not path or any(isinstance(step, int) for step in path) for path in paths):
        return None
    attributes: list[list[str]] = [[] for _ in paths]

    def type_of(members: list[tuple[int, Any]]) -> Any:
        if any(not path for _, path in members):
            if len(members) > 1:
                raise ValueError("one path lies inside another")
            return kind
        keys = list(dict.fromkeys(path[0] for _, path in members))
        for index, path in members:
            attributes[index].append(f"f{keys.index(path[0])}")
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


def _load(line: bytes, reading: Reading) -> Any:
    try:
        return _DECODER.decode(decoded(line, reading))
    except json.JSONDecodeError as error:
        raise BadRecord(f"invalid JSON: {error.msg.removesuffix(' at')} at column {error.colno}") from None
    except RecursionError:
        raise BadRecord("the JSON is nested deeper than the limit of about 1,000 levels") from None


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # int() refuses very long ones


_DECODER = json.JSONDecoder(parse_int=_integer)


def layout_of_lines(shown: str, data: memoryview, reading: Reading) -> JsonLayout:
    head: list[Any] = []
    wanted, first = {*reading.names, *reading.keep}, 0
    for number, line in enumerate(FILLED_LINE.finditer(data)):
        first = first if number else line.start()
        if len(head) == HEAD_RECORDS or (head and line.end() - first > HEAD_BYTES):
            break
        text = data[line.start() : line.end()]
        if len(text) > HEAD_BYTES and not reading.fields and _has_default_field(text):
            head.append({DEFAULT_FIELD: ""})  # spares decoding a huge first document twice
            continue
        try:
            head.append(_load(bytes(text), reading))
        except BadRecord:
            continue
        if isinstance(head[-1], dict) and head[-1].keys() >= wanted:  # exact names cannot be bettered
            return _exact_layout(reading)
    return JsonLayout(shown, head, reading)


@functools.lru_cache(maxsize=16)
def _exact_layout(reading: Reading) -> JsonLayout:
    return JsonLayout("", [dict.fromkeys((*reading.names, *reading.keep))], reading)


def _has_default_field(line: memoryview) -> bool:
    try:
        return DEFAULT_FIELD in msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return False


def jsonl_records(
    data: memoryview, layout: JsonLayout, reading: Reading, keep_blank: bool = False
) -> Records:
    starts, ends, lines, line_count = _native.split_lines(data, keep_blank)
    check_sizes(len(data), starts, ends, lines, reading)

    def parse(indices: Int64s) -> Parsed:
        return layout.parse_block(data, starts[indices], ends[indices], indices) or parse_each(
            indices, lambda i: layout.values_of(_load(bytes(data[starts[i] : ends[i]]), reading)), reading
        )

    return Records(lines, line_count, len(data), parse, lambda: checksum(data))


def array_elements(shown: str, data: bytes, reading: Reading) -> tuple[list[Any], list[int], list[int]]:
    """The elements of a JSON array, the line (from 0) on which each starts, and their sizes."""
    try:
        text = decoded(data, reading).replace("\r\n", "\n").replace("\r", "\n")
    except BadRecord as bad:
        line = len((data.decode(errors="replace").partition("\ufffd")[0] + ".").encode().splitlines())
        raise TokError(f"{shown}:{line}: {bad.cause}", bad.advice) from None
    skip = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]
    elements: list[Any] = []
    lines, sizes = [], []
    line, counted, at = 0, 0, skip(text, text.index("[") + 1).end()
    try:
        while not (text.startswith("]", at) and not elements):
            line, counted = line + text.count("\n", counted, at), at
            element, end = _DECODER.raw_decode(text, at)
            elements.append(element)
            lines.append(line)
            sizes.append(end - at)
            if not text.startswith(",", at := skip(text, end).end()):
                break
            at = skip(text, at + 1).end()
        if text[at:].strip() != "]":
            raise json.JSONDecodeError("Expecting ',' or the array's end", text, at)
    except json.JSONDecodeError as error:
        raise TokError(
            f"{shown}:{error.lineno}: invalid JSON: {error.msg.removesuffix(' at')} at column {error.colno}",
            "Mend the file; if each of its lines is a record, pass --format jsonl.",
        ) from None
    except RecursionError:
        raise TokError(
            f"{shown}:{line + 1}: the JSON is nested deeper than the limit of about 1,000 levels",
            "Mend the file.",
        ) from None
    return elements, lines, sizes


def element_records(
    elements: list[Any], lines: list[int], line_count: int, size: int, layout: JsonLayout, reading: Reading
) -> Records:
    return Records(
        np.array(lines, np.int64),
        line_count,
        size,
        lambda indices: parse_each(indices, lambda i: layout.values_of(elements[i]), reading),
        lambda: checksum(json.dumps([elements, lines], default=repr).encode()),
    )
