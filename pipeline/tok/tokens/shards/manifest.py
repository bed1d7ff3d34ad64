"""The manifest of a shards folder. docs/format.md describes it."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from tok.corpus.conditions import Matches
from tok.storage.folders.files import File, Name
from tok.storage.folders.manifest import Count, Manifest
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab


def field_role(role: str, field: int, fields: int) -> str:
    """The role of an array that each field has, such as "tokens"."""
    return f"{field}.{role}" if fields > 1 else role


def column_role(column: int) -> str:
    return f"column{column}"


class Stretch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The part of one input that lies in one shard."""

    input: str
    extent: int  # its index in the job
    first_line: int  # the lines of the input before it
    lines: int
    records: int
    documents: int
    fingerprint: str


class KeptColumn(msgspec.Struct, array_like=True, frozen=True, gc=False):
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
    files: tuple[File, ...]  # found by role; see `field_role`
    columns: tuple[KeptColumn, ...] = ()
    skipped: Count = 0
    trained: tuple[Count, ...] = ()  # by field, where there is a mask
    matches: Matches | None = None  # with --where; those of held-out documents are counted in the main folder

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
    token_arrays: list[TokenRole] = []  # noqa: RUF012 - each field has these

    @property
    def trained(self) -> int | None:
        """The tokens that the loss falls on; None where there is no mask."""
        return sum(sum(shard.trained) for shard in self.shards) if MASK in self.token_arrays else None

    @property
    def matches(self) -> Matches:
        return sum((shard.matches for shard in self.shards if shard.matches), Matches())

    def list_siblings(self, fingerprints: dict[str, str]) -> None:
        self.siblings = fingerprints

    def all_files(self) -> Iterator[File]:
        yield from dict.fromkeys(file for vocab in self.vocabs for file in vocab.files)
        for shard in self.shards:
            yield from shard.files
