"""Whether a step must run, why, and whether its data may then differ.

The same judgement is made twice: for all steps before any work, and for each one when its turn comes. A step above it
may by then have given the same data again, and so it need not run after all.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.building.steps.cleaning import CleanStep
from tok.building.steps.learning import SAMPLE, VocabStep
from tok.building.steps.step import BuildStep, Doubts
from tok.storage.folders.manifest import Manifest, read_manifest
from tok.storage.folders.notes import DAMAGED, is_noted_as_damaged, note_names
from tok.storage.places import Place, sibling
from tok.storage.stores import store_at

StepState = Literal["fresh", "missing", "stale", "damaged", "unchecked"]
UP_TO_DATE = "it is up to date"
PINNED = "it is pinned"
WOULD_DIFFER = f"{PINNED}, but a fresh build would learn another"


class Judgement(NamedTuple):
    state: StepState
    why: str
    # If its data may differ once it has run: the first change above it, with that step's name.
    cause: str = ""
    replaces: bool = False  # its stage would refuse to run without `force`
    needs_force: bool = False  # something would be lost that only the user may give up


def judge(
    step: BuildStep, pending: Mapping[BuildStep, Judgement], reporter: Reporter, may_write: bool
) -> Judgement:
    """Return the judgement on a step. `pending` has those on the steps before it that have yet to run."""
    changing = next((one for one in step.above if one in pending and pending[one].cause), None)
    if step.manifest is None and step.fault:
        return _stale(step, [step.fault])
    if isinstance(step, VocabStep) and step.manifest is not None:
        return _judge_vocab(step, is_sample_changing=changing is not None)
    doubts = Doubts() if step.manifest is None else step.doubts(reporter, may_write)
    if isinstance(step, CleanStep) and step.manifest is not None and (edited := _edited(step)):
        return _stale(step, [f"{edited} was edited"])._replace(needs_force=True)
    changes, unproven, is_recipe_other = _differences(step, doubts, changing is not None)
    if changes:
        return _stale(step, changes + unproven)
    if changing is not None:
        return _stale(step, [f"{changing.name} may change"])._replace(cause=pending[changing].cause)
    if step.manifest is None:
        return Judgement("missing", "it is missing", "" if step.record else f"{step.name} is new")
    if step.record is None:
        return Judgement("unchecked", "no build has recorded it")
    if damage := _damage(step.folder, step.manifest):
        return Judgement("damaged", damage, replaces=is_recipe_other)
    if unproven:
        return Judgement("unchecked", "; ".join(unproven), replaces=is_recipe_other)
    return Judgement("fresh", UP_TO_DATE)


def _stale(step: BuildStep, reasons: list[str]) -> Judgement:
    why, is_there = "; ".join(reasons), step.manifest is not None or bool(step.fault)
    if not is_there:
        cause = f"{step.name}: {why}" if step.record else f"{step.name} is new"
        return Judgement("missing", "it is missing", cause, replaces=step.record is not None)
    return Judgement("stale", why, f"{step.name}: {why}", replaces=True, needs_force=step.IS_PRECIOUS)


def _differences(
    step: BuildStep, doubts: Doubts, is_above_changing: bool
) -> tuple[list[str], list[str], bool]:
    """Return what may change the step's data, what is only to be checked, and whether even that needs `force`."""
    changes, unproven = list(doubts.changes), list(doubts.unproven)
    record, is_recipe_other = step.record, False
    if record is None:
        return changes, unproven, False
    for keyword, difference in step.changed_settings().items():
        (unproven if keyword in step.HARMLESS else changes).append(difference)
    if step.manifest is not None and step.identity != record.identity:
        changes.append("it is not what the last build left there")
    for name, basis in step.bases().items():
        is_told = doubts.changes if name == "input" else is_above_changing
        if basis.digest is None or basis.digest == record.made_from.get(name, basis.digest) or is_told:
            continue
        if name == "earlier" and isinstance(step, CleanStep) and step.has_only_lost_idle_sources():
            unproven.append("a source before it is gone, to which it had lost nothing")
            is_recipe_other = True
        else:
            changes.append(basis.if_other)
    return changes, unproven, is_recipe_other


def _judge_vocab(step: VocabStep, is_sample_changing: bool) -> Judgement:
    """Return the judgement on a vocabulary that exists, which only its own settings can make stale."""
    record = step.record
    if record is not None and record.identity == step.identity:
        changes = [why for keyword, why in step.changed_settings().items() if keyword not in step.HARMLESS]
        is_same = step.bases()[SAMPLE].digest == record.made_from.get(SAMPLE, "")
    else:
        difference = step.difference_of_recipe()
        changes, is_same = [difference] if difference else [], step.is_of_these_sources()
    if damage := _damage(step.folder, step.manifest):
        changes.append(damage)
    if changes:
        return _stale(step, changes)
    return Judgement("fresh", PINNED if is_same and not is_sample_changing else WOULD_DIFFER)


def _edited(step: CleanStep) -> str | None:
    """Return a cleaned file that has another size. They are plain text, and a user may have meant it."""
    files = list(step.manifest.all_files())
    entries = store_at(step.folder).entries(file.name for file in files)
    return next(
        (file.name for file, entry in zip(files, entries, strict=True) if entry and entry.size != file.size),
        None,
    )


def _damage(folder: Place, manifest: Manifest) -> str | None:
    """Return what is wrong with a folder or its other splits, as far as sizes and the notes of `tok verify` show."""
    files = list(manifest.all_files())
    has_notes = any(name.startswith(DAMAGED) for name in note_names(folder))
    for file, entry in zip(files, store_at(folder).entries(file.name for file in files), strict=True):
        if entry is None:
            return f"{folder.name}/{file.name} is missing"
        if entry.size != file.size or (has_notes and is_noted_as_damaged(folder, file.name)):
            return f"{folder.name}/{file.name} is damaged"
    for split, listed in manifest.listed_siblings().items():
        beside = sibling(folder, split)
        try:
            other, fingerprint = read_manifest(beside, type(manifest))
        except TokError:
            return f"{beside.name} is missing or damaged"
        if damage := (
            _damage(beside, other) if fingerprint == listed else f"{beside.name} was rebuilt on its own"
        ):
            return damage
    return None
