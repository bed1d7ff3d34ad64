"""What every format's reader gives: chunks of records that are counted at once and parsed on demand.

So a slice or a sample parses only the records that it takes. Each format has a quick way to parse many records, and
falls back on `parse_each`, which names the bad ones.
"""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s, cut_into, offsets_of
from tok.base.errors import TokError
from tok.base.sizes import format_size
from tok.corpus.conditions import Matches
from tok.corpus.findings import Finding
from tok.corpus.kept import KeptValues, items_of
from tok.corpus.options import Reading

BLOCK_BYTES = 1 << 20
HUGE_BYTES = 4 << 20  # a block this large holds a very long document
UNREADABLE = object()  # stands for a record that could not be decoded
MEND = "Mend the record, or pass --on-error skip to leave bad records out."
NAME_ENCODING = (
    "Name the file's encoding with --encoding (such as cp1252 or utf-16), or pass --on-error skip."
)


class BadRecord(Exception):
    """A record cannot be used. Whoever catches this knows its place."""

    def __init__(self, cause: str, advice: str = MEND) -> None:
        super().__init__(cause, advice)
        self.cause = cause
        self.advice = advice

    def detached(self) -> "BadRecord":
        """Return a copy to store or to raise again. It has no traceback, which would keep a chunk in memory."""
        return type(self)(*self.args)


class HoldsNoDocument(BadRecord):
    """A record has nothing to give, and is not bad for that. `parse_each` lists it in `Parsed.no_documents`."""

    def __init__(self, cause: str, why: str) -> None:
        super().__init__(why)
        self.args = cause, why


class Fault(NamedTuple):
    """A bad record of a chunk, and what is wrong with it."""

    record: int  # its index among the records
    cause: str
    advice: str
    file: int = 0  # which of the paired files
    line: int = 0  # from the start of the chunk; see Records.placed


class NoDocument(NamedTuple):
    """A record that is not bad, but holds no document, such as a crawler's request."""

    record: int  # its index among the records
    cause: str  # of the account
    why: str  # what was found, such as "its status is 404"


class WordLists(NamedTuple):
    """The words of some records, end to end."""

    texts: Texts
    counts: Int64s  # by record

    def take(self, records: Int64s) -> "WordLists":
        return WordLists(self.texts.take(items_of(self.counts, records)), self.counts[records])

    def lists(self) -> list[list[str]]:
        return cut_into(self.texts.strings(), self.counts)


class Parsed(NamedTuple):
    """The values of some records of a chunk, and the faults of the bad ones among them."""

    indices: Int64s  # of the records that were good
    texts: list[Texts]  # for each field
    kept: Sequence[KeptValues] = ()  # for each kept column
    faults: Sequence[Fault] = ()
    matches: Matches | None = None  # with --where
    unmatched: Fault | None = None  # the first record that did not match, and why
    unread: Collection[str] = ()  # the fields that these records have besides those that were read
    words: WordLists | None = (
        None  # with --words; a record's text is then its words, with spaces between them
    )
    no_documents: Sequence[NoDocument] = ()

    def take(self, chosen: Int64s) -> "Parsed":
        """Return the values of some of the good records, given their places among those."""
        texts, kept = [own.take(chosen) for own in self.texts], [own.take(chosen) for own in self.kept]
        return Parsed(self.indices[chosen], texts, kept, words=self.words and self.words.take(chosen))


class Found(NamedTuple):
    """What some records have in the fields that --where names."""

    # A list for each condition. It has None where a record lacks the field, and UNREADABLE for a bad record.
    values: list[list[Any]]
    names: Callable[[int], list[str]]  # all the fields of the nth of these records


