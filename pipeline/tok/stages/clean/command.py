"""`tok clean`: a corpus goes in, and a folder with the records that are kept comes out.

It takes two rounds of jobs. The first runs the steps on each record and signs it. Whoever finds that round finished
groups the duplicates. The last round writes. With --repeated-lines, a count and another round come before the signing.
"""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from tok.base.account import Account
from tok.base.errors import TokError, require
from tok.base.keywords import takes
from tok.base.sizes import format_size, in_short, some_of
from tok.corpus.formats.interface import named_format
from tok.corpus.reading.dividing import Divider, nothing_chosen
from tok.corpus.reading.intake import joined, matches_of, require_documents, require_fields
from tok.corpus.selection.splits import Corpus, guard_of, open_corpus
from tok.corpus.selection.where import report_matches
from tok.corpus.sources.cleaned import CorpusManifest
from tok.corpus.sources.memory.tables import is_any_table
from tok.run.machine import WORKER_BYTES
from tok.run.scheduler import Scheduler
from tok.stages.clean.conversations.recognizing import find_subject
from tok.stages.clean.excluding.index import Exclusion, read_exclusion
from tok.stages.clean.excluding.texts import open_excluded
from tok.stages.clean.grouping.judging import find_verdicts
from tok.stages.clean.grouping.verdicts import placed_extents
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.preparing import Cleaning, SigningJobs, prepare_signing
from tok.stages.clean.repeats.counting import find_repeats
from tok.stages.clean.repeats.job import REMOVING_LINES, prepare_removing
from tok.stages.clean.reporting.outcome import Outcome, note_inputs, removals_of
from tok.stages.clean.reporting.removed_file import removed_file
from tok.stages.clean.reporting.result import CleanResult
from tok.stages.clean.screening import SCREENING
from tok.stages.clean.signing import Signed
from tok.stages.clean.spooling import spooled
from tok.stages.clean.steps.planning import Steps, build_steps, fitted_to, with_conditions
from tok.stages.clean.work_files import Cause, delete_others, forget_finished_run, note_finished
from tok.stages.clean.writing.job import WRITING, prepare_writing
from tok.stages.driver.drive import Run, drive, run_round
from tok.stages.driver.sizing import job_bytes
from tok.storage.file_set import FileSet
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder

OWN_BYTES = 150_000_000  # of --memory, for Python, its libraries and the blocks that are being read
USUAL_MEMORY = 2_000_000_000
LEAST_WORKER_BYTES = 100_000_000  # of --memory
LEAST_ROOM = 20_000_000  # for the grouping
TABLE_JOB_BYTES = 100_000_000  # for each job that reads and writes Parquet


