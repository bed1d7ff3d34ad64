"""Writing one shard.

Blocks of encoded documents go in, in order, and the manifest's entry for the shard comes out. The arrays are
streamed into drafts, which get their names, from a hash of all their content, only once the shard is complete.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Self

import msgspec
import numpy as np

from tok.base.account import Account
from tok.base.arrays import Array, Int64s
from tok.base.hashing import checksum, digest
from tok.corpus.conditions import Matches
from tok.corpus.kept import KeptValues
from tok.storage.folders.folder import Folder
from tok.tokens.npy import ArrayWriter
from tok.tokens.shards.columns import list_offsets, needs_a_file, to_array
from tok.tokens.shards.manifest import (
    KeptColumn,
    Shard,
    Stretch,
    column_role,
    field_role,
    labels_role,
    list_offsets_role,
)
from tok.tokens.token_arrays import MASK, TOKEN_ARRAYS


class Encoded(NamedTuple):
    """A block of documents as ids, with everything else that a shard stores of them."""

    ids: list[Array]  # by field
    offsets: list[Int64s]  # by field: where each document starts, with the total last
    unknown: list[int]  # by field: the count of unknown tokens
    lines: Int64s  # from the block's start
    kept: Sequence[KeptValues]  # by column
    by_token: Mapping[str, list[Array]] = {}  # by role, then by field


class Skipped(msgspec.Struct, array_like=True):
    """A bad record that was left out, as a shard's skipped.json lists it."""

    stretch: int
    line: int  # from the stretch's start
    file: str
    cause: str


class ShardWriter:
    """One shard that is being written. Leaving its `with` block before `publish` discards the drafts."""

    def __init__(
        self, folder: Folder, dtypes: list[str], kept: Sequence[str], token_arrays: Sequence[str] = ()
    ) -> None:
        """Take the type of each field's ids, the names of the kept columns, and the roles of the token arrays."""
        self._folder = folder
        self._kept: dict[str, list[KeptValues]] = {name: [] for name in kept}
        self._token_roles = token_arrays
        self._unknown = [0] * len(dtypes)
        self._trained = [0] * len(dtypes) if MASK in token_arrays else []
        self._stretches: list[Stretch] = []
        self._documents_in_stretches = 0
        self._skipped: list[Skipped] = []
        with ExitStack() as self._stack:  # which drops the first drafts if a later one cannot be made
            self._fields = [self._arrays_of_field(dtype) for dtype in dtypes]
            self._lines = self._array("<i8")
            self._stack = self._stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _array(self, dtype: str) -> ArrayWriter:
        return self._stack.enter_context(ArrayWriter(self._folder, dtype))

    def _arrays_of_field(self, dtype: str) -> dict[str, ArrayWriter]:
        arrays = {"tokens": self._array(dtype), "offsets": self._array("<i8")}
        arrays["offsets"].append(np.zeros(1))
        return arrays | {role: self._array(TOKEN_ARRAYS[role].dtype) for role in self._token_roles}

    @property
    def documents(self) -> int:
        return self._lines.length

    def add(self, block: Encoded, first_line: int) -> None:
        """Append a block's documents. `first_line` is the block's own, counted from the start of the stretch."""
        for field, arrays in enumerate(self._fields):
            arrays["offsets"].append(block.offsets[field][1:] + arrays["tokens"].length)
            arrays["tokens"].append(block.ids[field])
            self._unknown[field] += block.unknown[field]
            for role in self._token_roles:
                arrays[role].append(block.by_token[role][field])
            if self._trained:
                self._trained[field] += int(np.count_nonzero(block.by_token[MASK][field]))
        self._lines.append(block.lines + first_line)
        for column, values in zip(self._kept.values(), block.kept, strict=True):
            if len(block.lines):
                column.append(values)

    def skip(self, line: int, file: str, cause: str) -> None:
        """List a bad record of the current stretch."""
        self._skipped.append(Skipped(len(self._stretches), line, file, cause))

    def end_stretch(self, name: str, extent: int, lines: int, records: int, fingerprint: str) -> None:
        """Note that all documents since the end of the last stretch came from the source of that name."""
        documents = self.documents - self._documents_in_stretches
        self._stretches.append(Stretch(name, extent, 0, lines, records, documents, fingerprint))
        self._documents_in_stretches = self.documents

    def publish(
        self, job: str, index: int, last: bool, account: Account, matches: Matches | None = None
    ) -> Shard:
        """Finish the files and give them their names, and return the manifest's entry for the shard."""
        writers: dict[str, ArrayWriter] = {}
        for field, arrays in enumerate(self._fields):
            writers |= {field_role(role, field, len(self._fields)): writer for role, writer in arrays.items()}
        writers["lines"] = self._lines
        columns: list[KeptColumn] = []
        lists: dict[str, bytes] = {}  # of labels, by role
        items: dict[int, int] = {}
        for name, blocks in self._kept.items():
            values, column = to_array(name, blocks)
            writer = writers[column_role(len(columns))] = self._array(column.dtype)
            writer.append(values)
            if (offsets := list_offsets(blocks)) is not None:
                writer = writers[list_offsets_role(len(columns))] = self._array("<i8")
                writer.append(offsets)
                items[len(columns)] = len(values)
            if isinstance(column.labels, tuple) and needs_a_file(len(column.labels), len(values)):
                lists[labels_role(len(columns))] = msgspec.json.encode(column.labels)
                column = KeptColumn(column.dtype, len(column.labels))
            columns.append(column)
        skipped = msgspec.json.encode(self._skipped)
        stem = digest(
            [writer.finish() for writer in writers.values()],
            checksum(skipped),
            *map(checksum, lists.values()),
        )
        files = [writer.publish(f"{stem}.{role}.npy") for role, writer in writers.items()]
        files += [self._folder.write(f"{stem}.{role}.json", data) for role, data in lists.items()]
        if self._skipped:
            files.append(self._folder.write(f"{stem}.skipped.json", skipped))
        self._folder.store.flush()
        return Shard(
            job=job,
            index=index,
            last=last,
            documents=self.documents,
            tokens=tuple(arrays["tokens"].length for arrays in self._fields),
            unknown=tuple(self._unknown),
            stretches=tuple(self._stretches),
            files=tuple(files),
            columns=tuple(columns),
            items=items,
            skipped=len(self._skipped),
            trained=tuple(self._trained),
            matches=matches if matches and matches.records else None,
        ).with_account(account)
