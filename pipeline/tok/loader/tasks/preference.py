"""tok.Preference: shards of chosen and rejected answers become batches of pairs, as DPO and reward models need.

The pairs that are too long are found from their lengths when the folder is opened, so the number of rows is exact.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError, require_choice, require_integer
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.regimes import Widths
from tok.loader.rows.rows import Compact, Gather, Rows
from tok.loader.rows.sharded import NO_LABEL, DocumentRows
from tok.loader.tasks.task import FORM, Arranged, BatchSpec, Task
from tok.tokens.shards.reader import ShardReader
from tok.tokens.shards.targets import has_target

SIDES = ("chosen", "rejected")


@dataclass(frozen=True)
class Preference(Task):
    """The task with both conversations of a pair in a row, padded to the batch's longest or, with "max", `max_length`.

    The labels are unshifted, and -100 but on the last answer. A pair that is longer than `max_length` is dropped,
    or with "truncate" cut, unless nothing would be left of an answer.

        loader = tok.Loader("tok-out/shards", 4, task=tok.Preference(1024))
        chosen = loader.next_batch()["chosen_input_ids"]
    """

    max_length: int | None = None
    _: KW_ONLY
    overflow: str = "drop"
    pad_to: str = field(default="longest", metadata=FORM)

    KIND = "shards"
    KEYS = tuple(f"{side}_{key}" for side in SIDES for key in ("input_ids", "attention_mask", "labels"))
    APPLIES_MASK = True

    def __post_init__(self) -> None:
        if self.max_length is not None:
            require_integer("max_length", self.max_length, 2)
        require_choice("overflow", self.overflow, ("drop", "truncate"))
        require_choice("pad_to", self.pad_to, ("longest", "max"))

    def fields_in(self, data: ShardReader) -> list[int]:
        if not (data.has_mask and data.framed) or tuple(data.fields) != SIDES:
            raise TokError(
                f"tok.Preference needs preference pairs, and {data.path} holds none",
                "Run `tok shard --chat` on records with the fields chosen and rejected.",
            )
        return list(range(len(SIDES)))

    def bind(self, data: ShardReader, seed: int) -> Rows:
        return _PreferenceRows(data, self)

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        return BatchSpec() if self.pad_to == "max" else BatchSpec(shapes_vary=True, arrange=_cut_to_longest)

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        batch = {}
        for side in SIDES:
            tokens, length = compact[f"{side} tokens"], compact[f"{side} length"]
            ids = batch[f"{side}_input_ids"] = ops.padded(tokens, length, rows.facts["pad id"])
            batch[f"{side}_attention_mask"] = ops.mask(length, tokens.shape[1])
            batch[f"{side}_labels"] = ops.where(compact[f"{side} trained"] != 0, ids, NO_LABEL)
        return batch


def _cut_to_longest(compact: Compact, rows: Rows) -> Arranged:
    width = max(1, *(int(compact[f"{side} length"].max()) for side in SIDES))
    narrow = {
        name: np.ascontiguousarray(array[:, :width]) for name, array in compact.items() if array.ndim == 2
    }
    return compact | narrow, {}


class _PreferenceRows(DocumentRows):
    """A row for each pair that is not dropped."""

    def __init__(self, shards: ShardReader, task: Preference) -> None:
        super().__init__(shards, task.fields_in(shards))
        self.facts["pad id"] = self.stored[0].ids.get("pad", 0)
        longest, seen, found = 1, 0, [np.empty(0, np.int64)]
        for chosen, rejected in zip(*map(shards.lengths, self.fields), strict=True):
            lengths = np.maximum(chosen, rejected)
            longest = max(longest, int(lengths.max()))
            found.append(seen + np.flatnonzero(lengths > (task.max_length or longest)))
            seen += len(lengths)
        self.widths = (task.max_length or longest,)
        dropped = too_long = np.concatenate(found)
        if task.overflow == "truncate":
            has_chosen, has_rejected = (
                has_target(shards, side, too_long, self.widths[0]) for side in self.fields
            )
            dropped = too_long[~(has_chosen & has_rejected)]
        self.drop(dropped)
        self.note_lost("too_long", dropped)
        self.note_lost("truncated", np.setdiff1d(too_long, dropped, assume_unique=True))
        self.stat_causes = {cause: cause for cause in ("too_long", "truncated")}
        self.require_rows()

    def gatherer(self, sources: Sequence[Rows], keys: Sequence[str]) -> Gather:
        gather, widest = super().gatherer(sources, keys), max(rows.widths for rows in sources)
        return lambda picks, widths: gather(picks, widest)

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        documents = self.documents(rows)
        groups = self.by_shard(documents)
        compact = {"row": documents, **self.columns(groups)}
        for side, name in enumerate(SIDES):
            tokens, length = self.lines(self.locate(groups, side), side, widths[0], None, None)
            compact |= {f"{name} tokens": tokens, f"{name} length": length}
            compact[f"{name} trained"] = self.trained(groups, side, widths[0])
        return compact
