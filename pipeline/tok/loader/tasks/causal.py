"""Next-token prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tok.loader.ops import Ops
from tok.loader.ring import Batch
from tok.loader.rows import PADDING, START, Compact, PackedRows, Rows
from tok.loader.tasks.segments import segment_keys
from tok.loader.tasks.task import Task
from tok.store.packed import Packed


@dataclass(frozen=True)
class Causal(Task):
    """`targets` are the next tokens, for a plain cross-entropy; `labels` are unshifted, for `transformers`."""

    ignore_index: int = -100

    KIND = "packed"
    KEYS = ("input_ids", "targets")
    OTHER_KEYS = ("labels", "position_ids", "segment_ids", "cu_seqlens")

    def bind(self, data: Packed, seed: int) -> Rows:
        return PackedRows(data)

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        return ("input_ids", "labels", "position_ids") if for_transformers else self.KEYS

    def makes_bundles(self, keys: Sequence[str]) -> bool:
        return "cu_seqlens" not in keys

    def add_batch_arrays(self, compact: Compact, keys: Sequence[str]) -> None:
        if "cu_seqlens" in keys:
            starts = (compact["marks"][:, :-1] & START) != 0
            starts[:, 0] = True  # a filler row is one segment too
            compact["cu_seqlens"] = np.append(np.flatnonzero(starts), starts.size).astype(np.int32)

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        tokens, marks = compact["tokens"], compact["marks"]
        batch = segment_keys(ops, marks, keys)
        if "input_ids" in keys:
            batch["input_ids"] = ops.window(tokens, marks, 0)
        if "targets" in keys:
            hidden = PADDING if rows.facts["strategy"] == "concat" else PADDING | START
            batch["targets"] = ops.window(tokens, marks, 1, hidden, self.ignore_index)
        if "labels" in keys:
            batch["labels"] = ops.window(tokens, marks, 0, PADDING | START, self.ignore_index)
        return batch
