"""The little that a card reads of the shards' arrays: the documents' lengths, and a few of their texts.

A small folder is read whole. Of a large one it reads windows at even steps, so the time does not grow with the data.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.reports.card.facts import LengthCounts
from tok.tokens.shards.reader import ShardReader
from tok.vocab.vocabulary import Vocab

WINDOWS = 64
WINDOW_DOCUMENTS = 4096
DECODED_TOKENS = 4096  # of each window


class ShardWindow(NamedTuple):
    """Some documents in a row, within one shard."""

    reader: ShardReader
    field: int
    vocab: Callable[[], Vocab]  # loads it only once
    shard: int
    offsets: Int64s  # of their tokens, with the end last
    stands_for: float  # documents of the folder, for each of its own

    def decoded(self, start: int, stop: int) -> str:
        stored = self.reader.stored(self.shard, self.field, "tokens")
        tokens, (first,) = self.reader.excerpt(stored, np.array([start]), np.array([stop]))
        return str(self.vocab().decode(tokens[first : first + stop - start]))


def windows_of(reader: ShardReader, fields: Sequence[int]) -> Iterator[ShardWindow]:
    documents, sizes = len(reader), np.diff(reader.starts)
    if documents <= WINDOWS * WINDOW_DOCUMENTS and np.count_nonzero(sizes) <= WINDOWS:
        places = [(int(shard), 0, int(sizes[shard]), 1.0) for shard in np.flatnonzero(sizes)]
    else:
        places = []
        for document in (np.arange(WINDOWS) * 2 + 1) * documents // (2 * WINDOWS):
            shard = int(reader.starts.searchsorted(document, "right")) - 1
            count = min(WINDOW_DOCUMENTS, int(sizes[shard]))
            first = min(int(document - reader.starts[shard]), int(sizes[shard]) - count)
            places.append((shard, first, count, documents / WINDOWS / count))
    for field in fields:
        vocab = functools.cache(functools.partial(reader.vocab_of, field))
        for shard, first, count, stands_for in places:
            stored = reader.stored(shard, field, "offsets")
            offsets, (at,) = reader.excerpt(stored, np.array([first]), np.array([first + count + 1]))
            yield ShardWindow(reader, field, vocab, shard, np.array(offsets[at : at + count + 1]), stands_for)


def length_counts(windows: Sequence[ShardWindow], mean: float) -> LengthCounts | None:
    if not windows:
        return None
    lengths = np.concatenate([np.diff(window.offsets) for window in windows])
    weights = np.concatenate([np.full(len(window.offsets) - 1, window.stands_for) for window in windows])
    by_bits = np.bincount(np.frexp(lengths)[1], weights)
    histogram = [
        {"from": 2**bits // 2, "to": 2**bits - 1, "documents": round(by_bits[bits])}
        for bits in range(int(np.flatnonzero(by_bits)[0]), len(by_bits))
    ]
    median = int(np.quantile(lengths, 0.5, weights=weights, method="inverted_cdf"))
    return LengthCounts(mean, median, histogram, any(window.stands_for != 1 for window in windows))


def decoded_bytes_per_token(windows: Sequence[ShardWindow]) -> float | None:
    """Return an estimate from the start of each window, where no stage has counted the text's bytes."""
    text_bytes = tokens = 0.0
    for window in windows:
        start, stop = int(window.offsets[0]), int(window.offsets[-1])
        if count := min(stop - start, DECODED_TOKENS * WINDOWS // min(WINDOWS, len(windows))):
            weight = window.stands_for * (stop - start)
            text_bytes += weight * len(window.decoded(start, start + count).encode()) / count
            tokens += weight
    return text_bytes / tokens if tokens else None
