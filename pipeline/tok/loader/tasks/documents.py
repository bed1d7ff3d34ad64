"""tok.Documents: shards become batches with one document in each row, as classification needs.

Shards are bare, so the start and end tokens are added here, as the documents are copied. Conversations that the
cut would leave with nothing to train on are found when the folder is opened, so the number of rows is exact.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import cast

import numpy as np

from tok.base.account import Account
from tok.base.arrays import Int64s
from tok.base.errors import require, require_choice, require_integer
from tok.base.hashing import digest
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.buckets import Buckets, check_buckets
from tok.loader.order.regimes import Widths
from tok.loader.rows.rows import Compact, Gather, Rows
from tok.loader.rows.sharded import NO_LABEL, DocumentRows
from tok.loader.tasks.task import BatchSpec, Task
from tok.tokens.shards.reader import ShardReader
from tok.tokens.shards.targets import has_target
from tok.tokens.token_arrays import MASK


@dataclass(frozen=True)
class Documents(Task):
    """The task with one document in each row, between the start and end tokens.

    It is cut to `max_length`, and padded to that or to its bucket. A conversation gets neither token, and comes with
    `labels`. It is left out if the cut leaves nothing to train on.

        loader = tok.Loader("tok-out/shards", 16, task=tok.Documents(64, buckets="auto"))
        ids = loader.next_batch()["input_ids"]
    """

    max_length: int
    _: KW_ONLY
    field: str | None = None
    buckets: Buckets = None
    pad_to: str = "bucket"

    KIND = "shards"
    KEYS = ("input_ids", "attention_mask")
    APPLIES_MASK = True

    def __post_init__(self) -> None:
        require_integer("max_length", self.max_length, 3)
        check_buckets(self.buckets)
        require(
            self.field is None or isinstance(self.field, str),
            f"field cannot be {self.field!r}: tok.Documents puts one field in a row",
            "Name one. For a source and a target, use tok.Translation.",
        )
        require_choice("pad_to", self.pad_to, ("bucket", "max"))

    def fields_in(self, data: ShardReader) -> list[int]:
        return [data.field_index(self.field)]

    def bind(self, data: ShardReader, seed: int) -> Rows:
        return _SingleRows(data, self)

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        return BatchSpec(self.buckets, pads_to_bucket=self.pad_to == "bucket")

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        if {*self.KEYS, "labels"}.isdisjoint(keys):
            return {}
        tokens, length = compact["tokens"], compact["length"]
        ids = ops.padded(tokens, length, rows.facts["pad id"])
        batch = {"input_ids": ids, "attention_mask": ops.mask(length, tokens.shape[1])}
        if "trained" in compact:
            batch["labels"] = ops.where(compact["trained"] != 0, ids, NO_LABEL)
        return batch


class _SingleRows(DocumentRows):
    """A row for each document of one field that is not dropped."""

    def __init__(self, shards: ShardReader, task: Documents) -> None:
        super().__init__(shards, task.fields_in(shards))
        self.widths = (task.max_length,)
        self.sides = {"tokens": (0, 0)}
        ids = shards.framing_ids(self.fields[0])
        self.frame = ids.get("bos"), ids.get("eos")
        self._frame_tokens = len(self.frame) - self.frame.count(None)
        self.facts["pad id"] = ids.get("pad", 0)
        self._with_labels = False
        if self.has_mask:
            self.own_keys = ("labels",)
        if not shards.may_cut:
            self.stat_causes = {"conversations_cut": "truncated", "too_long": "too_long"}
        self._is_counted = False
        # An end token that is added here is trained on, so with one every row has a target.
        self._may_drop = self.has_mask and self.frame[1] is None
        self.drop(self._count_long_documents() if self._may_drop else np.empty(0, np.int64))
        self.require_rows()

    @property
    def identity(self) -> str:
        return digest(self.content, self.count) if "too_long" in self.lost else self.content

    def keep_untrained(self) -> None:
        self._may_drop = False
        self.drop(self._count_long_documents())

    def _count_long_documents(self) -> Int64s:
        """Count the documents that do not fit, and return those of them that are left with nothing to train on."""
        field, room = self.fields[0], self.widths[0] - self._frame_tokens
        first_predicted = 1 if self.frame[0] is None else 0
        self.lost, dropped, seen = {}, [np.empty(0, np.int64)], 0
        for lengths in self.shards.lengths(field):
            cut = seen + np.flatnonzero(lengths > room)
            if self._may_drop and len(cut):
                is_kept = has_target(self.shards, field, cut, room, first_predicted)
                dropped.append(cut[~is_kept])
                self.note_lost("too_long", dropped[-1])
                cut = cut[is_kept]
            self.note_lost("truncated", cut)
            seen += len(lengths)
        self._is_counted = True
        return np.concatenate(dropped)

    def account(self) -> Account:
        # This reads every document's length, so a dataset's worker, which never asks, is spared it if it can be.
        if not self._is_counted:
            self._count_long_documents()
        return super().account()

    def gatherer(self, sources: Sequence[Rows], keys: Sequence[str]) -> Gather:
        # Plain text that is mixed with conversations gets labels too.
        if "labels" in keys and any(rows.has_mask for rows in sources):
            for rows in cast(Sequence[_SingleRows], sources):
                rows._with_labels, rows.sides = True, {"tokens": (0, 0), "trained": (0, 0)}
        return super().gatherer(sources, keys)

    def lengths(self, rows: Int64s) -> list[Int64s]:
        stored = self.locate(self.by_shard(self.documents(rows)), 0).lengths
        return [np.minimum(stored + self._frame_tokens, self.widths[0])]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        documents = self.documents(rows)
        groups = self.by_shard(documents)
        tokens, length = self.lines(self.locate(groups, 0), 0, widths[0], *self.frame)
        compact = {"tokens": tokens, "length": length, "row": documents, **self.columns(groups)}
        if self._with_labels and self.has_mask and self.framed:
            compact["trained"] = self.trained(groups, 0, widths[0])
        elif self._with_labels:
            compact["trained"] = (np.arange(widths[0]) < length[:, None]).view(np.uint8)
            if self.has_mask:  # it goes between the tokens of the frame, which stay trained on
                firsts = np.arange(len(rows)) * widths[0] + int(self.frame[0] is not None)
                counts = length.astype(np.int64) - self._frame_tokens
                self.copy(compact["trained"], self.locate(groups, 0, MASK), counts, firsts)
        return compact
