"""Making records of plain text.

A block of whole lines goes in. Each line, each paragraph or the whole file comes out as a record, whose text is
copied straight from the block.
"""

import re

import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.base.hashing import checksum
from tok.corpus.fields import folded
from tok.corpus.formats.binary import why_not_text
from tok.corpus.formats.file_record import FIRST_LINE, PATH_FIELD, FileRecord
from tok.corpus.formats.interface import Extent
from tok.corpus.formats.lines import Lines, check_sizes, count_lines, lines_of
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.parsing import parse_each
from tok.corpus.records import Parsed, Records, decoded, releasable
from tok.corpus.sources.source import Oversized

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


def file_records(extent: Extent, data: memoryview, reading: Reading) -> Records:
    """Return one record, with the exact text of a file that is not blank, and with its path."""
    if len(data) > reading.max_document_bytes:
        raise Oversized(0)
    bad, names = why_not_text(data), reading.names
    # Plain text has no name of its own, and answers to the one that the other files' field has.
    name = names[0] if len(names) == 1 and folded(names[0]) != PATH_FIELD else DEFAULT_FIELD
    is_only_text = not bad and names == (name,) and not (reading.keep or reading.whole_records)

    def read_content() -> dict[str, str]:
        if bad:
            raise bad.detached()
        return {name: decoded(bytes(data), reading)}

    record = FileRecord({name: None, PATH_FIELD: extent.path or None}, read_content, reading)

    def parse(indices: Int64s) -> Parsed:
        texts = None
        if is_only_text and len(indices) == 1:
            texts = _native.Texts.from_plain(data, FIRST_LINE, np.array([len(data)]))
        return record.parse(indices) if texts is None else Parsed(indices, [texts])

    records = record.as_records(count_lines(data), len(data), parse, lambda: f"{checksum(data)}+exact")
    return releasable(records, data)
