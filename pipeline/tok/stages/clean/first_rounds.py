"""The rounds of `tok clean` that come before the grouping: the first, and the one that --repeated-lines adds."""

from collections.abc import Sequence
from typing import NamedTuple

from tok.corpus.fields import folded
from tok.corpus.options import DEFAULT_FIELD
from tok.corpus.reading.intake import joined, matches_of, require_fields
from tok.corpus.selection.splits import Corpus
from tok.corpus.selection.where import report_matches
from tok.stages.clean.earlier.documents import EarlierDocuments
from tok.stages.clean.earlier.folders import EarlierFolder
from tok.stages.clean.earlier_round import sign_earlier
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.preparing import SigningJobs
from tok.stages.clean.repeats.counting import find_repeats
from tok.stages.clean.repeats.job import REMOVING_LINES, prepare_removing
from tok.stages.clean.screening import SCREENING
from tok.stages.clean.signing import Signed
from tok.stages.clean.work_files import forget_finished_run
from tok.stages.driver.drive import Run, run_round
from tok.storage.folders.files import File


class FirstRounds(NamedTuple):
    """What the rounds before the grouping have left."""

    signed: list[Signed]  # by the last of them
    files: list[File]  # that any of them left
    keys: list[str]  # of all their jobs
    missing: int
    earlier: EarlierDocuments = EarlierDocuments()


def run_first_rounds(
    signing: SigningJobs,
    corpus: Corpus,
    earlier: Sequence[EarlierFolder],
    options: CleanOptions,
    room: int,
    run: Run,
) -> FirstRounds:
    if options.apply and options.force and not options.part:
        forget_finished_run(
            signing.target.folder
        )  # the user's function may read something else that has changed
    before = sign_earlier(earlier, signing, run)
    own = _sign_own(signing, corpus, options, room, run)
    return FirstRounds(
        own.signed,
        own.files + before.files,
        own.keys + before.keys,
        own.missing + before.missing,
        before.documents,
    )


def _sign_own(
    signing: SigningJobs, corpus: Corpus, options: CleanOptions, room: int, run: Run
) -> FirstRounds:
    (finished,), missing = run_round(SCREENING, [signing], run)
    signed, keys = [output.result for _, (output,) in finished], [job.key for job in signing.jobs]
    files = [file for found in signed for file in found.files()]
    if not missing:
        _check_signed(signing, signed, corpus, run)
        _note_found_field(signing, signed)
    if missing or options.repeated_lines is None:
        return FirstRounds(signed, files, keys, missing)
    hashes, folder = [found.line_hashes for found in signed if found.line_hashes], signing.target.folder
    goes = find_repeats(folder, hashes, options.repeated_lines, room, run.scheduler.cores, run.reporter)
    removing = prepare_removing(signing, signed, goes)
    (edited,), missing = run_round(REMOVING_LINES, [removing], run)
    signed = [output.result for _, (output,) in edited]
    files += [*goes, *(file for found in signed for file in found.files())]
    return FirstRounds(signed, files, keys + [job.key for job in removing.jobs], missing)


def _note_found_field(signing: SigningJobs, signed: list[Signed]) -> None:
    """Enter the text field that the readers chose, since a later stage may find several once steps have added theirs."""
    found = {name for job in signed for name in job.found_fields}
    if len(found) == 1 and not signing.settings.reading.fields:
        (name,) = found
        signing.target.manifest.found_field = "" if folded(name) == DEFAULT_FIELD else name


def _check_signed(signing: SigningJobs, signed: list[Signed], corpus: Corpus, run: Run) -> None:
    """Raise if the input changed during the first round, or if the folder holds records that it now lacks."""
    corpus.check_unchanged()
    intakes = joined(intake for job in signed for intake in job.intakes)
    require_fields(intakes)
    report_matches(matches_of(intakes), run.reporter)
    old, now = signing.target.old, {fingerprint for job in signed for fingerprint in job.fingerprints}
    if old and not run.force and not now.issuperset(old.fingerprints):
        raise signing.target.folder.refusal("it was cleaned from other input, or its input has changed since")
