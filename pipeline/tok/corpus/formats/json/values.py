"""Records that are Python values already: the elements of a JSON array, or of an iterable."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tok.base.hashing import checksum
from tok.corpus.formats.guess import SAMPLE_RECORDS
from tok.corpus.formats.interface import Extent, FormatReader
from tok.corpus.formats.json.layout import JsonLayout, as_object, look_up
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk, Records, as_json_lines, parse_each, ready
from tok.corpus.sources.memory.tables import rows_of


def value_chunks(
    shown: str, records: Iterable[tuple[Any, int, int]], budget: Budget, reading: Reading, is_json: bool
) -> Iterator[Chunk]:
    """From (value, line from 0, size)."""
    records = iter(records)
    head = list(itertools.islice(records, SAMPLE_RECORDS))
    layout = JsonLayout(shown, [value for value, _, _ in head], reading, is_json)
    values: list[Any] = []
    lines: list[int] = []
    base = size = 0
    for value, line, length in itertools.chain(head, records):
        values.append(value)
        lines.append(line - base)
        size += length
        if size >= budget.wanted:
            yield ready(
                element_records(values, lines, line - base, size, layout, reading), budget.spend(size)
            )
            values, lines, base, size = [], [], line, 0
    if values:
        yield ready(element_records(values, lines, lines[-1] + 1, size, layout, reading))


def element_records(
    elements: list[Any], lines: list[int], line_count: int, size: int, layout: JsonLayout, reading: Reading
) -> Records:
    return Records(
        np.array(lines, np.int64),
        line_count,
        size,
        lambda indices: parse_each(indices, lambda i: layout.values_of(elements[i]), reading),
        lambda: checksum(json.dumps([elements, lines], default=repr).encode()),
        layout.finding,
        lambda indices: look_up([elements[index] for index in indices.tolist()], reading),
        whole=lambda indices: as_json_lines(as_object(elements[i], reading) for i in indices.tolist()),
    )


def flatten(items: Iterable[Any]) -> Iterator[tuple[Any, int, int]]:
    """Texts or records, with batches of them opened, numbered as if each had a line."""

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
    return value_chunks(extent.source.shown, flatten(extent.source.stream), budget, reading, is_json=False)


READER = FormatReader(chunks)
