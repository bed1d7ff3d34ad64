"""`--where 'score >= 3'`: parsing a condition, testing a value against it, and counting the outcomes.

A condition is data, and is never evaluated as code.
"""

import datetime
import decimal
import enum
import functools
import math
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
# These are compiled only where a cell is not what its condition expects.
MISSING = r"(?i)\s*(|-+|\.|\?|[-+]?nan|nat|<?na>?|#?n/a|#na|null|nil|none|\\n)\s*"
INFINITE = r"(?i)\s*[-+]?inf(inity)?\s*"
LOCAL_NUMBER = r"\s*[-+−]?[$€£]?(\d{1,3}([,.'_\s]\d{2,3})*|\d+)([.,]\d+)?([eE][-+]?\d+)?\s?[%$€£]?\s*"
LOCAL_DATE = r"\s*\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b"
TRUTH = r"(?i)\s*(true|false|[tfyn]|yes|no|[01](\.0)?)\s*"
MIDNIGHT = re.compile(r"T00:00(:00(\.0+)?)?(Z|\+00:00)?\Z")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
EXAMPLES = (
    "Write it like 'score >= 3', 'lang == en' or 'meta.lang in en,de', with one --where for each condition."
)


class Answer(enum.IntEnum):
    """Whether a value meets a condition. With several operands, the later of NO, LACKING and UNCLEAR wins."""

    NO = 0
    YES = 1
    LACKING = 2  # the record has no value there
    UNCLEAR = 3  # it has one that might match, if it were spelled otherwise


NO, YES, LACKING, UNCLEAR = Answer  # an enum's attributes are too slow for the loop over values


class Operand(msgspec.Struct, frozen=True, array_like=True):
    """A value on the right of a condition, as the user typed it."""

    text: str
    number: int | float | None  # None if it is not one, or was quoted


class Condition(msgspec.Struct, frozen=True, array_like=True):
    """One --where: a field, a comparison, and what the field is compared with."""

    field: str
    sign: str  # one of COMPARISONS, or "in"
    operands: tuple[Operand, ...]

    def __str__(self) -> str:
        """Return it as --where takes it."""
        values = [_quoted(each.text) if each.number is None else each.text for each in self.operands]
        return f"{_quoted(self.field)} {self.sign} {','.join(values)}"

    def test(self, value: object) -> Answer:
        if value is None or (isinstance(value, float) and math.isnan(value)):  # NaN is pandas' null
            return LACKING
        compare = COMPARISONS["==" if self.sign == "in" else self.sign]
        outcome = NO
        for operand in self.operands:
            if pair := _comparable(value, operand):
                if compare(*pair):
                    return YES
            else:
                outcome = max(outcome, self._of_another_kind(value, operand))
        return outcome

    def _of_another_kind(self, value: object, operand: Operand) -> Answer:
        """Return the answer for a value that is not of the operand's kind: a number, a date or text."""
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, list | dict):
            return UNCLEAR
        is_about_truth = _is_truth(operand.text) or _is_truth(str(value))
        if is_about_truth and re.fullmatch(TRUTH, str(value)):  # such as `yes` or 1 against true
            return UNCLEAR
        if isinstance(value, str):
            if re.fullmatch(MISSING, value):
                return LACKING
            if operand.number is None and re.match(LOCAL_DATE, value):
                return UNCLEAR
            if operand.number is not None and re.fullmatch(LOCAL_NUMBER, value[:101]):
                return UNCLEAR
        if self.sign == "!=":
            return YES
        return NO if self.sign in ("==", "in") else UNCLEAR

    def found(self, value: object) -> str:
        """Return the words for what a record has in the field."""
        return f"{self.field!r} is {'missing' if value is None else repr(value)[:80]}"

    def why_unclear(self, value: object) -> tuple[str, str]:
        """Return the cause and the advice for a bad record."""
        first = self.operands[0]
        wanted = ",".join(operand.text for operand in self.operands)
        if isinstance(value, list | dict):
            inner = next(iter(value), 0) if isinstance(value, dict) else 0
            mend = f"Name one value in it, such as {self.field}.{inner}"
        elif isinstance(value, str) and first.number is not None and not _is_truth(value):
            mend = "Write numbers like 1250.5 in the data"
        elif ISO_DATE.match(first.text):
            mend = "Write dates like 2024-12-31 in the data"
        else:
            mend = "Give the condition a value of the field's own kind"
        return (
            f"--where: {self.field!r} is {repr(value)[:80]}, which cannot be compared with {wanted}",
            f"{mend}; or pass --on-error skip to leave such records out.",
        )


