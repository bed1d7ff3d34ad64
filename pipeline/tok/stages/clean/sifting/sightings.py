"""What a job saw as it removed things, for the report and for `tok inspect --cause`.

Sightings add up, so each block has its own, and a job's or a run's are their sum. A cause's sample is the records with
the lowest hashes of their places. So it is a fair one, and does not depend on who made it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s

SAMPLE_RECORDS = 10  # for each cause
SAMPLE_CHARACTERS = 600
LINE_CHARACTERS = 200
MOST_LINES = 1000  # that are counted for each cause; the rarer ones are forgotten
SPARE_CHARACTERS = 1000  # are redacted beyond those that are shown, so that no cut leaves half an address

Hide = Callable[[str], str]  # takes out of a text what --redact names
# By language and then by cause: documents, and the bytes of their text.
LanguageTally = dict[str, dict[str, tuple[int, int]]]


class Sighting(msgspec.Struct, array_like=True):
    """One record that went."""

    rank: int
    extent: int  # in its job
    line: int  # from the extent's start
    value: int | float | str | None  # that failed
    text: str  # its start


class Sightings(msgspec.Struct):
    """All is by cause, but for the languages."""

    samples: dict[str, list[Sighting]] = {}
    lines: dict[str, dict[str, int]] = {}  # that were removed, and how often at least
    bytes_cut: dict[str, int] = {}
    languages: LanguageTally = {}

    def add(self, other: "Sightings") -> None:
        for cause, sample in other.samples.items():
            both = [*self.samples.get(cause, ()), *sample]
            self.samples[cause] = sorted(both, key=lambda one: one.rank)[:SAMPLE_RECORDS]
        for cause, lines in other.lines.items():
            counts = self.lines.setdefault(cause, {})
            for line, count in lines.items():
                counts[line] = counts.get(line, 0) + count
            if len(counts) > 2 * MOST_LINES:
                self.lines[cause] = dict(Counter(counts).most_common(MOST_LINES))
        for cause, size in other.bytes_cut.items():
            self.bytes_cut[cause] = self.bytes_cut.get(cause, 0) + size
        add_tally(self.languages, other.languages)

    def wanted(self, cause: str, ranks: Array) -> Int64s:
        """Return the places of the ranks that may yet be in a cause's sample. Any thread may ask at any time."""
        places = np.argsort(ranks)[:SAMPLE_RECORDS]
        sample = self.samples.get(cause, [])
        return places if len(sample) < SAMPLE_RECORDS else places[ranks[places] < np.uint64(sample[-1].rank)]


def excerpt(text: str, hide: Hide, characters: int = SAMPLE_CHARACTERS) -> str:
    start = hide(text[: characters + SPARE_CHARACTERS])
    return start if len(start) <= characters else start[:characters] + "…"


def commonest(lines: Texts, hide: Hide) -> dict[str, int]:
    """Return the lines that stand most often among these, with their counts."""
    distinct, numbers = lines.distinct()
    counts = np.bincount(numbers, minlength=len(distinct))
    best = np.argsort(-counts, kind="stable")[: MOST_LINES // 5]
    found: Counter[str] = Counter()
    for line, count in zip(distinct.take(best).strings(), counts[best].tolist(), strict=True):
        found[excerpt(line, hide, LINE_CHARACTERS)] += count
    return dict(found)


def tally_of(languages: Sequence[str], causes: Iterable[str], sizes: Iterable[int]) -> LanguageTally:
    """Return the tally of some records, or an empty one if their languages were not judged."""
    tally: LanguageTally = {}
    for language, cause, size in zip(languages, causes, sizes, strict=False):
        _count(tally, language, cause, 1, size)
    return tally


def add_tally(tally: LanguageTally, more: LanguageTally) -> None:
    for language, by_cause in more.items():
        for cause, (documents, size) in by_cause.items():
            _count(tally, language, cause, documents, size)


def _count(tally: LanguageTally, language: str, cause: str, documents: int, size: int) -> None:
    by_cause = tally.setdefault(language, {})
    documents_before, size_before = by_cause.get(cause, (0, 0))
    by_cause[cause] = documents_before + documents, size_before + size
