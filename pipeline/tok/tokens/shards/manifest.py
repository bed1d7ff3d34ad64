"""The manifest of a shards folder, which docs/format.md describes.

It lists each shard with its files, its counts and the stretches of the sources that it holds. The order of the
documents is the order of this list.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from tok.base.account import Account, total
from tok.base.hashing import digest
from tok.base.sizes import some_of
from tok.corpus.conditions import Matches
from tok.storage.folders.files import File, Name
from tok.storage.folders.manifest import KEYS_SINCE, NOT_STATED, Count, Manifest, Step
from tok.tokens.token_arrays import MASK, WORDS, TokenRole
from tok.vocab.stored import StoredVocab


def field_role(role: str, field: int, fields: int) -> str:
    """Return the role of one field's array: "tokens" if it is the only field, and else such as "0.tokens"."""
    return f"{field}.{role}" if fields > 1 else role


def column_role(column: int) -> str:
    return f"column{column}"


def list_offsets_role(column: int) -> str:
    return f"column{column}.offsets"


def labels_role(column: int) -> str:
    return f"column{column}.labels"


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

    dtype: Annotated[str, msgspec.Meta(pattern=r"^<(i2|i8|f8)\Z")]  # the first is only for lists
    # The list, or its length if it is a file of its own, or None for numbers.
    labels: tuple[str, ...] | int | None


class SharedColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    """A kept column as all the splits of a run have it together."""

    dtype: Annotated[str, msgspec.Meta(pattern=r"^<[if]8\Z")]
    labels: tuple[str, ...] = ()
    file: File | None = None  # holds the labels instead, if there are many


class ListColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the lists of a kept column stand for, in all the splits of a run."""

    kind: Literal["tags", "labels", "row"]  # a tag for each word, any of some labels, or a row as it is
    width: Count = 0  # of a row; 0 for tags, and for labels that have names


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
    # None if it says only that all were kept, which saves memory in a folder of many shards.
    stated_account: Account | None = msgspec.field(default=None, name="account")
    items: dict[int, Count] = {}  # for each kept column in which it has lists, their total length

    @property
    def account(self) -> Account:
        return self.stated_account or Account(self.documents, self.documents)

    def with_account(self, account: Account) -> "Shard":
        is_implied = account == Account(self.documents, self.documents)
        return msgspec.structs.replace(self, stated_account=None if is_implied else account)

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
    framed: bool = NOT_STATED
    # Whether a document may be split between rows, or lose its end, as a matter of course.
    may_cut: bool = NOT_STATED
    columns: dict[str, SharedColumn] = {}  # noqa: RUF012 - those that its own shards alone would give otherwise
    lists: dict[str, ListColumn] = {}  # noqa: RUF012 - the kept columns that hold lists
    # For a kept column of numbers, the name of each, as the corpus declared them.
    class_names: dict[str, list[str]] = {}  # noqa: RUF012

    def _implied_facts(self) -> dict[str, bool]:
        """Return what a manifest means by not stating them: a mask stands for framed documents that stay whole."""
        has_mask = MASK in self.token_arrays
        return {"framed": has_mask, "may_cut": not has_mask}

    def upgrade(self) -> None:
        for name, implied in self._implied_facts().items():
            if getattr(self, name) is NOT_STATED:
                setattr(self, name, implied)
        if self.account is NOT_STATED:
            self.shards = [one.with_account(self._implied_by(one)) for one in self.shards]
        super().upgrade()

    def _implied_by(self, shard: Shard) -> Account:
        """Return a shard's account. How many were held out can be told only if every record was read."""
        matches, recipe = shard.matches or Matches(), self.recipe
        left_out = {"skipped": shard.skipped, "where": matches.records - matches.matched}
        read = shard.documents + sum(left_out.values())
        if recipe.get("holdout") and recipe["fraction"] == 1 and recipe["split"] == self.split == "train":
            left_out["held_out"] = sum(stretch.records for stretch in shard.stretches) - read
        return Account.of(read + left_out.get("held_out", 0), shard.documents, left_out)

    def implied_account(self) -> Account:
        return total(shard.account for shard in self.shards)

    def without_account(self) -> object:
        shards = [(shard.files, shard.stretches, shard.columns) for shard in self.shards]
        return self.recipe, self.vocabs, self.siblings, self.inputs, self.columns, shards

    def stored_documents(self) -> int:
        return self.documents

    def content(self, field: int | None = None) -> str:
        """Return a digest of all that a task can read, or with `field`, of just that field's documents."""
        if field is None:
            vocabs = [(vocab.ids, vocab.own_start) for vocab in self.vocabs]
            files = [file for shard in self.shards if shard.documents for file in shard.files]
            arrays = [(file.role, file.checksum) for file in files if file.role not in ("lines", "skipped")]
            columns = [shard.columns for shard in self.shards if shard.documents]
            facts = self.fields, self.kept, vocabs, self.framed, self.may_cut, arrays, columns, self.columns
            return digest(*facts, *self.lists.items(), *self._deciding_names())
        roles = {
            field_role(role, field, len(self.fields)) for role in ("tokens", "offsets", *self.token_arrays)
        }
        files = [
            file for shard in self.shards if shard.documents for file in shard.files if file.role in roles
        ]
        return digest(self.vocabs[field].file, self.framed, self.may_cut, [file.checksum for file in files])

    def _deciding_names(self) -> Iterator[list[str]]:
        """Yield the declared names of each column that stores labels as text, since those decide its numbers."""
        for column, name in enumerate(self.kept):
            if name in self.class_names and any(shard.columns[column].labels for shard in self.shards):
                yield self.class_names[name]

    def as_step(self) -> Step:
        stage = "import" if "import" in self.recipe else "shard"
        return Step(
            stage, self.content(), self.account, some_of([name for name, _ in self.inputs], 2), self.made_from
        )

    def stored_values(self) -> dict[str, Any]:
        """Return the values without the facts, where `upgrade` gives those back and so an older format will do."""
        values, implied = super().stored_values(), self._implied_facts()
        if all(values[name] == fact for name, fact in implied.items()):
            return {name: value for name, value in values.items() if name not in implied}
        return values

    def least_format(self) -> int:
        if WORDS in self.token_arrays or any(self._deciding_names()):
            return KEYS_SINCE["lists"]
        has_label_files = any(isinstance(one.labels, int) for shard in self.shards for one in shard.columns)
        return max(super().least_format(), KEYS_SINCE["columns"] if has_label_files else 1)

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
        yield from dict.fromkeys(column.file for column in self.columns.values() if column.file)
        for shard in self.shards:
            yield from shard.files