def _quoted(text: str) -> str:
    """Return text in quotes, unless it is a plain word."""
    if re.fullmatch(r"[^\W\d][\w.]*", text):
        return text
    return f"'{text}'" if '"' in text else f'"{text}"'


def parse_conditions(texts: Sequence[str]) -> tuple[Condition, ...]:
    """Return the conditions in a fixed order, so that a recipe does not depend on how they were typed."""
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
    if sign in ("<", "<=", ">", ">="):
        _check_bound(text, right)
    operands = [Operand(item, _number(item)) if item in bare else Operand(item[1:-1], None) for item in items]
    return Condition(field[1:-1] if re.fullmatch(QUOTED, field) else field, sign, tuple(operands))


def _check_bound(text: str, bound: str) -> None:
    """Refuse a number or a date in a spelling that would be ordered as text."""
    if re.fullmatch(r"-?\d+(,\d+)+(\.\d+)?", bound):
        raise UsageError(f"--where {text!r}: {bound} is not a number", "Write it like 1000 or 0.5.")
    if re.match(LOCAL_DATE, bound) and re.search(r"\d{4}", bound) and not ISO_DATE.match(bound):
        raise UsageError(
            f"--where {text!r}: {bound} is not an ISO date",
            "Write it like 2024-12-31, or put it in quotes to compare text.",
        )


def _items(text: str) -> list[str]:
    """Return the items on the right of `in`, or none if they are not a list."""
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


@functools.cache
def _is_date(text: str) -> bool:
    return bool(ISO_DATE.match(text))


def _is_truth(text: str) -> bool:
    return text.strip().lower() in ("true", "false")


def _moment(iso: str) -> str:
    """Spell a date or a time in one way, so that the order of texts is that of times. A day is its midnight."""
    return MIDNIGHT.sub("", f"{iso[:10]}T{iso[11:]}") if iso[10:11] in (" ", "T") else iso


def _comparable(value: object, operand: Operand) -> tuple[Any, Any] | None:
    """Return both as numbers if the operand is one, or else both as text. Return None if the value cannot be that."""
    if isinstance(value, str):
        if operand.number is not None:
            number = _number(value[:101])
            if number is None and re.fullmatch(INFINITE, value):
                number = float(value)
            return None if number is None else (number, operand.number)
        if operand.text.lower() in ("true", "false"):  # a table spells them in any case
            return (value.strip().lower(), operand.text.lower()) if _is_truth(value) else None
        if _is_date(operand.text):
            return (_moment(value), _moment(operand.text)) if ISO_DATE.match(value) else None
        return value, operand.text
    if isinstance(value, bool) and operand.number is None:
        return str(value).lower(), operand.text.lower()
    if isinstance(value, int | float):
        return None if operand.number is None else (value, operand.number)
    if isinstance(value, decimal.Decimal):
        return _comparable(str(value), operand)
    if getattr(value, "ndim", None) == 0:  # numpy's scalars
        return _comparable(value.item(), operand)  # type: ignore[attr-defined]
    if isinstance(value, bytes):
        return _comparable(value.decode(errors="replace"), operand)
    if isinstance(value, datetime.date):
        return _moment(value.isoformat()), _moment(operand.text)
    return None


class Matches(msgspec.Struct, frozen=True):
    """How many of some records met the conditions, and how many lacked a field."""

    records: int = 0
    matched: int = 0
    lacking: dict[str, int] = {}  # for each field, the number of records with no value for it
    names: tuple[str, ...] = ()  # the fields that the first such record does have

    def __add__(self, other: "Matches | None") -> "Matches":
        if other is None:
            return self
        fields = self.lacking | other.lacking
        lacking = {field: self.lacking.get(field, 0) + other.lacking.get(field, 0) for field in fields}
        return Matches(
            self.records + other.records, self.matched + other.matched, lacking, self.names or other.names
        )
