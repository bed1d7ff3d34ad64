"""The manifest of a shards folder, which docs/format.md describes.

It lists each shard with its files, its counts and the stretches of the sources that it holds. The order of the
documents is the order of this list.
"""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from tok.corpus.conditions import Matches
from tok.storage.folders.files import File, Name
from tok.storage.folders.manifest import Count, Manifest
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab

_NOT_STATED: Any = msgspec.UNSET  # cannot be written, so a stage that forgets to state a fact fails


def field_role(role: str, field: int, fields: int) -> str:
    """Return the role of one field's array: "tokens" if it is the only field, and else such as "0.tokens"."""
    return f"{field}.{role}" if fields > 1 else role


def column_role(column: int) -> str:
    return f"column{column}"


class Stretch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The part of one source that lies in one shard."""

    input: str
    extent: int  # its index in the job
    first_line: int  # the lines of the source before it
    lines: int
    records: int
    documents: int
    fingerprint: str


class KeptColumn(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A kept column in one shard. Labels are stored as indices in that shard's own list."""

    dtype: Annotated[str, msgspec.Meta(pattern=r"^<[if]8\Z")]
    labels: tuple[str, ...] | None


class Shard(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """The manifest's entry for one shard."""

    job: str
    index: int  # in its job
    last: bool  # of its job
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
    """What a shards folder holds, and how it was made."""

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
    # Whether its documents hold their special tokens already, and must get no more.
    framed: bool = _NOT_STATED
    # Whether a document may be split between rows, or lose its end, as a matter of course.
    may_cut: bool = _NOT_STATED

    def _implied_facts(self) -> dict[str, bool]:
        """Return what a manifest means by not stating them: a mask stands for framed documents that stay whole."""
        has_mask = MASK in self.token_arrays
        return {"framed": has_mask, "may_cut": not has_mask}

    def upgrade(self) -> None:
        for name, implied in self._implied_facts().items():
            if getattr(self, name) is _NOT_STATED:
                setattr(self, name, implied)

    def stored_values(self) -> dict[str, Any]:
        """Return the values without the facts, where `upgrade` gives those back and so an older format will do."""
        values, implied = super().stored_values(), self._implied_facts()
        if all(values[name] == fact for name, fact in implied.items()):
            return {name: value for name, value in values.items() if name not in implied}
        return values

    @property
    def trained_share(self) -> float | None:
        """The share of the tokens that are trained on, or None where there is no mask."""
        trained = sum(sum(shard.trained) for shard in self.shards)
        return trained / max(1, self.tokens) if MASK in self.token_arrays else None

    @property
    def matches(self) -> Matches:
        return sum((shard.matches for shard in self.shards if shard.matches), Matches())

    def list_siblings(self, fingerprints: dict[str, str]) -> None:
        self.siblings = fingerprints

    def all_files(self) -> Iterator[File]:
        yield from dict.fromkeys(file for vocab in self.vocabs for file in vocab.files)
        for shard in self.shards:
            yield from shard.files
