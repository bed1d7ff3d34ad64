"""`--by FIELD`: sorting a block's documents into groups, one for each value of a field.

The readers look up every field that a condition names. So the field goes to them as a condition that all records
meet, and is found in each format just as --where finds it.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.corpus.conditions import NUMBER, YES, Answer, Condition
from tok.corpus.options import Reading
from tok.corpus.reading.reader import BadLine
from tok.corpus.records import UNREADABLE, BadRecord, Fault, Records, kind_of
from tok.corpus.selection.splits import Corpus

MOST_VALUES = 1000
LONGEST_VALUE = 200  # characters
CHOOSE_ANOTHER = "Name a field that many documents share, such as a language or a source"


class Group(NamedTuple):
    """The documents that have one value."""

    value: str | int | float | bool | None  # None if they have none, or without --by
    is_boolean: bool = False  # as a key, True would otherwise be the same as 1

    def rank(self) -> tuple[int, float, str]:
        """Return its place among the rows. Text that spells a number, as in CSV, is ordered as that number."""
        value = self.value
        if value is None:
            return 3, 0, ""
        if not isinstance(value, str):
            return 0 if self.is_boolean else 1, value, ""
        return (1, float(value), value) if NUMBER.fullmatch(value) else (2, 0, value)


NO_VALUE = Group(None)


class AnyValue(Condition, frozen=True):
    """The condition that every record meets."""

    def test(self, value: object) -> Answer:
        return YES


def grouped_by(field: str | None, corpus: Corpus) -> Corpus:
    """Return the corpus with readers that look that field up, after those that --where names."""
    if field is None:
        return corpus
    where = (*corpus.reading.where, AnyValue(field, "in", ()))
    return replace(corpus, reading=msgspec.structs.replace(corpus.reading, where=where))


class BlockValues:
    """What the records of one block have in the field. `reading` is that of `grouped_by`.

    Make it before the records are parsed, since that frees the input of a very long document.
    """

    def __init__(self, records: Records, reading: Reading) -> None:
        self._field = reading.where[-1].field
        self._values: list[Any] = []
        self.field_names: list[str] = []  # of the first good record
        if records.lookup:  # a blank block has no format
            found = records.lookup(np.arange(len(records.lines)))
            self._values = found.values[-1]
            good = (index for index, value in enumerate(self._values) if value is not UNREADABLE)
            self.field_names = next(map(found.names, good), [])
        self.records = records
        if len(reading.where) == 1 and records.parse_any:  # without --where, there is nothing to test
            self.records = records._replace(parse=records.parse_any)

    def groups(self, indices: Int64s) -> dict[Group, Int64s]:
        """Return the groups of those records, each with the places of its members in `indices`."""
        members = defaultdict(list)
        for place, index in enumerate(indices.tolist()):
            try:
                members[_group_of(self._values[index], self._field)].append(place)
            except BadRecord as bad:
                raise BadLine(self.records.placed(Fault(index, bad.cause, bad.advice))) from None
        return {group: np.array(places) for group, places in members.items()}


def _group_of(value: Any, field: str) -> Group:
    if getattr(value, "ndim", None) == 0:  # numpy's scalars
        value = value.item()
    if value is None or value is UNREADABLE or (isinstance(value, float) and math.isnan(value)):
        return NO_VALUE
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return Group(value, isinstance(value, bool))
    if not isinstance(value, str | bytes) and isinstance(value, Collection):
        inner = next(iter(value), 0) if isinstance(value, dict) else 0
        raise BadRecord(
            f"--by: {field!r} is {kind_of(value)}, not one value",
            f"Name one value in it, such as {f'{field}.{inner}'!r}.",
        )
    # The rest becomes text that JSON can hold: dates and decimals, but also broken UTF-8 and lone surrogates.
    data = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    text = data.decode(errors="backslashreplace")
    if len(text) > LONGEST_VALUE:
        raise BadRecord(
            f"--by: {field!r} is longer than the limit of {LONGEST_VALUE} characters", f"{CHOOSE_ANOTHER}."
        )
    return Group(text) if text.strip() else NO_VALUE


def require_few(groups: Collection[Group], field: str | None, corpus: str) -> None:
    if len(groups) - (NO_VALUE in groups) > MOST_VALUES:
        raise TokError(
            f"--by: {field!r} has more values in {corpus} than the limit of {MOST_VALUES:,}",
            f"{CHOOSE_ANOTHER}, or choose some of its values with --where.",
        )
