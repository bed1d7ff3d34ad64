"""`tok clean`: a corpus goes in, and a folder with the records that are kept comes out.

It takes two rounds of jobs. The first judges each record by itself and signs it. Whoever finds that round finished
groups the duplicates. The second round writes.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import msgspec

from tok.base.errors import TokError, require, require_choice, require_integer
from tok.base.progress import Callback, Reporter
from tok.base.sizes import format_size, parse_size
from tok.corpus.conditions import Matches
from tok.corpus.formats.interface import named_format
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.reading.dividing import Divider, nothing_chosen
from tok.corpus.selection.splits import Corpus, guard_of, open_corpus
from tok.corpus.selection.where import report_matches, require_fields
from tok.corpus.sources.memory.tables import is_any_table
from tok.run.scheduler import Scheduler
from tok.run.workers import usable_cores
from tok.stages.clean.exclusion import open_excluded, read_exclusion
from tok.stages.clean.grouping.verdicts import Verdicts, find_verdicts, placed_extents
from tok.stages.clean.preparing import Choosing, Cleaning, SigningPlan, plan_signing
from tok.stages.clean.removed_file import removed_file
from tok.stages.clean.report import Account, CleanResult
from tok.stages.clean.signing import Signed, sign_job, signed_already
from tok.stages.clean.spooling import spooled
from tok.stages.clean.subjects import find_subject
from tok.stages.clean.work_files import REMOVALS, Cause, delete_others
from tok.stages.clean.writing import WriteJob, WritingPlan, Written, plan_writing, write_job
from tok.stages.driver.drive import Round, Run, Stage, drive, run_jobs
from tok.storage.file_set import FileSet
from tok.storage.folders.folder import Folder
from tok.storage.places import Location

SIGNING = Round("comparing", sign_job, signed_already)
OWN_BYTES = 150_000_000  # of --memory, for Python, its libraries and the blocks that are being read
TABLE_JOB_BYTES = 100_000_000  # for each job that reads and writes Parquet
LEAST_MEMORY = 200_000_000
USUAL_SIMILARITY, USUAL_NGRAM = 0.8, 13


def clean(
    corpus: Any = None,
    *,
    out: Location = "tok-out/clean",
    dedup: str = "exact",
    similarity: float | None = None,
    exclude: Location | Sequence[Location] = (),
    exclude_field: str | Sequence[str] = (),
    ngram: int | None = None,
    min_chars: int = 0,
    max_chars: int | None = None,
    removed: Location | None = None,
    split: str | None = None,
    fraction: float = 1.0,
    seed: int = 0,
    file_size: int | str = "256MB",
    memory: int | str = "2GB",
    workers: int | None = None,
    part: str | tuple[int, int] | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
    **options: Unpack[CorpusOptions],
) -> CleanResult:
    """Filter and deduplicate a corpus, and drop what overlaps `exclude`; see docs/cleaning.md."""
    started, reporter = time.perf_counter(), Reporter(progress)
    is_one = isinstance(exclude, str | os.PathLike) or is_any_table(exclude)
    excluded: list[Any] = [exclude] if is_one else list(exclude)  # type: ignore[arg-type]
    similarity = _checked_similarity(dedup, similarity)
    _check_filters(excluded, exclude_field, ngram, min_chars, max_chars)
    room, file_bytes = _room(memory), parse_size("--file-size", file_size)
    run = Run(Scheduler.of(workers, part, ray), reporter, force)
    opened, benchmarks = open_corpus(corpus, options, split, reporter), open_excluded(excluded, reporter)
    guard = guard_of(opened, *benchmarks)
    folder = Folder(out, guard)
    guard.check_outside_input(folder.path, f"the output, {folder.shown},")
    listing = None if removed is None else removed_file(removed, guard, folder, force)

    exclusion = None
    if benchmarks:
        exclusion = read_exclusion(benchmarks, as_names(exclude_field), ngram or USUAL_NGRAM, room, reporter)
        room -= exclusion.bytes
    with spooled(opened, run.scheduler) as opened, run.scheduler.session():
        at_once, opened = _sharing_room(opened, room, run.scheduler)
        subject, opened = find_subject(opened, reporter)
        index = exclusion.index if exclusion else None
        settings = Cleaning(folder, opened.reading, subject, dedup, min_chars, max_chars, index)
        divider, choosing = (
            Divider(opened, file_bytes, run.scheduler, reporter),
            Choosing(split, fraction, seed),
        )
        plan = plan_signing(divider, settings, choosing, similarity, benchmarks, force)
        plan = replace(plan, at_once=at_once)
        (by_number,), missing = run_jobs(SIGNING, [plan], run)
        result = CleanResult(folder.shown, jobs_missing=missing)
        if not missing:
            signed = [by_number[number] for number in range(len(plan.jobs))]
            _check_signed(plan, signed, opened, run)
            verdicts = find_verdicts(plan, signed, similarity, room, reporter)
            _require_documents(verdicts, opened, choosing)
            items = exclusion.items if exclusion else ()
            account = Account(folder, signed, placed_extents(plan.jobs, signed), verdicts, items)
            result = _write(plan, account, opened, listing, run)
    return replace(
        result,
        items_too_short=exclusion.too_short if exclusion else 0,
        seconds=time.perf_counter() - started,
        warnings=reporter.warnings,
    )


def _write(
    plan: SigningPlan, account: Account, corpus: Corpus, listing: FileSet | None, run: Run
) -> CleanResult:
    manifest, writing = plan.target.manifest, plan_writing(plan, account.signed, account.verdicts)

    def fill(plan: WritingPlan, jobs: Sequence[WriteJob], written: Sequence[Written]) -> None:
        account.fill(manifest, written)

    # The driver looks a job up only once it has a record, and a job whose record holds does no work.
    stage = Stage("writing", write_job, write_job, fill)
    if missing := drive(stage, [writing], run, corpus.check_unchanged):
        return CleanResult(account.folder.shown, jobs_missing=missing, grouped=True)
    if listing is not None:
        account.list_removed(listing)
    account.warn_of_skips(run.reporter)
    signed_files = [file for job in account.signed for file in (job.facts, job.signatures)]
    delete_others(account.folder, [*signed_files, *account.verdicts.files()])
    result = replace(account.result(manifest), unchanged=manifest == plan.target.old)
    for split in dict.fromkeys(job.split for job in plan.jobs):
        if split not in result.splits:
            run.reporter.warn(f"no document of the {split} split is kept")
    return result


def _checked_similarity(dedup: str, similarity: float | None) -> float | None:
    require_choice("--dedup", dedup, ("none", "exact", "near"))
    if dedup != "near":
        require(similarity is None, "--similarity is for near duplicates", "Pass --dedup near too.")
        return None
    similarity = USUAL_SIMILARITY if similarity is None else similarity
    require(
        0.3 <= similarity <= 1,
        f"--similarity cannot be {similarity}",
        "Give a share from 0.3 to 1, such as 0.8.",
    )
    return float(similarity)


def _check_filters(
    excluded: list[Location],
    fields: str | Sequence[str],
    ngram: int | None,
    min_chars: int,
    max_chars: int | None,
) -> None:
    require(
        excluded or not (fields or ngram is not None),
        "--exclude-field and --ngram are for --exclude",
        "Name the corpus to exclude too.",
    )
    require_integer("--ngram", USUAL_NGRAM if ngram is None else ngram, 1)
    require_integer("--min-chars", min_chars, 0)
    if max_chars is not None:
        require_integer("--max-chars", max_chars, min_chars)


def _room(memory: int | str) -> int:
    """What is left for the signatures and for what is excluded."""
    size = parse_size("--memory", memory)
    require(
        size >= LEAST_MEMORY, f"--memory cannot be {memory}", f"Give {format_size(LEAST_MEMORY)} or more."
    )
    return size - OWN_BYTES


def _sharing_room(corpus: Corpus, room: int, scheduler: Scheduler) -> tuple[int | None, Corpus]:
    """Return how many jobs may be open at once, and the corpus with each one's share of memory for its columns."""
    if not any(named_format(source, corpus.reading) in ("parquet", "arrow") for source in corpus.sources):
        return None, corpus
    at_once = max(1, min(scheduler.workers or usable_cores(), room // TABLE_JOB_BYTES))
    reading = msgspec.structs.replace(corpus.reading, table_bytes=room // at_once // 4)
    return at_once, replace(corpus, reading=reading)


def _check_signed(plan: SigningPlan, signed: list[Signed], corpus: Corpus, run: Run) -> None:
    corpus.check_unchanged()
    require_fields(matches := sum((job.matches for job in signed), Matches()))
    report_matches(matches, run.reporter)
    old, now = plan.target.old, {fingerprint for job in signed for fingerprint in job.fingerprints}
    if old and not run.force and not now.issuperset(old.fingerprints):
        raise plan.target.folder.refusal("it was cleaned from other input, or its input has changed since")


def _require_documents(verdicts: Verdicts, corpus: Corpus, choosing: Choosing) -> None:
    counts = verdicts.documents
    if counts[Cause.KEPT]:
        return
    if causes := [f"{cause.name.lower()} {counts[cause]:,}" for cause in REMOVALS if counts[cause]]:
        raise TokError(
            f"no document is kept; removed: {', '.join(causes)}", "Check the conditions and the limits."
        )
    raise nothing_chosen(
        corpus, choosing.split or "train", choosing.fraction, sum(counts), counts[Cause.SKIPPED]
    )
