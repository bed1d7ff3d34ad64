"""`tok inspect --doc` and `--row`: the text of one document or row, and the file and line that it came from.

Packed rows know their shards only by their content, so those are looked for where they were, and beside the rows.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tok.base.arrays import cut_into
from tok.base.errors import TokError, UsageError
from tok.base.progress import Reporter
from tok.lineage.note import Move, lineage_of, noted_place
from tok.reports.showing import shown_document, shown_segments
from tok.stages.pack.preparing import as_source
from tok.stages.staleness import warn_if_stale
from tok.storage.folders.manifest import (
    is_tok_folder,
    tok_folders_in,
)
from tok.storage.places import Place, as_place
from tok.storage.store import Refusal
from tok.tokens.packed.manifest import PackedSource
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader, open_shards
from tok.tokens.token_arrays import WORDS


def _of_kind(path: Place, kind: str) -> Place:
    """Return the folder itself or, for one such as tok-out, the folder of that kind within it."""
    inner = as_place(path) / kind
    return inner if is_tok_folder(inner) and not is_tok_folder(path) else as_place(path)


def inspect_document(path: Place, number: int, reporter: Reporter) -> dict[str, Any]:
    folder = _of_kind(path, "shards")
    shards, fields = open_shards(folder), {}
    try:
        for name in shards.fields:
            one = ShardReader(folder, name)
            file, line = one.locate(number)
            fields[name] = {
                "file": file,
                "line": line,
                "tokens": len(one.document(number)),
                **shown_document(one, number),
            }
    except IndexError as error:
        raise UsageError(f"{folder}: {error}", "Give --doc a lower number.") from None
    warn_if_stale([folder], reporter)
    report = {
        "document": number,
        **fields[shards.fields[0]],
        **_kept(shards, number),
        **_words(shards, number),
    }
    return report | {"fields": fields} if len(fields) > 1 else report


def inspect_row(path: Place, number: int, reporter: Reporter) -> dict[str, Any]:
    packed = Packed(_of_kind(path, "packed"))
    try:
        row = packed.row(number)
    except IndexError as error:
        raise UsageError(f"{packed.path}: {error}", "Give --row a lower number.") from None
    warn_if_stale([packed.path], reporter)
    sources = packed.manifest.sources
    shards_of = functools.cache(functools.partial(find_shards, packed))
    firsts = np.cumsum([0, *(source.documents for source in sources)])
    segments = []
    texts = shown_segments(packed, number)
    for length, document, text in zip(row.lengths.tolist(), row.documents.tolist(), texts, strict=True):
        index = int(firsts.searchsorted(document, "right")) - 1
        shards, local = shards_of(sources[index]), document - int(firsts[index])
        file, line = shards.locate(local) if shards else (None, None)
        segments.append(
            {
                "shards": shards and str(shards.path),
                "document": local,
                "file": file,
                "line": line,
                "tokens": length,
                **text,
                **(_kept(shards, local) if shards else {}),
            }
        )
    return {"row": number, "padding": len(row.tokens) - int(row.lengths.sum()), "segments": segments}


def _kept(shards: ShardReader, document: int) -> dict[str, Any]:
    return {"kept": shards.kept_with(document)} if shards.manifest.kept else {}


def _words(shards: ShardReader, document: int) -> dict[str, Any]:
    """Return each of a document's words as its pieces spell it, with its tag if it has one."""
    if not shards.has_words:
        return {}
    tags = [] if shards.tags is None else shards.kept_with(document)[shards.manifest.kept[shards.tags]]
    pieces = np.bincount(shards.document(document, WORDS), minlength=len(tags))
    by_word = cut_into(shards.document(document).tolist(), pieces)
    words = [{"word": shards.vocab.decode(ids).strip(), "tokens": len(ids)} for ids in by_word]
    return {"words": [word | {"tag": tag} for word, tag in zip(words, tags, strict=False)] or words}


def find_shards(packed: Packed, source: PackedSource) -> ShardReader | None:
    """Return the shards that were packed as this source, or None if they are not to be found."""
    for folder in places_above(packed.path):
        try:
            shards = ShardReader(folder)
            if len(shards.fields) > 1:
                shards = ShardReader(folder, packed.manifest.fields[0])
            if source.is_same(as_source(shards)):
                return shards
        except TokError:
            continue
    return None


def places_above(folder: Place) -> Iterator[Place]:
    """Yield the places in which to look for what a folder was made from: those that it notes, and those beside it."""
    lineage = lineage_of(folder)
    move = Move.of(folder, lineage)
    yield from filter(None, (noted_place(folder, move.find(parent.path)) for parent in lineage.parents))
    with contextlib.suppress(Refusal):  # the right to read a folder in a bucket may end there
        yield from tok_folders_in(folder.parent)