class Records(NamedTuple):
    """The records of a loaded chunk. They have been counted, and its functions parse any of them."""

    lines: Int64s  # where each record starts, from 0 at the start of the chunk
    line_count: int
    size: int  # bytes of input
    parse: Callable[[Int64s], Parsed]  # parses the records with those indices
    digest: Callable[[], str]  # changes with anything that parse could return
    finding: Finding | None = None
    lookup: Callable[[Int64s], Found] | None = None  # None in a format that has no fields
    release: Callable[[], None] | None = None  # frees the input; after it, no record can be parsed
    # It gives good records with all their fields, as JSON Lines or pyarrow's batch. None if they are only texts.
    whole: Callable[[Int64s], Any] | None = None
    parse_any: Callable[[Int64s], Parsed] | None = None  # with --where, it parses those that do not match too
    stored: Callable[[int], Any] | None = None  # gives one record as Python's values, or raises BadRecord
    prepare: Callable[[Int64s], None] | None = None  # does the slow part of `stored` for many records at once
    spelled_lists: Collection[str] = ()  # the fields in which `stored` gives a list as the text of a cell
    # By a cause of the account, the lines of the records that the reader gives without one of their parts.
    trimmed: Mapping[str, Int64s] = {}

    def count_trimmed(self, lines: Int64s) -> dict[str, int]:
        """Return, by cause, how many of the records at these lines lack a part."""
        return {cause: int(np.isin(own, lines).sum()) for cause, own in self.trimmed.items() if len(own)}

    def placed(self, fault: Fault) -> Fault:
        """Return the fault with its record's line."""
        return fault._replace(line=int(self.lines[fault.record]))


def releasable(records: Records, data: memoryview) -> Records:
    """Return records that can free a very long document's input before it is tokenized.

    `data` must be the only view of that input.
    """
    if len(data) < HUGE_BYTES:
        return records
    digest = functools.cache(records.digest)
    nothing = records.parse(np.empty(0, np.int64))

    def release() -> None:
        digest()
        data.release()

    def parse(indices: Int64s) -> Parsed:
        return records.parse(indices) if len(indices) else nothing

    return records._replace(parse=parse, digest=digest, release=release)


class Chunk(NamedTuple):
    """About a megabyte of records, which any thread may load."""

    load: Callable[[], Records]
    ends_shard: bool = False
    urgent: bool = False  # the pipe had no more to give just now
    size: int | None = None  # in bytes, where that is known before loading


def ready(records: Records, ends_shard: bool = False, urgent: bool = False) -> Chunk:
    """Return a chunk of records that are loaded already."""
    return Chunk(lambda: records, ends_shard, urgent, records.size)


class Budget:
    """The bytes left in a stream's current shard. Readers size their chunks by it, so a shard ends with a chunk."""

    def __init__(self, shard_bytes: int, live: bool = False) -> None:
        self.shard_bytes = self._left = shard_bytes
        self.live = live  # a pipe that pauses ends a chunk early

    @property
    def wanted(self) -> int:
        """Return the size of the next chunk, which goes on from there to the end of a record."""
        return min(BLOCK_BYTES, self._left)

    def spend(self, size: int) -> bool:
        """Count a chunk's bytes, and tell whether it ends a shard."""
        self._left -= size
        if self._left > 0:
            return False
        self._left = self.shard_bytes
        return True


def too_large(where: str, reading: Reading, what: str = "a document", advice: str = "") -> TokError:
    return TokError(
        f"{where}: {what} is larger than the limit of {format_size(reading.max_document_bytes)}",
        f"{advice or 'Split it'}, or raise the limit with --max-document-size.",
    )


def texts_of(documents: Sequence[bytes]) -> Texts:
    """Return the core's texts for documents that are known to be UTF-8."""
    offsets = offsets_of(list(map(len, documents)))
    texts = Texts.from_plain(b"".join(documents), offsets[:-1], offsets[1:])
    assert texts is not None
    return texts


def decoded(data: bytes | bytearray, reading: Reading) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        cause = f"the text is not valid {reading.encoding.upper()}"
        if reading.encoding == "utf-8":
            cause += f" (byte 0x{data[error.start]:02x} at position {error.start + 1})"
        raise BadRecord(cause, NAME_ENCODING) from None


def kind_of(value: object) -> str:
    """Return the words for a value's type in a message, such as "a number"."""
    kinds = {type(None): "null", bool: "true or false", int: "a number", float: "a number", dict: "an object"}
    return kinds.get(type(value), "text" if isinstance(value, str) else f"a {type(value).__name__}")


def as_json_lines(records: Iterable[object]) -> bytes:
    return b"".join([as_json(record) + b"\n" for record in records])


def as_json(record: object) -> bytes:
    """Return a whole record as JSON, which is the text that stands for it."""
    try:
        return msgspec.json.encode(record, enc_hook=_as_plain)
    except (TypeError, UnicodeEncodeError, RecursionError) as error:
        raise BadRecord(f"the record cannot be written as JSON: {error}") from None


def _as_plain(value: Any) -> Any:
    """Return one of numpy's arrays or numbers as Python's."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return value.tolist()
