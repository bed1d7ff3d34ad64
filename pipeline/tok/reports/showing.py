"""Turning stored ids back into text, for `tok inspect` and `tok decode`.

Where there is a loss mask, its edges are converted from tokens to characters, so that the trained spans can be marked.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tok.base.arrays import Array, offsets_of
from tok.storage.folders.manifest import committed
from tok.storage.places import Place
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader, open_shards
from tok.vocab.vocabulary import Vocab, definition_of
from tok.vocab.windowed_decoding import text_ends

Shown = dict[str, Any]  # "text" and, with a mask, "trained": the start and end of each span, in characters


def shown_text(vocab: Vocab, ids: Array, mask: Array | None, skip_special: bool = False) -> Shown:
    shown: Shown = {"text": vocab.decode(ids, skip_special=skip_special)}
    if mask is not None:
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        if skip_special:
            is_text = ~np.isin(ids, [token.id for token in definition_of(vocab).file.specials])
            ids, edges = ids[is_text], offsets_of(is_text)[edges]
        places = list(text_ends(vocab, ids, edges.tolist()))
        shown["trained"] = [list(span) for span in zip(places[::2], places[1::2], strict=True)]
    return shown


def shown_document(shards: ShardReader, number: int, skip_special: bool = False) -> Shown:
    mask = shards.mask(number) if shards.has_mask else None
    return shown_text(shards.vocab, shards.document(number), mask, skip_special)


def shown_segments(packed: Packed, number: int, skip_special: bool = False) -> Iterator[Shown]:
    row = packed.row(number)
    edges = offsets_of(row.lengths)
    for segment in map(slice, edges[:-1], edges[1:]):
        mask = None if row.mask is None else row.mask[segment]
        yield shown_text(packed.vocab, row.tokens[segment], mask, skip_special)


def shown_folder(folder: Place, field: str | None, skip_special: bool) -> Iterator[Shown]:
    """Yield each document of a shards folder, or each segment of packed rows."""
    if committed(folder).kind == "packed":
        packed = Packed(folder)
        packed.check()
        for number in range(len(packed)):
            yield from shown_segments(packed, number, skip_special)
    else:
        shards = open_shards(folder, field)
        for number in range(len(shards)):
            yield shown_document(shards, number, skip_special)
