"""Filling the templates of --compose from one record at a time.

A record goes in, and its composed fields come out, with whatever the templates did not take. Every template sees the
record as it was stored, so their order does not matter, and a field may replace one that it reads.
"""

import datetime
import decimal
import json
import uuid
from collections.abc import Sequence
from typing import Any

from tok.corpus.composing.lookup import OR_SKIP, PathTree, lacking, left_over, path_to, tree_of, value_at
from tok.corpus.compositions import Composition, composition_of
from tok.corpus.fields import FieldPath, folded
from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, decoded, kind_of

CHECK_TEMPLATE = f"Check the template, {OR_SKIP}"
NO_CHAINS = "A template reads the record's own fields, not composed ones: write the other template out in it."


class Composer:
    """Some templates, and the paths to their fields, which are found once for all records with the same keys."""

    def __init__(self, compositions: Sequence[Composition], reading: Reading) -> None:
        self._reading = reading
        self._templates = [(one.name, one.parts) for one in compositions]
        self._fields = list(dict.fromkeys(field for one in compositions for field in one.parts.fields))
        self._made = {folded(one.name) for one in compositions}
        self._known: dict[tuple[Any, ...], tuple[list[FieldPath], PathTree, list[str]]] = {}

    def compose(self, record: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the composed fields, and the rest of the record. Raise BadRecord if a template cannot be filled."""
        if isinstance(record, dict):
            keys = tuple(record)
        elif isinstance(record, list):
            keys = ()
        else:
            raise BadRecord(f"--compose: the record is {kind_of(record)}, which has no fields")
        try:
            paths, taken, replaced = self._known[keys]
            values = [value_at(record, path) for path in paths]
        except (LookupError, TypeError):
            paths, taken, replaced = self._known[keys] = self._survey(record)
            values = [value_at(record, path) for path in paths]
        by_field = dict(zip(self._fields, values, strict=True))
        composed = {}
        for name, parts in self._templates:
            if parts.is_lone_field:
                composed[name] = self._checked(parts.fields[0], by_field[parts.fields[0]])
                continue
            pieces = [parts.literals[0]]
            for field, literal in zip(parts.fields, parts.literals[1:], strict=True):
                value = by_field[field]
                pieces += value if isinstance(value, str) else self._as_text(field, value), literal
            composed[name] = "".join(pieces)
        rest = left_over(record, taken)
        for key in replaced:  # it stays under another name, so that the account can say that it was not read
            rest[f"{key} (replaced)"] = rest.pop(key)
        return composed, rest

    def _survey(self, record: Any) -> tuple[list[FieldPath], PathTree, list[str]]:
        """Return the fields' paths, their tree, and the keys that are replaced though no template reads them."""
        paths = [self._path_to(field, record) for field in self._fields]
        taken = tree_of(paths)
        keys = record if isinstance(record, dict) else ()
        replaced = [key for key in keys if key not in taken and folded(str(key)) in self._made]
        return paths, taken, replaced

    def _path_to(self, field: str, record: Any) -> FieldPath:
        if path := path_to(field, record):
            return path
        is_chained = any(
            field not in parts.fields and name == maker.name
            for name, parts in self._templates
            if (maker := composition_of(field, self._reading.compose))
        )
        bad = lacking(field, record, NO_CHAINS if is_chained else CHECK_TEMPLATE)
        raise BadRecord(f"--compose: {bad.cause}", bad.advice)

    def _checked(self, field: str, value: Any) -> Any:
        """Return a value as JSON would have given it, unless it is null. pandas' nulls are not equal to themselves."""
        if isinstance(value, bytes):
            return decoded(value, self._reading)
        if hasattr(value, "tolist"):  # one of numpy's numbers or arrays
            value = value.tolist()
        if value is None or (value == value) is not True:
            raise BadRecord(f"--compose: the field {field!r} is null")
        return value

    def _as_text(self, field: str, value: Any) -> str:
        """Return a value as it stands inside text: as JSON writes it, but with no quotes around a string or a date."""
        value = self._checked(field, value)
        try:
            if not isinstance(value, str | int | float | list | tuple | dict):
                value = self._for_json(value)
            if isinstance(value, str):
                return value
            return json.dumps(value, ensure_ascii=False, default=self._for_json)
        except (TypeError, ValueError, RecursionError) as error:
            raise BadRecord(f"--compose: the field {field!r} cannot be written as text: {error}") from None

    def _for_json(self, value: Any) -> Any:
        """Return a value of one of JSON's types for one that only tables and Python have."""
        if isinstance(value, bytes):
            return decoded(value, self._reading)
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, decimal.Decimal | uuid.UUID):
            return str(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"it holds {kind_of(value)}")
