"""Blocks of imported ids, and the rules that the vocabulary sets for them.

Every kind of file is read as `IdBlock`s. `Rules` refuses ids that cannot be this vocabulary's, and strips the frame
from each document, since shards are bare.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.corpus.sources.source import Source
from tok.vocab.vocabulary import Vocab, definition_of

UNWRITTEN_ZEROS = 4096  # no text has this many zeros in a row
OTHER_VOCABULARY = "Give --vocab the vocabulary that made the ids."


class IdBlock(NamedTuple):
    """Some documents' ids, back to back. Any after the last offset belong to a document that a later block ends."""

    ids: Array
    offsets: Int64s  # 0, and then where each document ends
    lines: Int64s  # each document's line, row or number, counted from the block's first
    line_count: int
    mask: Array | None = None
    changed: Mapping[str, int] = {}  # documents, by cause
    unread: Collection[str] = ()  # the records' other fields
    left_out: Mapping[str, int] = {}  # documents that were read and are not here, by cause


@dataclass(frozen=True)
class Rules:
    """What a vocabulary requires of the ids that are imported with it."""

    size: int  # its number of pieces
    start: int | None  # the tokens that frame a document, and are stripped
    end: int | None
    zero_may_repeat: bool  # id 0 is the pad, end or unknown token
    zero_may_fill: bool  # id 0 is the pad or end token, so a file may end in any number of them

    def check(self, ids: Array, place: Callable[[int], str], advice: str = OTHER_VOCABULARY) -> None:
        """Refuse ids outside the vocabulary, and long runs of zeros. `place` names an id's place by its index."""
        if len(ids) and not 0 <= ids.min() <= ids.max() < self.size:
            index = int(np.flatnonzero((ids < 0) | (ids >= self.size))[0])
            raise TokError(
                f"{place(index)}: {ids[index]} is not an id, as the vocabulary has 0 to {self.size - 1:,}",
                advice,
            )
        zeros = None if self.zero_may_repeat else _first_run_of_zeros(ids)
        if zeros is not None:
            raise _unwritten(f"{place(zeros)}: {UNWRITTEN_ZEROS:,} ids or more in a row are 0")

    def check_width(self, source: Source, dtype: DTypeLike) -> None:
        """Refuse a type that cannot hold every id. The ids have then wrapped around, or are another vocabulary's."""
        kind: Any = np.dtype(dtype)
        largest = 2 ** (np.finfo(kind).nmant + 1) if kind.kind == "f" else np.iinfo(kind).max
        if largest < self.size - 1:
            raise TokError(
                f"{source.shown} has its ids as {kind.name}, which reaches {largest:,}, "
                f"but the vocabulary has {self.size:,} pieces",
                f"{OTHER_VOCABULARY} If this is the one, its larger ids were lost when they were saved: "
                "tokenize the text again.",
            )

    def check_end(self, source: Source, dtype: str, tokens: int) -> None:
        """Refuse a file of `tokens` ids that was created at its full size and never filled, and so ends in zeros."""
        if self.zero_may_fill or tokens < UNWRITTEN_ZEROS:
            return
        at_byte = (source.size or 0) - UNWRITTEN_ZEROS * np.dtype(dtype).itemsize
        if not read_array(source, dtype, at_byte, UNWRITTEN_ZEROS).any():
            raise _unwritten(f"{source.shown} ends in {UNWRITTEN_ZEROS:,} zeros or more")

    def stripped(self, block: IdBlock) -> IdBlock:
        """Return a block of whole documents without the one start token and the one end token around each."""
        ids, starts, stops = block.ids, block.offsets[:-1].copy(), block.offsets[1:].copy()
        keep = np.ones(len(ids), bool)
        if self.end is not None:
            filled = np.flatnonzero(stops > starts)
            closed = filled[ids[stops[filled] - 1] == self.end]
            stops[closed] -= 1
            keep[stops[closed]] = False
        if self.start is not None:
            filled = np.flatnonzero(stops > starts)
            opened = filled[ids[starts[filled]] == self.start]
            keep[starts[opened]] = False
            starts[opened] += 1
        lengths = stops - starts
        changed = {**block.changed, "unframed": int(np.count_nonzero(lengths != np.diff(block.offsets)))}
        return block._replace(ids=ids[keep], offsets=offsets_of(lengths), changed=changed)


def rules_of(vocab: Vocab) -> Rules:
    """Return what the vocabulary says of the ids. A start token is stripped only if packing would add it again."""
    definition = definition_of(vocab)
    has_start = definition.own_start or "bos" in definition.file.framing
    return Rules(
        len(vocab),
        vocab.bos_id if has_start else None,
        vocab.eos_id,
        zero_may_repeat=0 in (vocab.pad_id, vocab.eos_id, vocab.unk_id),
        zero_may_fill=0 in (vocab.pad_id, vocab.eos_id),
    )


def _first_run_of_zeros(ids: Array) -> int | None:
    """Return the index at which UNWRITTEN_ZEROS zeros in a row begin, if there are that many."""
    if len(ids) - np.count_nonzero(ids) < UNWRITTEN_ZEROS:
        return None
    others = np.concatenate(([-1], np.flatnonzero(ids), [len(ids)]))
    gaps = np.flatnonzero(np.diff(others) > UNWRITTEN_ZEROS)
    return int(others[gaps[0]]) + 1 if len(gaps) else None


def _unwritten(finding: str) -> TokError:
    return TokError(
        f"{finding}, and id 0 is neither the pad nor the end token: that part was probably never written",
        "Make the file again, or cut the zeros off. If they are padding, name that piece with --pad.",
    )


def read_array(source: Source, dtype: str, at_byte: int, count: int) -> Array:
    return np.frombuffer(source.read_at(at_byte, count * np.dtype(dtype).itemsize), dtype)


def cut_short(source: Source, why: str) -> TokError:
    return TokError(f"{source.shown} is cut short or damaged: {why}", "Fetch or make the file again.")
