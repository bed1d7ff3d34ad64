"""The types of the C++ core, which takes buffers and returns flat buffers.

Every call but `Texts.strings` and `Texts.from_strings` releases the GIL.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]
_Int64s = NDArray[np.int64]
_Hashes = NDArray[np.uint64]
_Words = tuple[NDArray[np.uint8], _Int64s, _Int64s, _Int64s]  # text, ends, counts, documents

def split_lines(data: _Bytes, keep_blank: bool, /) -> tuple[_Int64s, _Int64s, _Int64s, int]:
    """Return the lines' starts, ends and numbers (from 0), and how many lines there are, blank ones included."""

def weigh_page(page: str, most_depth: int, most_work: int, /) -> tuple[int, int]:
    """Return how deep a web page's elements nest, and about how many nanoseconds its extraction would take.

    The scan stops as soon as either figure is past its limit.
    """

def outline(
    data: _Bytes, starts: _Int64s, ends: _Int64s, keys: Texts | None, /
) -> tuple[Texts, Texts, _Int64s, _Int64s] | None:
    """Return JSON records' string values and distinct shapes, and each record's shape and first string.

    A shape has "0", "1", ... for the string values, and is valid JSON exactly if its records are. The result is
    None for a bad string or bad UTF-8.
    """

def pick_members(
    data: _Bytes, starts: _Int64s, ends: _Int64s, keys: Texts, /
) -> tuple[list[tuple[Texts, _Int64s, int, int]], Texts] | None:
    """Return what JSON objects have under each key, and their other keys, as text/members.h describes.

    A key has its items, each record's count of them, how many are strings, and how many records have a list.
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
    def sizes(self) -> _Int64s:
        """Return each document's size in bytes."""
    def characters(self) -> _Int64s: ...
    def take(self, indices: _Int64s, /) -> Texts: ...
    def joined(self, counts: _Int64s, /) -> Texts:
        """Return a document for each run of so many, with a space between its members."""
    def distinct(self) -> tuple[Texts, NDArray[np.int32]]:
        """Return each different document, and the index among those of every document."""
    def hashes(self, key: int, /) -> NDArray[np.uint64]: ...
    def quick_hashes(self) -> NDArray[np.uint64]: ...
    def strings(self) -> list[str]: ...

def hash(key: int, counter: int, /) -> int: ...
def hashes(key: int, counters: _Int64s, /) -> NDArray[np.uint64]: ...
def permute(key: int, size: int, indices: _Int64s, /) -> _Int64s: ...

MIN_HASHES: int

def min_hashes(texts: Texts, /) -> NDArray[np.uint16]:
    """Return MIN_HASHES hashes for each document, taken over its shingles of five folded words."""

def raise_at(table: _Int64s, rows: _Int64s, values: _Int64s, /) -> None:
    """Do what `np.maximum.at` does, but lose no change that another thread or process makes meanwhile."""

def add_at(table: _Int64s, rows: _Int64s, values: _Int64s, /) -> None:
    """Do the same for `np.add.at`."""

def letter_hashes(texts: Texts, key: int, /) -> _Hashes:
    """Return a hash of the characters of each document's folded words, or of its symbols if it has no word."""

def line_hashes(texts: Texts, key: int, /) -> _Hashes:
    """Return a hash of each line that is not blank, as clean/lines.h describes."""

def without_lines(texts: Texts, goes: NDArray[np.uint8], /) -> tuple[Texts, Texts, _Int64s, _Int64s]:
    """Return the documents without the flagged lines, those lines, and how many of each document's go and stay."""

def runs_of(items: Texts, shortest: int, longest: int, /) -> tuple[_Hashes, _Hashes, _Int64s, int]:
    """Return each run's hash, the hash of its opening words and its item, and a count of runs with no letter.

    A run has `longest` words, or is a whole item of fewer words, down to `shortest`.
    """

def add_openings(filter: _Hashes, openings: _Hashes, /) -> None:
    """Add the hashes of openings to a filter, whose length must be a power of two."""

