"""From a chunk's records to whole rows, and from those back to their texts and fields."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from tok.base.arrays import Int64s
from tok.corpus.composing.wrapping import with_composed
from tok.corpus.conditions import Condition
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.records import UNREADABLE, Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.sources.source import Source
from tok.stages.clean.sifting.rows import JsonRows, WholeRows
from tok.stages.clean.subjects import ComparedText, Subjects


def whole_records(records: Records, reading: Reading, indices: Int64s) -> Any:
    """Return good records as they are to be written: JSON Lines, or one of pyarrow's batches."""
    if records.whole is not None:
        return records.whole(indices)
    rows = zip(*(texts.strings() for texts in records.parse(indices).texts), strict=True)
    return msgspec.json.Encoder().encode_lines([dict(zip(reading.names, row, strict=True)) for row in rows])


def rows_of(records: Records, reading: Reading, indices: Int64s) -> WholeRows:
    whole = whole_records(records, reading, indices)
    if not hasattr(whole, "schema"):
        return JsonRows(whole)
    from tok.stages.clean.sifting.table_rows import TableRows  # and pyarrow with it

    return TableRows(whole)


@dataclass(frozen=True)
class Rereading:
    """How to read whole rows again, as a later command will read them from the output."""

    source: Source
    reading: Reading  # of the input
    subject: ComparedText
    inferred_field: str

    @property
    def fields(self) -> tuple[str, ...]:
        if self.reading.fields or self.reading.compose:
            return self.reading.names
        return (self.inferred_field or DEFAULT_FIELD,)

    def _records(self, rows: WholeRows, where: tuple[Condition, ...] = ()) -> Records:
        given = self.reading
        reading = Reading(
            fields=() if given.whole_records else self.fields,
            where=where,
            compose=given.compose,
            words=given.words,
            whole_records=given.whole_records,
            max_document_bytes=ENDLESS // 2,
        )
        return with_composed(rows.as_records(self.source, reading.for_readers()), reading)

    def subjects(self, rows: WholeRows) -> Subjects:
        """Return the rows' subjects, which know them by their places."""
        records = self._records(rows)
        return self.subject.of(records.parse(np.arange(len(records.lines))))

    def values(self, rows: WholeRows, field: str) -> list[Any]:
        records = self._records(rows, (Condition(field, "in", ()),))
        assert records.lookup
        (values,) = records.lookup(np.arange(len(records.lines))).values
        return [None if value is UNREADABLE else value for value in values]
