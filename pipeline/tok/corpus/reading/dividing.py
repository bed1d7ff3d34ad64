"""Dividing a corpus into the jobs that read a slice or a sample of it.

Records are chosen by their numbers, so each job must know the number of its first. Where that is needed, a pass over
the split counts the records, and the counts are cached in the output folder.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.corpus.composing.wrapping import with_composed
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


class DividedSplit(msgspec.Struct, frozen=True):
    """The jobs that together read the whole of one split."""

    jobs: list[ReadJob]
    records: int | None  # None if they were not counted


@dataclass(frozen=True)
class SelectedJobs:
    """The divided splits that --split names, with the slices and the sample that are wanted of them."""

    splits: dict[str, DividedSplit]
    slices: list[tuple[str, int, int]]  # (split, start, stop), in the order asked for
    fraction: float
    seed: int

    def jobs(self) -> list[ReadJob]:
        """Return the jobs of each slice in order, less those that lie outside it."""
        jobs = []
        for name, start, stop in self.slices:
            choice = RecordChoice(((start, stop),), self.fraction, self.seed if self.fraction < 1 else 0)
            of_split = self.splits[name].jobs
            firsts = [job.extents[0].first_record for job in of_split]
            for job, first, end in zip(of_split, firsts, [*firsts[1:], None], strict=True):
                overlaps = (first or 0) < stop and (end is None or end > start)
                if choice.is_everything or overlaps:
                    jobs.append(replace(job, choice=choice))
        return jobs

    def share(self) -> float:
        """Return about what share of the splits' records is chosen."""
        totals = [split.records for split in self.splits.values()]
        if None in totals:
            return self.fraction
        chosen = sum(min(stop, self.splits[name].records or 0) - start for name, start, stop in self.slices)
        return min(1.0, self.fraction * chosen / max(1, sum(filter(None, totals))))

    def covering_jobs(self) -> list[ReadJob]:
        """Return every job once, each with all the slices of its split. A split's first job numbers from 0."""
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
    """A corpus, with all that is needed to divide it and to count its records."""

    corpus: Corpus
    shard_bytes: int
    scheduler: Scheduler
    reporter: Reporter
    cache: Folder | None = None  # where the counts are kept
    # Whether the caller runs the jobs in order, and numbers each on from the one before. Then a sample needs no
    # counting pass.
    in_turn: bool = False

    def splits_of(self, spec: str) -> list[str]:
        return list(dict.fromkeys(term.split for term in parse_terms(spec, list(self.corpus.splits))))

    def select(self, spec: str, fraction: float, seed: int) -> SelectedJobs:
        """Divide the splits that `spec` names, and turn its bounds into numbers of records."""
        terms = parse_terms(spec, list(self.corpus.splits))
        require(
            self.scheduler.part is None or (fraction == 1 and all(term.is_whole for term in terms)),
            "--part does not combine with a slice or --fraction: every part would count the whole corpus",
            "Write the sample out first with `tok cat`, or give fewer files.",
        )
        splits = {
            name: self._divide(name, [term for term in terms if term.split == name], fraction < 1)
            for name in self.splits_of(spec)
        }
        slices = []
        for term in terms:
            total = splits[term.split].records
            start, stop = term.resolve(ENDLESS if total is None or term.is_whole else total)
            slices.append((term.split, start, stop))
        if all(start == stop for _, start, stop in slices):
            known = {name: split.records for name, split in splits.items() if split.records is not None}
            totals = ", ".join(f"{name} has {counted(count, 'document')}" for name, count in known.items())
            sizes = f": {totals}" if totals else ""
            raise TokError(f"the slice {spec} is empty{sizes}", "Take a larger one.")
        return SelectedJobs(splits, slices, fraction, seed)

    def _divide(self, name: str, terms: list[Term], sampled: bool) -> DividedSplit:
        """Return a split's jobs, counting their records first if a slice or a sample needs that."""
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
        streams = (extent.source for job in jobs if job.once for extent in job.extents)
        if pipe := next((source for source in streams if source.once), None):
            if len(terms) > 1 or terms[0].needs_total:
                raise UsageError(
                    f"{'+'.join(term.text for term in terms)} needs two passes, and {pipe.shown} can be read only once",
                    "Sample it with --fraction, such as --fraction 0.01, or take a number of documents: 'train[:10000]'.",
                )
            if sampled or sliced:  # in a single job, the records are numbered as they are read
                jobs = [replace(jobs[0], extents=tuple(extent for job in jobs for extent in job.extents))]
            return DividedSplit(jobs, None)
        needs_counts = sliced or (sampled and len(jobs) > 1 and not self.in_turn)
        if not needs_counts:
            return DividedSplit(jobs, None)
        return _numbered(jobs, self._count(jobs))

    def _survey(self, jobs: list[ReadJob]) -> None:
        """Read each file's start for what the readers infer, since jobs on a cluster cannot report that."""
        starting = [job for job in jobs if job.extents[0].start == 0]
        for found in self.scheduler.run(survey_job, self.corpus.reading, starting, lambda count: None):
            for finding, shown in found:
                self.corpus.findings.add(shown, finding)

    def _count(self, jobs: list[ReadJob]) -> list[list[ExtentCount]]:
        """Return the counts of each job's extents. A job is read only if the cache lacks them."""
        reading = self.corpus.reading
        known = (self.cache and read_note(self.cache.path, COUNTS_NOTE, dict[str, list[ExtentCount]])) or {}
        keys = [digest(job.identity(), job.hint, reading) if job.hint else "" for job in jobs]
        counts = [known.get(key, []) for key in keys]
        todo = [index for index, key in enumerate(keys) if key not in known]
        if not todo:
            return counts
        uncounted = [jobs[index] for index in todo]
        advance = self.reporter.step("counting", sum(job.size for job in uncounted))
        sizes = [job.known_size for job in uncounted]
        results = self.scheduler.run(count_job, reading, uncounted, advance, sizes=sizes)
        for index, result in zip(todo, results, strict=True):
            counts[index] = result
        self.corpus.check_unchanged()
        if self.cache:
            self.cache.write_note(COUNTS_NOTE, known | {keys[i]: counts[i] for i in todo if keys[i]})
        return counts


