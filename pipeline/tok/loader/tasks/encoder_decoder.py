"""Makes the batch that translation and span corruption share.

Their rows give an input and a framed output. The decoder's inputs and its labels are that output, one token apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tok.base.errors import require, require_choice, require_integer
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.buckets import Buckets, check_buckets
from tok.loader.rows.rows import Compact, Rows
from tok.loader.rows.sharded import DocumentRows
from tok.loader.tasks.task import Arranged, BatchSpec, Task, as_gathered, needs_token


@dataclass(frozen=True, kw_only=True)
class EncoderDecoder(Task):
    """A task whose rows have an `input` and an `output`, which is the target between its start and end tokens."""

    buckets: Buckets = None
    pad_to: str = "max"
    dynamic_loss_weight: bool = False
    input_pad_id: int | None = None
    labels_pad_id: int = -100
    source_eos: bool = False

    KIND = "shards"
    KEYS = ("input_ids", "attention_mask", "decoder_input_ids", "decoder_attention_mask", "labels")
    OTHER_KEYS = ("decoder_input_length", "loss_weight")

    def check(self, source_length: int, target_length: int, *fields: str | None) -> None:
        for name in fields:
            require(
                name is None or isinstance(name, str), f"a field cannot be {name!r}", "Give one field's name."
            )
        require_integer("src_max_sequence_length", source_length, 2 if self.source_eos else 1)
        require_integer("tgt_max_sequence_length", target_length, 2)
        check_buckets(self.buckets)
        require_choice("pad_to", self.pad_to, ("max", "bucket"))

    def prepare(self, rows: DocumentRows) -> int | None:
        """Give the rows their sides, pad ids and the decoder's frame. Return the source's end token, if it gets one."""
        source, target = rows.stored[0].ids, rows.shards.framing_ids(rows.fields[-1])
        end = needs_token(target, "eos", "an end token", self, rows.shards)
        rows.sides = {"input": (0, 0), "output": (1, 1)}
        given = self.input_pad_id
        rows.facts["pad ids"] = (source.get("pad", 0), target["pad"]) if given is None else (given, given)
        rows.frame = target.get("bos", target["pad"]), end  # T5 has no start token, and starts with pad
        return needs_token(source, "eos", "an end token", self, rows.shards) if self.source_eos else None

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        if self.dynamic_loss_weight and not for_transformers:
            return (*self.KEYS, "loss_weight")
        return self.KEYS

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        arrange = _with_loss_weight if "loss_weight" in keys else as_gathered
        return BatchSpec(self.buckets, pads_to_bucket=self.pad_to == "bucket", arrange=arrange)

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        source, output = compact["input"], compact["output"]
        source_length, length = compact["input_length"], compact["output_length"]
        source_pad, target_pad = rows.facts["pad ids"]
        batch = {
            "input_ids": ops.padded(source, source_length, source_pad),
            "attention_mask": ops.mask(source_length, source.shape[1]),
            "decoder_input_ids": ops.padded(output[:, :-1], length, target_pad),
            "decoder_attention_mask": ops.mask(length, output.shape[1] - 1),
            "labels": ops.padded(output[:, 1:], length, self.labels_pad_id),
        }
        if "decoder_input_length" in keys:
            batch["decoder_input_length"] = ops.longs(length[:, None])
        return batch


def _with_loss_weight(compact: Compact, rows: Rows) -> Arranged:
    """Return the batch with a weight on each line: its number of rows over its number of target tokens."""
    lines, tokens = len(compact["output_length"]), int(compact["output_length"].sum())
    compact["loss_weight"] = np.full((lines, 1), lines / tokens if tokens else 0, np.float32)
    return compact, {}
