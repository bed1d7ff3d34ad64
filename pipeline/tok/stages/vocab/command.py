"""`tok vocab`: a corpus goes in, and a vocabulary with a report on its fit comes out.

One pass counts the words of a sample. The learner then needs only those counts, and never the text.
"""

import time
from dataclasses import replace
from typing import Any

from tok.base.errors import require
from tok.base.keywords import takes
from tok.base.progress import Reporter
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.jobs import usual_job_bytes
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.run.machine import usable_memory
from tok.run.scheduler import Scheduler, is_worth_forks
from tok.stages.driver.provenance import cleaned_parents
from tok.stages.staleness import warn_if_stale
from tok.stages.vocab.options import LearnOptions
from tok.stages.vocab.output import VocabOutput
from tok.stages.vocab.report import enough_fraction
from tok.stages.vocab.run import VocabRun
from tok.stages.vocab.sampling.counting import JOB_BYTES, Counting
from tok.stages.vocab.sampling.inputs import SampledInput, corpus_to_open, weighted_inputs
from tok.stages.vocab.sampling.sampler import Sampler
from tok.storage.folders.folder import Folder
from tok.storage.places import as_place
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.learn.table import learner_for
from tok.vocab.vocabulary import vocab_of

WORKER_BYTES = 400_000_000  # of --memory for each counting thread, whose caches take a quarter of that
MOST_WORKERS_IN_TURN = 4  # a job's own thread adds up the blocks of so many


@takes(LearnOptions)
def learn_vocab(options: LearnOptions) -> Any:
    """Learn a WordPiece or BPE vocabulary, or extend or prune an existing one, and write it only if `out` is given.

    Return a Vocab, whose `report` has the keys of `tok vocab --json`; with `per_field`, a dict of them by field.

        vocab = tok.learn_vocab("corpus/", 30_000, fraction=0.01, out="tok-out/vocab")
        print(vocab.encode("Hello, world"))
        wider = tok.learn_vocab("corpus/", extend="HuggingFaceTB/SmolLM2-135M-Instruct", add=4000)
        mixed = tok.learn_vocab(["web/", "code/"], weights=[0.7, 0.3], fraction=0.01)
    """
    started, reporter = time.perf_counter(), Reporter(options.progress)
    learner = learner_for(options.only(LearnerOptions), reporter)
    if options.as_cleaned:
        from tok.stages.vocab.as_cleaned import open_cleaned  # and the readers of conversations with it

        options, opened, readings = open_cleaned(options, reporter)
    else:
        opened, readings = open_corpus(corpus_to_open(options), options, options.split, reporter), []
    require(
        not options.curve or not any(source.once for source in opened.sources),
        "--curve reads the corpus several times, and a pipe can be read only once",
        "Write it to a file first.",
    )
    warn_if_stale([as_place(parent.path) for parent in cleaned_parents(opened)[0]], reporter)
    output = None if options.out is None else VocabOutput(options.out, opened, learner.old, options, reporter)
    folder = output.folder if output else None

    names = opened.reading.names
    fields = list(range(len(names)))
    groups = [[field] for field in fields] if options.per_field else [fields]
    scheduler, memory = Scheduler(options.workers, ray=options.ray), usable_memory()
    if "memory" in options.given:
        scheduler, memory = scheduler.at_most(options.memory_bytes // WORKER_BYTES), options.memory_bytes
    divider = divider_for_counting(opened, scheduler, reporter, folder)
    counting = Counting(opened.reading, learner, groups, options.seed, divider.in_turn, memory)
    whole = SampledInput(divider, counting, options.split)
    inputs = weighted_inputs(whole, options) if options.weights else [whole]
    if readings:
        inputs = [reading.applied_to(one) for reading, one in zip(readings, inputs, strict=True)]
    sampler = Sampler(whole, inputs)
    with scheduler.session():
        if options.fraction < 1 or options.curve:
            sampler = sampler.measured()
        run = VocabRun(sampler, Scheduler(options.workers).cores)
        skips = Skips(folder.note_path("skipped.jsonl") if folder else None)
        found = sampler.count(options.fraction, "counting words", skips)
        definitions, reports = run.learn_all(found, skips)
        points, enough = [], None
        if options.curve and learner.old is not None:
            points = run.curve_of_sizes(options.fraction)
        elif options.curve:
            points = run.curve(options.fraction, found.counts.account.kept)
            enough = enough_fraction(points)
    opened.check_unchanged()
    found.counts.account.check("the vocabulary's sample")
    reporter.before_commit()

    if output:
        for name, place in output.write(definitions, learner.recipe(), found.counts).items():
            definitions[name] = replace(definitions[name], origin=str(place.path))
            reports[name] = replace(reports[name], out=place.shown)
    of_whole_run: dict[str, Any] = {
        "seconds": time.perf_counter() - started,
        "curve": points,
        "enough_fraction": enough,
        "fields": reports if options.per_field else {},
        "warnings": reporter.warnings,
    }
    vocabs = {name: vocab_of(definitions[name], replace(reports[name], **of_whole_run)) for name in reports}
    return vocabs if options.per_field else vocabs[names[0]]


def divider_for_counting(
    corpus: Corpus, scheduler: Scheduler, reporter: Reporter, folder: Folder | None = None
) -> Divider:
    """Return the divider of the counting jobs. If they run in turn, a sample needs no pass that numbers the records."""
    # They are larger than jobs that write, since each one's words must be added to the sum.
    job_bytes = min(JOB_BYTES, 2 * usual_job_bytes(corpus.sources, corpus.reading))
    forks = scheduler.cores > MOST_WORKERS_IN_TURN and is_worth_forks([file.size for file in corpus.files])
    return Divider(
        corpus, job_bytes, scheduler, reporter, folder, in_turn=scheduler.ray is None and not forks
    )
