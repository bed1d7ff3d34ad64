"""From the first round's work files to a verdict on every record, and the counts for the report.

The first round has given most causes. This adds the overlaps and the duplicates, and writes two work files for each
job: the cause of each record, which the second round goes by, and the list of what is removed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.corpus.reading.lines import LineCounter, known_first_line
from tok.corpus.sources.source import Source
from tok.stages.clean.excluding.index import Exclusion
from tok.stages.clean.excluding.own_inputs import Fate
from tok.stages.clean.grouping.duplicates import Duplicates
from tok.stages.clean.grouping.evidence import Evidence
from tok.stages.clean.grouping.scratch import ScratchTable
from tok.stages.clean.preparing import CleanJob, SigningJobs
from tok.stages.clean.signing import Signed
from tok.stages.clean.work_files import (
    DROPPED,
    FACTS,
    SIGNATURE,
    Cause,
    WorkWriter,
    holds_work_file,
    read_rows,
)
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note

EXAMPLES = 5
SHARES_OF_MEMORY = 16  # each table, each pile and each of their passing copies takes one


class Verdict(msgspec.Struct):
    """The work files that say what becomes of one job's records."""

    causes: File  # a byte for each record
    dropped: File  # a row of DROPPED for each that is removed or skipped


class DuplicateGroup(msgspec.Struct):
    """Documents that duplicate one another, known by the first of them."""

    documents: int
    job: int  # of its first document
    record: int  # in that job
    extent: int
    line: int


class Removal(msgspec.Struct, array_like=True):
    """How many records of one extent went for one cause, and the first of them as a row of DROPPED."""

    documents: int
    cause: int
    place: tuple[int, int]
    match: tuple[int, int]
    item: int


class Verdicts(msgspec.Struct):
    """What becomes of every record of the corpus, with the counts and examples for the report."""

    jobs: list[Verdict]
    documents: list[int]  # by cause
    bytes: list[int]
    groups: list[DuplicateGroup]  # the largest
    items: list[tuple[int, int]]  # the excluded items that matched most: how often, and which
    removals: list[Removal]
    common_runs: int  # of the excluded items, which were no evidence
    spared: int  # documents that had only those

    def files(self) -> list[File]:
        return [file for verdict in self.jobs for file in (verdict.causes, verdict.dropped)]


class PlacedExtent(NamedTuple):
    """The file that an extent lies in, and how many of its lines come before the extent."""

    source: Source
    lines_before: int


def placed_extents(jobs: Sequence[CleanJob], signed: Sequence[Signed]) -> list[list[PlacedExtent]]:
    """Return the place of each extent, by job."""
    counter = LineCounter()
    placed = []
    for job, found in zip(jobs, signed, strict=True):
        extents = job.read.extents
        firsts = map(counter.take, found.lines, map(known_first_line, extents))
        placed.append(
            [PlacedExtent(extent.source, line) for extent, line in zip(extents, firsts, strict=True)]
        )
    return placed


