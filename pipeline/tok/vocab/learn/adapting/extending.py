"""Adding pieces to a vocabulary, by going on from how it splits the sample. Every old id stays.

The core's learners choose them, starting from the old tokens in place of bytes or characters. The new pieces take the
next ids, and the new special tokens follow them.
"""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tok import _native
from tok.base.errors import require
from tok.vocab.engines.table import splitter_of
from tok.vocab.files.tokenizer_json import AddedToken, Merge
from tok.vocab.learn.adapting.adapter import Adapter, halvings
from tok.vocab.learn.adapting.rewriting import with_pieces
from tok.vocab.learn.learner import Learned, check_special_tokens
from tok.vocab.learn.letters import missing_pieces
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.vocabulary import Vocab, definition_of


class NewPiece(NamedTuple):
    piece: str
    old_ids: list[int]  # that spell it
    merge: Merge | None = None


class Extender(Adapter):
    """What extends a vocabulary. A subclass chooses the pieces for one family."""

    CHANGE = "extend"

    def __init__(self, options: LearnerOptions, old: Vocab) -> None:
        super().__init__(options, old)
        assert options.add is not None
        self.size, special = len(old) + options.add, options.reserved_tokens
        self._room = options.add - len(special)
        check_special_tokens(special)
        require(
            self._room >= 0,
            f"--add {options.add} is less than the {len(special)} reserved tokens, which count toward it",
            "Raise --add.",
        )
        for piece in special:
            require(
                piece not in self.file,
                f"--reserved: {self.shown} has the piece {piece!r} already",
                "Leave it out, or spell it another way.",
            )
        for token in self.file.added.values():
            require(
                not self._would_catch_text(token),
                f"{self.shown} cannot be extended: its added token {token.content!r} could keep its id only as "
                "an ordinary piece, and ordinary text would then become that token",
                "Spell it so that it is no word, such as <|end|>, or learn a new vocabulary.",
            )

    def _would_catch_text(self, token: AddedToken) -> bool:
        """Return whether the model would give an added token for other text, once it lists that among its pieces."""
        model, text = self.file.spec.model, self.text_of(token.content)
        is_meant = text == token.content.encode() and (self.old.parse_special or not token.special)
        if is_meant or not text or self.file.model_pieces.find(token.content) is not None:
            return False
        if len(token.content) == 1:
            return True
        if not (model.is_wordpiece or model.ignore_merges):
            return False
        [words] = splitter_of(self.definition).words(
            _native.Texts.from_strings([text.decode(errors="replace")])
        )
        return [word.encode() for word in words] == [text]

    def recipe(self) -> dict[str, Any]:
        options = self.options
        return super().recipe() | {
            "add": options.add,
            "reserved": options.reserved_tokens,
            "min_count": options.min_count,
            "max_alphabet": options.max_alphabet,
        }

    def text_of(self, piece: str) -> bytes:
        """Return the text for which the model would give this piece."""
        return piece.encode()

    def new_pieces(
        self, tally: _native.Tally, letters: Mapping[int, int], room: int, threads: int
    ) -> list[NewPiece]:
        """Return up to `room` pieces, in the order of their ids."""
        raise NotImplementedError

    def learn(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Learned:
        vocab = self._extended(self.new_pieces(tally, letters, self._room, threads))
        warnings = []
        if len(vocab) < self.size:
            warnings.append(
                f"the sample fills only {len(vocab) - len(self.old):,} of the {self.options.add:,} pieces asked "
                "for; raise --fraction or give more text, or else lower --add"
            )
        file = definition_of(vocab).file
        unknown = sum(piece not in file for pieces in self.missing(letters).values() for piece in pieces)
        if unknown and not file.spec.model.byte_fallback:
            warnings.append(
                f"characters that were unknown took all of --add, and {unknown:,} more would be needed for the "
                "rest of them; raise --add, or leave the rarest out with --max-alphabet"
            )
        return Learned(vocab, warnings=warnings)

    def by_size(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Iterator[Vocab]:
        yield self.old
        for room in halvings(self._room):
            yield self._extended(self.new_pieces(tally, letters, room, threads))

    def missing(self, letters: Mapping[int, int]) -> dict[str, collections.Counter[str]]:
        """Return the pieces that are lacking for each character which may be added, the commonest first."""
        taken = {*self.file.added, *self.options.reserved_tokens}
        wanted = (
            (character, pieces)
            for character, pieces in missing_pieces(self.file, letters).items()
            if pieces.total() >= self.options.min_count and taken.isdisjoint(pieces)
        )
        return dict(itertools.islice(wanted, self.options.max_alphabet))

    def _extended(self, new: Sequence[NewPiece]) -> Vocab:
        special = self.options.reserved_tokens
        merges = [one.merge for one in new if one.merge]
        file = with_pieces(self.file, [one.piece for one in new], merges, special)
        kept = [[index] for index in range(len(self.old))]
        return self.adapted(file, [*kept, *(one.old_ids for one in new), *self.old.encode(special)])