def survey_job(reading: Reading, job: ReadJob, runtime: Runtime) -> list[tuple[Finding, str]]:
    """Return each distinct finding, with the first file that gave it."""
    found: dict[Finding, str] = {}
    for extent in job.extents:
        with suppress(Oversized):  # the job itself reports that, with the line
            reader = reader_of(extent.source, reading)
            chunks = reader.chunks(extent, Budget(SURVEY_BYTES), reading.for_readers())
            loaded = (with_composed(chunk.load(), reading) for chunk in chunks)
            first = next((records for records in loaded if len(records.lines)), None)
            if first and first.finding:
                found.setdefault(first.finding, extent.source.shown)
    return list(found.items())


def count_job(reading: Reading, job: ReadJob, runtime: Runtime) -> list[ExtentCount]:
    """Return the counts of a job's extents: from the files' indexes if all have one, or else by reading them."""
    counters = [reader_of(extent.source, reading).count for extent in job.extents]
    if all(counters):
        runtime.advance(job.size)
        rows = [count(extent, reading) for count, extent in zip(counters, job.extents, strict=True) if count]
        return [(count, count) for count in rows]
    counts = [(0, 0)] * len(job.extents)
    for block in read_job(job, reading, runtime, lambda records, placed: None):
        counts[block.extent] = counts[block.extent][0] + block.records, block.line + block.line_count
    return counts


def _numbered(jobs: list[ReadJob], counts: list[list[ExtentCount]]) -> DividedSplit:
    """Return the jobs with the first record and the first line of each extent filled in."""
    record = line = 0
    numbered = []
    for job, job_counts in zip(jobs, counts, strict=True):
        extents = []
        for extent, (records, lines) in zip(job.extents, job_counts, strict=True):
            line = line if extent.start else 0
            extents.append(msgspec.structs.replace(extent, first_record=record, first_line=line))
            record, line = record + records, line + lines
        numbered.append(replace(job, extents=tuple(extents)))
    return DividedSplit(numbered, record)


def nothing_chosen(corpus: Corpus, spec: str, fraction: float, records: int, skipped: int) -> TokError:
    """Return the error for a run that was left with no document, which says why."""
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
