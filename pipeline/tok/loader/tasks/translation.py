"""Pairs of a source and a target."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError, require_choice
from tok.loader.documents import DocumentRows
from tok.loader.rows import Compact, Rows, Widths
from tok.loader.tasks.encoder_decoder import EncoderDecoder
from tok.store.shards import ShardReader


@dataclass(frozen=True)
class Translation(EncoderDecoder):
    """`source` and `target` name two fields. A pair that is too long is dropped, or with "truncate", cut."""

    source: str
    target: str
    src_max_sequence_length: int
    tgt_max_sequence_length: int
    _: KW_ONLY
    overflow: str = "drop"

    def __post_init__(self) -> None:
        self.check(self.src_max_sequence_length, self.tgt_max_sequence_length)
        require_choice("overflow", self.overflow, ("drop", "truncate"))

    def bind(self, data: ShardReader, seed: int) -> Rows:
        if len(data.fields) < 2 and self.source != self.target:
            raise TokError(
                f"tok.Translation needs two fields, and {data.path} has only {data.fields[0]!r}",
                f"Run `tok shard --field {self.source} --field {self.target}`.",
            )
        return _Pairs(data, self)


class _Pairs(DocumentRows):
    def __init__(self, shards: ShardReader, task: Translation) -> None:
        super().__init__(shards, [shards.field_index(task.source), shards.field_index(task.target)])
        self.widths = task.src_max_sequence_length, task.tgt_max_sequence_length
        self._frame = task.prepare(self)
        dropped, seen = [np.empty(0, np.int64)], 0
        counts = dict.fromkeys(("empty", "too_long", "truncated"), 0)
        for sources, targets in zip(*map(shards.lengths, self.fields), strict=True):
            empty = (sources == 0) | (targets == 0)
            long = ~empty & ((sources > self.widths[0]) | (targets >= self.widths[1]))
            counts["empty"] += int(empty.sum())
            counts["too_long" if task.overflow == "drop" else "truncated"] += int(long.sum())
            dropped.append(seen + np.flatnonzero(empty | long if task.overflow == "drop" else empty))
            seen += len(sources)
        gaps = np.concatenate(dropped)
        self._rows_before_gaps = gaps - np.arange(len(gaps))
        self.count, self.left_out = seen - len(gaps), counts

    def _documents(self, rows: Int64s) -> Int64s:
        return rows + self._rows_before_gaps.searchsorted(rows, "right")

    def lengths(self, rows: Int64s) -> list[Int64s]:
        groups = self.by_shard(self._documents(rows))
        return [np.minimum(self.locate(groups, side).lengths + side, self.widths[side]) for side in (0, 1)]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        groups = self.by_shard(documents := self._documents(rows))
        source, source_length = self.framed(self.locate(groups, 0), 0, widths[0], None, None)
        output, output_length = self.framed(self.locate(groups, 1), 1, widths[1] + 1, *self._frame)
        return {
            "input": source,
            "input_length": source_length,
            "output": output,
            "output_length": output_length - 1,
            "row": documents,
            **self.columns(groups),
        }
