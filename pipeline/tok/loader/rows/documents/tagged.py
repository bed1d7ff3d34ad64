"""Rows of words that were split beforehand: each token's word, and each word's tag on its first piece."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from tok.base.arrays import Array, ranges_joined
from tok.base.labels import NO_LABEL, NO_WORD
from tok.loader.rows.documents.framed import FramedRows, Line
from tok.loader.rows.framing import FramedLines, tokenizer_frame
from tok.loader.rows.rows import Compact, Gather, Rows
from tok.loader.rows.sharded import ByShard
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import WORDS


class TaggedRows(FramedRows):
    """A row for each list of words, in the tokenizer's own frame. Words without tags get no `labels`."""

    def __init__(self, shards: ShardReader, max_length: int) -> None:
        super().__init__(shards, [0], [Line("", (0,), tokenizer_frame(shards, 0))], (max_length,))
        self.gives_tags = shards.tags is not None
        self.own_keys = ("labels",) if self.gives_tags else ()
        self.other_keys += ("word_ids",)
        self.filler = {**self.filler, "words": NO_WORD, "tags": NO_LABEL}
        self.find_rows(may_drop=False)

    def usual_keys(self, for_transformers: bool) -> tuple[str, ...]:
        return (*super().usual_keys(for_transformers), *(() if for_transformers else ("word_ids",)))

    def arrays_for(self, line: Line, keys: Sequence[str], sources: Sequence[Rows]) -> list[str]:
        wanted = {"words": "word_ids" in keys, "tags": "labels" in keys and self.shards.tags is not None}
        return [*super().arrays_for(line, keys, sources), *(name for name in wanted if wanted[name])]

    def gatherer(self, sources: Sequence[Rows], keys: Sequence[str]) -> Gather:
        for rows in cast(Sequence[TaggedRows], sources):
            rows.gives_tags = rows.gives_tags and "labels" in keys
            if rows.gives_tags:
                self.require_same_numbers(rows, cast(int, self.shards.tags), cast(int, rows.shards.tags))
        return super().gatherer(sources, keys)

    def beside_tokens(self, groups: ByShard, side: int, lines: FramedLines, names: Sequence[str]) -> Compact:
        words = np.full((len(lines.counts[0]), lines.width), NO_WORD, np.int32)
        lines.copy_beside(self, self.locate(groups, side, WORDS), words.view(np.uint32))
        arrays: Compact = {"words": words} if "words" in names else {}
        if "tags" in names:
            arrays["tags"] = self._tags_on_first_pieces(groups, words)
        return arrays

    def _tags_on_first_pieces(self, groups: ByShard, words: Array) -> Array:
        is_first = np.empty(words.shape, bool)
        np.greater(words.reshape(-1)[1:], words.reshape(-1)[:-1], out=is_first.reshape(-1)[1:])
        is_first[:, 0] = words[:, 0] != NO_WORD
        cells = np.flatnonzero(is_first)
        ends = cells.searchsorted(np.arange(len(words) + 1) * words.shape[1])
        tags, counts = np.full(words.shape, NO_LABEL, np.int32), np.diff(ends)
        for shard, at, local in groups:
            own = cells if len(groups) == 1 else cells[ranges_joined(ends[at], counts[at])]
            found = self.shards.word_tags(shard, local.repeat(counts[at]), words.reshape(-1, 1)[own])
            tags.reshape(-1)[own] = found[:, 0]
        return tags
