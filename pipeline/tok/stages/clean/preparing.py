"""Preparing `tok clean`: claim the folder, refuse what would replace other data, and list the first round's jobs.

A job's key leaves out what only the grouping needs, so a run with another --similarity reuses the signatures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from tok.base.hashing import digest
from tok.base.sizes import some_of
from tok.corpus.conditions import Condition
from tok.corpus.formats.registry import reader_of, readers_recipe
from tok.corpus.options import Reading
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.cleaned import BEGUN_NOTE, CorpusManifest
from tok.corpus.sources.source import Source, files_of
from tok.stages.clean.earlier.folders import EarlierFolder
from tok.stages.clean.excluding.index import Exclusion, ExclusionIndex
from tok.stages.clean.excluding.own_inputs import Fate, excluded_inputs
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.planning import Steps
from tok.stages.clean.subjects import ComparedText, FieldsText
from tok.stages.clean.work_files import CAUSE_NAMES, KEY_VERSION
from tok.stages.driver.drive import Run
from tok.stages.driver.jobs import CorpusJob, JobList, Target
from tok.stages.driver.provenance import begin_origin, cleaned_parents, with_corpus, with_side_inputs
from tok.stages.driver.recipes import as_stored, recipe_refusal
from tok.stages.staleness import warn_if_stale
from tok.storage.folders.folder import Folder
from tok.storage.places import as_place


@dataclass(frozen=True)
class Cleaning:
    """The settings that the jobs of `tok clean` share."""

    folder: Folder
    reading: Reading
    subject: ComparedText
    dedup: str
    min_chars: int
    max_chars: int | None
    excluded: ExclusionIndex | None
    steps: Steps

    @property
    def counts_lines(self) -> bool:
        return self.steps.has("repeated_lines")

    @property
    def holds_gil(self) -> bool:
        """Whether a step is mostly Python, so that even a small corpus needs several jobs to fill the cores."""
        return bool(self.steps.planned) or not isinstance(self.subject, FieldsText)

    def recipe(self, excluded_recipe: dict[str, Any] | None) -> dict[str, Any]:
        """Return the part of the recipe that decides the first round's work files."""
        return {
            "dedup": self.dedup,
            "min_chars": self.min_chars,
            "max_chars": self.max_chars,
            "exclude": excluded_recipe,
            **self.subject.recipe(),
            **self.steps.recipe(),
            "reading": self.reading.recipe(),
        }


@dataclass(frozen=True)
class CleanJob(CorpusJob):
    split: str
    fates: dict[int, Fate]  # of its extents whose files are excluded themselves
    has_draft: bool  # later rounds read what this job leaves, and not its input
    sample_key: int  # of the hash that chooses samples of what went, which no option changes


SigningJobs = JobList[CorpusManifest, Cleaning, CleanJob]


def prepare_signing(
    divider: Divider,
    settings: Cleaning,
    options: CleanOptions,
    conditions: tuple[Condition, ...],
    excluded: Sequence[Corpus],
    exclusion: Exclusion,
    earlier: Sequence[EarlierFolder],
    run: Run,
) -> SigningJobs:
    """Return the first round's jobs. Those of held-out splits come first, so of two duplicates theirs stays.

    `conditions` are all of --where, also those that follow a step.
    """
    corpus, folder = divider.corpus, settings.folder
    specs = {"train": options.split} if options.split else {name: name for name in reversed(corpus.splits)}
    signed_by = settings.recipe(exclusion.recipe()) | readers_recipe(corpus.sources, settings.reading)
    recipe = signed_by | {
        **({"repeated_lines": options.repeated_lines} if settings.counts_lines else {}),
        "reading": msgspec.structs.replace(settings.reading, where=conditions).recipe(),
        "similarity": options.near_similarity,
        **({"after": digest([one.key for one in earlier])} if earlier else {}),
        "split": options.split and options.split.replace(" ", ""),
        "fraction": options.fraction,
        "seed": options.seed if options.fraction < 1 else 0,
        "file_bytes": divider.shard_bytes,
    }
    names = [name for spec in specs.values() for name in divider.splits_of(spec)]
    sources = [source for name in names for source in corpus.splits[name]]
    parents, made_from = cleaned_parents(corpus)
    run.stale = warn_if_stale([as_place(parent.path) for parent in parents], run.reporter)
    inputs = [(file.name, file.size) for file in files_of(sources)]
    manifest = CorpusManifest(recipe=as_stored(recipe), inputs=inputs, made_from=made_from)
    old = folder.claim(CorpusManifest, options.force)
    if old and not options.force:
        if refusal := recipe_refusal(folder, CleanOptions, old.recipe, manifest.recipe):
            raise refusal
        folder.check_unedited(list(old.all_files()))
    folder.write_note(BEGUN_NOTE, True)

    base = digest(KEY_VERSION, CAUSE_NAMES, signed_by, settings.steps.revisions(), exclusion.key())
    divider = replace(divider, cache=folder)
    splits_of_excluded = excluded_inputs(corpus, excluded)
    jobs = []
    for split, spec in specs.items():
        chosen = divider.splits_of(spec)
        fate = Fate.ALL_GOES if "train" in chosen else Fate.STAYS_WHOLE
        fates = {source: fate for source, own in splits_of_excluded.items() if own in chosen}
        if fates:
            divider.reporter.note(f"{fate.value}: {some_of([source.shown for source in fates])}")
        reads = divider.select(spec, options.fraction, options.seed).jobs()
        jobs += [clean_job(read, split, base, fates, settings) for read in reads]
    reading = {"reading": settings.reading, "shard_bytes": divider.shard_bytes}
    origin = with_corpus(begin_origin("clean", options), corpus, reading, parents)
    origin = with_side_inputs(origin, excluded, settings.steps.files)
    origin.after = [one.as_parent() for one in earlier]
    target = Target(folder, "train", manifest, old, origin, sources=sources)
    return JobList(settings, jobs, [target], settings.reading.skip_errors)


def clean_job(
    read: ReadJob, split: str, base: str, fates: dict[Source, Fate], settings: Cleaning
) -> CleanJob:
    by_extent = {
        index: fates[extent.source] for index, extent in enumerate(read.extents) if extent.source in fates
    }
    place = digest(read.identity())
    is_slow = any(reader_of(extent.source, settings.reading).is_slow for extent in read.extents)
    key, has_draft = digest(base, place, *by_extent.items()), is_slow or bool(settings.steps.planned)
    return CleanJob.of(read, key, split, by_extent, has_draft, int(place, 16))
