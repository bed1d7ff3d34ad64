"""The columns that `tok shard --keep` stores beside the documents.

A column is numeric if all its values are numbers or spell them, and otherwise it holds labels. Each shard decides
that for itself and numbers its own labels, so a reader merges the shards' lists. A long list, as of URLs, is a file
beside the tokens, and is read only when it is needed. Where documents have lists, all this holds of their items.
"""

import bisect
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.base.labels import NO_LABEL
from tok.corpus.kept import KeptValues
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


def to_array(name: str, blocks: Sequence[KeptValues]) -> tuple[Array, KeptColumn]:
    """Return one shard's values of a column as they are stored, and the manifest's entry for them.

    The items of lists lie end to end.
    """
    is_lists = any(block.lengths is not None for block in blocks)
    used = [block.used() for block in blocks]
    values = [block.values[at] for block, own in zip(blocks, used, strict=True) for at in own.tolist()]
    numbers, column = _numbered(name, values, is_lists)
    is_small = is_lists and column.dtype == "<i8" and all(abs(number) < 2**15 for number in numbers)
    dtype = "<i2" if is_small else column.dtype
    remaining, parts = iter(numbers), [np.empty(0, dtype)]
    for block, own in zip(blocks, used, strict=True):
        table = np.zeros(len(block.values), dtype)
        table[own] = np.fromiter(remaining, dtype, len(own))
        parts.append(table.take(block.codes))
    return np.concatenate(parts), KeptColumn(dtype, column.labels)


def _numbered(name: str, values: list[Any], is_lists: bool) -> tuple[list[Any], KeptColumn]:
    """Return the number that is stored for each of these values, and the manifest's entry for them."""
    meanings = {value: _meaning(value) for value in set(values)}
    if all(map(_is_storable_number, meanings.values())):
        # The values count too, because a set keeps only one of 1 and 1.0.
        floats = any(isinstance(m, float) for m in meanings.values()) or any(type(v) is float for v in values)
        return [meanings[value] for value in values], KeptColumn("<f8" if floats else "<i8", None)
    named = {value: _label(m) for value, m in meanings.items() if not (is_lists and m == NO_LABEL)}
    if is_lists and (given_as_numbers := [value for value in named if not isinstance(value, str)]):
        raise mixed_error(name, min(given_as_numbers))
    labels = sorted(set(named.values()))
    numbers = {value: bisect.bisect_left(labels, label) for value, label in named.items()}
    return [numbers.get(value, NO_LABEL) for value in values], KeptColumn("<i8", tuple(labels))


def mixed_error(name: str, number: object) -> TokError:
    return TokError(
        f"the lists in {name!r} hold names, and also numbers, such as {number}",
        "Write them in one way in all the files, since nothing says which name a number stands for.",
    )


def list_offsets(blocks: Sequence[KeptValues]) -> Int64s | None:
    """Return where each document's list starts, or None if none has a list. A single value is a list of one."""
    if all(block.lengths is None for block in blocks):
        return None
    lengths = [np.ones_like(block.codes) if block.lengths is None else block.lengths for block in blocks]
    return offsets_of(np.concatenate(lengths))


def needs_a_file(labels: int, documents: int) -> bool:
    """Return whether a shard's labels are too many for the manifest, or are more likely names than classes."""
    return labels > MOST_LISTED or (labels > FEW and 2 * labels > documents)


def labels_among(numbers: Array) -> list[str]:
    """Return the labels of a shard that happens to hold only numbers, in a column whose other values are not."""
    return list(map(_label, np.unique(numbers).tolist()))


def spelled_out(values: Array, own_labels: Sequence[str] | None) -> list[str]:
    """Return the label of each of one shard's stored values."""
    return [
        own_labels[int(value)] if own_labels and value >= 0 else _label(value) for value in values.tolist()
    ]
