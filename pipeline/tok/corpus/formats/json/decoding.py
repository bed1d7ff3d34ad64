"""The careful JSON parser: the standard library's, which accepts NaN and says where a fault is."""

import json
from typing import Any

import msgspec

from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, decoded

LONG_BYTES = 1 << 16


def load(line: bytes, reading: Reading) -> Any:
    try:
        return DECODER.decode(decoded(line, reading))
    except json.JSONDecodeError as error:
        raise BadRecord(f"invalid JSON: {error.msg.removesuffix(' at')} at column {error.colno}") from None
    except RecursionError:
        raise BadRecord("the JSON is nested deeper than the limit of about 1,000 levels") from None


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # int() refuses very long ones


DECODER = json.JSONDecoder(parse_int=_integer)


def abridged(line: memoryview, reading: Reading) -> Any:
    """A record, with a stand-in for each very long string, which is then never copied."""
    try:
        return _abridged(line)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return load(bytes(line), reading)


def _abridged(value: memoryview) -> Any:
    if len(value) <= LONG_BYTES:
        return msgspec.json.decode(value)
    if value[0] == ord('"'):
        return "long text " * (LONG_BYTES // 10)
    if value[0] == ord("["):
        return [_abridged(memoryview(item)) for item in msgspec.json.decode(value, type=list[msgspec.Raw])]
    members = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
    return {key: _abridged(memoryview(item)) for key, item in members.items()}
