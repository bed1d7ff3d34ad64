"""The index of --exclude: the excluded corpora go in, and the hashes of their runs of words come out.

An item is one text of one record. The index gives the first item that has each run, so a document that is removed
can be traced to what it overlaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.base.sizes import counted, format_size
from tok.corpus.fields import listed
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Source
from tok.stages.clean.excluding.texts import excluded_texts
from tok.stages.clean.options import USUAL_NGRAM, CleanOptions
from tok.stages.clean.subjects import quoted

FEWEST_WORDS = 8  # a shorter item is a common phrase as often as not
RUN_BYTES, ITEM_BYTES = 56, 300  # of memory for each, while the index is built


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

    index: ExclusionIndex | None = None  # None if nothing is excluded
    items: Sequence[ExcludedItem] = ()
    too_short: int = 0  # texts that are not looked for
    bytes: int = 0  # of memory


def read_exclusion(
    corpora: list[Corpus], options: CleanOptions, memory: int, reporter: Reporter
) -> Exclusion:
    """Return the index of these corpora, or raise if it needs more than `memory` bytes."""
    fields, ngram = as_names(options.exclude_field), options.ngram or USUAL_NGRAM
    shortest = min(ngram, FEWEST_WORDS)
    items: list[ExcludedItem] = []
    parts: list[tuple[Array, Array, Array]] = []
    found_fields: set[str] = set()
    names: list[str] = []
    too_short = runs = 0
    for source, first_line, block in excluded_texts(corpora, fields):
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
