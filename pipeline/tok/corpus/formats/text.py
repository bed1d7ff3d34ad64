"""Making records of plain text.

A block of whole lines goes in. Each line or each paragraph comes out as a record, whose text is
copied straight from the block.
"""

import re

import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.corpus.formats.lines import Lines, check_sizes, lines_of
from tok.corpus.options import Reading
from tok.corpus.parsing import parse_each
from tok.corpus.records import Parsed, Records, releasable

CR = re.compile(rb"\r")


def text_records(data: memoryview, reading: Reading) -> Records:
    """Return a record for each line or paragraph. With --docs file, only a blank block comes here."""
    if reading.docs == "paragraph":
        return records_of_lines(_paragraphs(data, reading), len(data), reading)
    keep_blank = reading.keep_blank and reading.docs == "line"
    return records_of_lines(lines_of(data, reading, keep_blank), len(data), reading)


def records_of_lines(lines: Lines, size: int, reading: Reading) -> Records:
    """Return a record for each line, with the line's bytes as its text."""
    data, starts, ends = lines.data, lines.starts, lines.ends

    def parse(indices: Int64s) -> Parsed:
        texts = _native.Texts.from_plain(data, starts[indices], ends[indices])
        # A blank block of any format comes here, and must have its columns too.
        if texts is not None and not (reading.keep or reading.words):
            return Parsed(indices, [texts])
        return parse_each(indices, lambda i: [bytes(data[starts[i] : ends[i]])], reading)

    return releasable(Records(lines.numbers, lines.total, size, parse, lines.digest), data)


def _paragraphs(data: memoryview, reading: Reading) -> Lines:
    """Return each run of lines that are not blank as one long line, with LF between its parts."""
    if CR.search(data):
        data = memoryview(bytes(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    lines = lines_of(data, reading, keep_blank=False)
    if not len(lines.numbers):
        return lines
    breaks = np.diff(lines.numbers) > 1
    first, last = np.append(True, breaks), np.append(breaks, True)
    paragraphs = lines._replace(
        starts=lines.starts[first], ends=lines.ends[last], numbers=lines.numbers[first]
    )
    check_sizes(paragraphs, reading)
    return paragraphs
