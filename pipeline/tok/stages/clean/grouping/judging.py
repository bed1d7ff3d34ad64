"""From the first round's work files to a verdict on every record.

The first round has given most causes. This adds the overlaps and the duplicates, and writes two work files for each
job: the cause of each record, which the last round goes by, and the list of what is removed.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.hashing import digest, hashes
from tok.base.progress import Advance, Reporter
from tok.stages.clean.earlier.documents import EarlierDocuments, EarlierJob
from tok.stages.clean.excluding.index import Exclusion
from tok.stages.clean.excluding.own_inputs import Fate
from tok.stages.clean.grouping.candidates import Candidates
from tok.stages.clean.grouping.duplicates import BlocksOfJob, Duplicates
from tok.stages.clean.grouping.resources import Resources
from tok.stages.clean.grouping.verdicts import (
    DuplicateGroup,
    Removal,
    SampledRemoval,
    Verdict,
    Verdicts,
    placed_extents,
)
from tok.stages.clean.preparing import SigningJobs
from tok.stages.clean.sifting.sightings import SAMPLE_RECORDS
from tok.stages.clean.signing import Signed
from tok.stages.clean.work_files import (
    CAUSE_NAMES,
    DROPPED,
    IN_EARLIER,
    LATE_CAUSES,
    Cause,
    WorkWriter,
    holds_work_file,
)
from tok.storage.folders.notes import read_note

EXAMPLES = 5


def find_verdicts(
    signing: SigningJobs,
    signed: Sequence[Signed],
    exclusion: Exclusion,
    earlier: EarlierDocuments,
    similarity: float | None,
    memory: int,
    workers: int,
    reporter: Reporter,
) -> Verdicts:
    """Return the verdicts on all records. They are noted in the folder, for a rerun and for the other parts."""
    folder, deduplicates = signing.target.folder, signing.settings.dedup != "none"
    read = [(job.key, found.files()) for job, found in zip(signing.jobs, signed, strict=True)]
    note = f"verdicts-{digest(read, similarity, *(one.key for one in earlier.folders))}.json"
    known = read_note(folder.path, note, Verdicts)
    if known and all(holds_work_file(folder, file) for file in known.files()):
        return known
    readings_of_facts = 2 if deduplicates else 1
    work_bytes = sum(readings_of_facts * found.facts.size + found.signatures.size for found in signed)
    work_bytes += earlier.work_bytes(is_near=similarity is not None)
    resources = Resources.sharing(memory, workers, reporter.step("grouping", work_bytes), work_bytes)
    candidates = Candidates(folder, signed, exclusion, resources)
    firsts = offsets_of([*(job.work.documents for job in earlier.jobs), *np.diff(candidates.firsts)])
    duplicates = Duplicates(firsts, resources, settled_jobs=len(earlier.jobs))
    judge = _Judge(signing, signed, candidates, earlier, duplicates, resources)

    def earlier_first(of_earlier: Callable[..., Iterator[Array]], of_own: BlocksOfJob) -> BlocksOfJob:
        def blocks_of(job: int, advance: Advance) -> Iterable[Array]:
            if job < len(earlier.jobs):
                return of_earlier(earlier.jobs[job], resources.block_rows, advance)
            return of_own(job - len(earlier.jobs), advance)

        return blocks_of

    if deduplicates:
        duplicates.find_exact(earlier_first(EarlierJob.hashes, judge.hashes_of))
        if similarity is not None:
            duplicates.find_near(earlier_first(EarlierJob.signatures, candidates.signatures_of), similarity)
        duplicates.count_groups()
    verdicts = _summed(resources.map(judge.judge_job, len(signed)), candidates)
    folder.write_note(note, verdicts)
    return verdicts


@dataclass
class _Totals:
    """The counts and examples of one job's records."""

    by_earlier: Int64s
    documents: Int64s = field(default_factory=lambda: np.zeros(len(CAUSE_NAMES), np.int64))  # by cause
    bytes: Int64s = field(default_factory=lambda: np.zeros(len(CAUSE_NAMES), np.int64))
    by_item: Counter[int] = field(default_factory=Counter)
    removals: dict[int, Removal] = field(default_factory=dict)  # by extent and cause, as one number
    groups: list[DuplicateGroup] = field(default_factory=list)
    samples: list[SampledRemoval] = field(default_factory=list)

    def count(self, rows: Array, sizes: Int64s) -> None:
        self.documents += np.bincount(rows["cause"], minlength=len(CAUSE_NAMES))
        self.bytes += np.bincount(rows["cause"], sizes, len(CAUSE_NAMES)).astype(np.int64)
        # A record of an excluded file is matched with no item.
        has_item = (rows["cause"] == Cause.EXCLUDED) & (rows["item"] >= 0)
        self.by_item.update(rows["item"][has_item].tolist())
        removed = rows[np.isin(rows["cause"], LATE_CAUSES)]
        keys = removed["place"][:, 0] * len(CAUSE_NAMES) + removed["cause"]
        for key, first, count in zip(*np.unique(keys, return_index=True, return_counts=True), strict=True):
            self.removals.setdefault(int(key), _removal(removed[first])).documents += int(count)

    def sample(self, rows: Array, job: int, first_record: int, key: int) -> None:
        """Let a block's records compete for the samples of the causes that no step gives."""
        for cause in (Cause.LENGTH, Cause.EXCLUDED, Cause.EXACT, Cause.NEAR):
            indices = np.flatnonzero(rows["cause"] == cause)
            ranks = hashes(key, first_record + indices)
            for at in np.argsort(ranks)[:SAMPLE_RECORDS].tolist():
                index = int(indices[at])
                self.samples.append(
                    SampledRemoval(int(ranks[at]), job, first_record + index, _removal(rows[index]))
                )
        self.samples = _lowest(self.samples)