def find_verdicts(
    signing: SigningJobs,
    signed: Sequence[Signed],
    exclusion: Exclusion,
    similarity: float | None,
    memory: int,
    reporter: Reporter,
) -> Verdicts:
    """Return the verdicts on all records. They are noted in the folder, for a rerun and for the other parts."""
    folder, jobs, deduplicates = signing.target.folder, signing.jobs, signing.settings.dedup != "none"
    read = [(job.key, found.files()) for job, found in zip(jobs, signed, strict=True)]
    note = f"verdicts-{digest(read, similarity)}.json"
    known = read_note(folder.path, note, Verdicts)
    if known and all(holds_work_file(folder, file) for file in known.files()):
        return known
    readings_of_facts = 2 if deduplicates else 1
    total_bytes = sum(readings_of_facts * found.facts.size + found.signatures.size for found in signed)
    advance = reporter.step("grouping", total_bytes)
    evidence = Evidence(folder, signed, exclusion)
    candidates = spared = 0
    for found in signed:
        contaminated = evidence.of_job(found)
        candidates += found.candidates - len(contaminated.records)
        spared += contaminated.spared
    duplicates = Duplicates(candidates, memory // SHARES_OF_MEMORY)

    def blocks(
        file: File, dtype: np.dtype[np.generic], numbers: Int64s
    ) -> Iterator[tuple[Array, slice, Int64s]]:
        """Yield each block of a work file, with which of the rising `numbers` lie in it, and where."""
        first = 0
        for block in read_rows(folder, file, dtype, duplicates.block_rows):
            advance(block.nbytes)
            within = slice(*numbers.searchsorted([first, first + len(block)]))
            yield block, within, numbers[within] - first
            first += len(block)

    def facts_of(found: Signed) -> Iterator[Array]:
        contaminated = evidence.of_job(found)
        for facts, within, at in blocks(found.facts, FACTS, contaminated.records):
            if len(at):
                facts = facts.copy()
                facts["cause"][at], facts["item"][at] = Cause.EXCLUDED, contaminated.items[within]
            yield facts

    def signatures_of(found: Signed) -> Iterator[Array]:
        for signatures, _, at in blocks(found.signatures, SIGNATURE, evidence.of_job(found).candidates):
            yield np.delete(signatures, at, axis=0) if len(at) else signatures

    if deduplicates:
        facts = (block for found in signed for block in facts_of(found))
        duplicates.find_exact(block["hash"][block["cause"] == Cause.KEPT] for block in facts)
    if similarity is not None:
        duplicates.find_near((block for found in signed for block in signatures_of(found)), similarity)
    judge = _Judge(folder, duplicates, memory // SHARES_OF_MEMORY)
    for job, found, extents in zip(jobs, signed, placed_extents(jobs, signed), strict=True):
        whole_extents = [extent for extent, fate in job.fates.items() if fate is Fate.STAYS_WHOLE]
        judge.add_job(facts_of(found), extents, whole_extents)
    verdicts = judge.verdicts(evidence.common_runs, spared)
    folder.write_note(note, verdicts)
    return verdicts


class _Judge:
    """One walk through all records in order. A duplicate's match comes before it, so its place is known by then."""

    def __init__(self, folder: Folder, duplicates: Duplicates, room: int) -> None:
        self._folder, self._duplicates = folder, duplicates
        self._places = ScratchTable(duplicates.documents, DROPPED["place"], room)
        self._largest = duplicates.largest_groups(EXAMPLES)
        self._groups: dict[int, DuplicateGroup] = {}
        self._jobs: list[Verdict] = []
        self._documents, self._bytes = np.zeros((2, len(Cause)), np.int64)
        self._by_item: Counter[int] = Counter()
        self._removals: dict[int, Removal] = {}  # by extent and cause, as one number
        self._candidates = self._extents = 0  # so far

    def add_job(self, blocks: Iterator[Array], extents: list[PlacedExtent], whole_extents: list[int]) -> None:
        lines_before, records = np.array([extent.lines_before for extent in extents]), 0
        with WorkWriter(self._folder) as causes, WorkWriter(self._folder) as dropped:
            for facts in blocks:
                own_extents = facts["extent"].astype(np.int64)
                lines = lines_before[own_extents] + facts["line"] + 1
                places = np.stack((self._extents + own_extents, lines), axis=1)
                rows = self._judged(facts, places, records)
                if whole_extents:
                    stays = np.isin(own_extents, whole_extents)
                    rows["cause"][stays] = facts["cause"][stays]  # even if it is a duplicate
                causes.append(rows["cause"])
                dropped.append(rows[rows["cause"] >= Cause.SKIPPED])
                self._count(rows, facts["bytes"])
                records += len(facts)
            self._jobs.append(Verdict(causes.finish(), dropped.finish()))
        self._extents += len(extents)

    def _judged(self, facts: Array, places: Int64s, first_record: int) -> Array:
        """Return a row of DROPPED for each record, kept or not, with the duplicates marked."""
        rows = np.zeros(len(facts), DROPPED)
        rows["cause"], rows["place"], rows["item"] = facts["cause"], places, facts["item"]
        candidates, first = np.flatnonzero(facts["cause"] == Cause.KEPT), self._candidates
        self._places.write(first, places[candidates])
        for cause, table in ((Cause.EXACT, self._duplicates.exact), (Cause.NEAR, self._duplicates.near)):
            distances = table.read(first, len(candidates))
            matched = np.flatnonzero(distances)
            rows["cause"][candidates[matched]] = cause
            rows["match"][candidates[matched]] = self._places.take(first + matched - distances[matched])
        for size, head in self._largest:
            if first <= head < first + len(candidates):
                index = int(candidates[head - first])
                extent, line = places[index].tolist()
                self._groups[head] = DuplicateGroup(size, len(self._jobs), first_record + index, extent, line)
        self._candidates += len(candidates)
        return rows

    def _count(self, rows: Array, sizes: Int64s) -> None:
        self._documents += np.bincount(rows["cause"], minlength=len(Cause))
        self._bytes += np.bincount(rows["cause"], sizes, len(Cause)).astype(np.int64)
        # A record of an excluded file is matched with no item.
        has_item = (rows["cause"] == Cause.EXCLUDED) & (rows["item"] >= 0)
        self._by_item.update(rows["item"][has_item].tolist())
        # The earlier causes were counted as the records were read.
        removed = rows[rows["cause"] > Cause.WHERE]
        keys = removed["place"][:, 0] * len(Cause) + removed["cause"]
        for key, first, count in zip(*np.unique(keys, return_index=True, return_counts=True), strict=True):
            cause, place, match, item = (removed[name][first].tolist() for name in DROPPED.names or ())
            self._removals.setdefault(int(key), Removal(0, cause, place, match, item)).documents += int(count)

    def verdicts(self, common_runs: int, spared: int) -> Verdicts:
        groups = [self._groups[head] for _, head in self._largest]
        items = [(count, item) for item, count in self._by_item.most_common(EXAMPLES)]
        counts, removals = (self._documents.tolist(), self._bytes.tolist()), list(self._removals.values())
        return Verdicts(self._jobs, *counts, groups, items, removals, common_runs, spared)
