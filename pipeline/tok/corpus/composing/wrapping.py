"""Giving a chunk's records the fields that --compose makes.

The format's reader is asked only for the records as they are stored. This wraps its chunk, and picks the fields that
are read, kept and tested out of the composed record. So every format, and every command, composes in the same way.
"""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any

from tok.base.arrays import Int64s
from tok.corpus.composing.filling import Composer
from tok.corpus.composing.lookup import OR_SKIP, lacking, path_to, value_at
from tok.corpus.compositions import composition_of, is_within, stored_name
from tok.corpus.fields import FieldPath, all_names, dotted, folded, listed, unread_names
from tok.corpus.findings import Finding
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.parsing import as_list, parse_each
from tok.corpus.records import UNREADABLE, BadRecord, Found, Parsed, Records, as_json, as_json_lines

RecordAt = Callable[[int], Any]  # gives the record with that index, or raises BadRecord


def with_composed(records: Records, reading: Reading) -> Records:
    """Return the same records with the composed fields. They must have been read with `reading.for_readers()`."""
    if not reading.compose or not (records.stored or reading.sides):  # a blank block has no format
        return records
    return records._replace(
        parse=functools.partial(_parse_pairs if reading.sides else _parse, records, reading),
        lookup=functools.partial(_look_up, records, reading),
        whole=records.whole or functools.partial(_whole_pairs, records, reading),
        finding=_finding(records, reading),
    )


def _stored(records: Records, reading: Reading, indices: Int64s) -> RecordAt:
    """Return the function that gives any of those records as it is stored, with a bare string as its `text`."""
    stored = records.stored
    if stored is None:
        return functools.partial(_pair_at, _pairs(records.parse(indices), reading))
    if records.prepare:
        records.prepare(indices)

    def record_at(index: int) -> Any:
        record = stored(index)
        return {DEFAULT_FIELD: record} if isinstance(record, (str, bytes)) else record

    return record_at


def _parse(records: Records, reading: Reading, indices: Int64s) -> Parsed:
    spelled = set(map(folded, records.spelled_lists))
    lists = [name for name in reading.keep if folded(stored_name(name, reading.compose)) in spelled]
    return _parse_with(_stored(records, reading, indices), reading, indices, lists)


def _parse_with(
    record_at: RecordAt, reading: Reading, indices: Int64s, lists: Collection[str] = ()
) -> Parsed:
    """Compose and parse the records. `lists` names the kept columns whose texts spell lists."""
    composer, picker = Composer(reading.compose, reading), _Picker(reading)
    names = reading.keep if reading.whole_records else (*reading.names, *reading.keep)
    seen: list[dict[str, Any]] = []

    def values_of(index: int) -> Iterator[Any]:
        record = record_at(index)
        composed, rest = composer.compose(record)
        rest |= composed
        if reading.whole_records:
            yield as_json(rest)
        else:
            seen.append(rest)
        for name in names:
            value = picker.value_of(name, record, composed)
            yield as_list(name, value, "labels") if name in lists else value

    parsed = parse_each(indices, values_of, reading)
    for condition in reading.where if len(parsed.indices) else ():
        if condition.field.isdecimal():  # a column that is tested by its number is read too
            with contextlib.suppress(BadRecord):
                picker.value_of(condition.field, record_at(int(parsed.indices[0])), {})
    return parsed._replace(unread=unread_names(seen, reading.wanted_names() | picker.found_names))


