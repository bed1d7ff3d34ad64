"""Tables in memory as sources: those of pandas, Polars, Arrow and `datasets`, each as a stream of Arrow's batches.

Iterating over a table gives its columns, or their names, so one must never be taken for an iterable of texts. Tables
are known by the names of their classes, which spares importing any library that the caller has not.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tok.base.errors import UsageError, import_extra
from tok.corpus.sources.memory.records import records_of, without_nulls

DATASET_ROWS = 4096  # asked of `datasets` at a time
SPLIT_TABLES = ("datasets.DatasetDict", "datasets.IterableDatasetDict")
STREAMED = "datasets.IterableDataset"
# Attributes of DataFrames, of a ParquetFile, of a database's cursor and of csv.reader.
SIGNS_OF_A_TABLE = ("columns", "column_names", "__dataframe__", "schema_arrow", "fetchone", "line_num")


def _of_pandas(dataframe: Any) -> Iterator[Any]:
    arrow = import_extra("pyarrow", "parquet", "reading a DataFrame")
    try:
        table = arrow.Table.from_pandas(dataframe, preserve_index=any(dataframe.index.names))
    except (arrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise UsageError(
            f"Arrow cannot hold this DataFrame: {'; '.join(map(str, error.args))}",
            "Give only the columns that are needed, such as frame[['text']], or give frame.to_dict('records').",
        ) from None
    yield from table.replace_schema_metadata().to_batches()


def _of_polars(dataframe: Any) -> Iterator[Any]:
    import_extra("pyarrow", "parquet", "reading a DataFrame")
    yield from dataframe.to_arrow().to_batches()


def _of_dataset(dataset: Any) -> Iterator[Any]:
    """Yield a Dataset's batches after any selection or shuffle, which the table inside it does not show."""
    for table in dataset.with_format("arrow").iter(DATASET_ROWS):
        yield from table.combine_chunks().to_batches()


TO_BATCHES: dict[str, Callable[[Any], Iterator[Any]]] = {
    "pandas.DataFrame": _of_pandas,
    "polars.DataFrame": _of_polars,
    "pyarrow.Table": lambda table: iter(table.to_batches()),
    "pyarrow.RecordBatch": lambda batch: iter([batch]),
    "pyarrow.RecordBatchReader": iter,
    "datasets.Dataset": _of_dataset,
}


class _Rereadable:
    """A table's batches or records, as often as they are asked for."""

    def __init__(self, read: Callable[[Any], Iterator[Any]], table: Any) -> None:
        self._read, self.table = read, table

    def __iter__(self) -> Iterator[Any]:
        return self._read(self.table)


def _records_of_dataset(dataset: Any) -> Iterator[Any]:
    return map(without_nulls, dataset if _has_transform(dataset) else dataset.with_format(None))


def _has_transform(table: Any) -> bool:
    return _kind_of(table.__class__) == "datasets.Dataset" and table.format["type"] == "custom"


@functools.lru_cache(256)
def _kind_of(cls: type) -> str | None:
    """Return the name of the known class of table that this is or extends, such as "pandas.DataFrame", or None."""
    names = (f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in cls.__mro__)
    return next((name for name in names if name in (*TO_BATCHES, *SPLIT_TABLES, STREAMED)), None)


@functools.lru_cache(256)
def _looks_like_a_table(cls: type) -> bool:
    return any(hasattr(cls, sign) for sign in SIGNS_OF_A_TABLE)


def _is_known_table(value: Any) -> bool:
    return _kind_of(value.__class__) is not None


def splits_of(value: object) -> dict[str, Any] | None:
    """Return the tables of a DatasetDict by their names, and None for anything else."""
    if isinstance(value, Mapping) and _kind_of(value.__class__) in SPLIT_TABLES:
        return {str(name): table for name, table in value.items()}
    return None


def features_of(value: Any) -> dict[str, Any] | None:
    """Return the features of one of `datasets`' tables as it writes them in JSON, and None for anything else."""
    is_dataset = _kind_of(value.__class__) in ("datasets.Dataset", STREAMED) and not _has_transform(value)
    return value.features.to_dict() if is_dataset and value.features else None


def contents_of(value: Any) -> tuple[Iterable[Any], bool]:
    """Return what to iterate over, and whether that gives Arrow's batches or else texts and records."""
    kind = _kind_of(value.__class__)
    if kind == STREAMED or _has_transform(value):  # their steps run on Python's records
        return _Rereadable(_records_of_dataset, value), False
    if kind not in TO_BATCHES:
        _refuse_other_table(value)
        return value, False
    if kind == "pyarrow.RecordBatchReader":  # which can be read only once
        return iter(value), True
    return _Rereadable(TO_BATCHES[kind], value), True


def rows_of(item: Any) -> Iterable[Any] | None:
    """Return the records of an iterable's item if it is a table, as pandas gives with `chunksize`, and else None."""
    is_pair = isinstance(item, tuple) and len(item) == 2
    if is_pair and _is_known_table(item[1]) and not _is_known_table(item[0]):
        raise UsageError(
            "a corpus cannot hold pairs of a key and a table", "Give the tables alone, without their keys."
        )
    if not _is_known_table(item):
        if _looks_like_a_table(item.__class__):
            _refuse_other_table(item)
        return None
    contents, is_arrow = contents_of(item)
    return (record for batch in contents for record in records_of(batch)) if is_arrow else contents


def _refuse_other_table(value: Any) -> None:
    if is_any_table(value):
        raise UsageError(
            f"a corpus cannot be a {type(value).__name__}",
            "Give a path, a list of Paths, an iterable of texts or of dicts, a DataFrame of pandas or Polars, "
            "an Arrow table, or a Dataset or DatasetDict.",
        )


def is_any_table(value: Any) -> bool:
    """Tell whether a value is a mapping, or has rows and columns."""
    if isinstance(value, Mapping) or _looks_like_a_table(value.__class__):
        return True
    if not isinstance(value, np.ndarray):
        return False
    # A DataFrame's to_records and to_numpy give these. Batches of texts from TensorFlow hold bytes.
    has_cells = value.ndim > 1 and value.dtype == object and value.size > len(value)
    return bool(value.dtype.names) or (has_cells and not isinstance(value.flat[0], bytes))
