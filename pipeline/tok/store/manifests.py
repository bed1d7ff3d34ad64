"""The manifests of shards and of packed rows. docs/format.md describes them."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from tok.base.manifest import File, Manifest, Name
from tok.vocab.folder import StoredVocab

Count = Annotated[int, msgspec.Meta(ge=0)]


class Stretch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The part of one input that lies in one shard."""

    input: str
    span: int  # its index in the job
    first_line: int  # the lines of the input before it
    lines: int
    records: int
    documents: int
    fingerprint: str


class Column(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A kept column in one shard. Labels are stored as indices in that shard's own list."""

    dtype: Annotated[str, msgspec.Meta(pattern=r"^<[if]8\Z")]
    labels: tuple[str, ...] | None


class Shard(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    job: str
    index: int  # in its job
    last: bool
    documents: Count
    tokens: tuple[Count, ...]  # by field
    unknown: tuple[Count, ...]
    stretches: tuple[Stretch, ...]
    files: tuple[File, ...]  # each field's tokens and offsets, the lines, each column, the skipped records
    columns: tuple[Column, ...] = ()
    skipped: Count = 0

    @property
    def fingerprints(self) -> list[str]:
        return [stretch.fingerprint for stretch in self.stretches]


class ShardsManifest(Manifest):
    KIND = "shards"
    split: str
    documents: Count
    tokens: Count
    fields: list[str]
    kept: list[str]
    vocabs: list[StoredVocab]  # by field
    recipe: dict[str, Any]
    siblings: dict[Name, str]  # the fingerprint of each other split's manifest
    inputs: list[tuple[str, int | None]]  # name and size
    shards: list[Shard]

    def all_files(self) -> Iterator[File]:
        yield from dict.fromkeys(vocab.file for vocab in self.vocabs)
        for shard in self.shards:
            yield from shard.files


class PackedFile(msgspec.Struct, frozen=True, gc=False):
    rows: Count
    segments: Count
    tokens: Count  # in the seq_len positions that a model reads; not padding
    documents: Count
    cut: Count  # documents that lie in several rows
    files: tuple[File, File, File, File]  # tokens, each row's first segment, segments' lengths and documents


class PackedSource(msgspec.Struct, frozen=True):
    fingerprint: str
    documents: Count
    tokens: Count


class Packing(msgspec.Struct, frozen=True):
    seq_len: Annotated[int, msgspec.Meta(ge=1)]
    strategy: str
    frame: str
    file_bytes: int
    seed: int

    def difference_from(self, new: "Packing") -> str:
        return " and ".join(
            f"--{name.replace('_', '-').replace('bytes', 'size')} {value}, not {getattr(new, name)}"
            for name, value in msgspec.structs.asdict(self).items()
            if value != getattr(new, name)
        )

    @property
    def width(self) -> int:
        return self.seq_len + (self.strategy == "concat")


class PackedManifest(Manifest):
    KIND = "packed"
    rows: Count
    tokens: Count
    fields: list[str]
    vocabs: list[StoredVocab]
    recipe: Packing
    sources: list[PackedSource]  # documents are numbered through these, in order
    siblings: dict[Name, str]
    files: list[PackedFile]

    def all_files(self) -> Iterator[File]:
        yield self.vocabs[0].file
        for file in self.files:
            yield from file.files
