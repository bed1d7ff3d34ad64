"""The columns that `tok shard --keep` stores beside the documents.

A column is numeric if all its values are numbers or spell them, and otherwise it holds labels. Each shard decides
that for itself and numbers its own labels, so a reader merges the shards' lists. A long list, as of URLs, is a file
beside the tokens, and is read only when it is needed.
"""

import bisect
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tok.base.arrays import Array
from tok.tokens.shards.manifest import KeptColumn

# "007" is a label, not a number.
INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+|(0|[1-9][0-9]*)(?=[eE]))([eE][-+]?[0-9]+)?")
TRUTHS = {"true": 1, "false": 0}
FEW, MOST_LISTED = 16, 1000  # labels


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


def needs_a_file(labels: int, documents: int) -> bool:
    """Return whether a shard's labels are too many for the manifest, or are more likely names than classes."""
    return labels > MOST_LISTED or (labels > FEW and 2 * labels > documents)


def labels_among(numbers: Array) -> list[str]:
    """Return the labels of a shard that happens to hold only numbers, in a column whose other values are not."""
    return list(map(_label, np.unique(numbers).tolist()))


def spelled_out(values: Array, own_labels: Sequence[str] | None) -> list[str]:
    """Return the label of each of one shard's stored values."""
    return [own_labels[value] if own_labels else _label(value) for value in values.tolist()]