class _Picker:
    """Finds the fields that --field, --keep and --where name: among the composed ones, or else in the record."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._is_composed = functools.cache(lambda name: composition_of(name, reading.compose) is not None)
        self.found_names: set[str] = set()  # of the fields that were named otherwise, such as by a number

    def value_of(self, name: str, record: Any, composed: dict[str, Any]) -> Any:
        holder = composed if self._is_composed(name) else record
        if isinstance(holder, dict) and name in holder:
            return holder[name]
        path: FieldPath | None = path_to(name, holder)
        if path is None:
            raise lacking(name, holder, self._advice(name), also=composed)
        self.found_names.add(folded(dotted(path)))
        return value_at(holder, path)

    def _advice(self, name: str) -> str:
        if name in self._reading.keep or self._reading.fields:
            return f"Name one of its fields, {OR_SKIP}"
        return "Choose what to read with --field; if these are conversations, pass --chat to `tok shard`."


def _look_up(records: Records, reading: Reading, indices: Int64s) -> Found:
    """Return what --where tests. Only the templates that it needs are filled, so the others may lack their fields."""
    makers = [composition_of(condition.field, reading.compose) for condition in reading.where]
    own = records.lookup(indices) if records.lookup and not all(makers) else None
    own_columns = iter(own.values if own else ())
    columns: list[list[Any]] = [[None] * len(indices) if maker else next(own_columns) for maker in makers]
    if own and not any(makers):
        return Found(columns, lambda at: [*own.names(at), *(one.name for one in reading.compose)])
    composer = Composer(list(dict.fromkeys(filter(None, makers))), reading)
    record_at = _stored(records, reading, indices)
    for at, index in enumerate(indices.tolist()):
        try:
            composed, _ = composer.compose(record_at(index))
            for condition, maker, column in zip(reading.where, makers, columns, strict=True):
                if maker:
                    column[at] = _tested_value(condition.field, composed)
        except BadRecord:  # it goes on to be parsed, which reports it
            for column in columns:
                column[at] = UNREADABLE

    def names(at: int) -> list[str]:
        record = record_at(int(indices[at]))
        return [*all_names(record), *all_names(composer.compose(record)[0])]

    return Found(columns, names)


def _tested_value(field: str, composed: dict[str, Any]) -> Any:
    """Return a composed value, or None if it is missing for a condition, as an empty cell is."""
    path = (field,) if field in composed else path_to(field, composed)
    value = value_at(composed, path) if path else None
    return None if isinstance(value, str) and not value.strip() else value


def _pairs(parsed: Parsed, reading: Reading) -> dict[int, dict[str, str]]:
    """Return the good lines of paired files as records, by their indices."""
    rows = zip(*(texts.strings() for texts in parsed.texts), strict=True)
    pairs = (dict(zip(reading.sides, row, strict=True)) for row in rows)
    return dict(zip(parsed.indices.tolist(), pairs, strict=True))


def _pair_at(pairs: dict[int, dict[str, str]], index: int) -> dict[str, str]:
    if index not in pairs:
        raise BadRecord("one of the paired lines is bad")
    return pairs[index]


def _parse_pairs(records: Records, reading: Reading, indices: Int64s) -> Parsed:
    """Compose the lines of paired files. Their reader's own faults are kept, since those say which file is bad."""
    lines = records.parse(indices)
    parsed = _parse_with(_pairs(lines, reading).__getitem__, reading, lines.indices)
    return parsed._replace(
        faults=sorted([*lines.faults, *parsed.faults]), unread=[*lines.unread, *parsed.unread]
    )


def _whole_pairs(records: Records, reading: Reading, indices: Int64s) -> bytes:
    return as_json_lines(_pairs(records.parse(indices), reading).values())


def _finding(records: Records, reading: Reading) -> Finding | None:
    """Return the reader's finding, with the composed field that is read by default, and any that seem a mistake."""
    doubts = [records.finding.doubt] if records.finding and records.finding.doubt else []
    doubts += _forgotten_braces(records, reading)
    field = ""
    if not reading.whole_records:  # otherwise the stage knows what it reads of a record, and names the rest
        used = (*reading.names, *reading.kept_or_tested)
        if idle := [one.name for one in reading.compose if not any(is_within(n, one.name) for n in used)]:
            doubts.append(
                f"--compose makes {listed(idle)}, which nothing reads; --field chooses what is read."
            )
        if not reading.fields and reading.names != (DEFAULT_FIELD,):
            field = reading.names[0]
    note = records.finding.note if records.finding else ""
    return Finding(field, " ".join(doubts), "composed", note) if field or doubts or note else None


def _forgotten_braces(records: Records, reading: Reading) -> list[str]:
    """Return a warning for each template that is just the name of a field, as in `text=body`."""
    constants = [one for one in reading.compose if not one.parts.fields]
    if not constants or not len(records.lines):
        return []
    try:
        names = reading.sides if records.stored is None else all_names(records.stored(0))
    except BadRecord:
        return []
    return [
        f"--compose '{one}' gives every record that very text; for the field's value, write {{{one.template}}}."
        for one in constants
        if folded(one.template) in map(folded, names)
    ]
