"""BERT's masked language modelling."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from tok import _native
from tok.base.arrays import Int64s
from tok.base.errors import require, require_choice
from tok.loader.ops import Ops
from tok.loader.ring import Batch
from tok.loader.rows import PADDING, Compact, PackedRows, Rows, Widths
from tok.loader.tasks.segments import segment_keys
from tok.loader.tasks.task import Task, needs_token
from tok.store.packed import Packed

NOT_CHOSEN = 4  # a further bit of a mark


@dataclass(frozen=True)
class Masked(Task):
    """Chooses tokens with `probability`; 80% of those become the mask token, 10% a random piece.

    `fixed` keeps the same masks in every epoch, for evaluation. `attention_mask` is [B, 1, T, T]: "additive"
    suits every attention of `transformers`, and "bool", a quarter of the size, only its default, SDPA.
    """

    probability: float = 0.15
    _: KW_ONLY
    whole_word: bool = False
    fixed: bool = False
    attention: str = "additive"

    KIND = "packed"
    KEYS = ("input_ids", "labels", "position_ids", "attention_mask")
    OTHER_KEYS = ("segment_ids",)

    def __post_init__(self) -> None:
        require(
            0 <= self.probability <= 1,
            f"probability cannot be {self.probability}",
            "Give a share, such as 0.15.",
        )
        require_choice("attention", self.attention, ("additive", "bool"))

    def bind(self, data: Packed, seed: int) -> Rows:
        return _MaskedRows(data, self)

    def seeds_by_epoch(self) -> bool:
        return not self.fixed

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        marks = compact["marks"]
        batch = segment_keys(ops, marks, keys)
        batch["input_ids"] = ops.window(compact["shown"], marks, 0)
        batch["labels"] = ops.window(compact["tokens"], marks, 0, NOT_CHOSEN | PADDING, -100)
        if "attention_mask" in keys:
            batch["attention_mask"] = ops.attention(batch["segment_ids"], self.attention == "additive")
        return batch


class _MaskedRows(PackedRows):
    def __init__(self, packed: Packed, task: Masked) -> None:
        super().__init__(packed)
        self._task = task
        self._mask_id = needs_token(self.stored.ids, "mask", "a mask token", task, packed)
        vocab = packed.vocab
        ordinary = np.array([bool(piece) for piece in vocab.pieces])
        ordinary[vocab.special_ids] = False
        self._replacements = np.flatnonzero(ordinary)
        self._kinds = (ordinary + 2 * (vocab._continues_word() if task.whole_word else 0)).astype(np.uint8)
        self.filler = {**self.filler, "shown": self.filler["tokens"]}

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        compact = super().gather(rows, key, widths)
        shown = compact["shown"] = compact["tokens"].copy()
        choices = self._kinds, self._replacements, self._mask_id, self._task.probability
        try:
            _native.mask_rows(shown, compact["marks"], rows, key, *choices)
        except IndexError as error:
            raise self.damaged(error) from None
        return compact