@takes(CleanOptions)
def clean(options: CleanOptions) -> CleanResult:
    """Filter, edit and deduplicate a corpus, and drop what overlaps `exclude`.

    result = tok.clean("crawl/", lang="en", quality="fineweb", dedup="near", exclude="benchmarks/")
    print(result.kept, result.removed)
    """
    run = Run(options)
    reporter = run.reporter
    excluded = _excluded_corpora(options)
    opened = open_corpus(options.corpus, options, options.split, reporter)
    benchmarks = open_excluded(excluded, reporter)
    steps = build_steps(options, reporter)
    guard = guard_of(opened, *benchmarks)
    folder = Folder(options.out, guard)
    guard.check_outside_input(folder.path, f"the output, {folder.shown},")
    listing = None if options.removed is None else removed_file(options.removed, guard, folder, run.force)

    memory, run.scheduler = _memory_and_workers(options, run.scheduler)
    room = memory - OWN_BYTES  # for the signatures, and for what is excluded
    exclusion = read_exclusion(benchmarks, options, room, reporter) if benchmarks else Exclusion()
    room = _room_beside(steps, room - exclusion.bytes, options)
    with spooled(opened, run.scheduler) as opened, run.scheduler.session():
        at_once, opened = _sharing_room(opened, room, run.scheduler)
        conditions = opened.reading.where
        steps, opened = with_conditions(steps, opened, reporter)
        subject, opened = find_subject(opened, reporter)
        opened = _with_all_columns(opened, steps)
        settings = Cleaning(
            folder,
            opened.reading,
            subject,
            options.dedup,
            options.min_chars,
            options.max_chars,
            exclusion.index,
            fitted_to(steps, opened.reading),
        )
        file_bytes = job_bytes(
            options.file_size, opened, folder, CorpusManifest, run.force, settings.holds_gil
        )
        divider = Divider(opened, file_bytes, run.scheduler, reporter)
        signing = prepare_signing(divider, settings, options, conditions, benchmarks, exclusion, run)
        signing = replace(signing, at_once=at_once)
        if options.apply and options.force and not options.part:
            forget_finished_run(folder)  # the user's function may read something else that has changed
        first = _sign(signing, opened, options, room, run)
        signed, missing = first.signed, first.missing
        result = CleanResult(out=folder.shown, account=Account().as_dict(), jobs_missing=missing)
        if not missing:
            note_inputs(signing, signed)
            similarity, workers = options.near_similarity, run.scheduler.cores
            verdicts = find_verdicts(signing, signed, exclusion, similarity, room, workers, reporter)
            outcome = Outcome(folder, signed, placed_extents(signing.jobs, signed), verdicts, exclusion)
            _require_documents(outcome, opened, options)
            result = _write(signing, outcome, opened, listing, first, run)
    return replace(
        result, items_too_short=exclusion.too_short, runs_without_letters=exclusion.without_letters
    ).ending(run)


class _FirstRounds(NamedTuple):
    """The rounds before the grouping."""

    signed: list[Signed]  # by the last of them
    files: list[File]  # that any of them left
    keys: list[str]  # of all their jobs
    missing: int


def _sign(signing: SigningJobs, corpus: Corpus, options: CleanOptions, room: int, run: Run) -> _FirstRounds:
    (finished,), missing = run_round(SCREENING, [signing], run)
    signed, keys = [output.result for _, (output,) in finished], [job.key for job in signing.jobs]
    files = [file for found in signed for file in found.files()]
    if not missing:
        _check_signed(signing, signed, corpus, run)
    if missing or options.repeated_lines is None:
        return _FirstRounds(signed, files, keys, missing)
    hashes, folder = [found.line_hashes for found in signed if found.line_hashes], signing.target.folder
    goes = find_repeats(folder, hashes, options.repeated_lines, room, run.scheduler.cores, run.reporter)
    removing = prepare_removing(signing, signed, goes)
    (edited,), missing = run_round(REMOVING_LINES, [removing], run)
    signed = [output.result for _, (output,) in edited]
    files += [*goes, *(file for found in signed for file in found.files())]
    return _FirstRounds(signed, files, keys + [job.key for job in removing.jobs], missing)


def _write(
    signing: SigningJobs,
    outcome: Outcome,
    corpus: Corpus,
    listing: FileSet | None,
    first: _FirstRounds,
    run: Run,
) -> CleanResult:
    """Run the last round, commit, and return the result."""
    manifest, writing = signing.target.manifest, prepare_writing(signing, outcome.signed, outcome.verdicts)
    if missing := drive(WRITING, [writing], run, outcome.fill, corpus.check_unchanged):
        return CleanResult(
            out=outcome.folder.shown, account=Account().as_dict(), jobs_missing=missing, grouped=True
        )
    if listing is not None:
        outcome.list_removed(listing)
    outcome.warn_of_skips(run.reporter)
    keys = [*first.keys, *(job.key for job in writing.jobs)]
    delete_others(outcome.folder, [*first.files, *outcome.verdicts.files()], keys)
    if signing.settings.steps.has("apply"):
        note_finished(outcome.folder)
    result = replace(outcome.result(manifest), unchanged=manifest == signing.target.old)
    if unread := manifest.account.unread:
        run.reporter.note(f"Fields that are written, but not read or compared: {some_of(list(unread), 10)}")
    for split in dict.fromkeys(job.split for job in signing.jobs):
        if split not in result.splits:
            run.reporter.warn(f"the {split} split is empty: no document of it is kept")
    return result


