"""What follows from the segments of packed rows."""

from collections.abc import Sequence

from tok.loader.ops import Ops, Tensor
from tok.loader.ring import Batch


def segment_keys(ops: Ops, marks: Tensor, keys: Sequence[str]) -> Batch:
    batch = {}
    if "position_ids" in keys:
        batch["position_ids"] = ops.positions(marks)
    if "segment_ids" in keys or "attention_mask" in keys:
        batch["segment_ids"] = ops.segments(marks)
    return batch
