"""Whether the raw files that a step has read are as they were.

The build keeps each file's hint in a note of its own, so the usual answer takes one listing, even for a URL or after a
folder's .tok/ was deleted. Where a hint differs, the folder's origin may show by content that the file does not.
"""

from collections.abc import Iterable

from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.building.steps.step import BuildStep, Doubts
from tok.corpus.sources.source import Source, current_hint
from tok.lineage.note import Move
from tok.stages.driver.origin import origin_of
from tok.stages.staleness import input_changes
from tok.storage.folders.notes import read_note, write_note
from tok.storage.places import from_here, is_url

FileHints = dict[str, str]  # by path; empty where only the content can tell


def hints_of(files: Iterable[Source]) -> FileHints:
    stored = (file.archive or file for file in files)
    return {file.path: file.hint if file.settled or not file.is_remote else "" for file in stored}


def note_hints(step: BuildStep, listed: FileHints) -> None:
    """Note the files that were listed before the step ran, and the others that its stage has read, such as a model."""
    origin = origin_of(step.folder)
    move = Move.of(step.folder, origin)
    others = {move.find(path): origin.hints[path] for path in origin.checksums}
    others = {path: hint for path, hint in others.items() if path not in listed}
    write_note(step.out, _note_of(step), (listed, others))


def _note_of(step: BuildStep) -> str:
    return f"hints-{step.source}-{step.STAGE}.json"


def doubts_of_files(step: BuildStep, listed: FileHints | None, reporter: Reporter, may_write: bool) -> Doubts:
    """Return what has become of a finished step's files. `listed` has those that it would read now, if any are there."""
    noted = read_note(step.out, _note_of(step), tuple[FileHints, FileHints])
    before, others = noted or ({}, {})
    touched = [path for path, hint in (listed or {}).items() if not hint or hint != before.get(path)]
    touched += [path for path, hint in others.items() if current_hint(path) not in (hint, None)]
    if noted and not touched and listed is not None and listed.keys() == before.keys():
        return Doubts()
    origin = origin_of(step.folder)
    move = Move.of(step.folder, origin)
    changes = input_changes(reporter, step.folder, move, may_write)
    if listed is not None and (remote := _remote_changes(before, listed)):
        changes += remote
    if changes:
        return Doubts(changes)
    compared = {move.find(path) for path in origin.hints}
    if unproven := [from_here(path) for path in touched if path not in compared]:
        return Doubts(unproven=[f"{some_of(unproven, 3)} may have changed"])
    if may_write and listed is not None:
        note_hints(step, listed)
    return Doubts()


def _remote_changes(before: FileHints, now: FileHints) -> list[str]:
    """Return what has happened behind the URLs, unless all of them are new, as those of a mirror are."""
    before, now = ({path: hint for path, hint in hints.items() if is_url(path)} for hints in (before, now))
    if before.keys().isdisjoint(now):
        return []
    findings = {
        "changed": [path for path, hint in now.items() if hint and before.get(path, hint) not in ("", hint)],
        "was added": [path for path in now if path not in before],
        "was removed": [path for path in before if path not in now],
    }
    return [f"{some_of(paths, 3)} {what}" for what, paths in findings.items() if paths]
