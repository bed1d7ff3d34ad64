"""The strings of a conversation as plain text, for both sides of --exclude.

Calls and their results are often JSON inside a string. There a line end is spelled `\\n`, which would join the next
word, and a letter may be spelled `\\u6e21`. So such a string is also given with its escapes undone.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from tok.chat.records.layouts import layout_of, record_of

MOST_UNESCAPINGS = 3  # JSON may hold JSON
_HOLDS_JSON = re.compile(r'[\[{]\s*"')
_IS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_LISTS_MESSAGES = re.compile(r'\s*\[\s*\{.*?"(role|from)"\s*:', re.DOTALL)
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')


def strings_of(value: Any, *, opens_json: bool = False) -> list[str]:
    """Return a value's strings in order, with any key of several words. `opens_json` looks into JSON text too."""
    strings, waiting = [], [value]
    while waiting:  # a loop, since a record may be nested as deep as Python's calls can be
        item = waiting.pop()
        if isinstance(item, str):
            inside = _parsed(item) if opens_json else None
            if inside is None:
                strings.append(item)
            else:
                waiting.append(inside)
        elif isinstance(item, dict):
            waiting += reversed(item.values())
            waiting += [key for key in item if " " in key]
        elif isinstance(item, list | tuple):
            waiting += reversed(item)
    return strings


def with_unescaped(strings: Iterable[str]) -> list[str]:
    """Return the strings, and after them those that hold JSON once more, with their escapes undone."""
    found = list(strings)
    for text in [text for text in found if "\\" in text]:
        for _ in range(MOST_UNESCAPINGS):
            plain = _ESCAPES.sub(_unescaped, text) if _HOLDS_JSON.search(text) else text
            if plain == text:
                break
            found.append(plain)
            text = plain
    return found


def holds_conversation(record: Any) -> bool:
    """Tell whether a record has a layout of conversations, or a cell that lists messages, as a table's row may."""
    if not isinstance(record, dict | list):
        return False
    fields = record_of(record)
    cells = (value for value in fields.values() if isinstance(value, str))
    return layout_of(fields) is not None or any(map(_LISTS_MESSAGES.match, cells))


def _parsed(text: str) -> Any:
    """Return the object or the list of objects that a text spells, or None."""
    try:
        return msgspec.json.decode(text) if _IS_JSON.match(text) else None
    except (msgspec.DecodeError, RecursionError, UnicodeEncodeError):
        return None


def _unescaped(escapes: re.Match[str]) -> str:
    text: str = json.loads(f'"{escapes[0]}"')
    return text.encode(errors="replace").decode()  # JSON can spell a lone surrogate
