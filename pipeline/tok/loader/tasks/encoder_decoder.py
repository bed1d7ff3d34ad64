"""The batch that translation and span corruption share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tok.base.errors import require_choice, require_integer
from tok.loader.buckets import Buckets, check_buckets
from tok.loader.documents import DocumentRows
from tok.loader.ops import Ops
from tok.loader.ring import Batch
from tok.loader.rows import Compact, Rows
from tok.loader.tasks.task import Task, needs_token


@dataclass(frozen=True, kw_only=True)
class EncoderDecoder(Task):
    """Rows give `input` and `output`, which is the target between its start and end tokens, with their lengths."""

    buckets: Buckets = None
    pad_to: str = "max"
    dynamic_loss_weight: bool = False
    input_pad_id: int | None = None
    labels_pad_id: int = -100

    KIND = "shards"
    KEYS = ("input_ids", "attention_mask", "decoder_input_ids", "decoder_attention_mask", "labels")
    OTHER_KEYS = ("decoder_input_length", "loss_weight")

    def check(self, source_length: int, target_length: int) -> None:
        require_integer("src_max_sequence_length", source_length, 1)
        require_integer("tgt_max_sequence_length", target_length, 2)
        check_buckets(self.buckets)
        require_choice("pad_to", self.pad_to, ("max", "bucket"))

    def prepare(self, rows: DocumentRows) -> tuple[int, int]:
        """Notes the layout, and returns the decoder's start and end. T5 has no start token, and starts with pad."""
        source, target = rows.stored[0].ids, rows.stored[-1].ids
        end = needs_token(target, "eos", "an end token", self, rows.shards)
        rows.sides = {"input": (0, 0), "output": (1, 1)}
        given = self.input_pad_id
        rows.facts["pad ids"] = (source.get("pad", 0), target["pad"]) if given is None else (given, given)
        return target.get("bos", target["pad"]), end

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        return (*self.KEYS, *["loss_weight"] * (self.dynamic_loss_weight and not for_transformers))

    def bucketing(self) -> tuple[Buckets, bool]:
        return self.buckets, self.pad_to == "bucket"

    def makes_bundles(self, keys: Sequence[str]) -> bool:
        return self.buckets is None and "loss_weight" not in keys

    def add_batch_arrays(self, compact: Compact, keys: Sequence[str]) -> None:
        if "loss_weight" in keys:
            lengths = compact["output_length"]
            total = int(lengths.sum())
            compact["loss_weight"] = np.full(
                (len(lengths), 1), len(lengths) / total if total else 0, np.float32
            )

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
