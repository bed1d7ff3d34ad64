"""What the rows of tok.Documents and tok.Fields share: each has one or more lines, and a line has texts in a frame.

Rows that do not fit are found from their lengths when the folder is opened, so the number of rows is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from tok.base.account import Account
from tok.base.arrays import Array, Int64s
from tok.loader.order.regimes import Widths
from tok.loader.rows.framing import FramedLines, room_in
from tok.loader.rows.rows import Compact, Gather, Rows
from tok.loader.rows.sharded import ByShard, DocumentRows
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import MASK
from tok.vocab.frames import TextFrame
from tok.vocab.model_inputs import takes_token_types

TYPES = "token_type_ids"


class Line(NamedTuple):
    """One of the sequences that each row has."""

    prefix: str  # of its keys, and of its arrays' names in a Compact
    sides: tuple[int, ...]  # for each of its texts, the place of the field among those that are read
    frame: TextFrame


class FramedRows(DocumentRows):
    """A row for each document that is not dropped. Whatever is too long is cut, unless `cannot_cut` objects."""

    def __init__(
        self, shards: ShardReader, fields: Sequence[int], lines: Sequence[Line], widths: Widths
    ) -> None:
        super().__init__(shards, fields)
        self.lines_of_row, self.widths, self.frame = lines, widths, lines[0].frame.ends
        self.facts = {"words or tags": (shards.has_words, shards.tags is not None)} | self.facts
        self.facts["pad id"] = [self.stored[line.sides[0]].ids.get("pad", 0) for line in lines]
        self.other_keys = tuple(line.prefix + TYPES for line in lines)
        # The highest token type under each of those keys that holds more than zeros.
        self.typed_keys = {line.prefix + TYPES: kind for line in lines if (kind := line.frame.highest_type)}
        self._arrays: list[list[str]] = []  # for each line, those that some key needs
        self._is_counted = False
        for line, width in zip(lines, widths, strict=True):
            room_in(line.frame, width)

    def usual_keys(self, for_transformers: bool) -> tuple[str, ...]:
        has_types = self.typed_keys and takes_token_types(self.shards.vocab_of(self.fields[0]))
        return (*self.own_keys, *(self.typed_keys if has_types else ()))

    def find_rows(self, may_drop: bool) -> None:
        """Give a row to each document that can have one. If all can, the long ones are counted only on demand."""
        self.drop(self._count_long_documents() if may_drop else np.empty(0, np.int64))
        self.require_rows()

    def cannot_cut(self, documents: Int64s, stored: Sequence[Int64s]) -> Array:
        """Return which of these long documents must be left out. `stored` has their lengths in each field."""
        return np.zeros(len(documents), bool)

    def counts(self, stored: Sequence[Int64s], room: int) -> list[Int64s]:
        """Return how many tokens of each of a line's texts stay, if they have so much room together."""
        return [np.minimum(stored[0], room)]

    def _count_long_documents(self) -> Int64s:
        """Count the documents that do not fit, and return those of them that are left out."""
        self.lost, dropped, seen = {}, [np.empty(0, np.int64)], 0
        for stored in zip(*map(self.shards.lengths, self.fields), strict=True):
            is_long = np.zeros(len(stored[0]), bool)
            for line, width in zip(self.lines_of_row, self.widths, strict=True):
                is_long |= sum(stored[side] for side in line.sides) > room_in(line.frame, width)
            if len(long := seen + np.flatnonzero(is_long)):
                goes = self.cannot_cut(long, [lengths[is_long] for lengths in stored])
                dropped.append(long[goes])
                self.note_lost("too_long", long[goes])
                self.note_lost("truncated", long[~goes])
            seen += len(is_long)
        self._is_counted = True
        return np.concatenate(dropped)

    def account(self) -> Account:
        # This reads every document's length, so a dataset's worker, which never asks, is spared it if it can be.
        if not self._is_counted:
            self._count_long_documents()
        return super().account()

    def arrays_for(self, line: Line, keys: Sequence[str], sources: Sequence[Rows]) -> list[str]:
        """Return the names of a line's arrays that have a cell for each token, as far as those keys need them."""
        # Plain text that is mixed with conversations gets labels too.
        has_labels = line.prefix + "labels" in keys and any(rows.has_mask for rows in sources)
        return [
            "tokens",
            *(["types"] if line.prefix + TYPES in keys else []),
            *(["trained"] if has_labels else []),
        ]

    def gatherer(self, sources: Sequence[Rows], keys: Sequence[str]) -> Gather:
        arrays = [self.arrays_for(line, keys, sources) for line in self.lines_of_row]
        for rows in cast(Sequence[FramedRows], sources):
            rows._arrays = arrays
        self.sides = {
            line.prefix + name: (side, 0)
            for side, line in enumerate(self.lines_of_row)
            for name in arrays[side]
        }
        return super().gatherer(sources, keys)

    def _laid_out(self, line: Line, stored: Sequence[Int64s], width: int) -> FramedLines:
        return FramedLines(line.frame, width, self.counts(stored, width - len(line.frame.tokens)))

    def lengths(self, rows: Int64s) -> list[Int64s]:
        groups = self.by_shard(self.documents(rows))
        return [
            self._laid_out(line, [self.locate(groups, side).lengths for side in line.sides], width).lengths
            for line, width in zip(self.lines_of_row, self.widths, strict=True)
        ]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        documents = self.documents(rows)
        groups = self.by_shard(documents)
        compact = {"row": documents, **self.columns(groups)}
        for line, width, names in zip(self.lines_of_row, widths, self._arrays, strict=True):
            texts = [self.locate(groups, side) for side in line.sides]
            lines = self._laid_out(line, [text.lengths for text in texts], width)
            arrays = {
                "length": lines.lengths,
                "tokens": lines.tokens(self, texts, self.stored[line.sides[0]].dtype),
            }
            if "types" in names:
                arrays["types"] = lines.types()
            arrays |= self.beside_tokens(groups, line.sides[0], lines, names)
            compact |= {line.prefix + name: array for name, array in arrays.items()}
        return compact

    def beside_tokens(self, groups: ByShard, side: int, lines: FramedLines, names: Sequence[str]) -> Compact:
        """Return those of the named arrays that say what is to be learned from each token."""
        if "trained" not in names:
            return {}
        # The tokens of a frame that is added here are trained on, and so is all of a text without a mask.
        if self.has_mask and not lines.frame.tokens:
            trained = np.zeros((len(lines.counts[0]), lines.width), np.uint8)
        else:
            trained = (np.arange(lines.width) < lines.lengths[:, None]).view(np.uint8)
        if self.has_mask:
            lines.copy_beside(self, self.locate(groups, side, MASK), trained)
        return {"trained": trained}
