"""Makes the batch that tok.Documents and tok.Fields share: padded lines, with their masks, types and labels."""

import functools
from collections.abc import Sequence
from typing import ClassVar, cast

import numpy as np

from tok.base.errors import require_choice
from tok.base.labels import NO_LABEL
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.buckets import Buckets, check_buckets
from tok.loader.rows.documents.framed import TYPES, FramedRows
from tok.loader.rows.rows import Compact, Rows
from tok.loader.tasks.task import Arranged, BatchSpec, Task


class PaddedLines(Task):
    """A task whose rows are `FramedRows`."""

    buckets: Buckets
    pad_to: str

    KIND = "shards"
    APPLIES_MASK = True
    ONE_WIDTH: ClassVar[bool] = False  # whether "longest" pads all lines of a row alike

    def check_padding(self) -> None:
        check_buckets(self.buckets)
        require_choice("pad_to", self.pad_to, ("bucket", "longest", "max"))

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        if self.pad_to != "longest":
            return BatchSpec(self.buckets, pads_to_bucket=self.pad_to == "bucket")
        arrange = functools.partial(_cut_to_longest, one_width=self.ONE_WIDTH)
        return BatchSpec(self.buckets, pads_to_bucket=not self.ONE_WIDTH, shapes_vary=True, arrange=arrange)

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        batch = {}
        for (prefix, _, _), pad in zip(
            cast(FramedRows, rows).lines_of_row, rows.facts["pad id"], strict=True
        ):
            tokens, length = compact[prefix + "tokens"], compact[prefix + "length"]
            if prefix + "input_ids" in keys or prefix + "trained" in compact:
                ids = batch[prefix + "input_ids"] = ops.padded(tokens, length, pad)
            if prefix + "attention_mask" in keys:
                batch[prefix + "attention_mask"] = ops.mask(length, tokens.shape[1])
            if prefix + "types" in compact:
                batch[prefix + TYPES] = ops.ints(compact[prefix + "types"])
            if prefix + "trained" in compact:
                batch[prefix + "labels"] = ops.where(compact[prefix + "trained"] != 0, ids, NO_LABEL)
        if "tags" in compact:
            batch["labels"] = ops.ints(compact["tags"])
        if "words" in compact:
            batch["word_ids"] = ops.ints(compact["words"])
        return batch


def _cut_to_longest(compact: Compact, rows: Rows, one_width: bool) -> Arranged:
    longest = [
        int(compact[line.prefix + "length"].max(initial=1)) for line in cast(FramedRows, rows).lines_of_row
    ]
    if one_width:
        longest = [max(longest)] * len(longest)
    narrow = {
        name: np.ascontiguousarray(compact[name][:, : longest[side]])
        for name, (side, _) in rows.sides.items()
    }
    return compact | narrow, {}
