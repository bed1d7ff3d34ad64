"""Getting the signatures of each earlier folder: from its own run's work files, or else by signing its records again.

Those files are missing if its .tok/ was deleted, and are of no use if its run looked for fewer kinds of duplicates.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.jobs import usual_job_bytes
from tok.stages.clean.earlier.documents import EarlierDocuments, EarlierJob
from tok.stages.clean.earlier.folders import EarlierFolder, KeptJob
from tok.stages.clean.preparing import Cleaning, SigningJobs, clean_job
from tok.stages.clean.reopening import reopen
from tok.stages.clean.screening import SCREENING
from tok.stages.clean.steps.planning import Steps
from tok.stages.clean.work_files import CAUSE_NAMES, KEY_VERSION
from tok.stages.driver.drive import Run, run_round
from tok.storage.folders.files import File


class SignedEarlier(NamedTuple):
    documents: EarlierDocuments
    files: list[File]  # that this run has left in its own folder
    keys: list[str]  # of the jobs that made those
    missing: int


def sign_earlier(folders: Sequence[EarlierFolder], signing: SigningJobs, run: Run) -> SignedEarlier:
    jobs, files, keys, missing = list[EarlierJob](), list[File](), list[str](), 0
    for earlier in folders:
        if (kept := earlier.kept_jobs(signing.settings.dedup)) is not None:
            jobs += [EarlierJob(earlier.folder, work) for work in kept]
            continue
        run.reporter.note(
            f"{earlier.folder.shown} has kept no signatures for --dedup {signing.settings.dedup}, "
            "so its documents are read."
        )
        again = _jobs_of(earlier, signing, run)
        (finished,), still_missing = run_round(SCREENING, [again], run)
        signed = [output.result for _, (output,) in finished]
        if not still_missing and sum(found.candidates for found in signed) != earlier.manifest.kept:
            raise TokError(
                f"{earlier.folder.shown} does not hold the {earlier.manifest.kept:,} documents that its manifest lists",
                "Run `tok verify` on it.",
            )
        for found in signed:
            jobs.append(
                EarlierJob(signing.target.folder, KeptJob(found.candidates, found.facts, found.signatures))
            )
            files += found.files()
        keys += [job.key for job in again.jobs]
        missing += still_missing
    return SignedEarlier(EarlierDocuments(folders, jobs), files, keys, missing)


def _jobs_of(earlier: EarlierFolder, signing: SigningJobs, run: Run) -> SigningJobs:
    """Return jobs of the first round that sign an earlier folder's records, and drop none."""
    subject, corpus = reopen(earlier.folder.path, earlier.manifest)
    own = signing.settings
    settings = Cleaning(own.folder, corpus.reading, subject, own.dedup, 0, None, None, Steps())
    job_bytes = usual_job_bytes(corpus.sources, corpus.reading, settings.holds_gil)
    reads = Divider(corpus, job_bytes, run.scheduler, run.reporter).select("train", 1.0, 0).jobs()
    base = digest(KEY_VERSION, CAUSE_NAMES, "earlier", settings.recipe(None))
    jobs = [clean_job(read, "train", base, {}, settings) for read in reads]
    return replace(signing, settings=settings, jobs=jobs, skip_errors=False)
