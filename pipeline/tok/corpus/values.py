"""Records that are Python values already: the elements of a JSON array, or of an iterable."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tok.corpus.jsonl import HEAD_RECORDS, JsonLayout, element_records
from tok.corpus.options import Reading
from tok.corpus.records import Budget, Chunk, ready


def value_chunks(
    shown: str, records: Iterable[tuple[Any, int, int]], budget: Budget, reading: Reading
) -> Iterator[Chunk]:
    """From (value, line from 0, size)."""
    records = iter(records)
    head = list(itertools.islice(records, HEAD_RECORDS))
    layout = JsonLayout(shown, [value for value, _, _ in head], reading)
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
            elif hasattr(item, "tolist"):
                yield from leaves([item.tolist()])
            elif isinstance(item, Iterable):
                yield from leaves(item)
            else:
                yield item

    for number, leaf in enumerate(leaves(items)):
        parts = leaf.values() if isinstance(leaf, dict) else (leaf,)
        yield leaf, number, 1 + sum(len(part) for part in parts if isinstance(part, str | bytes))
