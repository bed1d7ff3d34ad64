"""From a slice and a fraction to jobs, with a counting pass where records need their numbers."""

from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.corpus.findings import Finding
from tok.corpus.formats.registry import reader_of
from tok.corpus.options import Reading
from tok.corpus.reading.jobs import ReadJob, divide_into_jobs
from tok.corpus.reading.reader import read_job
from tok.corpus.records import Budget
from tok.corpus.selection.slices import ENDLESS, RecordChoice, Term, parse_terms
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Oversized
from tok.run.jobs import Runtime
from tok.run.scheduler import Scheduler
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note

SURVEY_BYTES = 1 << 16
COUNTS_NOTE = "counts.json"
ExtentCount = tuple[int, int]  # an extent's records and lines


class Split(msgspec.Struct, frozen=True):
    jobs: list[ReadJob]
    records: int | None  # None if they were not counted


@dataclass(frozen=True)
class SelectedJobs:
    splits: dict[str, Split]
    slices: list[tuple[str, int, int]]  # (split, start, stop), in the order asked for
    fraction: float
    seed: int

    def jobs(self) -> list[ReadJob]:
        """In order, without those that hold nothing wanted."""
        jobs = []
        for name, start, stop in self.slices:
            choice = RecordChoice(((start, stop),), self.fraction, self.seed if self.fraction < 1 else 0)
            planned = self.splits[name].jobs
            firsts = [job.extents[0].first_record for job in planned]
            for job, first, end in zip(planned, firsts, [*firsts[1:], None], strict=True):
                if choice.is_everything or ((first or 0) < stop and (end is None or end > start)):
                    jobs.append(replace(job, choice=choice))
        return jobs

    def share(self) -> float:
        """About what share of the splits' records is chosen."""
        totals = [split.records for split in self.splits.values()]
        if None in totals:
            return self.fraction
        chosen = sum(min(stop, self.splits[name].records or 0) - start for name, start, stop in self.slices)
        return min(1.0, self.fraction * chosen / max(1, sum(filter(None, totals))))

    def covering_jobs(self) -> list[ReadJob]:
        """Every job of the splits once, each with all of its split's slices. Each split's first has its number."""
        jobs = []
        for name, split in self.splits.items():
            first, *rest = (replace(job, choice=self.choice_in(name)) for job in split.jobs)
            jobs += [first.numbered_from(0), *rest]
        return jobs

    def choice_in(self, split: str) -> RecordChoice:
        ranges = tuple((start, stop) for name, start, stop in self.slices if name == split)
        return RecordChoice(ranges, self.fraction, self.seed)


