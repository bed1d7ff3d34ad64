"""Reading a list that was saved as text, as in a cell of a CSV file.

JSON, Python and numpy each spell a list in their own way, and numpy's has no commas. Python's own parser would join
its words into one, so the items are found here, one by one.
"""

import ast
import json
import re
import warnings
from typing import Any

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
CONSTANTS = {"True": True, "False": False, "None": None}
ITEM = rf"(?>{QUOTED}|{NUMBER}|{'|'.join(CONSTANTS)})"
LIST = rf"\[\s*(?:{ITEM}(?:\s*,\s*|\s+|(?=\])))*+\]"


def spelled_list(text: str) -> list[Any] | None:
    """Return the list that a text spells, such as ["a", "b"] for `['a' 'b']`, or None if it spells none."""
    text = text.strip()
    if not text.startswith("["):
        return None
    try:
        items: list[Any] = json.loads(text)
        return items
    except (ValueError, RecursionError):
        pass
    try:
        return list(map(_item, re.findall(ITEM, text))) if re.fullmatch(LIST, text) else None
    except (ValueError, SyntaxError):
        return None


def _item(text: str) -> Any:
    if text in CONSTANTS:
        return CONSTANTS[text]
    if text[0] not in "'\"":
        return int(text) if text.lstrip("-+").isdecimal() else float(text)
    if "\\" not in text:
        return text[1:-1]
    with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know, and keeps
        return ast.literal_eval(text)
