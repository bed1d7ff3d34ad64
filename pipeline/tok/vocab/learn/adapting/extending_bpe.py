"""Extending BPE, with bytes or with ▁, by going on with its merges.

The new merges come after all old ones, so they only join what those have left. No text then gets more tokens, and
each new piece is what its own text gives.
"""

import heapq
import itertools
import math
from collections.abc import Mapping
from dataclasses import replace

from tok import _native
from tok.base.errors import require
from tok.vocab.engines.assembly import MOST_BPE_IDS
from tok.vocab.engines.decoding import bytes_spelled_by, is_byte_level, spelled_in_bytes
from tok.vocab.engines.sentencepiece import METASPACE
from tok.vocab.engines.table import model_of
from tok.vocab.learn.adapting.extending import Extender, NewPiece
from tok.vocab.learn.adapting.rewriting import with_pieces
from tok.vocab.learn.counter import as_list
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.vocabulary import Vocab


class BpeExtender(Extender):
    """What extends BPE, with bytes or with ▁."""

    def __init__(self, options: LearnerOptions, old: Vocab) -> None:
        super().__init__(options, old)
        require(
            self.size <= MOST_BPE_IDS,
            f"--add {options.add} would give more pieces than BPE can have",
            f"Give {MOST_BPE_IDS - len(old)} or less.",
        )
        require(
            options.max_alphabet is None or not is_byte_level(self.file),
            f"--max-alphabet has no meaning for {self.shown}: its alphabet is bytes",
            "Leave it out.",
        )

    def letters(self, tally: _native.Tally, spelled: Mapping[str, int]) -> Mapping[int, int]:
        return {} if is_byte_level(self.file) else tally.letters()

    def text_of(self, piece: str) -> bytes:
        return bytes_spelled_by(piece) if is_byte_level(self.file) else piece.replace(METASPACE, " ").encode()

    def new_pieces(
        self, tally: _native.Tally, letters: Mapping[int, int], room: int, threads: int
    ) -> list[NewPiece]:
        # A merge saves no more than a character in it does. So every character comes before its merges.
        characters = self._characters(letters)[:room]
        merged = self._merged(tally, [one.piece for _, one in characters], room, threads)
        best_first = heapq.merge(characters, merged, key=lambda offer: -offer[0])
        return [one for _, one in itertools.islice(best_first, room)]

    def _characters(self, letters: Mapping[int, int]) -> list[tuple[float, NewPiece]]:
        """Return the characters that have no piece, with the tokens that each would save. Unknown ones are first."""
        counts = {
            piece: count for pieces in self.missing(letters).values() for piece, count in pieces.items()
        }
        encoded = _native.encode_words(model_of(self.definition), list(map(self.text_of, counts)))
        offers = []
        for (piece, count), ids in zip(counts.items(), encoded, strict=True):
            is_unknown = not ids or ids == [self.file.find(self.file.unknown_piece or "")]
            saving = math.inf if is_unknown else count * (len(ids) - 1)
            if saving:
                offers.append((saving, NewPiece(piece, ids)))
        return sorted(offers, key=lambda offer: -offer[0])

    def _merged(
        self, tally: _native.Tally, characters: list[str], room: int, threads: int
    ) -> list[tuple[float, NewPiece]]:
        """Return the longer pieces, with the tokens that each saves if all these characters are pieces too."""
        options, old = self.options, self.definition
        start = replace(old, file=with_pieces(old.file, characters)) if characters else old
        forbidden = list(filter(None, map(self.text_of, [*old.file.added, *options.reserved_tokens])))
        text, ends, cuts, savings = tally.extend_bpe(
            model_of(start), room, options.min_count, forbidden, options.learner_bytes, threads
        )
        texts = as_list(text, ends)
        spell = spelled_in_bytes if is_byte_level(old.file) else _spelled_with_marks
        encoded = _native.encode_words(model_of(old), texts)
        return [
            (saving, NewPiece(spell(text), ids, (spell(text[:cut]), spell(text[cut:]))))
            for saving, text, ids, cut in zip(savings.tolist(), texts, encoded, cuts.tolist(), strict=True)
        ]


def _spelled_with_marks(text: bytes) -> str:
    return text.decode().replace(" ", METASPACE)
