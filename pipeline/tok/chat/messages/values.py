"""Reading the nested values of a record, which tables hold as JSON text and fill out with nulls."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from tok.corpus.records import BadRecord, kind_of

LEAST_PROSE = 4  # words; fewer are a name or a label
# Some scripts have no spaces, and each of their letters counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\s\u0e00-\u0eff\u3040-\u9fff]+")


def word_count(text: str) -> int:
    return len(_WORD.findall(text))


def without_nulls(value: dict[str, Any]) -> dict[str, Any]:
    return {key: item for key, item in value.items() if item is not None}


def from_json_text(value: Any, subject: str) -> Any:
    """Return the value, parsed as JSON if it is text. `subject` names it in an error.

    Tables, and the API that many records were saved from, hold nested values as JSON text.
    """
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRecord(f"{subject} is text, but not JSON ({error})") from None


def is_blank(value: Any) -> bool:
    """Tell whether a value holds nothing, also as the JSON text of a table's cell."""
    if isinstance(value, str):
        return value.strip() in ("", "[]", "{}", "null")
    return not value


def as_object(value: Any, subject: str) -> dict[str, Any]:
    """Return an object without its nulls. It may come as JSON text, and a blank one is empty."""
    value = {} if is_blank(value) else from_json_text(value, subject)
    if not isinstance(value, dict):
        raise BadRecord(f"{subject} is {kind_of(value)}, not an object")
    return without_nulls(value)


def as_list(value: Any, subject: str) -> list[Any]:
    """Return a list. It may come as JSON text, a blank one is empty, and one object stands for a list of it."""
    value = [] if is_blank(value) else from_json_text(value, subject)
    if not isinstance(value, list | dict):
        raise BadRecord(f"{subject} is {kind_of(value)}, not a list")
    return value if isinstance(value, list) else [value]


def strings_in(value: Any) -> Iterator[str]:
    """Yield the strings in a JSON value, in order, without the keys of its objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)
