"""The files of a cleaned corpus: JSON Lines, or Parquet for what was Parquet or Arrow."""

import io
from typing import Any

import xxhash

from tok.base.errors import import_extra
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder, staged

ROW_GROUP_BYTES = 16 << 20


class OutputFile(io.RawIOBase):
    """JSON Lines. To pyarrow, it is a file."""

    suffix = "jsonl"

    def __init__(self, folder: Folder) -> None:
        self._draft, self._hasher = folder.store.draft(), xxhash.xxh3_64()

    def takes(self, records: Any) -> bool:
        return not is_table(records)

    def add(self, records: Any) -> None:
        self.write(records)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._hasher.update(data)
        self._draft.write(data)
        return len(data)

    def publish(self, stem: str) -> File:
        checksum = self._hasher.hexdigest()
        name = f"{stem}-{checksum}.{self.suffix}"
        self._draft.publish(staged(name))
        return File(name, self._draft.size, checksum)

    def close(self) -> None:
        if not self.closed:
            self._draft.__exit__()
        super().close()


class ParquetOutput(OutputFile):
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
        return is_table(records) and records.schema.equals(self._schema)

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
