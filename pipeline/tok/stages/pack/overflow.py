"""Conversations that are longer than a row. One is never split: it stops the run, is left out, or loses its end."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tok.base.errors import TokError
from tok.base.sizes import counted
from tok.tokens.packed.manifest import Packing
from tok.tokens.packed.writer import Picked
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import MASK


def refuse_overflow(sources: Iterable[ShardReader], seq_len: int) -> None:
    count, total, longest, where = 0, 0, 0, ""
    for source in sources:
        if not source.has_conversations:
            continue
        first = 0
        for lengths in source.lengths(source.field):
            count += int(np.count_nonzero(lengths > seq_len))
            if lengths.max() > longest:
                longest = int(lengths.max())
                where = "{}:{}".format(*source.locate(first + int(lengths.argmax())))
            first += len(lengths)
        total += first
    if count:
        raise TokError(
            f"{count:,} of {counted(total, 'conversation')} {'is' if count == 1 else 'are'} longer than a row of "
            f"{seq_len:,} tokens; the longest, from {where}, has {longest:,}",
            f"Give --seq-len {longest}, or pass --overflow drop or --overflow truncate.",
        )


def fit_to_rows(picked: Picked, packing: Packing) -> Picked:
    """Without the conversations that are dropped, and with those that are truncated as long as a row."""
    too_long = np.flatnonzero(picked.is_conversation & (picked.lengths > packing.seq_len))
    if not len(too_long):
        return picked
    kept = np.ones(len(picked.lengths), bool)
    lengths = picked.lengths.copy()
    lengths[too_long] = packing.seq_len
    for index in too_long.tolist():
        mask, start = picked.sources[picked.source_of[index]][MASK], picked.starts[index]
        # A conversation's first token is no target.
        kept[index] = packing.overflow == "truncate" and mask[start + 1 : start + packing.seq_len].any()
    dropped = int(np.count_nonzero(~kept))
    return replace(
        picked,
        source_of=picked.source_of[kept],
        starts=picked.starts[kept],
        lengths=lengths[kept],
        numbers=picked.numbers[kept],
        dropped=dropped,
        truncated=len(too_long) - dropped,
    )
