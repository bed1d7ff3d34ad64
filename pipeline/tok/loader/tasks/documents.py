"""One document in each row, as classification needs."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import require_choice, require_integer
from tok.loader.buckets import Buckets, check_buckets
from tok.loader.documents import DocumentRows
from tok.loader.ops import Ops
from tok.loader.ring import Batch
from tok.loader.rows import Compact, Rows, Widths
from tok.loader.tasks.task import Task
from tok.store.shards import ShardReader


@dataclass(frozen=True)
class Documents(Task):
    """A document between the start and end tokens, cut to `max_length`, and padded to that or to its bucket."""

    max_length: int
    _: KW_ONLY
    field: str | None = None
    buckets: Buckets = None
    pad_to: str = "bucket"

    KIND = "shards"
    KEYS = ("input_ids", "attention_mask")

    def __post_init__(self) -> None:
        require_integer("max_length", self.max_length, 3)
        check_buckets(self.buckets)
        require_choice("pad_to", self.pad_to, ("bucket", "max"))

    def bind(self, data: ShardReader, seed: int) -> Rows:
        return _Rows(data, self)

    def bucketing(self) -> tuple[Buckets, bool]:
        return self.buckets, self.pad_to == "bucket"

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        tokens, length = compact["tokens"], compact["length"]
        return {
            "input_ids": ops.padded(tokens, length, rows.facts["pad id"]),
            "attention_mask": ops.mask(length, tokens.shape[1]),
        }


class _Rows(DocumentRows):
    def __init__(self, shards: ShardReader, task: Documents) -> None:
        super().__init__(shards, [shards.field_index(task.field)])
        self.count, self.widths = len(shards), (task.max_length,)
        self.sides = {"tokens": (0, 0)}
        ids = self.stored[0].ids
        self._frame = ids.get("bos"), ids.get("eos")
        self.facts["pad id"] = ids.get("pad", 0)

    def lengths(self, rows: Int64s) -> list[Int64s]:
        framing = sum(token is not None for token in self._frame)
        return [np.minimum(self.locate(self.by_shard(rows), 0).lengths + framing, self.widths[0])]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        groups = self.by_shard(rows)
        tokens, length = self.framed(self.locate(groups, 0), 0, widths[0], *self._frame)
        return {"tokens": tokens, "length": length, "row": rows, **self.columns(groups)}
