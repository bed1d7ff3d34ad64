"""Recognising files that are not text.

A file's first bytes go in, and what it is comes out. So an error can name a zip archive or a spreadsheet, and give
advice that works for it.
"""

import codecs
import re

from tok.corpus.format_table import BY_ALIAS
from tok.corpus.records import BadRecord
from tok.corpus.sources.compression import MAGIC_BYTES, codec_of
from tok.corpus.sources.source import Source

HEAD_BYTES = 4096
CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
SAVE_AS_TEXT = "tok cannot read it. Save a sheet as CSV (UTF-8), or a document as plain text."
NAME_THE_ARCHIVE = (
    "An archive is read only from a file named .tar, .tar.gz or .zip, and not from inside another."
)
NOT_IDS = "tok reads text, not token ids or arrays. Give the text that it was made from, or leave it out."
OFFICE_SUFFIXES = ("xlsx", "xlsm", "xlsb", "ods", "docx", "odt", "pptx", "epub")
ARRAY_SUFFIXES = ("bin", "idx", "npy", "npz", "pkl", "safetensors")
TABLE_SIGNATURES = {b"PAR1\x15": "parquet", b"ARROW1\0": "arrow", b"\xff\xff\xff\xff": "arrow"}
SIGNATURES = {start: (name.title(), f"Pass --format {name}.") for start, name in TABLE_SIGNATURES.items()}
SIGNATURES |= {
    b"PK\x03\x04": ("a zip archive", NAME_THE_ARCHIVE),
    b"\xd0\xcf\x11\xe0": ("an Excel or Word file", SAVE_AS_TEXT),
    b"%PDF-1.": ("a PDF", "Extract its text first, with a tool such as pdftotext."),
    b"\x93NUMPY": ("a NumPy array", NOT_IDS),
    b"SQLite format 3\0": ("an SQLite database", "Export a table as CSV or JSON Lines."),
}
ANY_SIGNATURE = tuple(SIGNATURES)


def table_format(source: Source) -> str | None:
    """Return "parquet" or "arrow" if the file's first bytes, or else its suffix, say that it is one of them."""
    head = source.read_at(0, MAGIC_BYTES)
    if codec_of(head):
        with source.open() as stream:
            head = stream.read(MAGIC_BYTES)
    by_content = (name for start, name in TABLE_SIGNATURES.items() if head.startswith(start))
    format = next(by_content, BY_ALIAS.get(source.suffix))
    return format if format in TABLE_SIGNATURES.values() else None


def why_not_text(data: memoryview, suffix: str = "") -> BadRecord | None:
    """Return the cause and the advice if a file that begins with `data` is not text, or else None."""
    head = bytes(data[:HEAD_BYTES])
    if head.startswith(ANY_SIGNATURE):
        what, advice = next(SIGNATURES[start] for start in SIGNATURES if head.startswith(start))
        if suffix in OFFICE_SUFFIXES:
            what, advice = f"a document of the kind .{suffix}", SAVE_AS_TEXT
        elif suffix in ARRAY_SUFFIXES and advice == NAME_THE_ARCHIVE:
            what, advice = "binary", NOT_IDS
        return BadRecord(f"the file is {what}, not text", advice)
    if suffix in ARRAY_SUFFIXES and (b"\0" in head or not _is_utf8(head)):
        return BadRecord("the file is binary, not text", NOT_IDS)
    if b"\0" not in head or len(CONTROL.findall(head)) < max(2, len(head) // 50):
        return None
    if head[257:262] == b"ustar":
        return BadRecord("the file is a tar archive, not text", NAME_THE_ARCHIVE)
    return BadRecord(
        "the file has NUL bytes, as UTF-16 and binary files do",
        "If it is text, name its codec with --encoding: utf-16, or with no byte order mark utf-16-le or utf-16-be. "
        "If not, leave it out.",
    )


def _is_utf8(head: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return True
