"""Parsing one line of JSON into a Python value.

msgspec is quick, but refuses NaN and does not say where a fault is. So the standard library's parser has the last
word on any line that msgspec refuses.
"""

import json
from collections.abc import Callable
from typing import Any

import msgspec

from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, decoded

LONG_BYTES = 1 << 16
TOO_DEEP = "the JSON is nested deeper than the limit of about 1,000 levels"


def load(line: bytes, reading: Reading) -> Any:
    """Return a line's value, as the standard library parses it."""
    try:
        return DECODER.decode(decoded(line, reading))
    except json.JSONDecodeError as error:
        raise BadRecord(describe_syntax_error(error)) from None
    except RecursionError:
        raise BadRecord(TOO_DEEP) from None


def describe_syntax_error(error: json.JSONDecodeError) -> str:
    return f"invalid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # int() refuses very long ones


DECODER = json.JSONDecoder(parse_int=_integer)


def load_quickly(
    line: memoryview, reading: Reading, decode: Callable[[memoryview], Any] = msgspec.json.decode
) -> Any:
    """Return a line's value by `decode`, or by the standard library if that refuses it."""
    try:
        return decode(line)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return load(bytes(line), reading)


def abridged(value: memoryview) -> Any:
    """Decode JSON with a stand-in for each very long string, which is then never copied."""
    if len(value) <= LONG_BYTES:
        return msgspec.json.decode(value)
    if value[0] == ord('"'):
        return "long text " * (LONG_BYTES // 10)
    if value[0] == ord("["):
        return [abridged(memoryview(item)) for item in msgspec.json.decode(value, type=list[msgspec.Raw])]
    members = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
    return {key: abridged(memoryview(item)) for key, item in members.items()}
