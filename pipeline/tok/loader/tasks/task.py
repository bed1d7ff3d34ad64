"""What the loader asks of a task."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from tok.base.errors import TokError, UsageError, require
from tok.base.manifest import committed
from tok.loader.buckets import Buckets
from tok.loader.documents import KEPT
from tok.loader.ops import Ops
from tok.loader.ring import Batch
from tok.loader.rows import Compact, Rows
from tok.store.packed import Packed
from tok.store.shards import ShardReader


class Task:
    """A frozen dataclass of settings. Rows are gathered on the host, and finished on the device."""

    KIND: ClassVar[str]  # of the folder that it reads
    KEYS: ClassVar[tuple[str, ...]]
    OTHER_KEYS: ClassVar[tuple[str, ...]] = ()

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

    def add_batch_arrays(self, compact: Compact, keys: Sequence[str]) -> None:
        """What depends on a whole batch, filler rows included."""

    def seeds_by_epoch(self) -> bool:
        return True

    def settings(self) -> dict[str, Any]:
        values = dataclasses.asdict(self)  # type: ignore[call-overload]
        return {
            "name": type(self).__name__,
            **{k: list(v) if isinstance(v, tuple) else v for k, v in values.items()},
        }

    def open(self, path: str | os.PathLike[str]) -> Packed | ShardReader:
        name, command = f"tok.{type(self).__name__}", "`tok pack`" if self.KIND == "packed" else "`tok shard`"
        kind = committed(Path(path), command).kind
        if kind != self.KIND:
            advice = f"Give it the folder that {command} wrote, such as tok-out/{self.KIND}."
            if kind == "shards":
                advice = (
                    f"Run `tok pack {path}` and give it that output, or choose a task such as tok.Documents."
                )
            raise TokError(f"{name} reads a {self.KIND} folder, and {path} holds {kind}", advice)
        data = Packed(path) if kind == "packed" else ShardReader(path)
        data.check()
        return data

    def choose_keys(self, keys: Sequence[str] | None, rows: Rows, for_transformers: bool) -> tuple[str, ...]:
        kept = getattr(rows, "kept", [])
        own = (*self.KEYS, *self.OTHER_KEYS, "row", "source")
        if clash := [name for name in kept if name in own and name != "source"]:
            raise TokError(
                f"the kept column {clash[0]!r} has the name of one of this task's keys",
                "Rename it in the corpus, or leave it out of `tok shard --keep`.",
            )
        if keys is None:
            return (*self.default_keys(for_transformers), *kept)
        keys = [keys] if isinstance(keys, str) else list(keys)
        require(keys, "keys is empty", "Name at least one.")
        if unknown := [key for key in keys if key not in (*own, *kept)]:
            raise UsageError(
                f"tok.{type(self).__name__} has no key {unknown[0]!r}",
                f"Its keys are {', '.join((*own, *kept))}.",
            )
        return tuple(dict.fromkeys(keys))

    def batch(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        made = compact | self.finish(ops, compact, keys, rows)
        return {key: made[name] for key in keys if (name := KEPT + key) in made or (name := key) in made}


def needs_token(ids: dict[str, int], role: str, what: str, task: Task, data: Packed | ShardReader) -> int:
    if role not in ids:
        raise TokError(
            f"tok.{type(task).__name__} needs {what}, and the vocabulary of {data.path} has none",
            f"Name one of its pieces with `tok shard --{role} TOKEN --force`, or learn one with `tok vocab`.",
        )
    return ids[role]
