"""Whole records that a step may change, and those among them that are JSON Lines.

Rows never change: each change gives new ones. In JSON, a record that is not changed keeps its line, and in one that is,
every other member keeps its spelling.
"""

import functools
import json
from collections.abc import Mapping
from typing import Any, Protocol, Self

import msgspec

from tok.base.arrays import Int64s
from tok.corpus.fields import find_path, follow
from tok.corpus.formats.json.decoding import load, load_quickly
from tok.corpus.formats.json.lines import jsonl_records, picker_for_lines
from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, Records, as_json
from tok.corpus.sources.source import Source
from tok.stages.clean.steps.interface import JsonObject

AS_UTF8 = Reading()
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class BadRow(Exception):
    """The record at this place cannot take a change."""

    def __init__(self, place: int, cause: str, advice: str) -> None:
        self.place, self.cause, self.advice = place, cause, advice


class WholeRows(Protocol):
    """Some records with all their fields."""

    def take(self, places: Int64s) -> Self: ...

    def whole(self) -> Any:
        """Return them as `Records.whole` gives them."""

    def stored(self) -> Any:
        """Return them as a buffer, for a work file."""

    def as_records(self, source: Source, reading: Reading) -> Records:
        """Return them as their format's reader would give them. There must be some."""

    def objects(self) -> list[JsonObject]:
        """Return a new dict for each."""

    def with_objects(self, objects: Mapping[int, JsonObject]) -> Self:
        """Return them with other records at some places."""

    def with_values(
        self, field: str, texts: Mapping[int, str], added: Mapping[str, list[Any]]
    ) -> tuple[Self, list[int]]:
        """Return them with some new texts and with fields added, and the places where that replaced another value."""


class JsonRows:
    """Lines of JSON, each with its line break. They are split only if some are wanted apart."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = data

    @classmethod
    def _of_lines(cls, lines: list[bytes]) -> Self:
        rows = cls(b"\n".join([*lines, b""]))
        rows._lines = lines
        return rows

    @functools.cached_property
    def _lines(self) -> list[bytes]:
        return bytes(self._data).split(b"\n")[:-1]

    def require_objects(self) -> None:
        for place, line in enumerate(self._lines):
            if line[:1] != b"{" and not line.lstrip().startswith(b"{"):
                raise BadRow(
                    place, "the record is no object, so a step cannot change it", "Give its values names."
                )

    def take(self, places: Int64s) -> Self:
        return self._of_lines([self._lines[place] for place in places.tolist()])

    def whole(self) -> bytes | memoryview:
        return self._data

    stored = whole

    def as_records(self, source: Source, reading: Reading) -> Records:
        data = memoryview(self.whole())
        return jsonl_records(data, picker_for_lines(source.shown, data, reading), None, keep_blank=False)

    def objects(self) -> list[JsonObject]:
        return [load_quickly(memoryview(line), AS_UTF8) for line in self._lines]

    def with_objects(self, objects: Mapping[int, JsonObject]) -> Self:
        lines = list(self._lines)
        for place, new in objects.items():
            old, members = load_quickly(memoryview(lines[place]), AS_UTF8), _members(lines[place])
            same = {
                key: members[key] for key, value in new.items() if key in old and is_same(old[key], value)
            }
            try:
                _refuse_bytes(new)
                lines[place] = as_json(new | same)
            except BadRecord as bad:
                raise BadRow(place, bad.cause, "Return only values that JSON can hold.") from None
        return self._of_lines(lines)

    def with_values(
        self, field: str, texts: Mapping[int, str], added: Mapping[str, list[Any]]
    ) -> tuple[Self, list[int]]:
        lines, overwritten = list(self._lines), []
        for place in range(len(lines)) if added else texts:
            members = _members(lines[place])
            if place in texts:
                members |= _with_text(lines[place], members, field, texts[place])
            new = {name: values[place] for name, values in added.items()}
            if any(
                json.loads(bytes(members[name])) not in (None, new[name]) for name in new if name in members
            ):
                overwritten.append(place)
            lines[place] = msgspec.json.encode(members | new)
        return self._of_lines(lines), overwritten


def is_same(old: object, new: object) -> bool:
    """Tell whether a value is unchanged. 1 is not True, and NaN is NaN."""
    if type(old) is not type(new):
        return False
    if isinstance(old, dict) and isinstance(new, dict):
        return list(old) == list(new) and all(map(is_same, old.values(), new.values()))
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_same, old, new))
    return old == new or (old != old and new != new)


def _refuse_bytes(value: object) -> None:
    """Raise for bytes at any depth, which msgspec would write as base64."""
    if isinstance(value, bytes | bytearray | memoryview):
        raise BadRecord("the record cannot be written as JSON: it holds bytes, which must be decoded first")
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            _refuse_bytes(inner)


def set_text(record: JsonObject, field: str, text: str) -> str:
    """Put a text in the field from which one was read. Return the key of the member that holds it."""
    path = find_path(field, record)
    assert path
    follow(record, path[:-1])[path[-1]] = text
    return str(path[0])


def _with_text(line: bytes, members: JsonObject, field: str, text: str) -> JsonObject:
    """Return the one member that changes with the record's text."""
    if field in members:
        return {field: text}
    record = load_quickly(memoryview(line), AS_UTF8)
    key = set_text(record, field, text)
    return {key: _spelled(record[key])}


def _members(line: bytes) -> JsonObject:
    """Return each of an object's members as its JSON."""
    try:
        return _decode_members(line)
    except (msgspec.DecodeError, RecursionError):  # such as for NaN
        return {key: _spelled(value) for key, value in load(line, AS_UTF8).items()}


def _spelled(value: object) -> msgspec.Raw:
    """Return a value as JSON. Unlike msgspec, this keeps NaN and lone surrogates."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return msgspec.Raw(text.encode(errors="backslashreplace"))
