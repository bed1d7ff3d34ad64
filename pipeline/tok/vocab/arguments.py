"""What `Vocab.encode` and `Vocab.decode` are given, turned into what an engine takes.

Texts and ids come in many containers. Whatever is neither gets an error that says where it stands.
"""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from tok._native import Texts
from tok.base.errors import UsageError
from tok.base.labels import NO_LABEL
from tok.corpus.sources.memory.tables import is_any_table


def as_texts(given: Any) -> Texts:
    """Return several texts as a block, or raise an error that names the first item that is no text."""
    if is_any_table(given):
        raise UsageError(
            f"encode takes texts, and was given a {type(given).__name__}", "Give one of its columns."
        )
    if not _is_sequence(given):
        raise UsageError(f"encode takes text, and was given {_in_words(given)}", _how_to_mend(given))
    items = given if type(given) is list else list(given)
    try:
        return Texts.from_strings(items)
    except TypeError:
        index, item = next((index, item) for index, item in enumerate(items) if not isinstance(item, str))
        raise UsageError(
            f"encode takes texts, and item {index} is {_in_words(item)}", _how_to_mend(item)
        ) from None


def _is_missing(item: Any) -> bool:
    return item is None or (isinstance(item, float) and item != item)


def _in_words(item: Any) -> str:
    if _is_missing(item):
        return "None" if item is None else "NaN, a float"
    return f"of type {type(item).__name__}"


def _how_to_mend(item: Any) -> str:
    if _is_missing(item):
        return 'Leave missing texts out, or give "" for them.'
    if isinstance(item, bytes | bytearray):
        return "Decode it first."
    if isinstance(item, list | tuple):
        return "Give one flat list of strings. For pairs or lists of words, use to_transformers()."
    return "Give a string, or a list of strings."


def _is_sequence(value: Any) -> bool:
    is_scalar = isinstance(value, str | bytes | bytearray) or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not is_scalar


def as_rows(values: Any, dimensions: int) -> tuple[bool, list[Any]]:
    """Return whether the ids are a batch, and their rows. A sequence is one row, and so is a single id."""
    if isinstance(values, Mapping):
        raise UsageError(
            "decode takes ids, and was given a dict", 'Give one of its keys, such as batch["input_ids"].'
        )
    items = list(values) if _is_sequence(values) else [values]
    is_batch = _is_sequence(items[0]) if items else dimensions > 1
    if not is_batch:
        return False, [items]
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in items]
    for index, row in enumerate(rows):
        if not _is_sequence(row) or isinstance(row, Mapping):
            raise UsageError(
                f"row {index} of the batch is {_in_words(row)}", "Give a sequence of ids for each row."
            )
    return True, rows


def plain_ids(row: Iterable[Any], vocab_size: int) -> list[int]:
    """Return a row as Python's ints and without NO_LABEL, or raise if anything else in it is no id."""
    values = list(row)
    if values and _is_sequence(values[0]):
        raise UsageError(
            "decode takes ids in one or two dimensions, and was given more", "Decode each batch."
        )
    ids = [index for index in map(operator.index, values) if index != NO_LABEL]
    if ids and not 0 <= min(ids) <= max(ids) < vocab_size:
        bad = next(index for index in ids if not 0 <= index < vocab_size)
        raise UsageError(
            f"{bad} is not an id: the vocabulary has 0 to {vocab_size - 1:,}",
            "Use the vocabulary that made the ids.",
        )
    return ids
