"""Defines what the loader asks of a task.

A task binds a folder to its rows, describes its batch in one `BatchSpec`, and finishes the gathered rows on a device.
The choice of keys, the opening of a folder and the task's part of a state are the same for all, and are here.
"""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tok.base.errors import TokError, UsageError, require
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.buckets import Buckets
from tok.loader.rows.rows import Compact, Rows
from tok.loader.rows.sharded import KEPT, KEPT_ALIASES
from tok.storage.folders.manifest import committed
from tok.storage.places import as_place
from tok.tokens.mixing import MixedField, share_vocab
from tok.tokens.packed.reader import Packed
from tok.tokens.reader import FolderReader
from tok.tokens.shards.reader import ShardReader

FORM = {"decides": "form"}  # marks an option that changes how rows are shown, and not which

# The arrays of one batch, and those of its values that are plain numbers.
Arranged = tuple[Compact, dict[str, Any]]


def as_gathered(compact: Compact, rows: Rows) -> Arranged:
    return compact, {}


@dataclass(frozen=True)
class BatchSpec:
    """All that the loader must know of a task's batch, for one choice of keys."""

    buckets: Buckets = None
    pads_to_bucket: bool = False  # whether a batch is only as wide as its bucket
    has_line_per_row: bool = True  # in every array, so that others can deal the lines out
    shapes_vary: bool = False  # whether nearly every batch has a shape of its own
    has_square_mask: bool = False
    has_bfloat16: bool = False
    # The work on the host that needs a whole batch.
    arrange: Callable[[Compact, Rows], Arranged] = as_gathered
    complete: Callable[[Batch], Batch] | None = None  # the last step, for a batch that holds more than arrays

    @functools.cached_property
    def makes_bundles(self) -> bool:
        """Return whether several batches may be finished as one, and then cut apart."""
        return self.buckets is None and self.arrange is as_gathered


