"""Tables in memory as sources: those of pandas, Polars, Arrow and `datasets`, each as a stream of Arrow's batches.

Iterating over a table gives its columns, or their names, so one must never be taken for an iterable of texts. Tables
are known by the names of their classes, which spares importing any library that the caller has not.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tok.base.errors import UsageError, import_extra
from tok.corpus.sources.rows import records_of

DATASET_ROWS = 4096  # asked of `datasets` at a time
SPLIT_TABLES = ("datasets.DatasetDict", "datasets.IterableDatasetDict")
SIGNS_OF_A_TABLE = ("columns", "column_names", "__dataframe__")


def _of_pandas(frame: Any) -> Iterator[Any]:
    arrow = import_extra("pyarrow", "parquet", "reading a DataFrame")
    try:
        table = arrow.Table.from_pandas(frame, preserve_index=any(frame.index.names))
    except (arrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise UsageError(
            f"Arrow cannot hold this DataFrame: {'; '.join(map(str, error.args))}",
            "Give only the columns that are needed, such as frame[['text']], or give frame.to_dict('records').",
        ) from None
    yield from table.replace_schema_metadata().to_batches()


def _of_polars(frame: Any) -> Iterator[Any]:
    import_extra("pyarrow", "parquet", "reading a DataFrame")
    yield from frame.to_arrow().to_batches()


def _of_dataset(dataset: Any) -> Iterator[Any]:
    """Follow any selection or shuffle, which the table inside it does not show."""
    for table in dataset.with_format("arrow").iter(DATASET_ROWS):
        yield from table.combine_chunks().to_batches()


TO_BATCHES: dict[str, Callable[[Any], Iterator[Any]]] = {
    "pandas.DataFrame": _of_pandas,
    "polars.DataFrame": _of_polars,
    "pyarrow.Table": lambda table: iter(table.to_batches()),
    "pyarrow.RecordBatch": lambda batch: iter([batch]),
    "pyarrow.RecordBatchReader": iter,
    "datasets.Dataset": _of_dataset,
    "datasets.IterableDataset": _of_dataset,
}


class Batches:
    """A table's batches, as often as they are asked for."""

    def __init__(self, table: Any, kind: str) -> None:
        self._table, self._kind = table, kind

    def __iter__(self) -> Iterator[Any]:
        return TO_BATCHES[self._kind](self._table)


@functools.lru_cache(256)
def _kind_of(cls: type) -> str | None:
    names = (f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in cls.__mro__)
    return next((name for name in names if name in TO_BATCHES or name in SPLIT_TABLES), None)


def is_known_table(value: Any) -> bool:
    return _kind_of(value.__class__) is not None


def splits_of(value: object) -> dict[str, Any] | None:
    """Return the tables of a DatasetDict by their names, and None for anything else."""
    if isinstance(value, Mapping) and _kind_of(value.__class__) in SPLIT_TABLES:
        return {str(name): table for name, table in value.items()}
    return None


def batches_of(value: Any) -> Iterable[Any] | None:
    """Return its batches, or None if it is to be read as an iterable of texts or records."""
    kind = _kind_of(value.__class__)
    if kind not in TO_BATCHES:
        refuse_other_table(value)
        return None
    if kind == "datasets.Dataset" and value.format["type"] == "custom":
        return None  # its transform runs only on Python's records
    if kind == "datasets.IterableDataset" and value.features is None:
        return None  # its records may differ in their fields
    return iter(value) if kind == "pyarrow.RecordBatchReader" else Batches(value, kind)


def rows_of(item: Any) -> Iterable[Any] | None:
    """Return the records of a table that an iterable gives, as a reader of chunks does. None for anything else."""
    if not is_known_table(item):
        if any(hasattr(type(item), sign) for sign in SIGNS_OF_A_TABLE):
            refuse_other_table(item)
        return None
    batches = batches_of(item)
    return item if batches is None else (record for batch in batches for record in records_of(batch))


def refuse_other_table(value: Any) -> None:
    if is_any_table(value):
        raise UsageError(
            f"a corpus cannot be a {type(value).__name__}",
            "Give a path, a list of Paths, an iterable of texts or of dicts, a DataFrame of pandas or Polars, "
            "an Arrow table, or a Dataset or DatasetDict.",
        )


def is_any_table(value: Any) -> bool:
    """Tell whether it is a mapping, or has rows and columns."""
    if isinstance(value, Mapping) or any(hasattr(type(value), sign) for sign in SIGNS_OF_A_TABLE):
        return True
    return isinstance(value, np.ndarray) and bool(value.dtype.names)  # as from a DataFrame's to_records