def _removal(row: Array) -> Removal:
    cause, place, match, item = (row[name].tolist() for name in DROPPED.names or ())
    return Removal(0, cause, place, match, item)


def _lowest(samples: list[SampledRemoval]) -> list[SampledRemoval]:
    """Return the records with the lowest ranks in each cause."""
    in_order = sorted(samples, key=lambda one: (one.removal.cause, one.rank))
    by_cause = itertools.groupby(in_order, lambda one: one.removal.cause)
    return [one for _, group in by_cause for one in itertools.islice(group, SAMPLE_RECORDS)]


class _Judge:
    """The judge of any job's records. A duplicate's match may lie in another job, so all places are noted first."""

    def __init__(
        self,
        signing: SigningJobs,
        signed: Sequence[Signed],
        candidates: Candidates,
        earlier: EarlierDocuments,
        duplicates: Duplicates,
        resources: Resources,
    ) -> None:
        self._signing, self._candidates, self._duplicates = signing, candidates, duplicates
        self._extents = placed_extents(signing.jobs, signed)
        self._first_extents = offsets_of(list(map(len, self._extents)))
        self._earlier = earlier
        self._places = resources.table(int(candidates.firsts[-1]), DROPPED["place"])

    def _placed_facts(self, job: int, advance: Advance) -> Iterator[tuple[Array, Int64s, Int64s, int]]:
        """Yield each block's facts and places, the indices of its candidates, and the number of the first of those."""
        lines_before = np.array([extent.lines_before for extent in self._extents[job]])
        first = len(self._earlier) + int(self._candidates.firsts[job])
        for facts in self._candidates.facts_of(job, advance):
            extents = facts["extent"].astype(np.int64)
            lines = lines_before[extents] + facts["line"] + 1
            candidates = np.flatnonzero(facts["cause"] == Cause.KEPT)
            yield facts, np.stack((self._first_extents[job] + extents, lines), axis=1), candidates, first
            first += len(candidates)

    def hashes_of(self, job: int, advance: Advance) -> Iterator[Array]:
        """Yield the hashes of a job's candidates, and note their places."""
        for facts, places, candidates, first in self._placed_facts(job, advance):
            self._places.write(first - len(self._earlier), places[candidates])
            yield facts["hash"][candidates]

    def judge_job(self, job: int, advance: Advance) -> tuple[Verdict, _Totals]:
        folder, fates = self._signing.target.folder, self._signing.jobs[job].fates
        whole_extents = [extent for extent, fate in fates.items() if fate is Fate.STAYS_WHOLE]
        totals, records = _Totals(np.zeros(len(self._earlier.folders), np.int64)), 0
        with WorkWriter(folder) as causes, WorkWriter(folder) as dropped:
            for facts, places, candidates, first in self._placed_facts(job, advance):
                rows = self._judged(facts, places, candidates, first)
                is_in_earlier = rows["match"][:, 0] == IN_EARLIER
                if whole_extents:  # even a duplicate stays, unless an earlier folder may have it in train
                    stays = np.isin(facts["extent"], whole_extents) & ~is_in_earlier
                    rows["cause"][stays] = facts["cause"][stays]
                holders = np.searchsorted(self._earlier.firsts, rows["match"][is_in_earlier, 1], "right") - 1
                totals.by_earlier += np.bincount(holders, minlength=len(totals.by_earlier))
                causes.append(rows["cause"])
                dropped.append(rows[rows["cause"] >= Cause.SKIPPED])
                totals.count(rows, facts["bytes"])
                totals.sample(rows, job, records, self._signing.jobs[job].sample_key)
                for size, head in self._duplicates.largest_groups(first, first + len(candidates), EXAMPLES):
                    index = int(candidates[head - first])
                    totals.groups.append(DuplicateGroup(size, job, records + index, *places[index].tolist()))
                totals.groups = _largest(totals.groups)
                records += len(facts)
            return Verdict(causes.finish(), dropped.finish(), int(totals.documents[Cause.KEPT])), totals

    def _judged(self, facts: Array, places: Int64s, candidates: Int64s, first: int) -> Array:
        """Return a row of DROPPED for each record, kept or not, with the duplicates marked."""
        rows = np.zeros(len(facts), DROPPED)
        rows["cause"], rows["place"], rows["item"] = facts["cause"], places, facts["item"]
        exact = self._duplicates.exact.read(first, first + len(candidates))
        near = self._duplicates.near.read(first, first + len(candidates))
        if len(self._earlier):
            near = self._with_copies_of_earlier(first, exact, near)
        for cause, distances in ((Cause.EXACT, exact), (Cause.NEAR, near)):
            matched = np.flatnonzero(distances)
            rows["cause"][candidates[matched]] = cause
            rows["match"][candidates[matched]] = self._places_of(first + matched - distances[matched])
        return rows

    def _with_copies_of_earlier(self, first: int, exact: Int64s, near: Int64s) -> Int64s:
        """Return the distances of near matches, also for the exact copies of what nearly repeats an earlier folder."""
        copies = np.flatnonzero(exact)
        originals = first + copies - exact[copies]
        further = self._duplicates.near.take(originals)
        is_lost = (further > 0) & (originals - further < len(self._earlier))
        near = near.copy()
        near[copies[is_lost]] = (exact[copies] + further)[is_lost]
        return near

    def _places_of(self, documents: Int64s) -> Int64s:
        places = np.stack((np.full(len(documents), IN_EARLIER), documents), axis=1)
        is_own = documents >= len(self._earlier)
        places[is_own] = self._places.take(documents[is_own] - len(self._earlier))
        return places


def _largest(groups: list[DuplicateGroup]) -> list[DuplicateGroup]:
    """Return the largest of the groups. Of equal ones, those that are listed first stay."""
    return sorted(groups, key=lambda group: -group.documents)[:EXAMPLES]


def _summed(judged: list[tuple[Verdict, _Totals]], candidates: Candidates) -> Verdicts:
    by_job = [totals for _, totals in judged]
    by_item: Counter[int] = Counter()
    for totals in by_job:
        by_item.update(totals.by_item)
    return Verdicts(
        jobs=[verdict for verdict, _ in judged],
        documents=np.sum([totals.documents for totals in by_job], axis=0).tolist(),
        bytes=np.sum([totals.bytes for totals in by_job], axis=0).tolist(),
        groups=_largest([group for totals in by_job for group in totals.groups]),
        by_item=dict(by_item.most_common()),
        by_earlier=np.sum([totals.by_earlier for totals in by_job], axis=0).tolist(),
        removals=[removal for totals in by_job for removal in totals.removals.values()],
        samples=_lowest([one for totals in by_job for one in totals.samples]),
        common_runs=candidates.common_runs,
        spared=candidates.spared,
    )