@dataclass(frozen=True)
class Divider:
    corpus: Corpus
    shard_bytes: int
    scheduler: Scheduler
    reporter: Reporter
    cache: Folder | None = None
    # Whether the caller runs the jobs in order, and numbers each on from the one before. Then a sample needs no
    # counting pass.
    in_turn: bool = False

    def splits_of(self, spec: str) -> list[str]:
        return list(dict.fromkeys(term.split for term in parse_terms(spec, list(self.corpus.splits))))

    def select(self, spec: str, fraction: float, seed: int) -> SelectedJobs:
        terms = parse_terms(spec, list(self.corpus.splits))
        require(
            self.scheduler.part is None or (fraction == 1 and all(term.is_whole for term in terms)),
            "--part does not combine with a slice or --fraction: every part would count the whole corpus",
            "Write the sample out first with `tok cat`, or give fewer files.",
        )
        splits = {
            name: self._plan(name, [term for term in terms if term.split == name], fraction < 1)
            for name in self.splits_of(spec)
        }
        slices = []
        for term in terms:
            total = splits[term.split].records
            start, stop = term.resolve(ENDLESS if total is None or term.is_whole else total)
            slices.append((term.split, start, stop))
        if all(start == stop for _, start, stop in slices):
            totals = [
                f"{n} has {counted(s.records, 'document')}"
                for n, s in splits.items()
                if s.records is not None
            ]
            sizes = f": {', '.join(totals)}" if totals else ""
            raise TokError(f"the slice {spec} is empty{sizes}", "Take a larger one.")
        return SelectedJobs(splits, slices, fraction, seed)

    def _plan(self, name: str, terms: list[Term], numbered: bool) -> Split:
        sources = self.corpus.splits[name]
        jobs = divide_into_jobs(sources, self.shard_bytes, self.corpus.reading)
        require(
            self.scheduler == Scheduler(self.scheduler.workers) or not any(job.once for job in jobs),
            "a pipe cannot be shared out with --part or --ray",
            "Write it to files first.",
        )
        jobs = [replace(job, findings=self.corpus.findings) for job in jobs]
        if self.scheduler.ray is not None:
            self._survey(jobs)
        sliced = not all(term.is_whole for term in terms)
        if pipe := next((source for source in sources if source.once), None):
            if len(terms) > 1 or terms[0].needs_total:
                raise UsageError(
                    f"{'+'.join(term.text for term in terms)} needs two passes, and {pipe.shown} can be read only once",
                    "Sample it with --fraction, such as --fraction 0.01, or take a number of documents: 'train[:10000]'.",
                )
            if numbered or sliced:  # as one job, they are numbered as they are read
                jobs = [replace(jobs[0], extents=tuple(extent for job in jobs for extent in job.extents))]
            return Split(jobs, None)
        if not sliced and (not numbered or len(jobs) == 1 or self.in_turn):
            return Split(jobs, None)
        return _numbered(jobs, self._count(jobs))

    def _survey(self, jobs: list[ReadJob]) -> None:
        """What the readers infer on a cluster has no way back from the jobs, so each file's start is read for it."""
        starting = [job for job in jobs if job.extents[0].start == 0]
        for found in self.scheduler.run(survey_job, self.corpus.reading, starting, lambda count: None):
            for finding, shown in found:
                self.corpus.findings.add(shown, finding)

    def _count(self, jobs: list[ReadJob]) -> list[list[ExtentCount]]:
        reading = self.corpus.reading
        known = (self.cache and read_note(self.cache.path, COUNTS_NOTE, dict[str, list[ExtentCount]])) or {}
        keys = [digest(job.identity(), job.hint, reading) if job.hint else "" for job in jobs]
        todo = [index for index, key in enumerate(keys) if key not in known]
        if not todo:
            return [known[key] for key in keys]
        advance = self.reporter.step("counting", sum(jobs[index].size for index in todo))
        fresh = dict(
            zip(todo, self.scheduler.run(count_job, reading, [jobs[i] for i in todo], advance), strict=True)
        )
        self.corpus.check_unchanged()
        if self.cache:
            self.cache.write_note(
                COUNTS_NOTE, known | {keys[i]: counts for i, counts in fresh.items() if keys[i]}
            )
        return [fresh[index] if index in fresh else known[key] for index, key in enumerate(keys)]


def survey_job(reading: Reading, job: ReadJob, runtime: Runtime) -> list[tuple[Finding, str]]:
    """Each distinct finding, with the first file that gave it."""
    found: dict[Finding, str] = {}
    for extent in job.extents:
        with suppress(Oversized):  # the job itself reports that, with the line
            chunks = reader_of(extent.source, reading).chunks(extent, Budget(SURVEY_BYTES), reading)
            first = next((records for chunk in chunks if len((records := chunk.load()).lines)), None)
            if first and first.finding:
                found.setdefault(first.finding, extent.source.shown)
    return list(found.items())


def count_job(reading: Reading, job: ReadJob, runtime: Runtime) -> list[ExtentCount]:
    counters = [reader_of(extent.source, reading).count for extent in job.extents]
    if all(counters):
        runtime.advance(job.size)
        rows = [count(extent, reading) for count, extent in zip(counters, job.extents, strict=True) if count]
        return [(count, count) for count in rows]
    counts = [(0, 0)] * len(job.extents)
    for block in read_job(job, reading, runtime, lambda records, item: None):
        counts[block.extent] = counts[block.extent][0] + block.records, block.line + block.line_count
    return counts


def _numbered(jobs: list[ReadJob], counts: list[list[ExtentCount]]) -> Split:
    record = line = 0
    numbered = []
    for job, job_counts in zip(jobs, counts, strict=True):
        extents = []
        for extent, (records, lines) in zip(job.extents, job_counts, strict=True):
            line = line if extent.start else 0
            extents.append(msgspec.structs.replace(extent, first_record=record, first_line=line))
            record, line = record + records, line + lines
        numbered.append(replace(job, extents=tuple(extents)))
    return Split(numbered, record)


def nothing_chosen(corpus: Corpus, spec: str, fraction: float, records: int, skipped: int) -> TokError:
    where = corpus.sources[0].shown
    if len(corpus.sources) > 1:
        where += " and the other inputs"
    if skipped:
        return TokError(
            f"{where}: no document is left, as all {counted(skipped, 'record')} were bad",
            "Run without --on-error skip to see why.",
        )
    if records:
        chosen = f"{spec} with --fraction {fraction}" if fraction < 1 else spec
        return TokError(f"{chosen} chose none of {counted(records, 'document')}", "Take a larger sample.")
    return TokError(f"the corpus is empty: no document in {where}", "Check the input, and what produces it.")
