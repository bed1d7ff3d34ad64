"""Cutting a vocabulary down to the pieces that serve a sample best.

Pieces go one at a time, always the one whose loss adds the fewest tokens. Its uses pass to the pieces that then spell
it. Under BPE a piece must wait until no other is merged from it, so that all that stay can still be reached.
"""

import collections
import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from tok import _native
from tok.base.errors import require
from tok.vocab.engines.decoding import BYTE_PIECE
from tok.vocab.engines.table import model_of, splitter_of
from tok.vocab.learn.adapting.adapter import Adapter, halvings
from tok.vocab.learn.adapting.rewriting import framing_ids, with_only
from tok.vocab.learn.adapting.splitting import best_path, last_merge, longest_match
from tok.vocab.learn.learner import Learned
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.vocabulary import Vocab


@dataclass(frozen=True)
class Respelling:
    """How one kind of model does without a piece."""

    # By piece, how much its makers thought of it. That decides among equal losses. Pieces that go are deleted.
    merits: dict[str, float]
    parts_of: Callable[[str], list[str]]  # the remaining pieces that would spell one
    needs_parts: bool = False  # a piece is reached only by way of them


class Pruner(Adapter):
    """What prunes a vocabulary of any family."""

    CHANGE = "prune"

    def __init__(self, options: LearnerOptions, old: Vocab) -> None:
        super().__init__(options, old)
        self.size = options.size
        ids = set(self.file.ids.values())
        require(
            self.size < len(ids),
            f"--size {self.size} would prune nothing: {self.shown} has {len(ids):,} pieces",
            "Give less, or add pieces with --extend.",
        )
        special = {*(token.id for token in self.file.added.values()), *self.definition.role_ids().values()}
        special.update(framing_ids(self.file))
        if self.file.unknown_piece:
            special.add(self.file.id_of(self.file.unknown_piece))
        alphabet = set(map(self.file.id_of, self._alphabet())) - special
        self._alphabet_size, self._fixed = len(alphabet), special | alphabet
        require(
            self.size >= len(self._fixed),
            f"--size {self.size} is too small for the alphabet of {self.shown}, which has {len(alphabet):,} "
            f"pieces, and its {len(special):,} special and added tokens; without them some text could not be encoded",
            f"Give {len(self._fixed)} or more.",
        )

    def _alphabet(self) -> list[str]:
        """Return the pieces of one character or byte, and any that text needs because those cannot spell it."""
        model, pieces = self.file.spec.model, self.file.model_pieces.texts().strings()
        if model.is_wordpiece:
            singles = {piece for piece in pieces if len(piece.removeprefix(model.prefix)) <= 1}
            longer = set(pieces) - singles - self._never_given()
            return [*singles, *(piece for piece in longer if not _is_spelled(piece, singles, model.prefix))]
        singles = {piece for piece in pieces if len(piece) <= 1}
        fallback = filter(BYTE_PIECE.fullmatch, pieces) if model.byte_fallback else ()
        return [*singles, *fallback, *(piece for piece in pieces if not singles.issuperset(piece))]

    def _never_given(self) -> set[str]:
        """Return the pieces of WordPiece that no text reaches, such as BERT's [unused0], since they are not one word."""
        pieces = self.file.model_pieces.texts().strings()
        texts = [piece.removeprefix(self.file.spec.model.prefix) for piece in pieces]
        splits = splitter_of(self.definition).words(_native.Texts.from_strings(texts))
        return {piece for piece, text, words in zip(pieces, texts, splits, strict=True) if words != [text]}

    def recipe(self) -> dict[str, Any]:
        return super().recipe() | {"size": self.size}

    def learn(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Learned:
        return Learned(self._pruned(self._in_order(tally), self.size), self._alphabet_size)

    def by_size(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Iterator[Vocab]:
        ids = self._in_order(tally)
        for more in (0, *halvings(len(ids) - self.size)):
            yield self._pruned(ids, self.size + more)

    def _in_order(self, tally: _native.Tally) -> list[int]:
        """Return all ids, with those that are to go last, from the end on."""
        ids = self.file.ids
        uses = tally.uses_in(model_of(self.definition), len(self.old)).tolist()
        free = [piece for piece, index in ids.items() if index not in self._fixed]
        leaving = removals(self._respelling(), free, {piece: uses[index] for piece, index in ids.items()})
        gone = [ids[piece] for piece in itertools.islice(leaving, len(ids) - self.size)]
        return [*sorted(set(ids.values()).difference(gone)), *reversed(gone)]

    def _pruned(self, ids: list[int], size: int) -> Vocab:
        kept = sorted(ids[:size])
        return self.adapted(with_only(self.file, kept), [[index] for index in kept])

    def _respelling(self) -> Respelling:
        model, pieces = self.file.spec.model, self.file.model_pieces
        if model.kind == "Unigram":
            scores = dict(msgspec.json.decode(model.vocab, type=list[tuple[str, float]]))
            return Respelling(scores, lambda piece: best_path(piece, scores))
        listed = zip(pieces.texts().strings(), pieces.ids().tolist(), strict=True)
        merits: dict[str, float] = {piece: -index for piece, index in listed}
        if model.kind == "BPE":
            ranks = {pair: rank for rank, pair in enumerate(model.pairs())}
            return Respelling(
                merits, functools.cache(lambda piece: last_merge(piece, ranks)), needs_parts=True
            )
        merits |= dict.fromkeys(self._never_given(), -math.inf)
        return Respelling(merits, lambda piece: longest_match(piece, merits, model.prefix) or [])


def _is_spelled(piece: str, singles: set[str], prefix: str) -> bool:
    """Return whether WordPiece's pieces of one character can spell a longer one."""
    first = len(prefix) + 1 if piece.startswith(prefix) else 1
    return piece[:first] in singles and all(prefix + character in singles for character in piece[first:])


def removals(respelling: Respelling, free: list[str], uses: dict[str, int]) -> Iterator[str]:
    """Yield the `free` pieces in the order in which they go. `uses` has every piece's, and is kept up to date."""
    needed_by: collections.Counter[str] = collections.Counter()
    if respelling.needs_parts:
        needed_by.update(part for piece in free for part in respelling.parts_of(piece))
    # A piece waits under the loss that it was last known to cause. At first that is one token for each use.
    waiting = [(uses[piece], respelling.merits[piece], piece) for piece in free if not needed_by[piece]]
    heapq.heapify(waiting)
    may_go = set(free)
    while waiting:
        known_loss, merit, piece = heapq.heappop(waiting)
        parts = respelling.parts_of(piece) if uses[piece] or respelling.needs_parts else []
        loss = uses[piece] * (len(parts) - 1)
        if loss > known_loss:
            heapq.heappush(waiting, (loss, merit, piece))
            continue
        yield piece
        del respelling.merits[piece]
        for part in parts:
            uses[part] += uses[piece]
            needed_by[part] -= 1
            if needed_by[part] == 0 and part in may_go:
                heapq.heappush(waiting, (uses[part], respelling.merits[part], part))
