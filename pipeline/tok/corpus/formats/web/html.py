"""The reader of web pages in files of their own.

A file is one record, whose text is the page's main content. It is extracted only if the record is chosen.
"""

import codecs
import functools
import re
from collections.abc import Iterator
from typing import Any

from tok.base.hashing import checksum
from tok.corpus.format_table import BY_ALIAS
from tok.corpus.formats.binary import why_not_text
from tok.corpus.formats.file_record import PATH_FIELD, FileRecord
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.formats.web.extracting import MOST_PAGE_BYTES, Page, extractor_recipe, read_page
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.records import Budget, Chunk, HoldsNoDocument, decoded, ready
from tok.corpus.sources.source import Oversized, Source
from tok.run.spreading import Spreader

BLANK = re.compile(rb"(?:\xef\xbb\xbf)?\s*+")
OPENS_AS_PAGE = re.compile(
    rb"(?is)(?:\xef\xbb\xbf)?\s*+(?=<).{0,4096}?<(?:!doctype html|html|head|body|meta|main|article|div|h1|p)[\s>]"
)
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _read_page(page_and_charset: tuple[bytes, str | None]) -> Page:
    return read_page(*page_and_charset)


_EXTRACTING = Spreader(_read_page)


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    with extent.source.open(reading.encoding) as stream:
        page = stream.read(MOST_PAGE_BYTES + 1)  # enough to show that it is too large
    if len(page) > reading.max_document_bytes:
        raise Oversized(0)
    if BLANK.fullmatch(page):
        return
    path = extent.path or None
    known = {DEFAULT_FIELD: None, PATH_FIELD: path, "url": None, "date": None, "id": path}
    record = FileRecord(known, functools.partial(_content_of, extent.source, page, reading), reading)
    records = record.as_records(1, len(page), record.parse, lambda: f"{checksum(page)}+html")
    yield ready(records, budget.spend(len(page)))


def _content_of(source: Source, page: bytes, reading: Reading) -> dict[str, Any]:
    """Return the fields that come from the page itself, or raise BadRecord."""
    is_utf16 = page.startswith(UTF16_MARKS)
    # --format takes all the files of a folder, and some of them are no pages.
    is_doubtful = source.relative and BY_ALIAS.get(source.suffix) != "html"
    if is_doubtful and not is_utf16 and not OPENS_AS_PAGE.match(page):
        raise HoldsNoDocument("not_page", "it does not start as HTML does")
    if not is_utf16 and (bad := why_not_text(memoryview(page), source.suffix)):
        raise bad
    charset = None
    if reading.encoding != "utf-8" and len(page) <= MOST_PAGE_BYTES:
        decoded(page, reading)  # the source has turned it into UTF-8, and has marked what it could not
        charset = "utf-8"
    text, url = _EXTRACTING.call((page, charset), len(page))
    if not text.strip():
        raise HoldsNoDocument("no_text", "the page has no main content")
    return {DEFAULT_FIELD: text, "url": url}


READER = FormatReader(chunks, is_slow=True, recipe=extractor_recipe)
