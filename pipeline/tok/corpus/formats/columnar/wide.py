"""Reading a row group of many columns within a limit on memory.

A column that is being read holds a page, its dictionary and their compressed bytes: some megabytes, however few rows
are asked for. So the columns are read a few at a time into a temporary file, and joined again from there.
"""

import collections
import itertools
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from tok.base.errors import TokError, import_extra

PAGE_BYTES = 1 << 20  # as most writers make a page, and a dictionary
BATCHES_IN_A_SPILL = 4  # fewer and larger writes are quicker
COPIES = 8  # measured: what a column holds while it is read, in pages


def column_groups(file: Any, index: int, names: list[str], room: int) -> list[list[str]]:
    """Divide the columns of that row group, in order, into groups that each fit in `room` bytes."""
    group, needs = file.metadata.row_group(index), collections.Counter[str]()
    for leaf in map(group.column, range(group.num_columns)):
        path = leaf.path_in_schema
        name = path if path in names else path.partition(".")[0]
        needs[name] += COPIES * min(leaf.total_uncompressed_size, PAGE_BYTES)
    groups: list[list[str]] = [[]]
    used = 0
    for name in names:
        if groups[-1] and used + needs[name] > room:
            groups.append([])
            used = 0
        groups[-1].append(name)
        used += needs[name]
    return groups


def joined_batches(
    file: Any, index: int, groups: list[list[str]], rows: int, only_first: bool
) -> Iterator[Any]:
    """Yield the row group's batches of `rows` rows each, having read one group of columns at a time."""
    arrow = import_extra("pyarrow", "parquet", "reading Parquet")
    spill_rows, most_spills = (rows, 1) if only_first else (rows * BATCHES_IN_A_SPILL, None)
    with tempfile.TemporaryFile() as spill:
        places = []  # for each group, where each of its batches lies
        for names in groups:
            batches = file.iter_batches(spill_rows, [index], names, use_threads=False)
            places.append([_append(spill, batch, arrow) for batch in itertools.islice(batches, most_spills)])
        for same_rows in zip(*places, strict=True):
            joined = _joined([os.pread(spill.fileno(), size, at) for at, size in same_rows], arrow)
            yield from (joined.slice(start, rows) for start in range(0, len(joined), rows))


def _joined(stored: list[bytes], arrow: Any) -> Any:
    parts = [arrow.ipc.open_stream(arrow.py_buffer(data)).read_next_batch() for data in stored]
    schema = arrow.schema([field for part in parts for field in part.schema], parts[0].schema.metadata)
    return arrow.RecordBatch.from_arrays([column for part in parts for column in part.columns], schema=schema)


def _append(spill: Any, batch: Any, arrow: Any) -> tuple[int, int]:
    """Write a batch at the end of the temporary file, and return its offset and its size."""
    sink = arrow.BufferOutputStream()
    with arrow.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    try:
        at, size = spill.tell(), spill.write(sink.getvalue())
        spill.flush()
    except OSError as error:
        raise TokError(
            f"cannot write to {tempfile.gettempdir()}: {error.strerror}",
            "Set TMPDIR to a folder with more room, or raise --memory.",
        ) from error
    return at, size
