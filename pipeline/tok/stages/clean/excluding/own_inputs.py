"""Files that are both an input and excluded. Each would match itself, so its split decides instead.

In a held-out split it is what --exclude is there to protect, and stays whole. In train all of it goes, even
records that are too short to be looked for elsewhere. A copy of the file counts as the file.
"""

import enum
import functools
from collections.abc import Sequence

import xxhash

from tok.base.hashing import stream_checksum
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Source


class Fate(enum.Enum):
    """What becomes of an input file that is itself excluded, in the words that the user is told."""

    STAYS_WHOLE = "Excluded and held out, so kept whole"
    ALL_GOES = "Excluded and in train, so removed whole"


def excluded_inputs(corpus: Corpus, excluded: Sequence[Corpus]) -> dict[Source, str]:
    """Return the split of each input that has the bytes of an excluded file."""
    by_size: dict[int | None, list[Source]] = {}
    for one in excluded:
        for source in one.sources:
            if source.size:
                by_size.setdefault(source.size, []).append(source)
    if not by_size:
        return {}
    checksum_of = functools.cache(_checksum)

    def is_excluded(file: Source) -> bool:
        return any(checksum_of(file) == checksum_of(other) for other in by_size.get(file.size, ()))

    return {
        source: split
        for split, sources in corpus.splits.items()
        for source in sources
        if any(map(is_excluded, source.files))
    }


def _checksum(file: Source) -> str:
    with file.naming_errors(), file.open_raw() as stream:
        return stream_checksum(stream, xxhash.xxh3_128)