def find_runs(
    texts: Texts, shortest: int, longest: int, filter: _Hashes, hashes: _Hashes, /
) -> tuple[_Int64s, _Int64s]:
    """Return the document and the index among the sorted hashes of each run that a document has, in order."""

def judge_quality(
    texts: Texts, thresholds: NDArray[np.float64], rules: NDArray[np.uint64], /
) -> tuple[
    NDArray[np.int8], NDArray[np.float64], NDArray[np.uint64], Texts | None, _Int64s, Texts, NDArray[np.int8]
]:
    """Return the fields of `Judged` in quality/judging.h. Each document has a bit in `rules` for each that is on."""

def have_unspaced_script(texts: Texts, /) -> NDArray[np.bool_]:
    """Return whether each document has a character of a script that puts no spaces between words."""

class Normalizer:
    def __init__(self, clean_text: bool, chinese: bool, strip_accents: bool, lowercase: bool, /) -> None: ...

class Counter:
    """A counter of the words that a splitter finds. One thread at a time may use it."""

    def __init__(self, splitter: Splitter, /, max_characters: int = ...) -> None: ...
    def count(self, steps: Sequence[Step], texts: Texts, /) -> tuple[_Words, int, NDArray[np.uint32]]:
        """Return the distinct words, how many were over the length limit, and the ids of the added tokens."""

class ChunkCounter:
    """A faster counter, with no limit on length, for a splitter that does not normalize."""

    def __init__(self, splitter: Splitter, /) -> None: ...
    def count(self, steps: Sequence[Step], texts: Texts, /) -> tuple[_Words, int, NDArray[np.uint32]]: ...

def encode_words(model: Model, words: list[bytes], /) -> list[list[int]]:
    """Return the model's ids for each word, which must not be empty."""

class Tally:
    """The summed counts of distinct words, from which a vocabulary is learned."""

    @property
    def dropped(self) -> int: ...
    def __len__(self) -> int: ...
    def add(
        self, text: NDArray[np.uint8], ends: _Int64s, counts: _Int64s, documents: _Int64s, budget: int, /
    ) -> None:
        """Add counted words, and drop the rarest whenever the tally outgrows `budget` bytes."""
    def letters(self) -> dict[int, int]:
        """Return the counts of characters, in dropped words too. A key is 2 × the code point, plus 1 inside a word."""
    def documents_of(self, text: NDArray[np.uint8], ends: _Int64s, /) -> _Int64s:
        """Return in how many documents each of these words was seen."""
    def share_in_one_document(self) -> float:
        """Return the share of (word, document) pairs whose word is in no other document."""
    def draw_evenly(self, points: int, /) -> _Words:
        """Return the words at so many even steps through the counted bytes. Each one's count is its number of points."""
    def take_words(self) -> _Words: ...
    def take_shares(self, count: int, /) -> list[_Words]:
        """Give up the words in so many shares. A word's hash decides its share."""
    def learn_wordpiece(
        self,
        alphabet: _Int64s,
        size: int,
        min_count: int,
        budget: int,
        /,
        threads: int = 1,
        old: WordPiece | None = None,
    ) -> list[str]: ...
    def uses_in(self, model: Model, size: int, /) -> _Int64s:
        """Return how often the model gives each of its `size` ids for the counted words."""
    def extend_bpe(
        self, model: Bpe, size: int, min_count: int, forbidden: list[bytes], budget: int, threads: int, /
    ) -> tuple[NDArray[np.uint8], _Int64s, _Int64s, _Int64s]:
        """Return the new pieces' text, their ends, the lengths of their first parts, and what each merge saved."""
    def learn_bpe(
        self,
        size: int,
        min_count: int,
        forbidden: list[bytes],
        budget: int,
        letters: list[str],
        /,
        threads: int = 1,
    ) -> tuple[bytes, bytes, int, int]:
        """Return the JSON of the vocab and of the merges, the size, and the number of unused pieces.

        Each byte is spelled as its entry in `letters`.
        """

