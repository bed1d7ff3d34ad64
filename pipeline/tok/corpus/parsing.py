"""Checking the values that a reader has found in records, and gathering them by field.

A field is text or, with --words, a list of words. A kept column is a number, a label or a list of those. Every format
comes here, so they all refuse the same records in the same words.
"""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.sizes import counted
from tok.corpus.kept import KeptValues
from tok.corpus.options import Reading
from tok.corpus.records import (
    MEND,
    BadRecord,
    Fault,
    HoldsNoDocument,
    NoDocument,
    Parsed,
    WordLists,
    decoded,
    kind_of,
    texts_of,
)
from tok.corpus.spelled_lists import spelled_list

FOR_WORDS = (
    "If it is a list of words, pass --words; `tok shard --tags NAME` reads a tag for each of them too."
)


def parse_each(indices: Int64s, values_of: Callable[[int], Iterable[Any]], reading: Reading) -> Parsed:
    """Parse records one at a time, with a fault for each bad one.

    `values_of` gives a record's fields, and then its kept columns.
    """
    names = reading.names
    checks: list[Callable[[Any], Any]] = [
        functools.partial(_as_words if reading.words else _as_text, name, reading=reading) for name in names
    ]
    checks += [functools.partial(_as_kept, name, reading=reading, known=set()) for name in reading.keep]
    tags = len(names) + reading.keep.index(reading.tags) if reading.tags else None
    good, faults, no_documents = [], [], []
    columns: list[list[Any]] = [[] for _ in checks]
    for index in indices.tolist():
        try:
            row = [check(value) for check, value in zip(checks, list(values_of(index)), strict=True)]
            if tags is not None and len(row[tags]) != len(row[0]):
                words, given = counted(len(row[0]), "word"), counted(len(row[tags]), "tag")
                raise BadRecord(f"{names[0]!r} has {words}, but {reading.tags!r} has {given}")
        except HoldsNoDocument as nothing:
            no_documents.append(NoDocument(index, *nothing.args))
            continue
        except BadRecord as bad:
            faults.append(Fault(index, bad.cause, bad.advice))
            continue
        good.append(index)
        for column, value in zip(columns, row, strict=True):
            column.append(value)
    indices, kept = np.array(good, np.int64), list(map(KeptValues.of, columns[len(names) :]))
    parsed = Parsed(indices, [], kept, faults, no_documents=no_documents)
    if not reading.words:
        return parsed._replace(texts=list(map(texts_of, columns[: len(names)])))
    counts = np.fromiter(map(len, columns[0]), np.int64, len(good))
    texts = Texts.from_strings(itertools.chain.from_iterable(columns[0]))
    return parsed._replace(texts=[texts.joined(counts)], words=WordLists(texts, counts))


def parsed_at_once(
    indices: Int64s, fields: list[Texts] | WordLists, kept: list[KeptValues], reading: Reading
) -> Parsed | None:
    """Return records that a reader has taken a column at a time, or None if `parse_each` must name a bad one."""
    try:
        for name, column in zip(reading.keep, kept, strict=True):
            for value in column.values:
                _as_label(name, value)
    except BadRecord:
        return None
    if not isinstance(fields, WordLists):
        return Parsed(indices, fields, kept)
    if reading.tags:
        lengths = kept[reading.keep.index(reading.tags)].lengths
        if lengths is None or not np.array_equal(lengths, fields.counts):
            return None
    return Parsed(indices, [fields.texts.joined(fields.counts)], kept, words=fields)


def _as_text(name: str, value: object, reading: Reading) -> bytes:
    if isinstance(value, bytes):
        decoded(value, reading)
        return value
    subject = f"the field {name!r}" if reading.fields else "the text"
    if not isinstance(value, str):
        advice = MEND if value is None else "Choose a field of text with --field, or pass --on-error skip."
        if isinstance(value, list) and value and isinstance(value[0], str):
            advice = f"{FOR_WORDS} {advice}"
        raise BadRecord(f"{subject} is {kind_of(value)}, not a string", advice)
    try:
        return value.encode()
    except UnicodeEncodeError as error:
        raise BadRecord(f"{subject} holds a lone surrogate (U+{ord(value[error.start]):04X})") from None


def _as_words(name: str, value: object, reading: Reading) -> list[str]:
    words = as_list(name, value, "words")
    try:
        "".join(words).encode()
        return words
    except (TypeError, UnicodeEncodeError):
        for number, word in enumerate(words, 1):
            if not isinstance(word, str | bytes):
                raise BadRecord(f"word {number} of {name!r} is {kind_of(word)}, not a string") from None
        return [_as_text(name, word, reading).decode() for word in words]


def as_list(name: str, value: Any, of_what: str) -> list[Any]:
    """Return the list that a value is or spells."""
    items = spelled_list(value) if isinstance(value, str) else _plain(value)
    if isinstance(items, list):
        return items
    if not isinstance(value, str):
        raise BadRecord(f"the field {name!r} is {kind_of(value)}, not a list of {of_what}")
    raise BadRecord(
        f"the field {name!r} is the text {value[:40]!r}, not a list of {of_what}",
        'Write it as a whole list, such as ["a", "b"], or pass --on-error skip to leave such records out.',
    )


def _plain(value: Any) -> Any:
    """Return a tuple, or one of numpy's arrays or numbers, as JSON would have given it."""
    if isinstance(value, tuple):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _as_kept(name: str, value: object, reading: Reading, known: set[object]) -> object:
    """Return the value of a kept column, after checking it. `known` gathers the items that have passed."""
    value = as_list(name, value, "tags") if name == reading.tags else _plain(value)
    if not isinstance(value, list):
        return _as_label(name, value)
    if not set(map(type, value)) <= {str, int, float, bool} or not known.issuperset(value):
        value = [_as_label(name, _plain(item), number) for number, item in enumerate(value, 1)]
        known.update(value)
    return value


def _as_label(name: str, value: object, item: int = 0) -> object:
    """Return a value, or that item of a list, after checking that it is a number or a label."""
    if isinstance(value, int | float) or (isinstance(value, str) and value.strip()):
        if isinstance(value, str) and not value.isprintable():
            _as_text(name, value, Reading(fields=(name,)))  # which refuses a lone surrogate
        return value
    subject = f"item {item} of {name!r}" if item else f"the kept column {name!r}"
    if isinstance(value, str):
        raise BadRecord(f"{subject} is empty")
    raise BadRecord(f"{subject} is {kind_of(value)}, not a number or a label")
