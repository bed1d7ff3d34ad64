"""From a slice and a fraction to jobs, with a counting pass where records need their numbers."""

from dataclasses import dataclass, replace

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.folders import Folder, read_note
from tok.base.hashing import digest
from tok.base.jobs import Runtime, Scheduler
from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.corpus.formats import named_format
from tok.corpus.options import Reading
from tok.corpus.plan import ReadJob, Span, plan_jobs
from tok.corpus.reader import read_job
from tok.corpus.slices import ENDLESS, Choice, Term, check_fraction, parse_terms
from tok.corpus.splits import Corpus

COUNTS_NOTE = "counts.json"
Count = tuple[int, int]  # a span's records and lines


@dataclass(frozen=True)
class Split:
    jobs: list[ReadJob]
    records: int | None  # None if they were not counted


@dataclass(frozen=True)
class Selection:
    splits: dict[str, Split]
    slices: list[tuple[str, int, int]]  # (split, start, stop), in the order asked for
    fraction: float
    seed: int

    def jobs(self) -> list[ReadJob]:
        """In order, without those that hold nothing wanted."""
        jobs = []
        for name, start, stop in self.slices:
            choice = Choice(((start, stop),), self.fraction, self.seed if self.fraction < 1 else 0)
            planned = self.splits[name].jobs
            firsts = [job.spans[0].first_record for job in planned]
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
        """Every job of the splits once, each with all of its split's slices."""
        jobs = []
        for name, split in self.splits.items():
            ranges = tuple((start, stop) for other, start, stop in self.slices if other == name)
            jobs += [replace(job, choice=Choice(ranges, self.fraction, self.seed)) for job in split.jobs]
        return jobs


@dataclass(frozen=True)
class Planner:
    corpus: Corpus
    shard_bytes: int
    scheduler: Scheduler
    reporter: Reporter
    cache: Folder | None = None

    def splits_of(self, spec: str) -> list[str]:
        return list(dict.fromkeys(term.split for term in parse_terms(spec, list(self.corpus.splits))))

    def select(self, spec: str, fraction: float, seed: int) -> Selection:
        check_fraction("--fraction", fraction)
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
            raise TokError(
                f"the slice {spec} is empty" + f": {', '.join(totals)}" * bool(totals), "Take a larger one."
            )
        return Selection(splits, slices, fraction, seed)

    def _plan(self, name: str, terms: list[Term], numbered: bool) -> Split:
        sources = self.corpus.splits[name]
        jobs = plan_jobs(sources, self.shard_bytes, self.corpus.reading)
        require(
            self.scheduler == Scheduler(self.scheduler.workers) or not any(job.once for job in jobs),
            "a pipe cannot be shared out with --part or --ray",
            "Write it to files first.",
        )
        sliced = not all(term.is_whole for term in terms)
        if pipe := next((source for source in sources if source.once), None):
            if len(terms) > 1 or terms[0].needs_total:
                raise UsageError(
                    f"{'+'.join(term.text for term in terms)} needs two passes, and {pipe.shown} can be read only once",
                    "Sample it with --fraction, such as --fraction 0.01, or take a number of documents: 'train[:10000]'.",
                )
            if numbered or sliced:  # as one job, they are numbered as they are read
                jobs = [ReadJob(tuple(span for job in jobs for span in job.spans), self.shard_bytes)]
            return Split(jobs, None)
        if not sliced and (not numbered or len(jobs) == 1):
            return Split(jobs, None)
        return _numbered(jobs, self._count(jobs))

    def _count(self, jobs: list[ReadJob]) -> list[list[Count]]:
        reading = self.corpus.reading
        known = (self.cache and read_note(self.cache.path, COUNTS_NOTE, dict[str, list[Count]])) or {}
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


def count_job(reading: Reading, job: ReadJob, runtime: Runtime) -> list[Count]:
    if all(named_format(span.source, reading) == "parquet" for span in job.spans):
        runtime.advance(job.size)
        return [_count_rows(span) for span in job.spans]
    counts = [(0, 0)] * len(job.spans)
    for block in read_job(job, reading, runtime, lambda records, item: None):
        counts[block.span] = counts[block.span][0] + block.records, block.line + block.line_count
    return counts


def _count_rows(span: Span) -> Count:
    from tok.corpus.arrow import row_groups

    rows = sum(count for count, _ in row_groups(span.source)[span.start : span.stop or None])
    return rows, rows


def _numbered(jobs: list[ReadJob], counts: list[list[Count]]) -> Split:
    record = line = 0
    numbered = []
    for job, job_counts in zip(jobs, counts, strict=True):
        spans = []
        for span, (records, lines) in zip(job.spans, job_counts, strict=True):
            line = line if span.start else 0
            spans.append(msgspec.structs.replace(span, first_record=record, first_line=line))
            record, line = record + records, line + lines
        numbered.append(replace(job, spans=tuple(spans)))
    return Split(numbered, record)


def nothing_chosen(corpus: Corpus, spec: str, fraction: float, records: int, skipped: int) -> TokError:
    where = corpus.sources[0].shown + " and the other inputs" * (len(corpus.sources) > 1)
    if skipped:
        return TokError(
            f"{where}: no document is left, as all {counted(skipped, 'record')} were bad",
            "Run without --on-error skip to see why.",
        )
    if records:
        chosen = spec + f" with --fraction {fraction}" * (fraction < 1)
        return TokError(f"{chosen} chose none of {counted(records, 'document')}", "Take a larger sample.")
    return TokError(f"the corpus is empty: no document in {where}", "Check the input, and what produces it.")