MOST_BPE_PIECES: int

def first_parts(pieces: list[bytes], /) -> _Int64s:
    """Return, for each piece, the length of the left part that merges into it, or 0 if no merge does.

    The pieces must be distinct and in order of rank.
    """

def find_model_lists(source: bytes, /) -> dict[str, tuple[int, int]] | None:
    """Return where the model's "vocab" and "merges" start and end in a tokenizer.json, for those that it has.

    Return None if either is not well-formed JSON. A file that is only unusual may give None too.
    """

class Pieces:
    """A model's pieces in the order of its file, from the JSON of its "vocab"."""

    def __init__(self, json: _Bytes, /) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> str: ...
    @property
    def distinct(self) -> int: ...
    @property
    def id_limit(self) -> int:
        """Return one more than the largest id."""
    def find(self, piece: str | bytes, /) -> int | None: ...
    def ids(self) -> _Int64s: ...
    def texts(self) -> Texts: ...

class Model:
    """What turns one word into ids."""

class WordPiece(Model):
    def __init__(self, pieces: Pieces, prefix: str, unknown_id: int, max_characters: int, /) -> None: ...

class Bpe(Model):
    def __init__(
        self,
        pieces: Pieces,
        merges_json: _Bytes,
        /,
        *,
        byte_level: bool,
        ignore_merges: bool,
        byte_fallback: bool,
        fuse_unknown: bool,
        unknown_id: int | None,
    ) -> None: ...

class Unigram(Model):
    def __init__(
        self, pieces: Pieces, unknown_id: int, byte_fallback: bool, hidden: Sequence[int], /
    ) -> None:
        """Make a model that never gives the `hidden` ids for any text."""

class Pattern:
    def __init__(self, family: int, contractions: int, digits: int, marks: bool, /) -> None: ...

class Splitter:
    def words(self, texts: Texts, /) -> list[list[str]]:
        """Return each document's words, found in the same way as in encoding."""

class BertSplitter(Splitter):
    def __init__(self, normalizer: Normalizer, /) -> None: ...

class PatternSplitter(Splitter):
    def __init__(self, pattern: Pattern, /) -> None: ...

class JunctionSplitter(Splitter):
    def __init__(self, model: Bpe | None, before_spaces: bool, /) -> None:
        """Make a splitter that cuts wherever no merge of the model reaches across, and before each space if asked."""
    def keeping_words(self) -> JunctionSplitter:
        """Return a copy that cuts no run of letters, and leaves it the space before it."""

class Step:
    """A pass over a block before it is split. encode/prepare/steps.h says what each does."""

def prepend(prefix: str, unless_there: bool, first_only: bool, /) -> Step: ...
def replace(old: str, new: str, /) -> Step: ...
def collapse_spaces(new: str, /) -> Step: ...
def strip(left: bool, right: bool, /) -> Step: ...
def space_words() -> Step: ...
def isolate_runs(wanted: int, longest: int, /) -> Step: ...
def isolate_words(pattern: Pattern, /) -> Step: ...
def bert_normalize(normalizer: Normalizer, /) -> Step: ...
def nfc() -> Step: ...
def precompiled(charsmap: _Bytes, /) -> Step: ...
def prepare(steps: Sequence[Step], texts: Texts, /) -> bytes:
    """Return what the steps make of a block: 0xFF ends a document, 0xFE is an added token, and 0xFD a seam."""

class AddedTokens(Step):
    def __init__(self, tokens: Sequence[tuple[str, int, bool, bool, bool, bool]], /) -> None:
        """Take each token as its content, its id, whether it stays text, single_word, lstrip and rstrip."""
    def trusting(self, ranges: _Int64s, /) -> Step:
        """Return this step, with no token staying text within these sorted [start, end) pairs of a block's bytes."""
    def find_documents(self, texts: Texts, /) -> list[int]:
        """Return the indices of the documents that spell one of the tokens."""

