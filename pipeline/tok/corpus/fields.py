"""Finding a field in a record, or among a table's columns.

The name that the user typed goes in, and a path of keys and indices comes out. An exact name wins over one in
another letter case, and a name wins over a number.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tok.base.errors import TokError
from tok.base.sizes import some_of

FieldPath = tuple[str | int, ...]  # keys of objects, indices of lists
LONGEST_NAME = 100  # characters of a name that is only reported


def match_name(wanted: str, names: Sequence[str]) -> int | None:
    """Return the index of the exact name, or else of the one that differs only in letter case or outer spaces."""
    matches = [i for i, name in enumerate(names) if name == wanted]
    if not matches:
        plain = wanted.strip().casefold()
        matches = [i for i, name in enumerate(names) if folded(name) == plain]
    if len(matches) > 1:
        raise AmbiguousField(wanted, [names[i] for i in matches])
    return matches[0] if matches else None


def match_column(wanted: str, names: Sequence[str]) -> int | None:
    """Return the index of a column that is given by its name, or else by its number from 1."""
    index = match_name(wanted, names)
    if index is None and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    return index


class AmbiguousField(Exception):
    """A name matches several fields equally well."""

    def __init__(self, wanted: str, names: list[str]) -> None:
        super().__init__(f"{wanted!r} could be any of {listed(names)}")


def find_path(wanted: str, record: Any, top: bool = True) -> FieldPath | None:
    """Return the path to a field, or None. `meta.body` leads into an object, and `turns.0` into a list.

    A number at the top is a column's, and counts from 1. Further in, it counts from 0 as in jq.
    """
    if isinstance(record, list):
        head, _, rest = wanted.partition(".")
        if not head.isdecimal():
            return None
        index = int(head) - 1 if top else int(head)
        if not 0 <= index < len(record):
            return None
        inner = find_path(rest, record[index], False) if rest else ()
        return None if inner is None else (index, *inner)
    if not isinstance(record, dict):
        return None
    names = list(record)
    found = match_column(wanted, names) if top else match_name(wanted, names)
    if found is not None:
        return (names[found],)
    for dot in (i for i, character in enumerate(wanted) if character == "."):
        found = match_name(wanted[:dot], names)
        if found is not None and (inner := find_path(wanted[dot + 1 :], record[names[found]], False)):
            return (names[found], *inner)
    return None


def follow(record: Any, path: FieldPath | None) -> Any:
    """Return the value at that path. Raise LookupError or TypeError if there is none."""
    if path is None:
        raise LookupError
    for step in path:
        if isinstance(record, str):
            raise TypeError
        record = record[step]
    return record


def text_paths(record: Any, above: FieldPath = (), depth: int = 4) -> list[FieldPath]:
    """Return the path of each string in a record and its nested objects, but not in its lists."""
    if isinstance(record, str | bytes):
        return [above]
    if not isinstance(record, dict) or not depth:
        return []
    return [path for key, value in record.items() for path in text_paths(value, (*above, key), depth - 1)]


def all_names(record: Any, depth: int = 4) -> list[str]:
    """Return the names of a record's fields. A nested object gives those of its own fields, such as `meta.lang`."""
    if not isinstance(record, dict) or not depth:
        return []
    names = []
    for key, value in record.items():
        names += [f"{key}.{inner}" for inner in all_names(value, depth - 1)] or [str(key)]
    return names


def unread_names(records: Iterable[Any], wanted: Collection[str], above: str = "") -> set[str]:
    """Return the names of the fields in these records that are not among the wanted, which `folded` has spelled.

    Where only part of a field is wanted, as with `meta.body`, its other parts are named, such as `meta.lang`.
    """
    objects = [
        dict(enumerate(record, 0 if above else 1)) if isinstance(record, list) else record
        for record in records
        if isinstance(record, dict | list)
    ]
    unread: set[str] = set()
    for key in set().union(*objects):
        name = f"{above}{key}"
        if folded(name) in wanted:
            continue
        if any(other.startswith(f"{folded(name)}.") for other in wanted):
            unread |= unread_names([one[key] for one in objects if key in one], wanted, f"{name}.")
        else:
            unread.add(name[:LONGEST_NAME].encode(errors="backslashreplace").decode())
    return unread


def folded(name: str) -> str:
    """Return a field's name in the spelling by which it matches others."""
    return name.strip().strip("\ufeff").casefold()


def dotted(path: FieldPath) -> str:
    return ".".join(map(str, path))


def listed(names: Sequence[str]) -> str:
    return some_of([repr(name[:60]) for name in names], 20) or "none"


def no_such_field(shown: str, wanted: str, names: Sequence[str], flag: str = "--field") -> TokError:
    return TokError(
        f"{shown} has no field {wanted!r}; its fields are {listed(names)}",
        f"Give {flag} one of those names, or a column's number, from 1.",
    )


def class_names_in(features: Any, column: str) -> list[str] | None:
    """Return the names of a ClassLabel, or of a list of them, whichever way a version of `datasets` spells that."""
    try:
        feature = follow(features, find_path(column, features))
        if isinstance(feature, list):
            (feature,) = feature
        feature = feature.get("feature", feature)
        return list(map(str, feature["names"])) if feature["_type"] == "ClassLabel" else None
    except (AmbiguousField, AttributeError, LookupError, TypeError, ValueError):
        return None
