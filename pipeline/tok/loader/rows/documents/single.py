"""Rows with one document each: plain text between its start and end tokens, or a conversation."""

from collections.abc import Sequence

from tok.base.arrays import Array, Int64s
from tok.base.hashing import digest
from tok.loader.rows.documents.framed import FramedRows, Line
from tok.loader.rows.framing import room_in, tokenizer_frame
from tok.tokens.shards.reader import ShardReader
from tok.tokens.shards.targets import has_target
from tok.vocab.frames import TextFrame


class SingleRows(FramedRows):
    """A row for each document of one field, but for conversations that a cut leaves with nothing to train on."""

    def __init__(self, shards: ShardReader, field: int, max_length: int) -> None:
        super().__init__(shards, [field], [Line("", (0,), _frame(shards, field))], (max_length,))
        if self.has_mask:
            self.own_keys = ("labels",)
        if not shards.may_cut:
            self.stat_causes = {"conversations_cut": "truncated", "too_long": "too_long"}
        # An end token that is added here is trained on, so with one every row has a target.
        self._may_drop = self.has_mask and self.frame[1] is None
        self.find_rows(self._may_drop)

    @property
    def identity(self) -> str:
        return digest(self.content, self.count) if "too_long" in self.lost else self.content

    def keep_untrained(self) -> None:
        self._may_drop = False
        self.drop(self._count_long_documents())

    def cannot_cut(self, documents: Int64s, stored: Sequence[Int64s]) -> Array:
        if not self._may_drop:
            return super().cannot_cut(documents, stored)
        room = room_in(self.lines_of_row[0].frame, self.widths[0])
        first_predicted = 1 if self.frame[0] is None else 0
        return ~has_target(self.shards, self.fields[0], documents, room, first_predicted)


def _frame(shards: ShardReader, field: int) -> TextFrame:
    """Return the tokenizer's own frame if that ends a text, as an encoder's does. A decoder's gets the end token."""
    own = tokenizer_frame(shards, field)
    if own.ends[1] is not None:
        return TextFrame(own.items)
    ids = shards.framing_ids(field)
    return TextFrame.between(ids.get("bos"), ids.get("eos"))
