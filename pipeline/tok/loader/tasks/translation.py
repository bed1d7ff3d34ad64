"""tok.Translation: two fields of shards become batches for an encoder and a decoder.

Empty and long pairs are found from their lengths when the folder is opened, so the number of rows is exact.
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError, require_choice
from tok.loader.order.regimes import Widths
from tok.loader.rows.rows import Compact, Rows
from tok.loader.rows.sharded import DocumentRows
from tok.loader.tasks.encoder_decoder import EncoderDecoder
from tok.tokens.shards.reader import ShardReader


@dataclass(frozen=True)
class Translation(EncoderDecoder):
    """The task of writing the field `target` from the field `source`.

    A pair that is too long is dropped, or with "truncate", cut.

        task = tok.Translation("en", "es", 128, 128)
        batch = tok.Loader("tok-out/shards", 32, task=task).next_batch()
    """

    source: str
    target: str
    src_max_sequence_length: int
    tgt_max_sequence_length: int
    _: KW_ONLY
    overflow: str = "drop"

    def __post_init__(self) -> None:
        self.check(self.src_max_sequence_length, self.tgt_max_sequence_length, self.source, self.target)
        require_choice("overflow", self.overflow, ("drop", "truncate"))

    def fields_in(self, data: ShardReader) -> list[int]:
        if len(data.fields) < 2 and self.source != self.target:
            raise TokError(
                f"tok.Translation needs two fields, and {data.path} has only {data.fields[0]!r}",
                f"Run `tok shard --field {self.source} --field {self.target}`.",
            )
        return [data.field_index(self.source), data.field_index(self.target)]

    def bind(self, data: ShardReader, seed: int) -> Rows:
        return _TranslationRows(data, self)


class _TranslationRows(DocumentRows):
    """A row for each pair that is not dropped."""

    def __init__(self, shards: ShardReader, task: Translation) -> None:
        super().__init__(shards, task.fields_in(shards))
        self.widths = task.src_max_sequence_length, task.tgt_max_sequence_length
        self._source_end = task.prepare(self)
        self._ends = int(task.source_eos), 1  # end tokens on each side
        dropped, seen = [np.empty(0, np.int64)], 0
        for sources, targets in zip(*map(shards.lengths, self.fields), strict=True):
            empty = (sources == 0) | (targets == 0)
            long = ~empty & ((sources + self._ends[0] > self.widths[0]) | (targets >= self.widths[1]))
            self.note_lost("empty", seen + np.flatnonzero(empty))
            self.note_lost(
                "too_long" if task.overflow == "drop" else "truncated", seen + np.flatnonzero(long)
            )
            dropped.append(seen + np.flatnonzero(empty | long if task.overflow == "drop" else empty))
            seen += len(sources)
        self.drop(np.concatenate(dropped))
        self.stat_causes = {cause: cause for cause in ("empty", "too_long", "truncated")}

    def lengths(self, rows: Int64s) -> list[Int64s]:
        groups = self.by_shard(self.documents(rows))
        return [
            np.minimum(self.locate(groups, side).lengths + self._ends[side], self.widths[side])
            for side in (0, 1)
        ]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        documents = self.documents(rows)
        groups = self.by_shard(documents)
        source, source_length = self.lines(self.locate(groups, 0), 0, widths[0], None, self._source_end)
        output, output_length = self.lines(self.locate(groups, 1), 1, widths[1] + 1, *self.frame)
        return {
            "input": source,
            "input_length": source_length,
            "output": output,
            "output_length": output_length - 1,
            "row": documents,
            **self.columns(groups),
        }
