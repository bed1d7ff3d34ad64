"""The index of --exclude: the excluded corpora go in, and the hashes of their runs of words come out.

An item is one text of one record. The index gives the first item that has each run, so a document that is removed
can be traced to what it overlaps.
"""

import functools
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.base.progress import Reporter
from tok.base.sizes import counted, format_size
from tok.corpus.fields import AmbiguousField, all_names, find_path, listed
from tok.corpus.formats.json.decoding import load
from tok.corpus.formats.opening import NoFields
from tok.corpus.options import CorpusOptions, Reading
from tok.corpus.reading.jobs import ReadJob, divide_into_jobs
from tok.corpus.reading.reader import BadLine, PlacedChunk, parse_chosen, read_job
from tok.corpus.records import BadRecord, Fault, Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.sources.discovery import Paths
from tok.corpus.sources.source import Source
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.stages.clean.subjects import quoted

FEWEST_WORDS = 8  # a shorter item is a common phrase as often as not
RUN_BYTES, ITEM_BYTES = 56, 300  # of memory for each, while the index is built
READING_FLAG = re.compile(f"--(?:no-)?(?:{'|'.join(CorpusOptions.declared).replace('_', '-')})\\b")


class ExcludedItem(NamedTuple):
    """One text of an excluded record, as the report shows it."""

    source: Source
    line: int
    text: str  # its start


@dataclass(frozen=True)
class ExclusionIndex:
    """The runs of words that the jobs look for in each document."""

    shortest: int  # words in a run
    longest: int
    openings: Array  # a filter on the runs' first words, by which the core passes over most places
    runs: Array  # their hashes, sorted
    items: Array  # the first that has each run

    def find(self, texts: _native.Texts) -> Int64s:
        """Return for each document an item that it shares a run with, or -1."""
        found = _native.find_runs(texts, self.shortest, self.longest, self.openings, self.runs)
        return np.where(found < 0, -1, self.items[found])

    def recipe(self) -> dict[str, Any]:
        return {"ngram": self.longest, "runs": checksum(self.runs), "items": checksum(self.items)}


@dataclass(frozen=True)
class Exclusion:
    """The index, with what only the report and the limit on memory need."""

    index: ExclusionIndex
    items: list[ExcludedItem]
    too_short: int  # texts that are not looked for
    bytes: int  # of memory


class _Texts(NamedTuple):
    """The texts in a block of excluded records, and the line of each."""

    texts: list[str]
    lines: list[int]
    fields: set[str]  # of those asked for, the ones that some record has
    names: list[str]  # the first record's


def open_excluded(inputs: Sequence[Any], reporter: Reporter) -> list[Corpus]:
    quiet = Reporter()
    with _advising_without_flags():
        corpora = [
            open_corpus(Paths([given]), CorpusOptions(), None, quiet, split_by_name=False) for given in inputs
        ]
    for warning in quiet.warnings:
        reporter.warn(warning)
    return corpora


@contextmanager
def _advising_without_flags() -> Iterator[None]:
    """Reword an error that advises a reading flag, since the flags of `tok clean` apply only to its input."""
    try:
        yield
    except TokError as error:
        if not READING_FLAG.search(error.advice):
            raise
        raise TokError(
            error.cause,
            "The reading flags do not apply to --exclude, so write its texts out with "
            f'`tok cat FILE > items.jsonl`, and exclude that. For `tok cat`: "{error.advice}"',
        ) from None


