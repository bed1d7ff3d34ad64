"""Encoding records that are lists of words.

Each word is encoded as a text of its own, which is what `is_split_into_words=True` does. A document is its words' bare
ids end to end, with the number of each token's word beside them. The tags travel as a kept column.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tok.base.arrays import offsets_of, positions_within
from tok.corpus.records import Parsed, Records
from tok.stages.shard.encoding.interface import EncodedRecords, RecordEncoder, by_folder
from tok.tokens.shards.writer import Encoded
from tok.tokens.token_arrays import WORDS
from tok.vocab.vocabulary import documents_spelling_special, encode_block


@dataclass(frozen=True)
class WordsEncoder(RecordEncoder):
    """The encoder for records whose one field is a list of words."""

    prefix_space: bool | None  # whether the vocabulary was given one; None where it needs none

    framed, may_cut, token_arrays = False, True, (WORDS,)

    def recipe(self) -> dict[str, Any]:
        return {} if self.prefix_space is None else {"prefix_space": self.prefix_space}

    def encode(self, records: Records, parsed: Parsed, holdout: float) -> EncodedRecords:
        outputs, lost = zip(
            *(self._encode_all(records, own) for own in by_folder(parsed, holdout)), strict=True
        )
        spelling = len(documents_spelling_special(self.vocabs[0], parsed.texts[0]))
        changed = [{"lost_words": count} for count in lost]
        return EncodedRecords(list(outputs), parsed.faults, parsed.unread, spelling, changed)

    def _encode_all(self, records: Records, parsed: Parsed) -> tuple[Encoded, int]:
        """Return the documents, and how many of them have a word with no pieces."""
        words = parsed.words
        assert words is not None
        ids, word_offsets = encode_block(self.vocabs[0], words.texts)
        pieces, first_words = np.diff(word_offsets), offsets_of(words.counts)
        numbers = np.repeat(positions_within(words.counts).astype(np.uint32), pieces)
        with_lost = set(first_words.searchsorted(np.flatnonzero(pieces == 0), "right").tolist())
        lines, unknown = records.lines[parsed.indices], self.count_unknown([ids])
        encoded = Encoded([ids], [word_offsets[first_words]], unknown, lines, parsed.kept, {WORDS: [numbers]})
        return encoded, len(with_lost)
