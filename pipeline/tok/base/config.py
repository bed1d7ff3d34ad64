"""Reading a file of settings such as tok.toml, and writing TOML.

A key is a flag's name, in any letter case and with - or _. The command line takes its defaults from such a file, and
`tok build` its sources.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from tok.base.errors import UsageError

CONFIG_FILE = "tok.toml"
MAY_BE_TABLES = ("compose", "rule", "classify", "chat-option")  # their flags take NAME=VALUE
BUILD_TABLES = ("source", "phase")  # only `tok build` reads these
SEE_HELP = "A key is the name of an option; see `tok COMMAND --help`."


def read_config(path: str) -> dict[str, Any]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path}: {error}", "Mend the file; it is TOML, in UTF-8.") from None


def as_flag_name(key: str) -> str:
    return key.lower().replace("_", "-")


def is_table(key: str, value: Any) -> bool:
    """Return whether an entry at the top level is a table of keys, and not the value of an option."""
    return isinstance(value, dict) and as_flag_name(key) not in MAY_BE_TABLES


def nearest(name: str, known: Iterable[str], otherwise: str) -> str:
    """Return the advice for a name that is unknown: the known one that is most like it, or else `otherwise`."""
    import difflib

    by_spelling = {as_flag_name(one): one for one in sorted(known)}
    close = difflib.get_close_matches(as_flag_name(name), by_spelling, 1)
    return f"Did you mean {by_spelling[close[0]]!r}?" if close else otherwise


def toml_lines(table: Mapping[str, Any]) -> list[str]:
    """Return a line for each key, with any table among the values written inline."""
    return [f"{toml_key(key)} = {_toml_value(value)}" for key, value in table.items()]


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml_value(key)


def _toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(toml_lines(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml_value, value))}]"
    # TOML spells strings, numbers and truth values as JSON does, but allows no bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
