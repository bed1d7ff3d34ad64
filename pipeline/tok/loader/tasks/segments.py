"""What follows from the segments of packed rows."""

from collections.abc import Sequence

from tok.loader.ops import Ops, Tensor
from tok.loader.ring import Batch
from tok.loader.rows import PADDING, START


def segment_keys(ops: Ops, marks: Tensor, keys: Sequence[str]) -> Batch:
    """`position_ids` restart at each segment and at the padding; `segment_ids` run from 1, with 0 for padding."""
    batch = {}
    if "position_ids" in keys:
        places = ops.arange(marks.shape[1] - 1)[None, :]
        batch["position_ids"] = places - ops.cummax(ops.where((marks[:, :-1] & START) != 0, places, 0))
    if "segment_ids" in keys or "attention_mask" in keys:
        counted = ops.cumsum((marks[:, :-1] & START) != 0)
        batch["segment_ids"] = ops.where((marks[:, :-1] & PADDING) == 0, counted, 0)
    return batch
