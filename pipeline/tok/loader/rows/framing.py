"""Lays the texts of a batch out in a frame, each row on a line of its own.

A text is copied straight from its shard to its place between the frame's tokens.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.errors import require
from tok.loader.rows.sharded import DocumentRows, LocatedDocuments
from tok.tokens.shards.reader import ShardReader
from tok.vocab.frames import TextFrame, frame_of
from tok.vocab.vocabulary import definition_of


class FramedLines(NamedTuple):
    """Where the parts of each row lie on its line."""

    frame: TextFrame
    width: int
    counts: Sequence[Int64s]  # for each text: how many of its tokens each row holds

    @property
    def lengths(self) -> Array:
        return sum(self.counts[1:], self.counts[0] + len(self.frame.tokens)).astype(np.int32)

    def _sizes(self) -> list[Int64s | int]:
        """Return how many cells each item of the frame takes."""
        counts = iter(self.counts)
        return [next(counts) if token is None else 1 for token, _ in self.frame.items]

    def tokens(self, rows: DocumentRows, texts: Sequence[LocatedDocuments], dtype: str) -> Array:
        """Return the lines of ids, with 0 after each row's end."""
        out = np.zeros((len(self.counts[0]), self.width), dtype)
        places, left = np.arange(0, out.size, self.width), iter(zip(texts, self.counts, strict=True))
        for token, _ in self.frame.items:
            if token is None:
                text, counts = next(left)
                rows.copy(out, self._kept_of(text, counts), counts, places)
                places = places + counts
            else:
                out.reshape(-1)[places] = token
                places = places + 1
        return out

    def _kept_of(self, text: LocatedDocuments, counts: Int64s) -> LocatedDocuments:
        """Return the text from its first token that is not cut off."""
        return text._replace(starts=text.starts + text.lengths - counts) if self.frame.cuts_start else text

    def copy_beside(self, rows: DocumentRows, values: LocatedDocuments, out: Array) -> None:
        """Copy a value for each token of the first text to that token's place in `out`."""
        before, counts = len(self.frame.before), self.counts[0]
        rows.copy(out, self._kept_of(values, counts), counts, np.arange(before, out.size, self.width))

    def types(self) -> Array:
        """Return the lines of token types, with 0 after each row's end."""
        sizes = np.empty((len(self.counts[0]), len(self.frame.items) + 1), np.int64)
        for item, size in enumerate([*self._sizes(), self.width - self.lengths]):
            sizes[:, item] = size
        kinds = np.array([*(kind for _, kind in self.frame.items), 0], np.uint8)
        return np.tile(kinds, len(sizes)).repeat(sizes.reshape(-1)).reshape(-1, self.width)


def tokenizer_frame(shards: ShardReader, field: int, texts: int = 1) -> TextFrame:
    """Return what a field's tokenizer puts around so many texts. Conversations have their frame already."""
    return TextFrame() if shards.framed else frame_of(definition_of(shards.vocab_of(field)), texts)


def room_in(frame: TextFrame, width: int) -> int:
    """Return how many tokens of text a line holds, or raise if that leaves a text with none."""
    least = len(frame.items)
    require(
        width >= least,
        f"max_length {width} leaves no room for text beside the tokenizer's {len(frame.tokens)} special tokens",
        f"Give {least} or more.",
    )
    return width - len(frame.tokens)
