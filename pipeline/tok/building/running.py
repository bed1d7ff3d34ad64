"""Running the steps of a build in turn, and keeping its record.

A step that fails holds up only those that read its folder. The record is written after each step, so a kill loses no
more than the stage itself would.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.base.progress import Event, Reporter
from tok.base.secrets import public
from tok.building.file.phases import is_planned
from tok.building.file.reading import BuildFile
from tok.building.options import BuildOptions
from tok.building.plan import as_file, phases_of, stored_plan, write_plan
from tok.building.result import StepResult
from tok.building.steps.judging import PINNED, UP_TO_DATE, Judgement, judge
from tok.building.steps.learning import VocabStep
from tok.building.steps.listing import list_steps
from tok.building.steps.step import BuildStep
from tok.corpus.sources.source import printable
from tok.lineage.build_record import PLAN, BuildRecord, read_record, write_record
from tok.lineage.note import NOTE, Lineage, lineage_of
from tok.loader.data.phase import Phase
from tok.run.options import ClusterOptions
from tok.storage.folders.notes import write_note
from tok.storage.places import Place, absolute, absolute_path

NEEDS_FORCE = "Pass --force to redo what is stale, or give -o another folder."


class BuildRun:
    """One run of a build. Making it judges every step, and changes no data."""

    def __init__(self, file: BuildFile, options: BuildOptions, out: Place, reporter: Reporter) -> None:
        self._file, self._options, self._out, self._reporter = file, options, out, reporter
        self._stored = read_record(out) or BuildRecord(1, "build")
        self._plan = stored_plan(out)
        self.steps = list_steps(file, out, self._stored)
        self.pending: dict[BuildStep, Judgement] = {}
        for step in self.steps:
            self.pending[step] = judge(step, self.pending, reporter, may_write=not options.dry_run)
        self._packed = {
            step.source: step
            for step in self.steps
            if step.STAGE == "pack" and step.source and is_planned(step.source, file.phases)
        }
        self._results: dict[BuildStep, StepResult] = {}
        self._records = dict(self._stored.steps)
        self.errors: dict[str, TokError] = {}  # by the name of the step that failed

    def foreseen(self) -> list[StepResult]:
        """Return what each step is found to be, with none of them run."""
        steps = [_result_of(step, found) for step, found in self.pending.items()]
        return [*steps, self._plan_result(any(self.pending[step].cause for step in self._packed.values()))]

    @property
    def has_work(self) -> bool:
        return any(found.state != "fresh" for found in self.pending.values())

    def run(self) -> list[StepResult]:
        for step, found in self.pending.items():
            self._announce(step, "fresh" if found.state == "fresh" else "waiting")
        if self.has_work:
            self._write_record(is_finished=False)
        for step in self.steps:
            self._results[step] = self._take_turn(step)
        plan = self._finish_plan()
        self._write_record(is_finished=not self.errors)
        return [*self._results.values(), plan]

    def _take_turn(self, step: BuildStep) -> StepResult:
        found = self.pending[step]
        if failed := next((one for one in step.above if self._results[one].error), None):
            if found.state == "fresh":
                return _result_of(step, found)
            self._announce(step, "held up")
            return _result_of(step, found, error=f"it waits for {failed.name}")
        if any(self._results[one].ran for one in step.above) or (found.state != "fresh" and step.above):
            found = judge(step, {}, self._reporter, may_write=True)
        if found.state == "fresh":
            if isinstance(step, VocabStep):
                self._records[step.key] = step.as_pinned_record(is_of_this_sample=found.why == PINNED)
            self._announce(step, "fresh")
            return _result_of(step, found)
        started = time.perf_counter()
        try:
            self._run(step, found)
        except (TokError, OSError) as error:
            self._announce(step, "failed")
            return _result_of(step, found, error=self._note_failure(step.name, error))
        self._announce(step, "done")
        return _result_of(step, found, ran=True, seconds=time.perf_counter() - started)

    def _run(self, step: BuildStep, found: Judgement) -> None:
        options = self._options
        # This was not foreseen: a step above has given other data than it was expected to.
        if found.needs_force and not options.force:
            raise TokError(f"{step.folder} is finished, and would change: {found.why}", NEEDS_FORCE)
        self._announce(step, "running")
        if found.state != "missing":
            self._reporter.note(f"{step.name}: {found.why}")
        keywords = options.keywords(ClusterOptions)
        keywords.update(force=options.force or found.replaces, progress=self._relay_for(step))
        try:
            step.run(keywords)
        finally:
            step.look_again()
        step.record = self._records[step.key] = step.as_record()
        self._write_record(is_finished=False)

    def _note_failure(self, name: str, error: TokError | OSError) -> str:
        if isinstance(error, OSError):
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            error = TokError(cause, "Mend that, and run the same command again.")
        self.errors[name] = error
        self._reporter.note(f"{name} has failed: {error.args[0]}")
        return str(error.args[0])

    def _announce(self, step: BuildStep, text: str) -> None:
        self._reporter.pass_on(Event("step", text, source=step.source, stage=step.STAGE))

    def _relay_for(self, step: BuildStep) -> Callable[[Event], None]:
        def relay(event: Event) -> None:
            text = f"{step.name}: {event.text}" if event.kind in ("note", "warning") else event.text
            self._reporter.pass_on(replace(event, text=text, source=step.source, stage=step.STAGE))

        return relay

    def _plan_result(self, may_rows_change: bool) -> StepResult:
        state, why = "fresh", UP_TO_DATE
        are_rows_known = not may_rows_change and all(step.manifest for step in self._packed.values())
        if self._plan is None:
            state, why = "missing", "it is missing"
        elif (self._file.phases or are_rows_known) and self._plan != as_file(self._phases()):
            state = "stale"
            why = "the phases have changed" if self._file.phases else "it has other rows to read"
        elif may_rows_change:
            state, why = "stale", "its rows may change"
        return StepResult(
            source=None, stage="plan", ran=False, why=why, state=state, out=str(self._out / PLAN)
        )

    def _phases(self) -> list[Phase]:
        return phases_of(self._file.phases, self._packed)

    def _finish_plan(self) -> StepResult:
        if failed := next((step for step in self._packed.values() if self._results[step].error), None):
            return replace(self._plan_result(True), error=f"it waits for {failed.name}")
        result = self._plan_result(False)
        has_new_rows = any(self._results[step].ran for step in self._packed.values())
        if result.state == "fresh" and not has_new_rows and self._stored.is_finished:
            return result
        try:
            write_plan(self._out, self._phases(), self._reporter)
        except (TokError, OSError) as error:
            return replace(result, error=self._note_failure("plan", error))
        return replace(result, ran=result.state != "fresh")

    def _note_file(self) -> None:
        """Note the build's file, so that a folder which becomes stale can name the command that mends it."""
        lineage = Lineage(str(absolute(self._out)), "build", [printable(absolute_path(self._file.path))])
        if lineage != lineage_of(self._out):
            write_note(self._out, NOTE, lineage)

    def _write_record(self, is_finished: bool) -> None:
        sources = [source.name for source in self._file.sources]
        recipe = msgspec.to_builtins(self._file.recipe)
        record = BuildRecord(1, "build", is_finished, sources, recipe, dict(sorted(self._records.items())))
        if record != self._stored:
            write_record(self._out, record)
            self._note_file()
            self._stored = record


def _result_of(step: BuildStep, found: Judgement, ran: bool = False, **fields: Any) -> StepResult:
    has_account = step.manifest is not None and (ran or found.state == "fresh")
    return StepResult(
        source=step.source,
        stage=step.STAGE,
        ran=ran,
        why=public(found.why),
        state=found.state,
        out=str(step.folder),
        needs_force=found.needs_force,
        account=step.manifest.account.as_dict() if has_account else None,
        **fields,
    )