class Task:
    """What a model learns, as a frozen dataclass of options. Rows are gathered on the host, and finished on a device."""

    KIND: ClassVar[str]  # of the folder that it reads
    KEYS: ClassVar[tuple[str, ...]]  # the default ones
    OTHER_KEYS: ClassVar[tuple[str, ...]] = ()
    SPECIAL_KEYS: ClassVar[tuple[str, ...]] = ()  # those that are not arrays, or that change the layout
    # Whether it can take a loss mask, and documents that have their frame.
    APPLIES_MASK: ClassVar[bool] = False

    def fields_in(self, data: Any) -> list[int]:
        """Return the numbers of the fields that this task reads in an open folder. Packed rows have only one."""
        return [0]

    def bind(self, data: Any, seed: int) -> Rows:
        """Return the rows that this task finds in an open folder."""
        raise NotImplementedError

    def bind_together(self, names: Sequence[str], readers: Sequence[FolderReader], seed: int) -> list[Rows]:
        """Return the rows of each folder, all with one vocabulary for each field that this task reads."""
        by_folder = [
            [MixedField(name, reader, field) for field in self.fields_in(reader)]
            for name, reader in zip(names, readers, strict=True)
        ]
        for name, own in zip(names, by_folder, strict=True):
            if len(own) != len(by_folder[0]):
                raise TokError(
                    f"{name} and {names[0]} differ in their fields", "Name those to read with fields=."
                )
        for fields in zip(*by_folder, strict=True):
            share_vocab(fields, "differ in their vocabulary")
        return self.bind_all(readers, seed)

    def bind_all(self, readers: Sequence[Any], seed: int) -> list[Rows]:
        """Return the rows of each folder. A task whose rows depend on the other folders has this in place of `bind`."""
        return [self.bind(reader, seed) for reader in readers]

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        """Return the description of a batch that has those keys."""
        raise NotImplementedError

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        """Return the arrays that this task derives from the gathered ones: at least those that `keys` name."""
        raise NotImplementedError

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        return self.KEYS

    def settings(self) -> dict[str, Any]:
        """Return the task's name and the options that decide its rows, as a state holds them."""
        settings: dict[str, Any] = {"name": type(self).__name__}
        for option in dataclasses.fields(self):  # type: ignore[arg-type]
            if option.metadata != FORM:
                value = getattr(self, option.name)
                settings[option.name] = list(value) if isinstance(value, tuple) else value
        return settings

    def open(self, path: str | os.PathLike[str]) -> Packed | ShardReader:
        """Return the reader of a folder, if this task can take it."""
        name, command = f"tok.{type(self).__name__}", "`tok pack`" if self.KIND == "packed" else "`tok shard`"
        path = as_place(path)
        found = committed(path, command)
        kind = found.kind
        if kind != self.KIND:
            advice = f"Give it the folder that {command} wrote, such as tok-out/{self.KIND}."
            if kind == "shards":
                advice = (
                    f"Run `tok pack {path}` and give it that output, or choose a task such as tok.Documents."
                )
            raise TokError(f"{name} reads a {self.KIND} folder, and {path} holds {kind}", advice)
        data = Packed(path, found=found) if kind == "packed" else ShardReader(path)
        data.check()
        is_plain = isinstance(data, Packed) or (data.may_cut and not data.framed)
        if (data.has_mask or not is_plain) and not self.APPLIES_MASK:
            harm = "lose their loss mask" if data.has_mask else "frame and cut them as plain text"
            raise TokError(
                f"{path} holds conversations, and {name} would {harm}",
                "Use tok.Causal for packed rows, and tok.Documents or tok.Preference for shards.",
            )
        return data

    def choose_keys(self, keys: Sequence[str] | None, rows: Rows, for_transformers: bool) -> tuple[str, ...]:
        """Return the given keys, checked, or the default ones."""
        kept = rows.kept
        own = (
            *self.KEYS,
            *self.OTHER_KEYS,
            *self.SPECIAL_KEYS,
            *rows.own_keys,
            *rows.other_keys,
            "row",
            "source",
        )
        if clash := [name for name in kept if name in own and name != "source"]:
            raise TokError(
                f"the kept column {clash[0]!r} has the name of one of this task's keys",
                "Rename it in the corpus, or leave it out of `tok shard --keep`.",
            )
        if keys is None:
            return (*self.default_keys(for_transformers), *rows.usual_keys(for_transformers), *kept)
        keys = [keys] if isinstance(keys, str) else list(keys)
        require(keys, "keys is empty", "Name at least one.")
        aliases = [alias for alias, name in KEPT_ALIASES.items() if name in kept]
        if unknown := [key for key in keys if key not in (*own, *kept, *aliases)]:
            raise UsageError(
                f"tok.{type(self).__name__} has no key {unknown[0]!r}",
                f"Its keys are {', '.join((*own, *kept))}.",
            )
        return tuple(dict.fromkeys(keys))

    def batch(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        """Return the arrays of those keys, in their order."""
        made = compact | self.finish(ops, compact, keys, rows)
        batch = {}
        for key in keys:
            for name in _names_of(key):
                if name in made:
                    batch[key] = made[name]
                    break
        return batch


@functools.cache
def _names_of(key: str) -> tuple[str, ...]:
    """Return the names under which a key's array may be found. A kept column comes first."""
    return KEPT + key, key, KEPT + KEPT_ALIASES.get(key, key)


def needs_token(ids: dict[str, int], role: str, what: str, task: Task, data: Packed | ShardReader) -> int:
    """Return the id of the token with that role, or say that the task needs `what`."""
    if role not in ids:
        raise TokError(
            f"tok.{type(task).__name__} needs {what}, and the vocabulary of {data.path} has none",
            f"Name one of its pieces with `tok shard --{role} TOKEN --force`, or learn one with `tok vocab`.",
        )
    return ids[role]
