"""The files of a cleaned corpus: JSON Lines, or Parquet for what was Parquet or Arrow.

A finished file waits among the notes until the commit, since other tools take every file that they see for data.
"""

import io
from typing import Any

from tok.base.errors import import_extra
from tok.corpus.sources.memory.records import features_in
from tok.storage.folders.drafts import HashedDraft
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder, staged

ROW_GROUP_BYTES = 16 << 20


class OutputFile(io.RawIOBase):
    """A file of JSON Lines that is being written. It is a Python file too, so that pyarrow can write to it."""

    suffix = "jsonl"

    def __init__(self, folder: Folder) -> None:
        self._draft = HashedDraft(folder)

    def takes(self, records: Any) -> bool:
        """Return whether these records can go into this file, or need a new one."""
        return not is_table(records)

    def add(self, records: Any) -> None:
        self.write(records)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._draft.write(data)
        return len(data)

    def publish(self, stem: str) -> File:
        name = f"{stem}-{self._draft.checksum}.{self.suffix}"
        return self._draft.publish(name, staged(name))

    def close(self) -> None:
        if not self.closed:
            self._draft.__exit__()
        super().close()


class ParquetOutput(OutputFile):
    """A Parquet file that is being written. Records wait in memory until they fill a row group."""

    suffix = "parquet"

    def __init__(self, folder: Folder, schema: Any) -> None:
        super().__init__(folder)
        self._schema = schema
        self._waiting: list[Any] = []
        self._waiting_bytes = 0
        self._arrow = import_extra("pyarrow", "parquet", "writing Parquet")
        parquet = import_extra("pyarrow.parquet", "parquet", "writing Parquet")
        self._writer = parquet.ParquetWriter(self, schema, write_page_checksum=True)

    def takes(self, records: Any) -> bool:
        is_alike = is_table(records) and records.schema.equals(self._schema)
        return is_alike and features_in(records.schema) == features_in(self._schema)

    def add(self, records: Any) -> None:
        self._waiting.append(records)
        self._waiting_bytes += records.nbytes
        if self._waiting_bytes >= ROW_GROUP_BYTES:
            self._write_row_group()

    def _write_row_group(self) -> None:
        if self._waiting:
            self._writer.write_table(self._arrow.Table.from_batches(self._waiting, self._schema))
        self._waiting, self._waiting_bytes = [], 0

    def publish(self, stem: str) -> File:
        self._write_row_group()
        self._writer.close()
        return super().publish(stem)

    def close(self) -> None:
        try:
            self._writer.close()
        finally:
            super().close()


def is_table(records: Any) -> bool:
    return hasattr(records, "schema")


def output_for(folder: Folder, records: Any) -> OutputFile:
    return ParquetOutput(folder, records.schema) if is_table(records) else OutputFile(folder)
