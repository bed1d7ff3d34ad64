"""Kept columns. One is numeric if all its values are numbers or spell them, and otherwise holds labels."""

import bisect
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from tok.base.arrays import Array
from tok.tokens.shards.manifest import KeptColumn

# "007" is a label, not a number.
INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+|(0|[1-9][0-9]*)(?=[eE]))([eE][-+]?[0-9]+)?")
TRUTHS = {"true": 1, "false": 0}


def _meaning(value: Any) -> Any:
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    text = value.strip()
    if INTEGER.fullmatch(text):
        return int(text)
    return float(text) if DECIMAL.fullmatch(text) else TRUTHS.get(text.lower(), text)


def _label(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def to_array(values: list[Any]) -> tuple[Array, KeptColumn]:
    meanings = {value: _meaning(value) for value in set(values)}
    if all(isinstance(m, float) or (isinstance(m, int) and abs(m) < 2**63) for m in meanings.values()):
        floats = any(isinstance(m, float) for m in meanings.values()) or any(type(v) is float for v in values)
        dtype = "<f8" if floats else "<i8"
        return np.array([meanings[value] for value in values], dtype), KeptColumn(dtype, None)
    labels = sorted(set(map(_label, meanings.values())))
    numbers = {value: bisect.bisect_left(labels, _label(meaning)) for value, meaning in meanings.items()}
    return np.array([numbers[value] for value in values], "<i8"), KeptColumn("<i8", tuple(labels))


def all_labels(shards: Iterable[tuple[Array, KeptColumn]]) -> list[str]:
    """Sorted. In a column of labels, a shard that happened to hold only numbers has labels too."""
    labels: set[str] = set()
    for values, column in shards:
        labels.update(column.labels or map(_label, np.unique(values).tolist()))
    return sorted(labels)


def as_labels(values: Array, column: KeptColumn, labels: list[str]) -> Array:
    distinct, inverse = np.unique(values, return_inverse=True)
    names = (column.labels[v] if column.labels else _label(v) for v in distinct.tolist())
    return np.array([bisect.bisect_left(labels, name) for name in names], np.int64)[inverse]
