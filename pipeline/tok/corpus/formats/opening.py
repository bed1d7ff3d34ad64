"""Telling plain text, JSON Lines and JSON apart.

A file's name and its first lines go in, and its format comes out. Where they disagree, or the lines could be either,
the file is refused with the --format that settles it.
"""

import itertools
import re

from tok.base.errors import TokError
from tok.corpus.fields import folded
from tok.corpus.formats.binary import why_not_text
from tok.corpus.formats.file_record import PATH_FIELD
from tok.corpus.formats.interface import named_format
from tok.corpus.formats.lines import FILLED_LINE, NOT_BLANK, line_end
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.sources.pages import refuse_pages
from tok.corpus.sources.source import Source

OPENS_OBJECT = re.compile(rb'\s*\{\s*(?:"(?:[^"\\\n]|\\.)*+"\s*:|\}\s*(?:[\r\n]|\Z))')
OPENS_STRING = re.compile(rb'\s*"(?:[^"\\\r\n]++|\\.)*+"[ \t]*(?:[\r\n]|\Z)')
OPENS_RECORDS = re.compile(rb'\s*\[\s*(?:\{\s*"|"(?:[^"\\\r\n]++|\\.)*+"\s*[,\]])')
OPENS_ARRAY = re.compile(rb"\s*\[")
OPENS_JSON = re.compile(rb"\s*[\[{]")
OPENS_MEMBER = re.compile(rb'\s*"(?:[^"\\\n]|\\.)*+"\s*:')
OBJECT_ON_A_LINE = re.compile(rb"\{[^\r\n]{0,4096}+(?<=\})[\r\n]")
LINES_THAT_DECIDE = 16


class NoFields(TokError):
    """The file is plain text, and the options need records."""


def line_format(source: Source, head: memoryview, reading: Reading) -> str:
    """Return "text", "jsonl" or "json", given the file's first block that is not blank."""
    named = named_format(source, reading)
    if named is None:
        refuse_pages(source, reading, head)
    # With --docs file, a binary file is one bad record instead, which can be skipped.
    if reading.docs != "file" or named not in (None, "text"):
        require_text(source, head)
    if named == "jsonl" and not reading.records:
        _refuse_whole_json(source, head, reading)
        return "jsonl"
    if named in ("json", "jsonl"):
        return "json" if is_read_whole(named, head, reading) else "jsonl"
    if reading.format is None and not (reading.docs == "file" and source.is_code):
        if named is None and (OPENS_OBJECT.match(head) or (reading.records and OPENS_ARRAY.match(head))):
            return "json" if is_read_whole(named, head, reading) else "jsonl"
        if named is None and reading.docs == "line" and _holds_json_strings(head):
            return "jsonl"
        _refuse_json_as_text(source, head)
    if reading.docs == "file" and not reading.words and _names_file_fields(named, reading):
        return "text"
    lone_field = len(reading.names) == 1 and (named == "text" or reading.names == (DEFAULT_FIELD,))
    if reading.keep or reading.words or reading.where or reading.whole_records or not lone_field:
        purpose = "" if reading.sought is None else " to compose"
        raise NoFields(
            f"{source.shown} is read as plain text, which has no fields{purpose}",
            "If it is a table, pass --format csv or --format tsv, or for a word and its tags on each line, --format conll; "
            "otherwise leave out the options that need fields.",
        )
    return "text"


def _names_file_fields(named: str | None, reading: Reading) -> bool:
    """Tell whether what is read could be a whole file's text or path. Other names suggest that it is a table."""
    return named == "text" or {DEFAULT_FIELD, PATH_FIELD}.issuperset(map(folded, reading.names))


def require_text(source: Source, head: memoryview) -> None:
    if bad := why_not_text(head, source.suffix):
        raise TokError(f"{source.shown}: {bad.cause}", bad.advice)


def is_read_whole(named: str | None, head: bytes | memoryview, reading: Reading) -> bool:
    """Tell whether JSON that opens like this has records that are not lines."""
    if not OPENS_JSON.match(head):
        return bool(named and reading.records)  # the reader of whole JSON will say what is wrong with it
    return bool(reading.records or (named == "json" and OPENS_ARRAY.match(head)) or _is_spread(head))


def _is_spread(head: bytes | memoryview) -> bool:
    """Tell whether the first line leaves its value open, as a pretty-printer's does."""
    line, end = _first_line(head)
    if line.endswith(b","):  # unless it is a record that was cut, with the next one below it
        return line.startswith(b"[") or bool(OPENS_MEMBER.match(head, end))
    return line.endswith((b"[", b"{"))


def _first_line(data: bytes | memoryview) -> tuple[bytes, int]:
    """Return the first line that is not blank, stripped, and its end. A very long or unended one comes back empty."""
    filled = NOT_BLANK.search(data)
    start = filled.start() if filled else 0
    for most_bytes in (1 << 12, 1 << 16):
        head = bytes(data[start : start + most_bytes])
        if end := line_end(head, 0):
            return head[:end].rstrip(), start + end
    return b"", start


def _refuse_whole_json(source: Source, head: memoryview, reading: Reading) -> None:
    if OBJECT_ON_A_LINE.match(head):
        return
    is_spread = OPENS_JSON.match(head) and _is_spread(head)
    is_array = OPENS_ARRAY.match(head) and (is_spread or _is_one_array(head, reading))
    if is_array or is_spread:
        what = "one JSON array" if is_array else "JSON that is spread over several lines"
        raise TokError(f"{source.shown} holds {what}, not JSON Lines", "Pass --format json.")


def _is_one_array(head: memoryview, reading: Reading) -> bool:
    """Tell whether an array on the only line holds the records.

    With a field's number, or with whole records, that array is itself one record.
    """
    if reading.whole_records or reading.names[0].partition(".")[0].isdecimal():
        return False
    return len(list(itertools.islice(FILLED_LINE.finditer(head), 2))) == 1


def _holds_json_strings(head: memoryview) -> bool:
    """Tell whether the first lines are JSON. Prose may open with a quotation, but not have one on every line."""
    if not OPENS_STRING.match(head):
        return False
    starts = [line.start() for line in itertools.islice(FILLED_LINE.finditer(head), LINES_THAT_DECIDE)]
    return all(OPENS_STRING.match(head, start) or OPENS_OBJECT.match(head, start) for start in starts)


def _refuse_json_as_text(source: Source, head: memoryview) -> None:
    for opening, what, format in ((OPENS_OBJECT, "object", "jsonl"), (OPENS_RECORDS, "array", "json")):
        if opening.match(head):
            raise TokError(
                f"{source.shown} opens with a JSON {what}, so it may not be plain text",
                f"Say which it is: --format {format}, or --format text.",
            )
