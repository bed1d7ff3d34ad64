"""`tok clean`: a corpus goes in, and a folder with the records that are kept comes out.

It takes two rounds of jobs. The first runs the steps on each record and signs it. Whoever finds that round finished
groups the duplicates. The last round writes. With --repeated-lines, a count and another round come before the signing.
"""

import os
from dataclasses import replace
from typing import Any

import msgspec

from tok.base.account import Account
from tok.base.errors import TokError, require
from tok.base.keywords import takes
from tok.base.progress import Reporter
from tok.base.sizes import in_short, some_of
from tok.corpus.reading.dividing import Divider, nothing_chosen
from tok.corpus.reading.intake import require_documents
from tok.corpus.selection.splits import Corpus, guard_of, open_corpus
from tok.corpus.sources.cleaned import CorpusManifest
from tok.corpus.sources.memory.tables import is_any_table
from tok.stages.clean.earlier.folders import KeptJob, note_kept, open_earlier
from tok.stages.clean.excluding.index import Exclusion, read_exclusion
from tok.stages.clean.first_look import find_subject
from tok.stages.clean.first_rounds import FirstRounds, run_first_rounds
from tok.stages.clean.grouping.judging import find_verdicts
from tok.stages.clean.grouping.verdicts import placed_extents
from tok.stages.clean.memory import OWN_BYTES, memory_and_workers, room_beside, sharing_room
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.preparing import Cleaning, SigningJobs, prepare_signing
from tok.stages.clean.reporting.outcome import Outcome, note_inputs, removals_of
from tok.stages.clean.reporting.removed_file import removed_file
from tok.stages.clean.reporting.result import CleanResult
from tok.stages.clean.spooling import spooled
from tok.stages.clean.steps.planning import build_steps, fitted_to, with_conditions
from tok.stages.clean.work_files import Cause, delete_others, note_finished
from tok.stages.clean.writing.job import WRITING, prepare_writing
from tok.stages.driver.drive import Run, drive
from tok.stages.driver.sizing import job_bytes
from tok.storage.file_set import FileSet
from tok.storage.folders.folder import Folder
from tok.storage.guard import identities_of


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
    benchmarks = _open_excluded(excluded, reporter)
    steps = build_steps(options, reporter)
    guard = guard_of(opened, *benchmarks)
    guard = replace(guard, files={**guard.files, **identities_of(steps.files)})
    folder = Folder(options.out, guard)
    guard.check_outside_input(folder.path, f"the output, {folder.shown},")
    earlier = open_earlier(options, folder)
    listing = None if options.removed is None else removed_file(options.removed, guard, folder, run.force)

    memory, run.scheduler = memory_and_workers(options, run.scheduler)
    room = memory - OWN_BYTES  # for the signatures, and for what is excluded
    exclusion = read_exclusion(benchmarks, options, room, reporter) if benchmarks else Exclusion()
    room = room_beside(steps, room - exclusion.bytes, options)
    with spooled(opened, run.scheduler) as opened, run.scheduler.session():
        at_once, opened = sharing_room(opened, room, run.scheduler)
        conditions = opened.reading.where
        steps, opened = with_conditions(steps, opened, reporter)
        subject, opened = find_subject(opened, reporter)
        if steps.planned:  # they leave a draft, which must have all of a table's columns
            opened = replace(opened, reading=msgspec.structs.replace(opened.reading, all_columns=True))
        settings = Cleaning(
            folder,
            opened.reading,
            subject,
            options.dedup,
            options.min_chars,
            options.max_chars,
            exclusion.index,
            fitted_to(steps, opened),
        )
        file_bytes = job_bytes(
            options.file_size, opened, folder, CorpusManifest, run.force, settings.holds_gil
        )
        divider = Divider(opened, file_bytes, run.scheduler, reporter)
        signing = prepare_signing(divider, settings, options, conditions, benchmarks, exclusion, earlier, run)
        signing = replace(signing, at_once=at_once)
        first = run_first_rounds(signing, opened, earlier, options, room, run)
        signed, missing = first.signed, first.missing
        result = CleanResult(out=folder.shown, account=Account().as_dict(), jobs_missing=missing)
        if not missing:
            note_inputs(signing, signed)
            similarity, workers = options.near_similarity, run.scheduler.cores
            verdicts = find_verdicts(
                signing, signed, exclusion, first.earlier, similarity, room, workers, reporter
            )
            extents = placed_extents(signing.jobs, signed)
            outcome = Outcome(folder, signed, extents, verdicts, exclusion, first.earlier, steps.hide)
            _require_documents(outcome, opened, options)
            result = _write(signing, outcome, opened, listing, first, run)
    return replace(
        result, items_too_short=exclusion.too_short, runs_without_letters=exclusion.without_letters
    ).ending(run)


def _write(
    signing: SigningJobs,
    outcome: Outcome,
    corpus: Corpus,
    listing: FileSet | None,
    first: FirstRounds,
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
    note_kept(outcome.folder, manifest, _kept_jobs(signing, outcome))
    if signing.settings.steps.has("apply"):
        note_finished(outcome.folder)
    result = replace(outcome.result(manifest), unchanged=manifest == signing.target.old)
    if unread := manifest.account.unread:
        run.reporter.note(f"Fields that are written, but not read or compared: {some_of(list(unread), 10)}")
    if 2 * (overwritten := manifest.account.count("overwritten")) > result.kept:
        added = [name for _, step in signing.settings.steps.planned for name in step.fields]
        run.reporter.warn(
            f"{overwritten:,} of the {result.kept:,} documents had another value in a field that a step adds "
            f"({', '.join(added)}), and have lost it"
        )
    for split in dict.fromkeys(job.split for job in signing.jobs):
        if split not in result.splits:
            run.reporter.warn(f"the {split} split is empty: no document of it is kept")
    return result


def _kept_jobs(signing: SigningJobs, outcome: Outcome) -> list[KeptJob]:
    """Return each job's work files, in the order of the manifest's files, whose names begin with their split."""
    jobs = zip(signing.jobs, outcome.signed, outcome.verdicts.jobs, strict=True)
    return [
        KeptJob(verdict.kept, found.facts, found.signatures, verdict.causes)
        for _, found, verdict in sorted(jobs, key=lambda job: job[0].split)
    ]


def _excluded_corpora(options: CleanOptions) -> list[Any]:
    given: Any = options.exclude
    corpora = [given] if isinstance(given, str | os.PathLike) or is_any_table(given) else list(given)
    require(
        corpora or not (options.exclude_field or options.ngram),
        "--exclude-field and --ngram are for --exclude",
        "Name the corpus to exclude too.",
    )
    return corpora


def _open_excluded(corpora: list[Any], reporter: Reporter) -> list[Corpus]:
    if not corpora:
        return []
    from tok.stages.clean.excluding.texts import open_excluded  # and the readers of conversations with it

    return open_excluded(corpora, reporter)


def _require_documents(outcome: Outcome, corpus: Corpus, options: CleanOptions) -> None:
    counts = outcome.verdicts.documents
    if counts[Cause.KEPT]:
        return
    removed = {cause: count for cause, count in removals_of(outcome.verdicts).documents.items() if count}
    require_documents(Account.of(sum(removed.values()), 0, removed))
    lost = zip(outcome.earlier.folders, outcome.verdicts.by_earlier, strict=True)
    if holders := [one.folder.shown for one, count in lost if count]:
        raise TokError(
            f"no document is kept: all that would be are in {some_of(holders)} already",
            "Check the input. To use the same documents twice, pass --dedup none, and no --after.",
        )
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
