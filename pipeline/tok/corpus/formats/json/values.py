"""The reader of records that are Python values already: the elements of a JSON array, or of an iterable.

The values are gathered into chunks by their size, and their fields are picked out as those of JSON Lines are.
"""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tok.base.hashing import checksum
from tok.corpus.formats.guess import SAMPLE_RECORDS
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.formats.json.picking import BAD_JSON_CELL, FieldPicker, as_object, look_up
from tok.corpus.options import Reading
from tok.corpus.records import UNREADABLE, BadRecord, Budget, Chunk, Records, as_json_lines, ready
from tok.corpus.sources.memory.tables import rows_of

PlacedRecord = tuple[Any, int, int]  # a record, its line from 0, and its size
USUAL_WORDS_BYTES = 200  # of a sentence


def value_chunks(
    shown: str, records: Iterable[PlacedRecord], budget: Budget, reading: Reading, is_json: bool
) -> Iterator[Chunk]:
    records = iter(records)
    head = list(itertools.islice(records, SAMPLE_RECORDS))
    picker = FieldPicker(shown, [value for value, _, _ in head], reading, is_json)
    values: list[Any] = []
    lines: list[int] = []
    base = size = 0
    for value, line, length in itertools.chain(head, records):
        values.append(value)
        lines.append(line - base)
        size += length
        if size >= budget.wanted:
            yield ready(element_records(values, lines, line - base, size, picker), budget.spend(size))
            values, lines, base, size = [], [], line, 0
    if values:
        yield ready(element_records(values, lines, lines[-1] + 1, size, picker))


def element_records(
    elements: list[Any], lines: list[int], line_count: int, size: int, picker: FieldPicker
) -> Records:
    reading = picker.reading

    def stored(index: int) -> Any:
        if elements[index] is UNREADABLE:
            raise BadRecord(BAD_JSON_CELL)
        return elements[index]

    return Records(
        np.array(lines, np.int64),
        line_count,
        size,
        parse=lambda indices: picker.parse_records(indices, elements.__getitem__),
        digest=lambda: checksum(json.dumps([elements, lines], default=_for_digest).encode()),
        finding=picker.finding,
        lookup=lambda indices: look_up([elements[index] for index in indices.tolist()], reading),
        whole=lambda indices: as_json_lines(as_object(elements[i], reading) for i in indices.tolist()),
        stored=stored,
    )


def _for_digest(value: object) -> object:
    return (
        value.tolist() if isinstance(value, np.ndarray) else repr(value)
    )  # which leaves out a long array's middle


def flatten(items: Iterable[Any]) -> Iterator[PlacedRecord]:
    """Yield each text or record, also from within batches of them, numbered as if each had a line."""

    def leaves(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            if isinstance(item, str):
                yield item
            elif isinstance(item, bytes | bytearray):
                yield bytes(item)
            elif isinstance(item, Mapping):
                yield dict(item)
            elif isinstance(item, tuple) and hasattr(item, "_asdict"):  # a row from pandas' itertuples
                yield item._asdict()
            elif (rows := rows_of(item)) is not None:
                yield from leaves(rows)
            elif hasattr(item, "tolist"):
                yield from leaves([item.tolist()])
            elif hasattr(item, "as_py"):  # a value from one of Arrow's columns
                yield from leaves([item.as_py()])
            elif isinstance(item, Iterable):
                yield from leaves(item)
            else:
                yield item

    for number, leaf in enumerate(leaves(items)):
        parts = leaf.values() if isinstance(leaf, dict) else (leaf,)
        yield leaf, number, 1 + sum(len(part) for part in parts if isinstance(part, str | bytes))


def chunks(extent: Extent, budget: Budget, reading: Reading) -> Iterator[Chunk]:
    records = flatten(extent.source.stream)
    if reading.words:  # which the sizes do not count
        records = ((record, line, size + USUAL_WORDS_BYTES) for record, line, size in records)
    return value_chunks(extent.source.shown, records, budget, reading, is_json=False)


READER = FormatReader(chunks)
