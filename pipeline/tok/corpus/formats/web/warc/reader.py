"""The reader of WARC and WET.

Every record of the file is a record of a chunk, and its number serves as its line. The job's own thread finds the
pages. A worker extracts the text of just those that are asked for, once, and in a process if it has fellow workers.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from tok.base.arrays import Int64s
from tok.base.hashing import checksum
from tok.corpus.fields import find_path
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.formats.json.picking import FieldPicker, look_up
from tok.corpus.formats.web.extracting import MOST_PAGE_BYTES, extractor_recipe
from tok.corpus.formats.web.warc.framing import entries_of
from tok.corpus.formats.web.warc.pages import CrawledPage, page_of, texts_of_pages
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.records import (
    UNREADABLE,
    BadRecord,
    Budget,
    Chunk,
    Found,
    Parsed,
    Records,
    as_json_lines,
    ready,
)
from tok.run.spreading import Spreader

ANY_RECORD = dict.fromkeys((DEFAULT_FIELD, "url", "date", "id"), "")
_EXTRACTING = Spreader(texts_of_pages)


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    picker = FieldPicker(extent.source.shown, [ANY_RECORD], reading, is_json=False)
    limit_bytes = min(MOST_PAGE_BYTES, reading.max_document_bytes)
    encoding = None if reading.encoding == "utf-8" else reading.encoding
    pages: list[CrawledPage | BadRecord] = []
    size = 0
    for entry in entries_of(extent.source, limit_bytes + 1):
        try:
            page = page_of(entry, limit_bytes, encoding)
            pages.append(page)
            size += max(entry.size, len(page.body))  # so that compressed pages cannot fill the memory
        except BadRecord as bad:
            pages.append(bad.detached())
            size += entry.size
        if size >= budget.wanted:
            yield ready(_PageBlock(pages, picker).records(size), budget.spend(size))
            pages, size = [], 0
    if pages:
        yield ready(_PageBlock(pages, picker).records(size))


class _PageBlock:
    """The records of one chunk, each as its page or as the reason why it has none, and the ways to read them."""

    def __init__(self, pages: list[CrawledPage | BadRecord], picker: FieldPicker) -> None:
        self._all, self._picker = pages, picker
        self._pages = {index: page for index, page in enumerate(pages) if isinstance(page, CrawledPage)}
        self._texts: dict[int, str | BadRecord] = {
            index: page for index, page in enumerate(pages) if isinstance(page, BadRecord)
        }

    def records(self, size: int) -> Records:
        cut_short = [index for index, page in self._pages.items() if not page.is_whole]
        return Records(
            np.arange(len(self._all)),
            len(self._all),
            size,
            self._parse,
            lambda: checksum(msgspec.msgpack.encode(self._all, enc_hook=lambda bad: bad.args)),
            self._picker.finding,
            self._look_up,
            whole=self._whole,
            stored=self._stored,
            prepare=self._extract,
            trimmed={"cut_short": np.array(cut_short, np.int64)} if cut_short else {},
        )

    def _extract(self, indices: Int64s) -> None:
        """Extract the texts that are not known yet, all in one call."""
        wanted = [index for index in indices.tolist() if index not in self._texts]
        pages = [self._pages[index] for index in wanted]
        html_bytes = sum(len(page.body) for page in pages if page.is_html)
        self._texts.update(zip(wanted, _EXTRACTING.call(pages, html_bytes), strict=True))

    def _stored(self, index: int) -> dict[str, Any]:
        if index not in self._texts:
            self._extract(np.array([index]))
        text = self._texts[index]
        if isinstance(text, BadRecord):
            raise text.detached()
        return {DEFAULT_FIELD: text, **self._pages[index].fields}

    def _parse(self, indices: Int64s) -> Parsed:
        self._extract(indices)
        return self._picker.parse_records(indices, self._stored)

    def _whole(self, indices: Int64s) -> bytes:
        self._extract(indices)
        return as_json_lines(map(self._stored, indices.tolist()))

    def _look_up(self, indices: Int64s) -> Found:
        """Return what --where tests. A record with no document is UNREADABLE, so it goes on to be parsed and counted."""
        reading = self._picker.reading
        tests_text = any(find_path(one.field, ANY_RECORD) == (DEFAULT_FIELD,) for one in reading.where)
        if tests_text:
            self._extract(indices)

        def tested(index: int) -> object:
            text = self._texts[index] if tests_text else ""
            if index not in self._pages or isinstance(text, BadRecord):
                return UNREADABLE
            return {DEFAULT_FIELD: text, **self._pages[index].fields}

        return look_up(list(map(tested, indices.tolist())), reading)


READER = FormatReader(chunks, is_slow=True, recipe=extractor_recipe)