def _excluded_corpora(options: CleanOptions) -> list[Any]:
    given: Any = options.exclude
    corpora = [given] if isinstance(given, str | os.PathLike) or is_any_table(given) else list(given)
    require(
        corpora or not (options.exclude_field or options.ngram),
        "--exclude-field and --ngram are for --exclude",
        "Name the corpus to exclude too.",
    )
    return corpora


def _memory_and_workers(options: CleanOptions, scheduler: Scheduler) -> tuple[int, Scheduler]:
    """Fit the workers to --memory if that was given, and otherwise the memory to the workers."""
    if options.memory is None:
        return max(USUAL_MEMORY, WORKER_BYTES * scheduler.cores), scheduler
    return int(options.memory), scheduler.at_most(int(options.memory) // LEAST_WORKER_BYTES)


def _room_beside(steps: Steps, room: int, options: CleanOptions) -> int:
    """Return the memory that the steps' models and lists leave. Unless --memory was given, they come on top."""
    if options.memory is None:
        return room
    require(
        steps.held_bytes <= room - LEAST_ROOM or not steps.held_bytes,
        f"--memory is too small for the {format_size(steps.held_bytes)} that the steps' models and lists take",
        f"Give {format_size(int(options.memory) - room + steps.held_bytes + 2 * LEAST_ROOM)} or more.",
    )
    return room - steps.held_bytes


def _with_all_columns(corpus: Corpus, steps: Steps) -> Corpus:
    """Return the corpus as the first round reads it. Steps leave a draft, for which a table's other columns are needed."""
    return replace(corpus, reading=msgspec.structs.replace(corpus.reading, all_columns=bool(steps.planned)))


def _sharing_room(corpus: Corpus, room: int, scheduler: Scheduler) -> tuple[int | None, Corpus]:
    """Return how many jobs may be open at once, and the corpus with each one's share of memory for its columns."""
    if not any(named_format(source, corpus.reading) in ("parquet", "arrow") for source in corpus.sources):
        return None, corpus
    at_once = max(1, min(scheduler.cores, room // TABLE_JOB_BYTES))
    reading = msgspec.structs.replace(corpus.reading, table_bytes=room // at_once // 4)
    return at_once, replace(corpus, reading=reading)


def _check_signed(signing: SigningJobs, signed: list[Signed], corpus: Corpus, run: Run) -> None:
    """Raise if the input changed during the first round, or if the folder holds records that it now lacks."""
    corpus.check_unchanged()
    intakes = joined(intake for job in signed for intake in job.intakes)
    require_fields(intakes)
    report_matches(matches_of(intakes), run.reporter)
    old, now = signing.target.old, {fingerprint for job in signed for fingerprint in job.fingerprints}
    if old and not run.force and not now.issuperset(old.fingerprints):
        raise signing.target.folder.refusal("it was cleaned from other input, or its input has changed since")


def _require_documents(outcome: Outcome, corpus: Corpus, options: CleanOptions) -> None:
    counts = outcome.verdicts.documents
    if counts[Cause.KEPT]:
        return
    removed = {cause: count for cause, count in removals_of(outcome.verdicts).documents.items() if count}
    require_documents(Account.of(sum(removed.values()), 0, removed))
    if causes := [f"{cause} {count:,}{_a_value(outcome, cause)}" for cause, count in removed.items()]:
        raise TokError(
            f"no document is kept; removed: {', '.join(causes)}", "Check the conditions and the limits."
        )
    raise nothing_chosen(
        corpus, options.split or "train", options.fraction, sum(counts), counts[Cause.SKIPPED]
    )


def _a_value(outcome: Outcome, cause: str) -> str:
    """Return one of the values that failed, in brackets."""
    values = (sighting.value for sighting in outcome.seen.samples.get(cause, ()))
    return next((f" (such as {in_short(value)})" for value in values if value is not None), "")
