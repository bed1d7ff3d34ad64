"""Writing one shard."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.folders import Folder
from tok.base.hashing import checksum, digest
from tok.store.columns import to_array
from tok.store.manifests import Column, Shard, Stretch
from tok.store.npy import ArrayWriter


class Encoded(NamedTuple):
    """A block of documents."""

    ids: list[Array]  # by field
    offsets: list[Int64s]
    unknown: list[int]
    lines: Int64s  # from the block's start
    kept: Sequence[list[Any]]


class Skipped(msgspec.Struct, array_like=True):
    stretch: int
    line: int  # from the stretch's start
    file: str
    cause: str


class ShardWriter:
    def __init__(self, folder: Folder, dtypes: list[str], kept: int) -> None:
        self._folder = folder
        self._stack = ExitStack()
        self._dtypes = dtypes
        self._kept: list[list[Any]] = [[] for _ in range(kept)]
        self._unknown = [0] * len(dtypes)
        self.skipped: list[Skipped] = []

    def __enter__(self) -> Self:
        with ExitStack() as self._stack:
            self._tokens = [self._array(dtype) for dtype in self._dtypes]
            self._offsets = [self._array("<i8") for _ in self._dtypes]
            self._lines = self._array("<i8")
            for offsets in self._offsets:
                offsets.append(np.zeros(1))
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _array(self, dtype: str) -> ArrayWriter:
        return self._stack.enter_context(ArrayWriter(self._folder.path, dtype))

    @property
    def documents(self) -> int:
        return self._lines.length

    def add(self, block: Encoded, first_line: int) -> None:
        for field, tokens in enumerate(self._tokens):
            self._offsets[field].append(block.offsets[field][1:] + tokens.length)
            tokens.append(block.ids[field])
            self._unknown[field] += block.unknown[field]
        self._lines.append(block.lines + first_line)
        for column, values in zip(self._kept, block.kept, strict=True):
            column += values

    def publish(self, job: str, index: int, last: bool, stretches: list[Stretch]) -> Shard:
        writers: dict[str, ArrayWriter] = {}
        for field, (tokens, offsets) in enumerate(zip(self._tokens, self._offsets, strict=True)):
            infix = f"{field}." if len(self._tokens) > 1 else ""
            writers |= {f"{infix}tokens": tokens, f"{infix}offsets": offsets}
        writers["lines"] = self._lines
        columns: list[Column] = []
        for values, column in map(to_array, self._kept):
            writer = writers[f"column{len(columns)}"] = self._array(column.dtype)
            writer.append(values)
            columns.append(column)
        skipped = msgspec.json.encode(self.skipped)
        stem = digest([writer.finish() for writer in writers.values()], checksum(skipped))
        files = [writer.publish(f"{stem}.{role}.npy") for role, writer in writers.items()]
        if self.skipped:
            files.append(self._folder.write(f"{stem}.skipped.json", skipped))
        self._folder.sync()
        return Shard(
            job=job,
            index=index,
            last=last,
            documents=self.documents,
            tokens=tuple(tokens.length for tokens in self._tokens),
            unknown=tuple(self._unknown),
            stretches=tuple(stretches),
            files=tuple(files),
            columns=tuple(columns),
            skipped=len(self.skipped),
        )
