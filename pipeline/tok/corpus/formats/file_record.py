"""The record of a file that is one document: a page, or any file under --docs file.

Some of its fields are known from the file's name, and the others need its content. A condition on the first kind does
not parse the file, and nothing parses it twice.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.base.hashing import checksum
from tok.corpus.fields import folded
from tok.corpus.formats.binary import why_not_text
from tok.corpus.formats.interface import Extent
from tok.corpus.formats.json.picking import FieldPicker, look_up
from tok.corpus.formats.lines import count_lines
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.parsing import parse_each
from tok.corpus.records import (
    UNREADABLE,
    BadRecord,
    Found,
    Parsed,
    Records,
    as_json_lines,
    decoded,
    releasable,
)
from tok.corpus.sources.source import Oversized

PATH_FIELD = "path"
FIRST_LINE = np.zeros(1, np.int64)


class FileRecord:
    """The fields of one file. `known` has them all in order, with None for those that `read_content` gives."""

    def __init__(
        self, known: dict[str, Any], read_content: Callable[[], dict[str, Any]], reading: Reading
    ) -> None:
        self._known, self._read_content, self._reading = known, read_content, reading
        self._outcome: dict[str, Any] | BadRecord | None = None

    def as_records(
        self, line_count: int, size: int, parse: Callable[[Int64s], Parsed], digest: Callable[[], str]
    ) -> Records:
        return Records(
            FIRST_LINE,
            line_count,
            size,
            parse,
            digest,
            lookup=self._look_up,
            whole=self._whole,
            stored=self._stored,
        )

    def parse(self, indices: Int64s) -> Parsed:
        """Parse the record if it is chosen. Its fields are tok's own, so none is named as unread."""
        reading = self._reading
        names = (*reading.names, *reading.keep)
        if not reading.whole_records and all(name in self._known for name in names):  # which spares a search
            return parse_each(indices, lambda index: map(self._stored(index).get, names), reading)
        picker = FieldPicker("", [self._known], reading, is_json=False)
        return picker.parse_records(indices, self._stored)._replace(unread=())

    def _stored(self, index: int) -> dict[str, Any]:
        if self._outcome is None:
            try:
                self._outcome = self._known | self._read_content()
            except BadRecord as bad:
                self._outcome = bad.detached()
        if isinstance(self._outcome, BadRecord):
            raise self._outcome.detached()
        return self._outcome

    def _whole(self, indices: Int64s) -> bytes:
        return as_json_lines(map(self._stored, indices.tolist()))

    def _look_up(self, indices: Int64s) -> Found:
        is_known = all(self._known.get(folded(one.field)) is not None for one in self._reading.where)
        try:
            records = [self._known if is_known else self._stored(index) for index in indices.tolist()]
        except BadRecord:  # it goes on to be parsed, which reports it
            return look_up([UNREADABLE], self._reading)
        return look_up(records, self._reading)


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
