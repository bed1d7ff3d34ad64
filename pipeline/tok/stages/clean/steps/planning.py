"""From a run's options and its corpus to the list of steps that its jobs run."""

import contextlib
import difflib
import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.compositions import composition_of, is_within
from tok.corpus.conditions import Condition
from tok.corpus.fields import AmbiguousField, find_path, folded
from tok.corpus.formats.interface import named_format
from tok.corpus.options import DEFAULT_FIELD
from tok.corpus.reading.peeking import first_texts
from tok.corpus.selection.splits import Corpus
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.every_string import OnEveryString
from tok.stages.clean.steps.interface import CleaningStep
from tok.stages.clean.steps.matching import Matching
from tok.stages.clean.steps.table import STEPS, StepRow

WHERE = StepRow("where", "matching", ("where",))


class PlannedStep(NamedTuple):
    row: StepRow
    step: CleaningStep


@dataclass(frozen=True)
class Steps:
    """The steps of one run, in order."""

    planned: tuple[PlannedStep, ...] = ()
    hide: Callable[[str], str] = str  # takes out of a text what --redact names

    def has(self, keyword: str) -> bool:
        return any(row.keyword == keyword for row, _ in self.planned)

    @property
    def held_bytes(self) -> int:
        return sum(step.held_bytes for _, step in self.planned)

    @property
    def files(self) -> list[str]:
        return [file for _, step in self.planned for file in step.files]

    def recipe(self) -> dict[str, Any]:
        recipe: dict[str, Any] = {}
        for _, step in self.planned:
            recipe |= step.recipe() | {
                f"{keyword}_content": found for keyword, found in step.contents().items()
            }
        return recipe

    def revisions(self) -> list[object]:
        return [step.revision() for _, step in self.planned]


def build_steps(options: CleanOptions, reporter: Reporter) -> Steps:
    """Return the steps that the options turn on. Each has checked its option, and loaded what it needs."""
    planned = tuple(
        PlannedStep(
            row, importlib.import_module(f"tok.stages.clean.steps.{row.module}").build(options, reporter)
        )
        for row in STEPS
        if getattr(options, row.keyword) not in (None, (), [], {})
    )
    added = [folded(name) for _, step in planned for name in step.fields]
    for name in added:
        require(
            added.count(name) == 1, f"two steps would add the field {name!r}", "Give --classify another name."
        )
    redacting: Any = next((step for row, step in planned if row.keyword == "redact"), None)
    return Steps(planned, redacting.redacted if redacting else str)


def with_conditions(steps: Steps, corpus: Corpus, reporter: Reporter) -> tuple[Steps, Corpus]:
    """Move each --where on a field that a step adds from the corpus's reading to its place after that step."""
    reading, planned = corpus.reading, []
    left = list(reading.where)
    for row, step in steps.planned:
        own = [one for one in left if folded(one.field) in map(folded, step.fields)]
        if row.keyword == "apply" and left:
            records = _first_records(corpus)
            own = [one for one in left if records and not any(_has(one.field, record) for record in records)]
            for one in left:
                when = (
                    "after --apply, since the first records lack it"
                    if one in own
                    else "before --apply, as it is read"
                )
                reporter.note(f"--where tests {one.field!r} {when}.")
        else:
            for one in own:
                _check_operands(one, step)
        planned += [PlannedStep(row, step), *(PlannedStep(WHERE, Matching(one)) for one in own)]
        left = [one for one in left if one not in own]
    looked_up = ("url",) if steps.has("block_urls") and composition_of("url", reading.compose) else ()
    reading = msgspec.structs.replace(reading, where=tuple(left), looked_up=looked_up)
    return replace(steps, planned=tuple(planned)), replace(corpus, reading=reading)


def _check_operands(condition: Condition, step: CleaningStep) -> None:
    """Refuse to compare a field with a value that its step never gives."""
    field = next(name for name in step.fields if folded(name) == folded(condition.field))
    possible = step.values_of(field)
    for text, _ in map(msgspec.structs.astuple, condition.operands if possible else ()):
        if text not in possible:
            close = difflib.get_close_matches(text.lower(), possible)
            raise UsageError(
                f"--where: {field!r} is a label that is never {text!r}",
                f"Give one of: {some_of(list(dict.fromkeys([*close, *possible])), 10)}. "
                "For a probability from --classify, add :LABEL to the model.",
            )


def _first_records(corpus: Corpus) -> list[Any]:
    """Return the first records of the corpus, whose sources are files by now."""
    reading = msgspec.structs.replace(corpus.reading, fields=(), where=(), words=False, whole_records=True)
    records = []
    with contextlib.suppress(TokError):  # the jobs say what is wrong, and where
        for text in first_texts(replace(corpus, reading=reading))[0]:
            try:
                records.append(msgspec.json.decode(text))
            except (msgspec.DecodeError, RecursionError):
                records.append({DEFAULT_FIELD: text})
    return records


def _has(field: str, record: Any) -> bool:
    try:
        return find_path(field, record) is not None
    except AmbiguousField:
        return True


def _has_one_stored_text(corpus: Corpus) -> bool:
    """Tell whether a record's text is one field as it is stored, so that an edit of it can be written back."""
    reading = corpus.reading
    (name, *others) = reading.names
    if others or reading.whole_records or reading.words or composition_of(name, reading.compose):
        return False
    return all(named_format(source, reading) != "conll" for source in corpus.sources)  # it has the words too


def fitted_to(steps: Steps, corpus: Corpus) -> Steps:
    """Return the steps as they must run on this corpus's records, or raise if one of them cannot."""
    reading = corpus.reading
    used = [*reading.names, *(field for one in reading.compose for field in (one.name, *one.parts.fields))]
    for row, step in steps.planned:
        for name in step.fields:
            is_used = any(is_within(field, name) for field in used)
            require(
                not is_used,
                f"{row.flag} would replace the field {name!r}, which is read",
                "Use another name.",
            )
    if _has_one_stored_text(corpus):
        return steps
    planned = []
    for row, step in steps.planned:
        if step.edits_text and row.keyword != "redact":
            raise UsageError(
                f"{row.flag} edits a document, which must be one field of plain text; "
                "here it is a conversation, several fields, a list of words, or made by --compose",
                "Name one with --field. To store a composed one first, use `tok cat --compose`.",
            )
        planned.append(PlannedStep(row, OnEveryString(step) if step.edits_text else step))
    return replace(steps, planned=tuple(planned))
