"""The index of --exclude: the excluded corpora go in, and the hashes of their runs of words come out.

An item is one text of one record. The runs of all items are numbered in order, and one that several items share has
its first number. So a passage is a range of numbers, and each number can be traced to an item.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.base.hashing import checksum, digest
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.base.sizes import counted, format_size
from tok.corpus.fields import listed
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Source
from tok.stages.clean.excluding.names import short_names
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
    numbers: Array  # of each of those

    def find(self, texts: _native.Texts) -> tuple[Int64s, Int64s, Int64s]:
        """Return the document, the first number and the stop of each range of runs that a document has, in order."""
        documents, found = _native.find_runs(texts, self.shortest, self.longest, self.openings, self.runs)
        pairs = np.sort(documents << 32 | self.numbers[found])
        starts = np.flatnonzero(np.diff(pairs, prepend=-2) != 1)
        firsts = pairs[starts] & 0xFFFFFFFF
        return pairs[starts] >> 32, firsts, firsts + np.diff(starts, append=len(pairs))


@dataclass(frozen=True)
class Exclusion:
    """The index, with what only the report and the limit on memory need."""

    index: ExclusionIndex | None = None  # None if nothing is excluded
    items: Sequence[ExcludedItem] = ()
    too_short: int = 0  # texts that are not looked for
    bytes: int = 0  # of memory
    without_letters: int = 0  # runs that are not looked for
    # By the number of a run. Those that an earlier item has too are here again.
    hashes: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    owners: Array = field(default_factory=lambda: np.empty(0, np.int32))
    names: Mapping[Source, str] = field(default_factory=dict)  # of the excluded files

    def recipe(self) -> dict[str, Any] | None:
        if self.index is None:
            return None
        first_owners = self.owners[self.index.numbers]
        return {
            "ngram": self.index.longest,
            "runs": checksum(self.index.runs),
            "items": checksum(first_owners),
        }

    def key(self) -> str:
        """Return a digest of all that decides which documents go."""
        return digest(checksum(self.hashes), checksum(self.owners))

    def by_file(self, by_item: Mapping[int, int]) -> dict[str, int]:
        """Return the counts of some items, summed for each excluded file."""
        counts = dict.fromkeys(self.names.values(), 0)
        for item, count in by_item.items():
            counts[self.names[self.items[item].source]] += count
        return counts


def read_exclusion(
    corpora: list[Corpus], options: CleanOptions, memory: int, reporter: Reporter
) -> Exclusion:
    """Return the index of these corpora, or raise if it needs more than `memory` bytes."""
    from tok.stages.clean.excluding.texts import excluded_texts

    fields, ngram = as_names(options.exclude_field), options.ngram or USUAL_NGRAM
    shortest = min(ngram, FEWEST_WORDS)
    items: list[ExcludedItem] = []
    parts: list[tuple[Array, Array, Array]] = []
    found_fields: set[str] = set()
    names: list[str] = []
    too_short = runs = without_letters = 0
    for source, first_line, block in excluded_texts(corpora, fields, options.words):
        hashes, openings, owners, bare = _native.runs_of(
            _native.Texts.from_strings(block.texts), shortest, ngram
        )
        without_letters += bare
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
    if lacking := [name for name in fields if name not in found_fields]:
        raise TokError(
            f"--exclude-field: no record has {lacking[0]!r}; the fields are {listed(names)}",
            "Name one of those.",
        )
    if not items:
        raise TokError(
            f"--exclude: no text there has {shortest} words or more, with a letter among them",
            "Check it, or lower --ngram.",
        )
    reporter.note(
        f"Excluding what shares {ngram} words in a row with {counted(len(items), 'item')}; "
        f"{too_short:,} more have under {shortest} words or no letter, and are not looked for."
    )
    hashes, openings, owners = map(np.concatenate, zip(*parts, strict=True))
    del parts
    distinct, numbers = np.unique(hashes, return_index=True)
    cells = np.zeros(1 << (len(distinct) // 2).bit_length(), np.uint64)
    _native.add_openings(cells, openings)
    index = ExclusionIndex(shortest, ngram, cells, distinct, numbers.astype(np.int32))
    arrays = distinct, index.numbers, cells, hashes, owners
    size = sum(array.nbytes for array in arrays) + len(items) * ITEM_BYTES
    files = short_names([source for corpus in corpora for source in corpus.sources])
    return Exclusion(index, items, too_short, size, without_letters, hashes, owners, files)