def read_exclusion(
    corpora: Sequence[Corpus], fields: Sequence[str], ngram: int, memory: int, reporter: Reporter
) -> Exclusion:
    """Return the index of these corpora, or raise if it needs more than `memory` bytes."""
    shortest = min(ngram, FEWEST_WORDS)
    items: list[ExcludedItem] = []
    parts: list[tuple[Array, Array, Array]] = []
    found_fields: set[str] = set()
    names: list[str] = []
    too_short = runs = 0
    for source, first_line, block in _blocks(corpora, fields):
        hashes, openings, owners = _native.runs_of(_native.Texts.from_strings(block.texts), shortest, ngram)
        usable, owners = np.unique(owners, return_inverse=True)
        parts.append((hashes, openings, (owners + len(items)).astype(np.int32)))
        items += [
            ExcludedItem(source, first_line + block.lines[i], quoted(block.texts[i])) for i in usable.tolist()
        ]
        too_short += len(block.texts) - len(usable)
        runs += len(hashes)
        found_fields |= block.fields
        names = names or block.names
        if runs * RUN_BYTES + len(items) * ITEM_BYTES > memory:
            raise TokError(
                f"what is to be excluded needs more than the {format_size(memory)} of memory that is left for it",
                "Raise --memory, or choose fewer fields with --exclude-field.",
            )
    if lacking := [field for field in fields if field not in found_fields]:
        raise TokError(
            f"--exclude-field: no record has {lacking[0]!r}; the fields are {listed(names)}",
            "Name one of those.",
        )
    if not items:
        raise TokError(
            f"--exclude: no text there has {shortest} words or more", "Check it, or lower --ngram."
        )
    reporter.note(
        f"Excluding what shares {ngram} words in a row with {counted(len(items), 'item')}; "
        f"{too_short:,} more have under {shortest} words, and are not looked for."
    )
    index = _index(*map(np.concatenate, zip(*parts, strict=True)), shortest=shortest, longest=ngram)
    size = index.runs.nbytes + index.items.nbytes + index.openings.nbytes + len(items) * ITEM_BYTES
    return Exclusion(index, items, too_short, size)


def _index(hashes: Array, openings: Array, owners: Array, *, shortest: int, longest: int) -> ExclusionIndex:
    runs, firsts = np.unique(hashes, return_index=True)
    cells = np.zeros(1 << (len(runs) // 2).bit_length(), np.uint64)
    _native.add_openings(cells, openings)
    return ExclusionIndex(shortest, longest, cells, runs, owners[firsts])


def _blocks(corpora: Sequence[Corpus], fields: Sequence[str]) -> Iterator[tuple[Source, int, _Texts]]:
    """Yield each block's file, first line and texts. A table has a header only if a field is named by it."""
    has_header = not all(field.isdecimal() for field in fields)
    as_records = Reading(whole_records=True, header=has_header, every_row=not has_header)
    with _advising_without_flags():
        for source in (source for corpus in corpora for source in corpus.sources):
            try:
                yield from _blocks_of(source, as_records, fields)
            except NoFields:  # its first text shows that, so nothing has been yielded yet
                yield from _blocks_of(source, Reading(), fields)


def _blocks_of(
    source: Source, reading: Reading, fields: Sequence[str]
) -> Iterator[tuple[Source, int, _Texts]]:
    (job,) = divide_into_jobs([source], ENDLESS, reading)
    work = functools.partial(_texts_of, job, reading, fields)
    with Workers(1) as workers:
        for block in read_job(job, reading, Runtime(workers, lambda count: None), work):
            yield source, block.line + 1, block.value


def _texts_of(
    job: ReadJob, reading: Reading, fields: Sequence[str], records: Records, chunk: PlacedChunk
) -> _Texts:
    parsed = parse_chosen(records, None, job, reading)
    lines = records.lines[parsed.indices].tolist()
    if records.whole is None:  # plain text
        return _Texts(parsed.texts[0].strings(), lines, set(), [])
    found = _Texts([], [], set(), [])
    for index, (line, text) in enumerate(zip(lines, parsed.texts[0].strings(), strict=True)):
        try:
            record = load(text.encode(), reading)
            wanted = _fields_of(record, fields)
        except (BadRecord, AmbiguousField) as bad:
            raise BadLine(records.placed(Fault(index, str(bad.args[0]), "Mend the record."))) from None
        found.fields.update(wanted)
        if not found.names:
            found.names.extend(all_names(record))
        own = list(_strings_in(list(wanted.values()) if fields else record))
        found.texts.extend(own)
        found.lines.extend([line] * len(own))
    return found


def _fields_of(record: Any, fields: Sequence[str]) -> dict[str, Any]:
    paths = {field: find_path(field, record) for field in fields}
    return {field: functools.reduce(operator.getitem, path, record) for field, path in paths.items() if path}


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value.encode(errors="replace").decode()  # JSON can spell a lone surrogate
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
