"""Making records of a block of JSON Lines.

The core lifts the strings out of a block, and msgspec parses the few distinct shapes that are left. A block
that either refuses is read again a line at a time with `json`, which accepts NaN and names the bad line.
"""

import functools
from typing import Any

import numpy as np

from tok.base.arrays import Bytes, Int64s
from tok.corpus.findings import Finding
from tok.corpus.formats.guess import SAMPLE_RECORDS
from tok.corpus.formats.json.decoding import abridged, load, load_quickly
from tok.corpus.formats.json.picking import FieldPicker, as_object, look_up
from tok.corpus.formats.lines import FILLED_LINE, joined_lines, lines_of
from tok.corpus.formats.text import records_of_lines
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.records import (
    UNREADABLE,
    BadRecord,
    Found,
    Parsed,
    Records,
    as_json_lines,
    releasable,
)

HEAD_BYTES = 1 << 16  # of first records, which decide a file's field names
USUAL_OPENING = b'{"text":'


def picker_for_lines(shown: str, data: memoryview, reading: Reading) -> FieldPicker:
    """Return the picker for a file, given its first block."""
    if data[: len(USUAL_OPENING)] == USUAL_OPENING and not reading.keep and reading.names == (DEFAULT_FIELD,):
        return _exact_picker(reading)
    head: list[Any] = []
    wanted, first = {*reading.names, *reading.keep}, None
    for line in FILLED_LINE.finditer(data):
        if first is None:
            first = line.start()
        if len(head) == SAMPLE_RECORDS or (head and line.end() - first > HEAD_BYTES):
            break
        try:
            record = load_quickly(data[line.start() : line.end()], reading, abridged)
        except BadRecord:
            continue
        if isinstance(record, dict) and record.keys() >= wanted:  # no later record can match better
            return _exact_picker(reading)
        head.append(record)
    return FieldPicker(shown, head, reading)


@functools.lru_cache(maxsize=16)
def _exact_picker(reading: Reading) -> FieldPicker:
    return FieldPicker("", [dict.fromkeys((*reading.names, *reading.keep))], reading)


def jsonl_records(
    block: memoryview, picker: FieldPicker, finding: Finding | None, keep_blank: bool
) -> Records:
    reading = picker.reading
    lines = lines_of(block, reading, keep_blank)
    data, starts, ends = lines.data, lines.starts, lines.ends

    def lookup(indices: Int64s) -> Found:
        bounds = zip(starts[indices].tolist(), ends[indices].tolist(), strict=True)
        return look_up([_record_or_unreadable(data[start:end], reading) for start, end in bounds], reading)

    def whole(indices: Int64s) -> Bytes:
        """Return the lines as they are. Only a bare string becomes an object, as few other tools would read it."""
        if (np.frombuffer(data, np.uint8)[starts[indices]] == ord("{")).all():
            return joined_lines(lines, indices)
        return b"".join([_object_line(bytes(data[starts[i] : ends[i]]), reading) for i in indices.tolist()])

    def stored(index: int) -> Any:
        return load_quickly(data[starts[index] : ends[index]], reading)

    if reading.whole_records and not reading.keep:
        as_lines = records_of_lines(lines, len(block), reading)
        return as_lines._replace(lookup=lookup, whole=whole, stored=stored)

    def parse(indices: Int64s) -> Parsed:
        return picker.parse_block(lines, indices) or picker.parse_records(
            indices, lambda i: load(bytes(data[starts[i] : ends[i]]), reading)
        )

    records = Records(
        lines.numbers, lines.total, len(block), parse, lines.digest, finding, lookup, whole=whole
    )
    return releasable(records, data)


def _object_line(line: bytes, reading: Reading) -> bytes:
    if line.lstrip().startswith(b'"'):
        return as_json_lines([as_object(load(line, reading), reading)])
    return line + b"\n"


def _record_or_unreadable(line: memoryview, reading: Reading) -> Any:
    try:
        return load_quickly(line, reading, abridged)
    except BadRecord:
        return UNREADABLE
