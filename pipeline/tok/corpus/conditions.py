"""`--where 'score >= 3'`: parsing a condition, testing a value against it, and counting the outcomes.

A condition is data, and is never evaluated as code.
"""

import datetime
import decimal
import functools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from tok.base.errors import UsageError

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
QUOTED = r""""[^"]*"|'[^']*'"""
CONDITION = re.compile(
    rf"\s*({QUOTED}|[^<>=!]+?)\s*(==|!=|<=|>=|<|>|(?<=\s)in(?=[\s(\[]))\s*(.*?)\s*", re.DOTALL
)
ITEM = re.compile(rf"""\s*({QUOTED}|[^,"'][^,]*?)\s*(?:,|\Z)""")
LOOKS_JOINED = re.compile(r"[<>=]|&&|\|\||\s(and|or)\s.+\sin\s", re.IGNORECASE)
NUMBER = re.compile(
    r"\s*[-+]?(\d+(?P<fraction>\.\d*)?|(?P<only_fraction>\.\d+))(?P<exponent>[eE][-+]?\d+)?\s*", re.ASCII
)
EXAMPLES = (
    "Write it like 'score >= 3', 'lang == en' or 'meta.lang in en,de', with one --where for each condition."
)


class Literal(msgspec.Struct, frozen=True, array_like=True):
    text: str
    number: int | float | None  # None if it is not one, or was quoted


class Condition(msgspec.Struct, frozen=True, array_like=True):
    field: str
    sign: str  # one of COMPARISONS, or "in"
    literals: tuple[Literal, ...]

    def holds_for(self, value: object) -> bool:
        compare = COMPARISONS["==" if self.sign == "in" else self.sign]
        for literal in self.literals:
            pair = _comparable(value, literal)
            if compare(*pair) if pair else self.sign == "!=":
                return True
        return False


def parse_conditions(texts: Sequence[str]) -> tuple[Condition, ...]:
    """In an order of their own, so that a recipe does not depend on how they were typed."""
    return tuple(sorted(set(map(_parse, texts)), key=msgspec.json.encode))


def _parse(text: str) -> Condition:
    match = CONDITION.fullmatch(text)
    if not match or not match[3] or not match[1].strip() or match[1].lower().endswith(" not"):
        raise UsageError(f"cannot read --where {text!r}", EXAMPLES)
    field, sign, right = match.groups()
    items = _items(right) if sign == "in" else [right]
    bare = [item for item in items if not re.fullmatch(QUOTED, item)]
    if not items or any(item[0] in "\"'" or LOOKS_JOINED.search(item) for item in bare):
        raise UsageError(
            f"cannot read --where {text!r}", f"{EXAMPLES} Put quotes around a value with signs in it."
        )
    if sign in ("<", "<=", ">", ">=") and re.fullmatch(r"-?\d+(,\d+)+(\.\d+)?", right):
        raise UsageError(f"--where {text!r}: {right} is not a number", "Write it like 1000 or 0.5.")
    literals = [Literal(item, _number(item)) if item in bare else Literal(item[1:-1], None) for item in items]
    return Condition(field[1:-1] if re.fullmatch(QUOTED, field) else field, sign, tuple(literals))


def _items(text: str) -> list[str]:
    """Empty if it is not a list."""
    if text[0] + text[-1] in ("()", "[]"):
        text = text[1:-1].strip()
    items, at = [], 0
    while at < len(text):
        if not (item := ITEM.match(text, at)) or not item[1].strip():
            return []
        items.append(item[1])
        at = item.end()
    return items


@functools.lru_cache(4096)
def _number(text: str) -> int | float | None:
    if len(text) > 100 or not (match := NUMBER.fullmatch(text)):
        return None
    return float(text) if match["fraction"] or match["only_fraction"] or match["exponent"] else int(text)


def _comparable(value: object, literal: Literal) -> tuple[Any, Any] | None:
    """Both as numbers, if the literal is one, or else both as text. None if the value cannot be that."""
    if isinstance(value, str):
        if literal.number is not None:
            number = _number(value[:101])
            return None if number is None else (number, literal.number)
        if literal.text.lower() in ("true", "false"):
            return value.lower(), literal.text.lower()  # a table spells them in any case
        return value, literal.text
    if isinstance(value, bool) and literal.number is None:
        return str(value).lower(), literal.text.lower()
    if isinstance(value, int | float):
        return None if literal.number is None else (value, literal.number)
    if isinstance(value, decimal.Decimal):
        return _comparable(str(value), literal)
    if getattr(value, "ndim", None) == 0:  # numpy's scalars
        return _comparable(value.item(), literal)  # type: ignore[attr-defined]
    if isinstance(value, bytes):
        return _comparable(value.decode(errors="replace"), literal)
    if isinstance(value, datetime.date):
        return value.isoformat(), literal.text.replace(" ", "T")
    return None


class Matches(msgspec.Struct, frozen=True):
    """What the conditions made of some records."""

    records: int = 0
    matched: int = 0
    lacking: dict[str, int] = {}  # by field: the records with no value for it
    names: tuple[str, ...] = ()  # the fields of the first of those

    def __add__(self, other: "Matches | None") -> "Matches":
        if other is None:
            return self
        fields = self.lacking | other.lacking
        lacking = {field: self.lacking.get(field, 0) + other.lacking.get(field, 0) for field in fields}
        return Matches(
            self.records + other.records, self.matched + other.matched, lacking, self.names or other.names
        )
