"""Rows with two fields of a document on one line, joined and cut as the vocabulary's tokenizer would."""

from collections.abc import Sequence

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.loader.rows.documents.framed import FramedRows, Line
from tok.loader.rows.framing import room_in, tokenizer_frame
from tok.tokens.shards.reader import ShardReader

CUT_SIDES = {"first": 0, "second": 1}


class PairRows(FramedRows):
    """A row for each pair. Where only one text may be cut, a pair is left out if nothing of that one would stay."""

    def __init__(
        self, shards: ShardReader, fields: Sequence[int], max_length: int, truncate: str | None
    ) -> None:
        _check_fields(shards, fields)
        frame = tokenizer_frame(shards, fields[0], texts=2)
        super().__init__(shards, fields, [Line("", (0, 1), frame)], (max_length,))
        self._cut_side = CUT_SIDES.get(truncate or "")
        self.stat_causes = {cause: cause for cause in ("too_long", "truncated")}
        self.find_rows(may_drop=self._cut_side is not None)

    def doubts(self) -> list[str]:
        frame = self.lines_of_row[0].frame
        following, _ = frame.items[len(frame.before) + 1]
        if following is not None:
            return []
        return [
            f"the tokenizer of {self.shards.path} puts nothing between the two texts of a pair; to mark where the "
            "second begins, join them with `tok shard --compose`"
        ]

    def cannot_cut(self, documents: Int64s, stored: Sequence[Int64s]) -> Array:
        if self._cut_side is None:
            return super().cannot_cut(documents, stored)
        return stored[1 - self._cut_side] >= room_in(self.lines_of_row[0].frame, self.widths[0])

    def counts(self, stored: Sequence[Int64s], room: int) -> list[Int64s]:
        first, second = stored
        if self._cut_side is None:
            # Each may have half. An odd place goes to the longer, or else to the second.
            share = np.where(first > second, room - room // 2, room // 2)
        else:
            share = np.full(len(first), room * self._cut_side)
        first = np.minimum(first, np.maximum(share, room - second))
        return [first, np.minimum(second, room - first)]


def _check_fields(shards: ShardReader, fields: Sequence[int]) -> None:
    if shards.has_mask or shards.framed:
        raise TokError(
            f"{shards.path} holds conversations, which cannot be joined as a pair",
            "Use tok.Preference or tok.Fields, or name one field.",
        )
    if shards.has_words:
        raise TokError(
            f"{shards.path} holds lists of words, which cannot be joined as a pair", "Leave field= out."
        )
    first, second = fields
    if shards.vocabs[first].file != shards.vocabs[second].file:
        raise TokError(
            f"{shards.fields[first]!r} and {shards.fields[second]!r} have different vocabularies in {shards.path}, "
            "so they cannot share a row",
            "Shard both with one --vocab.",
        )
