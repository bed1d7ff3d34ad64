"""Rows with a line for each of several fields, each framed as its tokenizer frames a text by itself."""

from collections.abc import Sequence

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.loader.order.regimes import Widths
from tok.loader.rows.documents.framed import FramedRows, Line
from tok.loader.rows.framing import tokenizer_frame
from tok.tokens.shards.reader import ShardReader
from tok.tokens.shards.targets import has_target


class FieldRows(FramedRows):
    """A row for each record that is not dropped. A conversation is never cut down to nothing to train on."""

    def __init__(self, shards: ShardReader, fields: Sequence[int], widths: Widths, overflow: str) -> None:
        lines = [
            Line(f"{shards.fields[field]}_", (side,), tokenizer_frame(shards, field))
            for side, field in enumerate(fields)
        ]
        super().__init__(shards, fields, lines, widths)
        keys = ("input_ids", "attention_mask", *(["labels"] if self.has_mask else []))
        self.own_keys = tuple(line.prefix + key for line in lines for key in keys)
        self.facts = {"fields": self.own_keys} | self.facts
        self.stat_causes = {cause: cause for cause in ("too_long", "truncated")}
        self._drops_all = overflow == "drop"
        self.find_rows(may_drop=self._drops_all or self.has_mask)

    def cannot_cut(self, documents: Int64s, stored: Sequence[Int64s]) -> Array:
        goes = np.full(len(documents), self._drops_all)
        if self.has_mask and not self._drops_all:
            for field, width in zip(self.fields, self.widths, strict=True):
                goes |= ~has_target(self.shards, field, documents, width)
        return goes


def longest_line(shards: ShardReader, field: int) -> int:
    """Return the width that holds every document of a field in its frame."""
    longest = max((int(lengths.max()) for lengths in shards.lengths(field)), default=0)
    return max(1, longest) + len(tokenizer_frame(shards, field).tokens)
