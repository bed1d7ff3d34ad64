"""What every kind of imported file gives: pieces, which become jobs, and which yield blocks of bare documents."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.corpus.sources.source import Source

BLOCK_TOKENS = 1 << 20
UNWRITTEN_ZEROS = 4096  # so many in a row are no text
OTHER_VOCABULARY = "Give --vocab the vocabulary that made the ids."


class IdBlock(NamedTuple):
    """Ids after the last offset belong to a document that a later block ends."""

    ids: Array
    offsets: Int64s  # 0, and then where each document ends
    lines: Int64s  # each one's line, row or number, from the block's first
    line_count: int
    mask: Array | None = None


class Piece(Protocol):
    """A part of one input file. It pickles."""

    @property
    def source(self) -> Source: ...

    @property
    def start(self) -> int:
        """Where it begins, in a unit of its own; 0 for a file's first piece."""

    @property
    def size(self) -> int:
        """Its bytes as stored."""

    @property
    def is_stream(self) -> bool:
        """Whether it could not be cut to a shard's size, and so may give several."""

    def blocks(self, rules: "Rules") -> Iterator[IdBlock]: ...


@dataclass(frozen=True)
class Rules:
    """What the vocabulary says of the ids."""

    size: int
    start: int | None  # the tokens that frame a document, and are stripped
    end: int | None
    zero_may_repeat: bool  # as the pad, end or unknown token
    zero_may_fill: bool  # a file's end, as the pad or end token

    def check(self, ids: Array, place: Callable[[int], str], advice: str = OTHER_VOCABULARY) -> None:
        """`place` names where the id with that index lies."""
        if len(ids) and not 0 <= ids.min() <= ids.max() < self.size:
            index = int(np.flatnonzero((ids < 0) | (ids >= self.size))[0])
            raise TokError(
                f"{place(index)}: {ids[index]} is not an id, as the vocabulary has 0 to {self.size - 1:,}",
                advice,
            )
        if not self.zero_may_repeat and (index := _first_run_of_zeros(ids)) >= 0:
            raise _unwritten(f"{place(index)}: {UNWRITTEN_ZEROS:,} ids or more in a row are 0")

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
        """Refuse a file of so many ids that was made at its full size, and was not filled."""
        if self.zero_may_fill or tokens < UNWRITTEN_ZEROS:
            return
        at_byte = (source.size or 0) - UNWRITTEN_ZEROS * np.dtype(dtype).itemsize
        if not read_array(source, dtype, at_byte, UNWRITTEN_ZEROS).any():
            raise _unwritten(f"{source.shown} ends in {UNWRITTEN_ZEROS:,} zeros or more")

    def stripped(self, block: IdBlock) -> IdBlock:
        """A block of whole documents, each without one start token before it and one end token after it."""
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
        return block._replace(ids=ids[keep], offsets=offsets_of(stops - starts))


def _first_run_of_zeros(ids: Array) -> int:
    """Return where UNWRITTEN_ZEROS of them begin, or -1."""
    if len(ids) - np.count_nonzero(ids) < UNWRITTEN_ZEROS:
        return -1
    others = np.concatenate(([-1], np.flatnonzero(ids), [len(ids)]))
    gaps = np.flatnonzero(np.diff(others) > UNWRITTEN_ZEROS)
    return int(others[gaps[0]]) + 1 if len(gaps) else -1


def _unwritten(finding: str) -> TokError:
    return TokError(
        f"{finding}, and id 0 is neither the pad nor the end token: that part was probably never written",
        "Make the file again, or cut the zeros off. If they are padding, name that piece with --pad.",
    )


def equal_ranges(count: int, size_bytes: int, shard_bytes: int) -> list[tuple[int, int]]:
    """range(count), which takes those bytes, in as many parts as it fills shards."""
    parts = max(1, min(count, -(-size_bytes // shard_bytes)))
    return list(itertools.pairwise(count * part // parts for part in range(parts + 1)))


def read_array(source: Source, dtype: str, at_byte: int, count: int) -> Array:
    return np.frombuffer(source.read_at(at_byte, count * np.dtype(dtype).itemsize), dtype)


def cut_short(source: Source, why: str) -> TokError:
    return TokError(f"{source.shown} is cut short or damaged: {why}", "Fetch or make the file again.")
