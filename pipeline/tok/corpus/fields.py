"""Finding the wanted fields in a record or among a table's columns."""

from collections.abc import Sequence
from typing import Any

from tok.base.errors import TokError
from tok.base.sizes import some_of

FieldPath = tuple[str | int, ...]  # keys of objects, indices of lists


def match_name(wanted: str, names: Sequence[str]) -> int | None:
    """The index of the exact name, else of the one that differs only in letter case or outer spaces."""
    folded = wanted.strip().casefold()
    matches = [i for i, name in enumerate(names) if name == wanted] or [
        i for i, name in enumerate(names) if name.strip().strip("\ufeff").casefold() == folded
    ]
    if len(matches) > 1:
        raise AmbiguousField(wanted, [names[i] for i in matches])
    return matches[0] if matches else None


def match_column(wanted: str, names: Sequence[str]) -> int | None:
    """By name, else by number, from 1."""
    index = match_name(wanted, names)
    if index is None and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    return index


class AmbiguousField(Exception):
    def __init__(self, wanted: str, names: list[str]) -> None:
        super().__init__(f"{wanted!r} could be any of {listed(names)}")


def find_path(wanted: str, record: Any, top: bool = True) -> FieldPath | None:
    """`meta.body` leads into objects, and `turns.0` into a list, from 0 as in jq."""
    if isinstance(record, list):
        head, _, rest = wanted.partition(".")
        if not head.isdecimal() or not 0 <= (index := int(head) - top) < len(record):
            return None
        inner = find_path(rest, record[index], False) if rest else ()
        return None if inner is None else (index, *inner)
    if not isinstance(record, dict):
        return None
    names = list(record)
    if (found := (match_column if top else match_name)(wanted, names)) is not None:
        return (names[found],)
    for dot in (i for i, character in enumerate(wanted) if character == "."):
        found = match_name(wanted[:dot], names)
        if found is not None and (inner := find_path(wanted[dot + 1 :], record[names[found]], False)):
            return (names[found], *inner)
    return None


def text_paths(record: Any, above: FieldPath = (), depth: int = 4) -> list[FieldPath]:
    if isinstance(record, str | bytes):
        return [above]
    if not isinstance(record, dict) or not depth:
        return []
    return [path for key, value in record.items() for path in text_paths(value, (*above, key), depth - 1)]


def all_names(record: Any, depth: int = 4) -> list[str]:
    """Its fields' names, with those of nested objects in place of the objects' own."""
    names = []
    for key, value in record.items() if isinstance(record, dict) and depth else ():
        names += [f"{key}.{inner}" for inner in all_names(value, depth - 1)] or [str(key)]
    return names


def dotted(path: FieldPath) -> str:
    return ".".join(map(str, path))


def listed(names: Sequence[str]) -> str:
    return some_of([repr(name[:60]) for name in names], 20) or "none"


def no_such_field(shown: str, wanted: str, names: Sequence[str]) -> TokError:
    return TokError(
        f"{shown} has no field {wanted!r}; its fields are {listed(names)}",
        "Give --field one of those names, or a column's number, from 1.",
    )
