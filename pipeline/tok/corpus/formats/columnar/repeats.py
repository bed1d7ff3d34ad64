"""Bounding the size of a batch of Parquet whose values repeat.

Parquet stores a repeated value once, in a dictionary, so a small row group may hold any amount of text. The index
does not say how much. It does show which columns repeat, and for those the longest value is looked up.
"""

import math
from collections.abc import Callable
from typing import Any

MOST_BATCH_BYTES = 64 << 20
HARMLESS_REPEATS = 8


def rows_that_fit(rows: int, index: int, group: Any, reopen: Callable[..., Any]) -> int:
    """Return `rows`, or fewer if a batch of that many from this row group could be too large.

    Every column counts, so that the batches are the same whichever are read. `tok clean` relies on that.
    """
    leaves = map(group.column, range(group.num_columns))
    suspects = [leaf for leaf in leaves if rows * leaf.total_uncompressed_size > MOST_BATCH_BYTES]
    for leaf in filter(_repeats, suspects):
        file = reopen(read_dictionary=[leaf.path_in_schema])
        batches = file.iter_batches(rows, [index], [leaf.path_in_schema], use_threads=False)
        lengths = (_longest_in_dictionary(batch.column(0)) for batch in batches)
        longest = next(filter(None, lengths), 0)  # the whole dictionary comes with the first value
        row_bytes = longest * leaf.num_values / group.num_rows
        rows = min(rows, max(1, int(MOST_BATCH_BYTES / (1 + row_bytes))))
    return rows


def _repeats(leaf: Any) -> bool:
    """Tell whether a column repeats: its rows take too few bits to number that many different values."""
    has_text_dictionary = leaf.physical_type == "BYTE_ARRAY" and leaf.has_dictionary_page
    if not has_text_dictionary or leaf.num_values <= HARMLESS_REPEATS:
        return False
    data_bytes = leaf.total_compressed_size - (leaf.data_page_offset - leaf.dictionary_page_offset)
    return bool(8 * data_bytes < leaf.num_values * math.log2(leaf.num_values / HARMLESS_REPEATS))


def _longest_in_dictionary(array: Any) -> int:
    """Return the bytes of the longest value in the array's dictionary, which may lie within lists and structs."""
    if hasattr(array, "dictionary"):
        return max((len(value.as_buffer()) for value in array.dictionary), default=0)
    if hasattr(array, "values"):
        return _longest_in_dictionary(array.values)
    return max(map(_longest_in_dictionary, array.flatten())) if array.type.num_fields else 0
