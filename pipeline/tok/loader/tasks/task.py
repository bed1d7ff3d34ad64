"""What the loader asks of a task."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

from tok.base.errors import TokError, UsageError, require
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.buckets import Buckets
from tok.loader.rows.rows import Compact, Rows
from tok.loader.rows.sharded import KEPT
from tok.storage.folders.manifest import committed
from tok.storage.places import as_place
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader

KEPT_ALIASES = {
    "labels": "label"
}  # the models of `transformers` take the first, and datasets have the second
FORM = {"decides": "form"}  # marks an option that changes how rows are shown, and not which


class Task:
    """A frozen dataclass of settings. Rows are gathered on the host, and finished on the device."""

    KIND: ClassVar[str]  # of the folder that it reads
    KEYS: ClassVar[tuple[str, ...]]
    OTHER_KEYS: ClassVar[tuple[str, ...]] = ()
    SPECIAL_KEYS: ClassVar[tuple[str, ...]] = ()  # that are not arrays, or that change the layout
    TAKES_CONVERSATIONS: ClassVar[bool] = False  # whether it applies their loss mask
    RELEASED: ClassVar[tuple[str, ...]] = ()  # the options that every state holds

    def bind(self, data: Any, seed: int) -> Rows:
        raise NotImplementedError

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        """At least those of `keys` that are this task's own."""
        raise NotImplementedError

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        return self.KEYS

    def bucketing(self) -> tuple[Buckets, bool]:
        """The buckets, and whether a batch is only as wide as its bucket."""
        return None, False

    def makes_bundles(self, keys: Sequence[str]) -> bool:
        """Whether several batches may be finished as one."""
        return self.bucketing()[0] is None

    def for_keys(self, keys: Sequence[str]) -> Self:
        """This task, with any option that those keys imply."""
        return self

    def keeps_rows(self, keys: Sequence[str]) -> bool:
        """Whether every array of a batch has a line for each row, so that others can deal the lines out."""
        return True

    def shapes_vary(self) -> bool:
        """Whether nearly every batch has a shape of its own."""
        return False

    def makes_square_mask(self, keys: Sequence[str]) -> bool:
        return False

    def makes_bfloat16(self, keys: Sequence[str]) -> bool:
        return False

    def arrange(self, compact: Compact, keys: Sequence[str], rows: Rows) -> tuple[Compact, dict[str, Any]]:
        """On the host, what depends on a whole batch: its arrays, and those of its values that are none."""
        return compact, {}

    def completion(self, keys: Sequence[str]) -> Callable[[Batch], Batch] | None:
        """The last step for each batch, if it is to hold anything but arrays."""
        return None

    def seeds_by_epoch(self) -> bool:
        return True

    def settings(self) -> dict[str, Any]:
        """For a state. An option that came after the first release is there only if it is set, and matters."""
        settings: dict[str, Any] = {"name": type(self).__name__}
        for option in self._options():
            value = getattr(self, option.name)
            if option.name in self.RELEASED or (value != option.default and option.metadata != FORM):
                settings[option.name] = list(value) if isinstance(value, tuple) else value
        return settings

    def deciding(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Of a state's settings, those that decide the rows; one that it lacks has its default."""
        deciding = dict(settings)
        for option in self._options():
            if option.metadata == FORM:
                deciding.pop(option.name, None)
            elif option.default is not dataclasses.MISSING:
                deciding.setdefault(option.name, option.default)
        return deciding

    def _options(self) -> tuple[dataclasses.Field[Any], ...]:
        return dataclasses.fields(self)  # type: ignore[arg-type]

    def open(self, path: str | os.PathLike[str]) -> Packed | ShardReader:
        name, command = f"tok.{type(self).__name__}", "`tok pack`" if self.KIND == "packed" else "`tok shard`"
        path = as_place(path)
        kind = (found := committed(path, command)).kind
        if kind != self.KIND:
            advice = f"Give it the folder that {command} wrote, such as tok-out/{self.KIND}."
            if kind == "shards":
                advice = (
                    f"Run `tok pack {path}` and give it that output, or choose a task such as tok.Documents."
                )
            raise TokError(f"{name} reads a {self.KIND} folder, and {path} holds {kind}", advice)
        data = Packed(path, found=found) if kind == "packed" else ShardReader(path)
        data.check()
        if data.manifest.token_arrays and not self.TAKES_CONVERSATIONS:
            raise TokError(
                f"{path} holds conversations, and {name} would lose their loss mask",
                "Use tok.Causal for packed rows, and tok.Documents or tok.Preference for shards.",
            )
        return data

    def choose_keys(self, keys: Sequence[str] | None, rows: Rows, for_transformers: bool) -> tuple[str, ...]:
        kept = rows.kept
        own = (*self.KEYS, *self.OTHER_KEYS, *self.SPECIAL_KEYS, *rows.own_keys, "row", "source")
        if clash := [name for name in kept if name in own and name != "source"]:
            raise TokError(
                f"the kept column {clash[0]!r} has the name of one of this task's keys",
                "Rename it in the corpus, or leave it out of `tok shard --keep`.",
            )
        if keys is None:
            return (*self.default_keys(for_transformers), *rows.own_keys, *kept)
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
    """Where a key's array may be found; a kept column comes first."""
    return KEPT + key, key, KEPT + KEPT_ALIASES.get(key, key)


def needs_token(ids: dict[str, int], role: str, what: str, task: Task, data: Packed | ShardReader) -> int:
    if role not in ids:
        raise TokError(
            f"tok.{type(task).__name__} needs {what}, and the vocabulary of {data.path} has none",
            f"Name one of its pieces with `tok shard --{role} TOKEN --force`, or learn one with `tok vocab`.",
        )
    return ids[role]
