"""From rendered conversations to ids, and to the mask of the tokens that overlap a trained span.

The engines give no offsets, and a vocabulary may drop, add or change characters. So a place is measured in the
pieces' own letters: those of all tokens before the last special token, and then those of the short span from
that token to the place, which is encoded by itself. How that span is cut into tokens does not matter.
"""

import functools
from typing import NamedTuple

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s, offsets_of, positions_within
from tok.chat.rendering.blocks import RenderedBlock
from tok.vocab.vocabulary import Vocab, definition_of, documents_spelling_special, encode_block


class MaskedIds(NamedTuple):
    """The ids of a block of conversations, back to back, with their loss mask."""

    ids: Array
    offsets: Int64s
    mask: Array  # a byte for each token, 1 where it is trained on


class _PieceTable(NamedTuple):
    """What measuring needs to know of each piece, by id."""

    letters: Array  # how many it has; at least 1
    is_special: Array


def encode_with_mask(vocab: Vocab, block: RenderedBlock) -> MaskedIds:
    """Return the ids of the conversations, with a mask that is 1 for each token that overlaps a trained span."""
    pieces = piece_table(vocab)
    ids, offsets = _encode(vocab, block, block.offsets[:-1], block.offsets[1:])
    letters = offsets_of(pieces.letters[ids])  # before each token

    # Each conversation's start is a known place, and so is each special token if all of them were matched.
    known_bytes, known_tokens = block.offsets[:-1], offsets[:-1]
    special_tokens = np.flatnonzero(pieces.is_special[ids])
    if len(special_tokens) == len(block.special):
        known_bytes = np.sort(np.concatenate((known_bytes, block.special[:, 0])))
        known_tokens = np.sort(np.concatenate((known_tokens, special_tokens)))

    # Each edge of a trained span is measured in letters, from the last known place before it.
    edges = block.trained.ravel()
    known = np.searchsorted(known_bytes, edges, "right") - 1
    lead_ids, lead_offsets = _encode(vocab, block, known_bytes[known], edges)
    lead_letters = np.diff(offsets_of(pieces.letters[lead_ids])[lead_offsets])
    starts, ends = (letters[known_tokens[known]] + lead_letters).reshape(-1, 2).T

    # Each span takes the tokens that hold any of its letters, within its own conversation.
    conversation = np.searchsorted(block.offsets, block.trained[:, 0], "right") - 1
    bounds = np.stack((np.searchsorted(letters, starts, "right") - 1, np.searchsorted(letters, ends)), 1)
    bounds = bounds.clip(offsets[conversation, None], offsets[conversation + 1, None])
    run_lengths = np.diff(np.maximum.accumulate(bounds.ravel()), prepend=0, append=len(ids))
    is_trained = (np.arange(len(run_lengths)) % 2).astype(
        np.uint8
    )  # the runs alternate, from an untrained one
    return MaskedIds(ids, offsets, np.repeat(is_trained, run_lengths))


def spelling_special(vocab: Vocab, block: RenderedBlock) -> Int64s:
    """Return the indices of the conversations that spell a special token which stays text."""
    starts = np.sort(np.concatenate((block.offsets[:-1], block.special[:, 1])))
    ends = np.sort(np.concatenate((block.offsets[1:], block.special[:, 0])))
    between = Texts.from_plain(block.data, starts, ends)  # the text between the template's own special tokens
    assert between is not None
    return np.searchsorted(block.offsets, starts[documents_spelling_special(vocab, between)], "right") - 1


def with_start(masked: MaskedIds, start_id: int) -> MaskedIds:
    """Return the conversations with that token before each, which is not trained on."""
    starts = masked.offsets[:-1]
    offsets = masked.offsets + np.arange(len(masked.offsets))
    return MaskedIds(np.insert(masked.ids, starts, start_id), offsets, np.insert(masked.mask, starts, 0))


def _encode(vocab: Vocab, block: RenderedBlock, starts: Int64s, ends: Int64s) -> tuple[Array, Int64s]:
    """Return the ids and the offsets of those spans of the block, each encoded with the special tokens in it."""
    starts, ends = np.ascontiguousarray(starts), np.ascontiguousarray(ends)
    texts = Texts.from_plain(block.data, starts, ends)
    assert texts is not None
    first = np.searchsorted(block.special[:, 0], starts)
    counts = np.maximum(np.searchsorted(block.special[:, 1], ends, "right") - first, 0)
    inside = block.special[np.repeat(first, counts) + positions_within(counts)]
    moved = offsets_of(ends - starts + 1)[:-1] - starts  # a byte ends each text of a block
    return encode_block(vocab, texts, special_at=inside + np.repeat(moved, counts)[:, None])


@functools.lru_cache(maxsize=4)
def piece_table(vocab: Vocab) -> _PieceTable:
    spec = definition_of(vocab).file.spec
    prefix = spec.model.continuing_subword_prefix
    pieces = [piece.removeprefix(prefix) for piece in vocab.pieces] if prefix else vocab.pieces
    letters = np.fromiter(map(len, pieces), np.int32, len(pieces)).clip(1)
    is_special = np.zeros(len(pieces), bool)
    is_special[[index for index in vocab.special_ids if index != vocab.unk_id]] = True
    return _PieceTable(letters, is_special)
