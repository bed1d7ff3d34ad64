"""Holds what the tasks over packed rows share: the form in which a model is told where the segments lie.

These options change how the same rows are shown, never which rows or masks come, so a state does not depend on them.
"""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from tok.base.errors import require, require_choice, require_integer
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import FAR_BELOW, Ops, Tensor
from tok.loader.rows.layouts import flattened, segment_edges, separated
from tok.loader.rows.rows import PADDING, Compact, Rows
from tok.loader.tasks.task import FORM, Arranged, BatchSpec, Task, as_gathered

FLASH_KEYS = ("cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k")
SLIDING_MASK = "sliding attention_mask"  # until the batch is complete, when it joins the other


@dataclass(frozen=True, kw_only=True)
class PackedTask(Task):
    """A task over packed rows, with the options that set the layout of its batch."""

    layout: str = field(default="packed", metadata=FORM)
    position_offset: int = field(default=0, metadata=FORM)
    attention: str = field(default="additive", metadata=FORM)
    mask_dtype: str = field(default="float32", metadata=FORM)
    sliding_window: int | None = field(default=None, metadata=FORM)

    KIND = "packed"
    SPECIAL_KEYS = ("use_cache", *FLASH_KEYS)
    LOOKS_AHEAD: ClassVar[bool]  # whether a token attends to later ones

    def __post_init__(self) -> None:
        require_choice("layout", self.layout, ("packed", "flat", "separate"))
        require_integer("position_offset", self.position_offset, 0)
        require_choice("attention", self.attention, ("additive", "bool"))
        object.__setattr__(self, "mask_dtype", str(self.mask_dtype).removeprefix("torch."))
        require_choice("mask_dtype", self.mask_dtype, tuple(FAR_BELOW))
        if self.sliding_window is not None:
            require_integer("sliding_window", self.sliding_window, 0)

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        if self.layout == "flat":
            return ("input_ids", "labels", "position_ids", *FLASH_KEYS)
        return ("input_ids", "labels", "attention_mask") if self.layout == "separate" else self.KEYS

    def for_keys(self, keys: Sequence[str]) -> Self:
        """Return this task with the layout that those keys imply."""
        if not set(keys) & set(FLASH_KEYS):
            return self
        require(
            self.layout != "separate",
            "flash attention's keys describe one flattened row",
            "Give layout='flat', or leave those keys out.",
        )
        return dataclasses.replace(self, layout="flat")

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        has_line_per_row = self.layout == "packed" and "cu_seqlens" not in keys
        has_square_mask = self._has_square_mask(keys)
        needs_completing = "use_cache" in keys or (has_square_mask and self.sliding_window is not None)
        return BatchSpec(
            has_line_per_row=has_line_per_row,
            shapes_vary=self.layout != "packed",
            has_square_mask=has_square_mask,
            has_bfloat16=has_square_mask and self._mask_type() == "bfloat16",
            arrange=as_gathered if has_line_per_row else functools.partial(self._arrange, keys),
            complete=functools.partial(_complete, keys) if needs_completing else None,
        )

    def _has_square_mask(self, keys: Sequence[str]) -> bool:
        return "attention_mask" in keys and self.layout != "separate"

    def _arrange(self, keys: Sequence[str], compact: Compact, rows: Rows) -> Arranged:
        """Return the batch in its layout, with the edges of its segments if a key needs them."""
        if self.layout == "flat":
            compact = flattened(compact)
        elif self.layout == "separate":
            compact = separated(compact, rows.filler)
        plain = {}
        if wanted := [key for key in keys if key in ("cu_seqlens", *FLASH_KEYS)]:
            edges = segment_edges(compact["marks"])
            longest = int((edges[1:] - edges[:-1]).max())  # known on the host, so nothing waits for the GPU
            compact = compact | {key: edges for key in wanted if key.startswith("cu_")}
            plain = {key: longest for key in wanted if key.startswith("max_")}
        return compact, plain

    def batch(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        marks, made = compact["marks"], {}
        if "position_ids" in keys:
            positions = ops.positions(marks)
            made["position_ids"] = positions + self.position_offset if self.position_offset else positions
        if "segment_ids" in keys or self._has_square_mask(keys):
            made["segment_ids"] = ops.segments(marks)
        if "origin" in keys:
            made["origin"] = ops.ints(compact["origins"][:, :-1])
        if self._has_square_mask(keys):
            made["attention_mask"] = self._mask(ops, made["segment_ids"], marks.shape[1])
            if self.sliding_window is not None:
                made[SLIDING_MASK] = self._mask(ops, made["segment_ids"], self.sliding_window)
                keys = (*keys, SLIDING_MASK)
        elif "attention_mask" in keys:
            made["attention_mask"] = ops.ints((marks[:, :-1] & PADDING) == 0)
        return super().batch(ops, compact | made, keys, rows)

    def _mask(self, ops: Ops, segments: Tensor, distance: int) -> Tensor:
        after = distance if self.LOOKS_AHEAD else 0
        return ops.attention(segments, distance, after, self._mask_type())

    def _mask_type(self) -> str:
        return "bool" if self.attention == "bool" else self.mask_dtype


def _complete(keys: Sequence[str], batch: Batch) -> Batch:
    """Return the batch with its values that are not arrays: a dict of two masks, and `use_cache`."""
    if SLIDING_MASK in batch:
        full, sliding = batch["attention_mask"], batch.pop(SLIDING_MASK)
        batch["attention_mask"] = {"full_attention": full, "sliding_attention": sliding}
    if "use_cache" in keys:
        batch["use_cache"] = False
    return batch
