"""One table of the file: its keys go in, and the keywords of a command come out.

An unknown key is refused here, with its line and the nearest one that exists.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tok.base.config import SEE_HELP, as_flag_name, nearest, toml_key
from tok.base.errors import UsageError
from tok.base.options import Declared, Options
from tok.vocab.options import as_tokens, as_vocab

Settings = dict[str, Any]  # by keyword


def keys_of(options: type[Options]) -> set[str]:
    return {flag.removeprefix("--") for flag in options.by_flag() if flag.startswith("--")}


@dataclass(frozen=True)
class ConfigTable:
    """A table as the file has it."""

    file: str
    names: tuple[str, ...]  # from the top level down
    values: Mapping[str, Any]

    @property
    def title(self) -> str:
        return f"[{'.'.join(map(toml_key, self.names))}]" if self.names else "the top level"

    def error(self, key: str, cause: str, advice: str) -> UsageError:
        return UsageError(f"{self.file}{self._line_of(key)}: {cause}", advice)

    def _line_of(self, key: str) -> str:
        """Return ":N" for the first line from this table's header on that has the key, or nothing."""
        with open(self.file, encoding="utf-8-sig") as file:
            text = file.read()
        header = r"\W+".join(map(re.escape, self.names))
        start = re.search(rf"^\s*\[+\W*{header}", text, re.MULTILINE | re.IGNORECASE) if self.names else None
        spelled = re.compile(rf"""^[^#\n]*?(?<![\w-]){re.escape(key)}["']?\s*[=.\]]""", re.MULTILINE)
        found = spelled.search(text, start.start() if start else 0)
        return f":{text.count(chr(10), 0, found.end()) + 1}" if found else ""

    def get(self, name: str) -> Any:
        """Return the value of a key however it is spelled, or None."""
        found = [key for key in self.values if as_flag_name(key) == name]
        if len(found) > 1:
            raise self.error(found[1], f"{self.title} has both {found[0]!r} and {found[1]!r}", "Keep one.")
        return self.values[found[0]] if found else None

    def inner(self, name: str) -> "ConfigTable":
        """Return the table of that name within this one, which may be empty."""
        values = self.get(name)
        table = ConfigTable(self.file, (*self.names, name), {} if values is None else values)
        if not isinstance(table.values, dict):
            raise self.error(name, f"{name} cannot be {values!r}", f"Write it as a table: {table.title}")
        return table

    def require_known(self, known: Iterable[str], elsewhere: Mapping[str, str] = {}) -> None:
        """Raise if it has any other key. `elsewhere` has the advice for keys that belong in another table."""
        known = set(known)
        for key in self.values:
            if (name := as_flag_name(key)) not in known:
                advice = elsewhere.get(name) or nearest(key, known, SEE_HELP)
                where = f" in {self.title}" if self.names else ""
                raise self.error(key, f"unknown key {key!r}{where}", advice)

    def settings(self, options: type[Options]) -> Settings:
        """Return the values that it has for these options. Its other keys are passed over."""
        settings = {}
        for key, value in self.values.items():
            if (known := options.by_flag().get(f"--{as_flag_name(key)}")) is None:
                continue
            keyword = known[0].keyword
            try:
                if keyword in settings:
                    raise UsageError("it is set twice", "Keep one.")
                settings[keyword] = _as_keyword(*known, value)
            except UsageError as error:
                raise self.error(key, f"{key} in {self.title}: {error.cause}", error.advice) from None
        return settings


def _as_keyword(option: Declared, is_on: bool, value: Any) -> Any:
    """Return a value as the Python function takes it. The file may also spell it as a command line would."""
    if option.is_switch:
        if not isinstance(value, bool):
            raise UsageError(f"it cannot be {value!r}", "Give true or false.")
        return value == is_on
    if isinstance(value, dict) and (option.takes_table or option.keyword == "weights"):
        return value
    items = value if isinstance(value, list) else [value]
    takes_list = option.takes_several or option.keyword in ("validation", "test", "vocab")
    if any(isinstance(item, list | dict | bool) for item in items) or (len(items) != 1 and not takes_list):
        raise UsageError(
            f"it cannot be {value!r}", f"Give {'strings' if takes_list else 'one number or string'}."
        )
    if takes_list:
        texts = list(map(str, items))
        return {"vocab": as_vocab, "reserved_tokens": as_tokens}.get(option.keyword, list)(texts)
    (item,) = items
    if int in option.types and isinstance(item, str) and item.strip().isdecimal():
        item = int(item)
    if option.hint is int:
        if not isinstance(item, int):
            raise UsageError(f"it cannot be {value!r}", "Give a whole number.")
    elif not {int, float} & set(option.types):
        item = str(item)
    option.checked(item)
    return item
