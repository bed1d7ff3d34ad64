"""Finds the documents that have nothing to train on once their end is cut off.

Only the start of each given document's mask is read, a bounded block at a time, so the cost follows the number of
long documents and not the size of the folder.
"""

import numpy as np
from numpy.typing import NDArray

from tok import _native
from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.storage.folders.files import REPAIR
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import MASK

MASK_BYTES_AT_ONCE = 1 << 20


def has_target(
    shards: ShardReader, field: int, documents: Int64s, length: int, first: int = 1
) -> NDArray[np.bool_]:
    """Return whether each document, cut to `length` tokens, has a trained one at position `first` or later.

    A row's first token is never predicted, hence the default. The numbers in `documents` rise.
    """
    found = np.zeros(len(documents), bool)
    edges = documents.searchsorted(shards.starts)
    step = max(1, MASK_BYTES_AT_ONCE // max(1, length))
    for shard in np.flatnonzero(np.diff(edges)).tolist():
        for start in range(edges[shard], edges[shard + 1], step):
            block = slice(start, min(start + step, edges[shard + 1]))
            local = documents[block] - shards.starts[shard]
            offsets = shards.offsets(shard, field)
            starts = offsets[local] + first
            counts = np.minimum(offsets[local + 1], offsets[local] + length) - starts
            filled = counts > 0
            if shards.has_mask and filled.any():
                filled[filled] = _any_trained(shards, shard, field, starts[counts > 0], counts[counts > 0])
            found[block] = filled
    return found


def _any_trained(
    shards: ShardReader, shard: int, field: int, starts: Int64s, counts: Int64s
) -> NDArray[np.bool_]:
    """Return whether each of these ranges of one shard's mask holds a trained token."""
    lines = np.zeros((len(starts), int(counts.max())), np.uint8)
    masks, places = [shards.by_token(shard, field, MASK)], np.arange(len(starts)) * lines.shape[1]
    try:
        _native.copy_spans(lines, masks, np.zeros(len(starts), np.int64), starts, counts, places)
    except IndexError as error:
        raise TokError(f"{shards.path} is damaged: {error}", REPAIR) from None
    found: NDArray[np.bool_] = lines.max(axis=1) > 0
    return found
