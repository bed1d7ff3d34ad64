"""Taking named values out of a record, and naming what is left of it.

Names are those of --field. They also lead into JSON text, which is how a table's cell holds a list or an object, and
how a corpus that was cleaned from a table still holds it.
"""

import difflib
import json
from collections.abc import Iterable
from typing import Any

from tok.corpus.fields import AmbiguousField, FieldPath, all_names, find_path, listed
from tok.corpus.records import BadRecord, kind_of

PathTree = dict[str | int, "PathTree | None"]  # the first steps of some paths; None where one ends
OR_SKIP = "or pass --on-error skip to leave such records out."


def opened(value: Any) -> dict[Any, Any] | list[Any]:
    """Return the object or the list that a value is, or that it holds as JSON. Raise TypeError for any other."""
    if isinstance(value, dict | list):
        return value
    if isinstance(value, str | bytes):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise TypeError from None
    elif isinstance(value, tuple):
        value = list(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, dict | list):
        raise TypeError
    return value


def value_at(record: Any, path: FieldPath) -> Any:
    """Return the value at that path. Raise LookupError or TypeError if there is none."""
    value = record[path[0]]
    for step in path[1:]:
        value = opened(value)[step]  # type: ignore[index]
    return value


def path_to(name: str, record: Any, top: bool = True) -> FieldPath | None:
    """Return the path to a field as `find_path` does, or else one that leads through JSON text."""
    try:
        if path := find_path(name, record, top):
            return path
        for dot in (index for index, character in enumerate(name) if character == "."):
            if outer := find_path(name[:dot], record, top):
                try:
                    inner = path_to(name[dot + 1 :], opened(value_at(record, outer)), top=False)
                except TypeError:
                    continue
                if inner:
                    return (*outer, *inner)
    except AmbiguousField as error:
        raise BadRecord(str(error), "Give the field's exact name.") from None
    return None


def lacking(name: str, record: Any, advice: str, also: Iterable[str] = ()) -> BadRecord:
    """Return the fault of a record that has no such field. `also` has more names that could have been meant."""
    cause = f"the record has no field {name!r}"
    outer = name
    while outer := outer.rpartition(".")[0]:
        if path := path_to(outer, record):
            return BadRecord(f"{cause}: {outer!r} is {_described(value_at(record, path))}", advice)
    if not isinstance(record, dict):
        return BadRecord(f"{cause}: it is {_described(record)}", advice)
    names = list(dict.fromkeys([*all_names(record), *also]))
    if close := difflib.get_close_matches(name, names, 1, 0.8):
        advice = f"Did you mean {close[0]!r}? {advice}"
    return BadRecord(f"{cause}; its fields are {listed(names)}", advice)


def _described(value: Any) -> str:
    try:
        inside = opened(value)
    except TypeError:
        is_text = isinstance(value, str | bytes)
        return f"text that is no list or object in JSON, {value[:40]!r}" if is_text else kind_of(value)
    if isinstance(inside, list):
        return f"a list of {len(inside)}"
    return f"an object whose fields are {listed(list(map(str, inside)))}"


def tree_of(paths: Iterable[FieldPath]) -> PathTree:
    """Return the paths as a tree. A path that lies inside another adds nothing."""
    rests: dict[str | int, list[FieldPath]] = {}
    for path in paths:
        rests.setdefault(path[0], []).append(path[1:])
    return {step: tree_of(inner) if all(inner) else None for step, inner in rests.items()}


def left_over(value: Any, taken: PathTree, above: str = "") -> dict[str, Any]:
    """Return the parts of a record that lie outside the taken paths, by the names that --field has for them.

    If only `answers.0` is taken, then `answers.1` is left, and no field is named `answers` any more.
    """
    if not above and isinstance(value, dict) and not any(taken.values()):  # the usual case, made quick
        return {key: inner for key, inner in value.items() if key not in taken}
    value = opened(value)
    rest = {}
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        name = f"{above}{step}" if above or isinstance(value, dict) else str(step + 1)
        if step not in taken:
            rest[name] = inner
        elif deeper := taken[step]:
            rest |= left_over(inner, deeper, f"{name}.")
    return rest
