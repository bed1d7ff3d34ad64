"""The C++ core. Every call but `Texts.strings` and `Texts.from_strings` releases the GIL."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]
_Int64s = NDArray[np.int64]
_Words = tuple[NDArray[np.uint8], _Int64s, _Int64s, _Int64s]  # text, ends, counts, documents

def split_lines(data: _Bytes, keep_blank: bool, /) -> tuple[_Int64s, _Int64s, _Int64s, int]:
    """Starts, ends and numbers (from 0) of the lines, and how many there are, blank ones included."""

def outline(data: _Bytes, starts: _Int64s, ends: _Int64s, /) -> tuple[Texts, Texts, _Int64s, _Int64s] | None:
    """Of JSON records: their string values, their distinct shapes, and each one's shape and first string.

    A shape has "0", "1", ... for the string values, and is valid JSON exactly if its records are. None for a
    bad string or bad UTF-8.
    """

class Texts:
    """A block of documents, known to be UTF-8."""

    @staticmethod
    def from_plain(data: _Bytes, starts: _Int64s, ends: _Int64s, /) -> Texts | None: ...
    @staticmethod
    def from_strings(strings: Iterable[str], /) -> Texts: ...
    def __len__(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    def take(self, indices: _Int64s, /) -> Texts: ...
    def hashes(self, key: int, /) -> NDArray[np.uint64]: ...
    def strings(self) -> list[str]: ...

def hash(key: int, counter: int, /) -> int: ...
def hashes(key: int, counters: _Int64s, /) -> NDArray[np.uint64]: ...
def permute(key: int, size: int, indices: _Int64s, /) -> _Int64s: ...

class Normalizer:
    def __init__(self, clean_text: bool, chinese: bool, strip_accents: bool, lowercase: bool, /) -> None: ...

class Counter:
    """For one thread at a time."""

    def __init__(self, normalizer: Normalizer, max_characters: int, /) -> None: ...
    def count(self, texts: Texts, /) -> tuple[_Words, int]:
        """The distinct words, and how many words were over the length limit."""

class Tally:
    @property
    def dropped(self) -> int: ...
    def __len__(self) -> int: ...
    def add(
        self, text: NDArray[np.uint8], ends: _Int64s, counts: _Int64s, documents: _Int64s, budget: int, /
    ) -> None:
        """Drops the rarest words whenever the tally outgrows `budget` bytes."""
    def letters(self) -> dict[int, int]:
        """(2 × code point + whether it is inside a word) -> count, over dropped words too."""
    def documents_of(self, text: NDArray[np.uint8], ends: _Int64s, /) -> _Int64s:
        """In how many documents each of these words was seen."""
    def share_in_one_document(self) -> float:
        """The share of (word, document) pairs whose word is in no other document."""
    def take_words(self) -> _Words: ...
    def learn(self, alphabet: _Int64s, size: int, min_count: int, budget: int, /) -> list[str]: ...

class WordPiece:
    def __init__(
        self, pieces: Texts, ids: _Int64s, prefix: str, unknown_id: int, max_characters: int, /
    ) -> None: ...

class Encoder16:
    """For one thread at a time."""

    def __init__(self, model: WordPiece, normalizer: Normalizer, /) -> None: ...
    def encode(self, texts: Texts, /) -> tuple[NDArray[np.uint16], _Int64s]:
        """The ids, and each document's offset in them, with their total last."""

class Encoder32:
    def __init__(self, model: WordPiece, normalizer: Normalizer, /) -> None: ...
    def encode(self, texts: Texts, /) -> tuple[NDArray[np.uint32], _Int64s]: ...

def count(ids: NDArray[Any], wanted: int, /) -> int: ...
def spell(spellings: Texts, ids: NDArray[Any], offsets: _Int64s, /) -> NDArray[np.uint8]:
    """A line for each document: spellings[id] for each id, with spaces between."""

def best_fit(lengths: _Int64s, capacity: int, /) -> _Int64s:
    """The row of each item."""

def copy_spans(
    out: NDArray[Any],
    sources: Sequence[NDArray[Any]],
    source_of: _Int64s,
    starts: _Int64s,
    counts: _Int64s,
    targets: _Int64s,
    /,
) -> None:
    """out.flat[targets[i]:][:counts[i]] = sources[source_of[i]].flat[starts[i]:][:counts[i]]"""

def gather_rows(
    out: NDArray[Any],
    marks: NDArray[np.uint8],
    files: Sequence[tuple[int, NDArray[Any], _Int64s, NDArray[np.uint32]]],
    width: int,
    rows: _Int64s,
    /,
) -> None:
    """Copy rows from files, each (first row, tokens, first segments, lengths), in rising order.

    `marks` gets 1 where a segment starts, plus 2 on padding.
    """

def mask_rows(
    shown: NDArray[Any],
    marks: NDArray[np.uint8],
    rows: _Int64s,
    key: int,
    kinds: NDArray[np.uint8],
    replacements: _Int64s,
    mask_id: int,
    probability: float,
    /,
) -> None:
    """Mask or replace the chosen ids in `shown`, and add 4 to the marks of the others.

    kinds[id] has 1 if that piece may be chosen, plus 2 if it is chosen with the piece before it.
    """

def widen(
    out: NDArray[Any], tokens: NDArray[Any], marks: NDArray[np.uint8], shift: int, hidden: int, fill: int, /
) -> None:
    """out = where(marks & hidden, fill, tokens)[:, shift:], as int32 or int64."""

def count_segments(out: NDArray[Any], marks: NDArray[np.uint8], positions: bool, /) -> None:
    """For marks[:, :-1], each position in its segment, or that segment's number; as int32 or int64."""

def pad(out: NDArray[Any], ids: NDArray[Any], lengths: NDArray[np.int32], fill: int, /) -> None:
    """out = where(column < lengths[:, None], ids, fill), as int32 or int64."""

def attention(out: NDArray[Any], segments: NDArray[np.int32], on: float, off: float, /) -> None:
    """out = where(segments[:, :, None] == segments[:, None, :], on, off), as bool or float32."""
