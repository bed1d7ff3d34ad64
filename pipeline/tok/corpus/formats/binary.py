"""Files that are not text, told by their first bytes so that the advice is one that can work."""

import codecs
import re

from tok.corpus.records import BadRecord

HEAD_BYTES = 4096
CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
SAVE_AS_TEXT = "tok cannot read it. Save a sheet as CSV (UTF-8), or a document as plain text."
NAME_THE_ARCHIVE = (
    "An archive is read only from a file named .tar, .tar.gz or .zip, and not from inside another."
)
NOT_IDS = "tok reads text, not token ids or arrays. Give the text that it was made from, or leave it out."
OFFICE_SUFFIXES = ("xlsx", "xlsm", "xlsb", "ods", "docx", "odt", "pptx", "epub")
ARRAY_SUFFIXES = ("bin", "idx", "npy", "npz", "pkl", "safetensors")
SIGNATURES = {
    b"PK\x03\x04": ("a zip archive", NAME_THE_ARCHIVE),
    b"\xd0\xcf\x11\xe0": ("an Excel or Word file", SAVE_AS_TEXT),
    b"%PDF-1.": ("a PDF", "Extract its text first, with a tool such as pdftotext."),
    b"PAR1\x15": ("Parquet", "Pass --format parquet."),
    b"ARROW1\0": ("Arrow", "Pass --format arrow."),
    b"\xff\xff\xff\xff": ("Arrow", "Pass --format arrow."),
    b"\x93NUMPY": ("a NumPy array", NOT_IDS),
    b"SQLite format 3\0": ("an SQLite database", "Export a table as CSV or JSON Lines."),
}
ANY_SIGNATURE = tuple(SIGNATURES)


def why_not_text(data: memoryview, suffix: str = "") -> BadRecord | None:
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