class Encoder16:
    """An encoder that gives 16-bit ids, with its word cache. One thread at a time may use it."""

    def __init__(self, splitter: Splitter, model: Model, /) -> None: ...
    def encode(self, steps: Sequence[Step], texts: Texts, /) -> tuple[NDArray[np.uint16], _Int64s]:
        """Return the ids, and each document's offset in them, with their total last."""
    def encode_text(self, steps: Sequence[Step], text: str, /) -> list[int]: ...

class Encoder32:
    def __init__(self, splitter: Splitter, model: Model, /) -> None: ...
    def encode(self, steps: Sequence[Step], texts: Texts, /) -> tuple[NDArray[np.uint32], _Int64s]: ...
    def encode_text(self, steps: Sequence[Step], text: str, /) -> list[int]: ...

class PieceBytes:
    """The bytes that each id of a byte-level vocabulary stands for."""

    def __init__(self, pieces: Pieces, added: Sequence[tuple[int, bytes, bool]], size: int, /) -> None:
        """Take each added token as its id, its bytes and whether it is special."""
    def decode(self, ids: object, skip_special: bool, /) -> str | None:
        """Return the text, or None unless `ids` is a list of plain ints that are all ids."""

def count(ids: NDArray[Any], wanted: int, /) -> int: ...
def spell(spellings: Texts, ids: NDArray[Any], offsets: _Int64s, /) -> NDArray[np.uint8]:
    """Return a line for each document, which has spellings[id] for each id, with spaces between."""

def best_fit(lengths: _Int64s, capacity: int, /) -> _Int64s:
    """Pack items of these lengths into rows, and return the row of each."""

def copy_spans(
    out: NDArray[Any],
    sources: Sequence[NDArray[Any]],
    source_of: _Int64s,
    starts: _Int64s,
    counts: _Int64s,
    targets: _Int64s,
    /,
) -> None:
    """Set out.flat[targets[i]:][:counts[i]] = sources[source_of[i]].flat[starts[i]:][:counts[i]]

    A source has the dtype of `out`, or is uint16 where that is uint32.
    """

def deal(forks: _Int64s, numbers: _Int64s, /) -> tuple[_Int64s, _Int64s]:
    """Return each row's source, and how many rows that gave before. A fork is (left weight, weight, left, right)."""

class PackedFile:
    def __init__(
        self,
        first_row: int,
        tokens: NDArray[Any],
        first_segments: _Int64s,
        lengths: NDArray[np.uint32],
        trained: NDArray[np.uint8] = ...,
        /,
    ) -> None: ...

def gather_rows(
    out: NDArray[Any],
    marks: NDArray[np.uint8],
    files: Sequence[PackedFile],
    width: int,
    rows: _Int64s,
    /,
) -> None:
    """Copy rows from files, which come in rising order. Ids of uint16 may go into uint32.

    `marks` gets 1 where a segment starts, plus 2 on padding.
    """

def mask_rows(
    shown: NDArray[Any],
    marks: NDArray[np.uint8],
    rows: _Int64s,
    keys: NDArray[np.uint64],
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
    """Set out = where(marks & hidden, fill, tokens)[:, shift:], as int32 or int64."""

def count_segments(out: NDArray[Any], marks: NDArray[np.uint8], positions: bool, /) -> None:
    """Write, for marks[:, :-1], each token's position in its segment, or else that segment's number.

    `out` is int32 or int64.
    """

def pad(out: NDArray[Any], ids: NDArray[Any], lengths: NDArray[np.int32], fill: int, /) -> None:
    """Set out = where(column < lengths[:, None], ids, fill), as int32 or int64."""

def attention(
    out: NDArray[Any], segments: NDArray[np.int32], on: float, off: float, before: int, after: int, /
) -> None:
    """Set out = where(segments[:, :, None] == segments[:, None, :], on, off), as bool, uint16 or float32.

    It is also `off` more than `before` places before a token, or `after` places after it.
    """
