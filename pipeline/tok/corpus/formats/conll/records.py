"""Making records of a block of CoNLL.

A sentence has a list for each column, and `text`. A column that is read as text gives its cells joined by spaces. A
sentence with a bad line is a bad record, whose place is that line.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.base.sizes import counted
from tok.corpus.fields import folded, listed
from tok.corpus.findings import Finding
from tok.corpus.formats.conll.columns import DOCUMENT_MARK, ConllColumns
from tok.corpus.formats.conll.sentences import LineKind, Sentences
from tok.corpus.formats.json.picking import look_up
from tok.corpus.formats.lines import lines_of
from tok.corpus.kept import KeptValues
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.parsing import parse_each, parsed_at_once
from tok.corpus.records import (
    UNREADABLE,
    BadRecord,
    Fault,
    Found,
    Parsed,
    Records,
    WordLists,
    as_json,
    as_json_lines,
    decoded,
    texts_of,
)
from tok.corpus.sources.source import Oversized

MEND_LINE = (
    "Mend the line, or pass --on-error skip to leave its sentence out. A word may hold a space only where tabs "
    "separate the columns. If the file is plain text, pass --format text."
)


class _Wanted(NamedTuple):
    """The columns that are read of one file, by their indices, and the names of the others."""

    fields: list[int]
    kept: list[int]
    unread: list[str]


def sentence_records(
    shown: str, columns: ConllColumns, finding: Finding, reading: Reading
) -> Callable[[memoryview], Records]:
    """Return the function that makes records of each block of a file. It raises if the file lacks a wanted column."""

    def index_of(name: str) -> int:
        return columns.words if folded(name) == DEFAULT_FIELD else columns.index_of(name, shown)

    fields = [] if reading.whole_records else list(map(index_of, reading.names))
    kept = list(map(index_of, reading.keep))
    numbers = [0] if columns.is_numbered else []
    if reading.tags and index_of(reading.tags) in (*fields, *numbers):
        raise TokError(
            f"--tags {reading.tags} names the words of {shown}, or their numbers; its columns are {listed(columns.names)}",
            "Give the name of a column of tags, or its number, from 1.",
        )
    tested = [columns.find(condition.field.partition(".")[0]) for condition in reading.where]
    unread = [
        name for index, name in enumerate(columns.names) if index not in (*fields, *kept, *tested, *numbers)
    ]
    wanted = _Wanted(fields, kept, [] if reading.whole_records else unread)
    return lambda data: _SentenceBlock(data, columns, wanted, reading).records(finding)


class _SentenceBlock:
    """The sentences of one block, and the ways to read them."""

    def __init__(self, data: memoryview, columns: ConllColumns, wanted: _Wanted, reading: Reading) -> None:
        self._size, self._columns, self._wanted, self._reading = len(data), columns, wanted, reading
        self._sentences = Sentences(lines_of(data, reading, keep_blank=False), columns)
        if len(data) > reading.max_document_bytes:
            over = self._sentences.first_lines[self._sentences.sizes() > reading.max_document_bytes]
            if over.size:
                raise Oversized(int(over[0]))
        self._faults = self._find_faults()

    def records(self, finding: Finding) -> Records:
        sentences, places = self._sentences, self._sentences.first_lines
        for fault in self._faults.values():
            places[fault.record] = fault.line
        return Records(
            places,
            sentences.lines.total,
            self._size,
            self._parse,
            lambda: digest(sentences.lines.digest(), self._columns),
            finding,
            self._look_up,
            whole=lambda indices: as_json_lines(self._objects(indices)),
            stored=self._stored,
            trimmed={
                "uncommented": places[sentences.having(LineKind.COMMENT)],
                "multiword": places[sentences.having(LineKind.NO_WORD)],
            },
        )

    def _find_faults(self) -> dict[int, Fault]:
        """Return the first fault of each bad sentence."""
        sentences, width = self._sentences, len(self._columns.names)
        is_wrong = sentences.widths < width if self._columns.is_ragged else sentences.widths != width
        data = sentences.lines.data
        is_utf8 = Texts.from_plain(data, np.array([0]), np.array([len(data)])) is not None
        suspects = np.flatnonzero(is_wrong) if is_utf8 else np.arange(len(is_wrong))
        owners = np.searchsorted(sentences.offsets, suspects, "right") - 1
        faults: dict[int, Fault] = {}
        for word, owner in zip(suspects.tolist(), owners.tolist(), strict=True):
            if owner in faults:
                continue
            index = sentences.words[word]
            try:
                line = decoded(sentences.line(index), self._reading)
                if is_wrong[word]:
                    has = counted(int(sentences.widths[word]), "column")
                    raise BadRecord(
                        f"the line has {has}, where the file has {width}: {line[:80]!r}", MEND_LINE
                    )
            except BadRecord as bad:
                faults[owner] = Fault(owner, bad.cause, bad.advice, line=sentences.lines.numbers[index])
        return faults

    def _good(self, indices: Int64s) -> Int64s:
        return indices[~np.isin(indices, list(self._faults))] if self._faults else indices

    def _parse(self, indices: Int64s) -> Parsed:
        sentences, reading, good = self._sentences, self._reading, self._good(indices)
        words, counts = sentences.words_of(good)
        cells = [sentences.cells(column, words) for column in self._wanted.fields]
        fields: list[Texts] | WordLists
        if reading.whole_records:
            fields = [texts_of(list(map(as_json, self._objects(good))))]
        else:
            fields = WordLists(cells[0], counts) if reading.words else [own.joined(counts) for own in cells]
        kept = [self._column(column, words, counts) for column in self._wanted.kept]
        parsed = parsed_at_once(good, fields, kept, reading) or parse_each(good, self._values_of, reading)
        faults = [self._faults[index] for index in indices.tolist() if index in self._faults]
        unread = [*self._wanted.unread, *self._passed_over(words)]
        return parsed._replace(faults=sorted([*parsed.faults, *faults]), unread=unread)

    def _column(self, column: int, words: Int64s, counts: Int64s) -> KeptValues:
        distinct, codes = self._sentences.cells(column, words).distinct()
        return KeptValues(distinct.strings(), codes, counts)

    def _values_of(self, index: int) -> list[Any]:
        """Return a good sentence's fields, and then its kept columns."""
        record = self._all_objects[index]
        lists = list(record.values())
        fields = [
            lists[column] if self._reading.words else " ".join(lists[column])
            for column in self._wanted.fields
        ]
        return [*(fields or [as_json(record)]), *(lists[column] for column in self._wanted.kept)]

    def _passed_over(self, words: Int64s) -> list[str]:
        """Return the names of what the block has besides its sentences and their columns."""
        sentences, width = self._sentences, len(self._columns.names)
        present = {
            f"{DOCUMENT_MARK} lines": (sentences.kinds == LineKind.DOCUMENT_MARK).any(),
            "comments between sentences": sentences.has_apart(LineKind.COMMENT),
            f"columns after {width}": (sentences.widths[words] > width).any(),
        }
        return [name for name, is_present in present.items() if is_present]

    def _objects(self, good: Int64s) -> list[dict[str, Any]]:
        sentences, names = self._sentences, self._columns.names
        words, counts = sentences.words_of(good)
        lists = [self._column(column, words, counts) for column in range(len(names))]
        texts = sentences.cells(self._columns.words, words).joined(counts).strings()
        return [
            dict(zip((*names, DEFAULT_FIELD), row, strict=True)) for row in zip(*lists, texts, strict=True)
        ]

    @functools.cached_property
    def _all_objects(self) -> dict[int, dict[str, Any]]:
        good = self._good(np.arange(len(self._sentences.offsets) - 1))
        return dict(zip(good.tolist(), self._objects(good), strict=True))

    def _stored(self, index: int) -> dict[str, Any]:
        if fault := self._faults.get(index):
            raise BadRecord(fault.cause, fault.advice)
        return self._all_objects[index]

    def _look_up(self, indices: Int64s) -> Found:
        return look_up(
            [self._all_objects.get(index, UNREADABLE) for index in indices.tolist()], self._reading
        )
