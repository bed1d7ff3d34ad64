"""Plain text: a document is a line, a paragraph or the whole file."""

import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.base.hashing import checksum
from tok.corpus.options import Reading
from tok.corpus.records import Parsed, Records, parse_each
from tok.corpus.sources import Oversized


def text_records(data: memoryview, reading: Reading) -> Records:
    size = len(data)
    if reading.docs != "line":
        data = memoryview(bytes(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    starts, ends, lines, line_count = _native.split_lines(data, reading.keep_blank and reading.docs == "line")
    if reading.docs != "line" and len(lines):
        # A document runs from its first line that is not blank to its last.
        breaks = np.diff(lines) > 1 if reading.docs == "paragraph" else np.zeros(len(lines) - 1, bool)
        first, last = np.concatenate(([True], breaks)), np.concatenate((breaks, [True]))
        starts, ends, lines = starts[first], ends[last], lines[first]
    check_sizes(size, starts, ends, lines, reading)

    def parse(indices: Int64s) -> Parsed:
        texts = _native.Texts.from_plain(data, starts[indices], ends[indices])
        if texts is not None:
            return Parsed(indices, [texts])
        return parse_each(indices, lambda i: [bytes(data[starts[i] : ends[i]])], reading)

    return Records(lines, line_count, size, parse, lambda: checksum(data))


def check_sizes(size: int, starts: Int64s, ends: Int64s, lines: Int64s, reading: Reading) -> None:
    if size > reading.max_document_bytes and (over := lines[ends - starts > reading.max_document_bytes]).size:
        raise Oversized(int(over[0]))
