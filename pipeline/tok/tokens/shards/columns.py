"""The columns that `tok shard --keep` stores beside the documents.

A column is numeric if all its values are numbers or spell them, and otherwise it holds labels. Each shard decides
that for itself and numbers its own labels, so a reader merges the shards' lists.
"""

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
    """Return the number that a value is or spells, or else its text without surrounding space."""
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    text = value.strip()
    if INTEGER.fullmatch(text):
        return int(text)
    return float(text) if DECIMAL.fullmatch(text) else TRUTHS.get(text.lower(), text)


def _label(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _is_storable_number(meaning: Any) -> bool:
    return isinstance(meaning, float) or (isinstance(meaning, int) and abs(meaning) < 2**63)


def to_array(values: list[Any]) -> tuple[Array, KeptColumn]:
    """Return one shard's values of a column as they are stored, and the manifest's entry for them."""
    meanings = {value: _meaning(value) for value in set(values)}
    if all(map(_is_storable_number, meanings.values())):
        # The values count too, because a set keeps only one of 1 and 1.0.
        floats = any(isinstance(m, float) for m in meanings.values()) or any(type(v) is float for v in values)
        dtype = "<f8" if floats else "<i8"
        return np.array([meanings[value] for value in values], dtype), KeptColumn(dtype, None)
    labels = sorted(set(map(_label, meanings.values())))
    numbers = {value: bisect.bisect_left(labels, _label(meaning)) for value, meaning in meanings.items()}
    return np.array([numbers[value] for value in values], "<i8"), KeptColumn("<i8", tuple(labels))


def all_labels(shards: Iterable[tuple[Array, KeptColumn]]) -> list[str]:
    """Return the labels of all shards, sorted. Where a shard happens to hold only numbers, those are labels too."""
    labels: set[str] = set()
    for values, column in shards:
        labels.update(column.labels or map(_label, np.unique(values).tolist()))
    return sorted(labels)


def as_labels(values: Array, column: KeptColumn, labels: list[str]) -> Array:
    """Return one shard's stored values as indices in `labels`, which is the list of the whole folder."""
    distinct, inverse = np.unique(values, return_inverse=True)
    names = (column.labels[v] if column.labels else _label(v) for v in distinct.tolist())
    return np.array([bisect.bisect_left(labels, name) for name in names], np.int64)[inverse]
