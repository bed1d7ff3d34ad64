"""`tok vocab`: check the options, count the words of a sample, learn from them, and write the result."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import msgspec

from tok.base.errors import require
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.splits import Corpus, guard_of, open_corpus
from tok.run.scheduler import Scheduler
from tok.run.workers import usable_cores
from tok.stages.driver.origin import Origin, corpus_arguments
from tok.stages.vocab.counting import JOB_BYTES, Counting
from tok.stages.vocab.output import Provenance, VocabOutput
from tok.stages.vocab.report import CurvePoint, enough_fraction
from tok.stages.vocab.run import VocabRun
from tok.stages.vocab.sampled import sampled_by
from tok.storage.folders.folder import Folder
from tok.vocab.learn.learner import USUAL_WORD_LENGTH, Learner, LearnerOptions
from tok.vocab.learn.table import learner_for
from tok.vocab.roles import given_roles
from tok.vocab.vocabulary import Vocab, with_report

WORKER_BYTES = 400_000_000  # of --memory for each counting thread, whose caches take a quarter of that


def learn_vocab(
    corpus: Any = None,
    size: int = 30_000,
    *,
    model: str = "wordpiece",
    pattern: str | None = None,
    out: str | os.PathLike[str] | None = None,
    split: str = "train",
    fraction: float = 1.0,
    seed: int = 0,
    reserved_tokens: Sequence[str] = (),
    pad: str | None = None,
    unk: str | None = None,
    bos: str | None = None,
    eos: str | None = None,
    mask: str | None = None,
    extra_ids: int = 0,
    cased: bool = False,
    strip_accents: bool | None = None,
    min_count: int = 1,
    max_word_length: int = USUAL_WORD_LENGTH,
    max_alphabet: int | None = None,
    memory: int | str = "2GB",
    per_field: bool = False,
    curve: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
    **options: Unpack[CorpusOptions],
) -> Any:
    """Learn a vocabulary of the `model` "wordpiece" or "bpe", and write it only if given `out`.

    Returns a Vocab, whose `report` has the keys of `tok vocab --json`; with `per_field`, a dict of them.
    """
    started, reporter = time.perf_counter(), Reporter(progress)
    asked = LearnerOptions(
        size=size,
        reserved=as_names(reserved_tokens),
        names=given_roles({"pad": pad, "unk": unk, "bos": bos, "eos": eos, "mask": mask}),
        extra_ids=extra_ids,
        min_count=min_count,
        memory_bytes=parse_size("--memory", memory),
        pattern=pattern,
        cased=cased,
        strip_accents=strip_accents,
        max_word_length=max_word_length,
        max_alphabet=max_alphabet,
    )
    learner = learner_for(model, asked)
    opened = open_corpus(corpus, options, split, reporter)
    if curve:
        _check_curve(opened, per_field)
    output = None if out is None else VocabOutput(Folder(out, guard_of(opened)), per_field, force, reporter)
    folder = output.folder if output else None

    names = opened.reading.names
    fields = list(range(len(names)))
    counting = Counting(
        opened.reading, learner, [[field] for field in fields] if per_field else [fields], seed
    )
    scheduler = _scheduler(workers, ray, asked.memory_bytes)
    divider = Divider(opened, JOB_BYTES, scheduler, reporter, folder, in_turn=ray is None)
    run = VocabRun(divider, counting, split)
    with scheduler.session():
        skips = Skips(folder.note_path("skipped.jsonl") if folder else None)
        found = run.count(fraction, "counting words", skips)
        by_field = dict(zip(names, run.learn_all(found, skips), strict=False))
        points = run.curve(fraction, found.counts.documents) if curve else []
    opened.check_unchanged()
    reporter.before_commit()

    if output:
        provenance = Provenance(
            _recipe(opened, learner, split, fraction, seed),
            Origin(corpus_arguments(corpus, options, opened), split="all" if opened.unclear else None),
            sampled_by(found.selection, found.counts.extent_records, opened.reading),
        )
        by_field = output.write(by_field, provenance)
    by_field = _with_whole_report(by_field, per_field, points, time.perf_counter() - started, reporter)
    return by_field if per_field else by_field[names[0]]


def _check_curve(corpus: Corpus, per_field: bool) -> None:
    require(not per_field, "--curve does not combine with --per-field", "Run it for one --field at a time.")
    require(
        not any(source.once for source in corpus.sources),
        "--curve reads the corpus several times, and a pipe can be read only once",
        "Write it to a file first.",
    )


def _scheduler(workers: int | None, ray: str | None, memory_bytes: int) -> Scheduler:
    if ray is not None:
        return Scheduler(workers, ray=ray)
    affordable = max(1, memory_bytes // WORKER_BYTES)
    return Scheduler(min(usable_cores() if workers is None else workers, affordable))


def _recipe(corpus: Corpus, learner: Learner, split: str, fraction: float, seed: int) -> dict[str, Any]:
    return {
        "inputs": [(file.name, file.size) for source in corpus.sources for file in source.files],
        "reading": msgspec.to_builtins(corpus.reading.recipe()),
        "split": split,
        "fraction": fraction,
        "seed": seed,
        **learner.recipe(),
    }


def _with_whole_report(
    by_field: dict[str, Vocab], per_field: bool, curve: list[CurvePoint], seconds: float, reporter: Reporter
) -> dict[str, Vocab]:
    """Adds to each report what concerns the whole run."""
    fields = {name: vocab.report for name, vocab in by_field.items()} if per_field else {}
    finished = {}
    for name, vocab in by_field.items():
        report = replace(
            vocab.report,
            seconds=seconds,
            curve=curve,
            enough_fraction=enough_fraction(curve),
            fields=fields,
            warnings=reporter.warnings,
        )
        finished[name] = with_report(vocab, report)
    return finished
