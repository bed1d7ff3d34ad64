"""`tok build`: a file of sources goes in, and packed rows for each come out, with one vocabulary and a plan.

It only decides which stages to call, and with what. All steps are judged before any runs, so that a change which would
alter finished rows is refused while nothing has been touched.
"""

import time
from dataclasses import replace

from tok.base.keywords import takes
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.building.file.reading import BuildFile, read_build_file
from tok.building.options import BuildOptions
from tok.building.result import BuildResult, StepResult, UnfinishedBuild
from tok.building.running import NEEDS_FORCE, BuildRun
from tok.building.steps.cleaning import CleanStep
from tok.building.steps.judging import WOULD_DIFFER
from tok.lineage.build_record import PLAN, SOURCES, VOCAB
from tok.run.scheduler import Scheduler
from tok.storage.places import Place, as_place
from tok.storage.stores import store_at


@takes(BuildOptions)
def build(options: BuildOptions) -> BuildResult:
    """Clean, tokenize and pack each source of a TOML file, and write the plan that reads them.

    result = tok.build("tok.toml")
    loader = tok.Loader(result.plan, batch_size=8)
    """
    started, reporter = time.perf_counter(), Reporter(options.progress)
    file = read_build_file(options.path, reporter)
    typed = {keyword: value for keyword, value in options.keywords(BuildOptions).items() if value is not None}
    # Each stage has the file's workers and cluster among its own settings already, and may have others.
    own = {keyword: value for keyword, value in file.defaults.items() if keyword not in ("workers", "ray")}
    options, running = BuildOptions(**own | typed), file.defaults | typed
    out = as_place(running["out"])
    run = BuildRun(file, options, out, reporter)
    _warn_of_unlisted_inputs(run, reporter)
    gone = _note_gone_sources(file, out, reporter)

    def result_of(steps: list[StepResult]) -> BuildResult:
        result = BuildResult(
            out=str(out), plan=str(out / PLAN), steps=steps, dry_run=options.dry_run, gone=gone
        )
        return replace(result, seconds=time.perf_counter() - started, warnings=reporter.warnings)

    if options.dry_run:
        return result_of(run.foreseen())
    if not options.force and (at_stake := _at_stake(run)):
        cause = "\n  ".join(
            ["this build would change what is finished, and a run may be reading it:", *at_stake]
        )
        raise _unfinished(cause, NEEDS_FORCE, result_of(run.foreseen()))
    with Scheduler(running.get("workers"), ray=running.get("ray") if run.has_work else None).session():
        steps = run.run()
    if any(step.why == WOULD_DIFFER for step in steps):
        reporter.note(
            f"A fresh build would learn another vocabulary, so keep {out / VOCAB} with {file.path}."
        )
    if run.errors:
        raise _unfinished(*_failures(run, steps), result_of(steps))
    return result_of(steps)


def _warn_of_unlisted_inputs(run: BuildRun, reporter: Reporter) -> None:
    """Tell at once of each input that cannot be found, since its turn may be hours away."""
    for step, found in run.pending.items():
        if isinstance(step, CleanStep) and step.listing.error:
            stands = "; what was cleaned of it stands" if found.state == "fresh" else ""
            reporter.warn(f"{step.source} lacks an input{stands}: {step.listing.error}")


def _note_gone_sources(file: BuildFile, out: Place, reporter: Reporter) -> list[str]:
    names = {source.name for source in file.sources}
    gone = sorted(
        name for name in store_at(out).list(SOURCES) if name not in names and not name.startswith(".")
    )
    for name in gone:
        reporter.note(
            f"{file.path} no longer has the source {name}. {out / SOURCES / name} stays; delete it if you like."
        )
    return gone


def _at_stake(run: BuildRun) -> list[str]:
    return [f"{step.folder} ({found.cause})" for step, found in run.pending.items() if found.needs_force]


def _failures(run: BuildRun, steps: list[StepResult]) -> tuple[str, str]:
    """Return the cause and the advice of the error that ends a build in which steps have failed."""
    causes = [f"{name} failed: {error.args[0]}" for name, error in run.errors.items()]
    advice = list(dict.fromkeys(error.args[1] for error in run.errors.values()))
    failed = {name.partition("/")[0] for name in run.errors}
    waiting = list(
        dict.fromkeys(
            step.source for step in steps if step.error and step.source and step.source not in failed
        )
    )
    if any("--" in one.replace("--force", "") for one in advice):
        advice.append("In the file of a build, each flag is a key, without its dashes.")
    held_up = f" It holds up {some_of(waiting)}." if waiting else ""
    return "\n".join(causes), "\n".join(
        [*advice, f"Then build again; all that was finished is kept.{held_up}"]
    )


def _unfinished(cause: str, advice: str, result: BuildResult) -> UnfinishedBuild:
    error = UnfinishedBuild(cause, advice)
    error.result = result
    return error
