"""Decoding a long sequence of ids a window at a time, in linear time and bounded memory.

A piece's text may depend on the one before it, as a word's leading space does. So each window is decoded behind a
few ids of context, whose own text is then cut off.
"""

import itertools
from collections.abc import Iterable, Iterator

from tok.base.arrays import Array
from tok.vocab.vocabulary import Vocab

BROKEN = "\ufffd"  # what a part of a character decodes to
CHARACTER_BYTES = 4
WINDOW_IDS = 1 << 16


def text_ends(vocab: Vocab, ids: Array, edges: Iterable[int]) -> Iterator[int]:
    """Yield the length of `vocab.decode(ids[:edge])` for each of those ascending edges."""
    start = length = 0
    for edge in edges:
        context = _context_start(vocab, ids, start)
        reached = length + len(vocab.decode(ids[context:edge])) - len(vocab.decode(ids[context:start]))
        yield reached
        if _ends_a_character(vocab, ids, edge):
            start, length = edge, reached


def decodes_to(vocab: Vocab, ids: Array, text: str) -> bool:
    """Return whether `vocab.decode(ids) == text`."""
    if len(ids) <= WINDOW_IDS:
        return bool(vocab.decode(ids) == text)
    edges = [0]
    for near in range(WINDOW_IDS, len(ids) - CHARACTER_BYTES, WINDOW_IDS):
        for edge in range(near, near + CHARACTER_BYTES):
            if _ends_a_character(vocab, ids, edge):
                edges.append(edge)
                break
    position = 0
    for start, stop in itertools.pairwise([*edges, len(ids)]):
        context = _context_start(vocab, ids, start)
        window = vocab.decode(ids[context:stop])[len(vocab.decode(ids[context:start])) :]
        if not text.startswith(window, position):
            return False
        position += len(window)
    return position == len(text)


def _contexts(edge: int) -> range:
    """Return the places before an edge where its context may start. One of them starts a character."""
    return range(edge - 1, max(-1, edge - 1 - CHARACTER_BYTES), -1)


def _context_start(vocab: Vocab, ids: Array, edge: int) -> int:
    whole = (start for start in _contexts(edge) if not vocab.decode(ids[start:edge]).endswith(BROKEN))
    return next(whole, 0)


def _ends_a_character(vocab: Vocab, ids: Array, edge: int) -> bool:
    return any(not vocab.decode(ids[start:edge]).endswith(BROKEN) for start in _contexts(edge))
