"""The commands' check of a folder's raw inputs, on top of the check of its lineage that the loader makes too.

An input whose hint is as it was has not changed, and one with another size has. Any other is read again, and the
fingerprints of that reading are compared with those that the jobs took.
"""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.options import Reading
from tok.corpus.sources.cleaned import CorpusManifest, is_cleaned_name
from tok.corpus.sources.discovery import Paths, Search, find_sources, local_files, named
from tok.corpus.sources.source import Source, local_source
from tok.lineage.note import NOTE, Move
from tok.lineage.staleness import stale_reasons
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.stages.driver.origin import Origin, manifest_of, origin_of
from tok.stages.driver.provenance import checksum_of
from tok.storage.folders.notes import write_note
from tok.storage.places import Place, from_here


def warn_if_stale(folders: Iterable[Place], reporter: Reporter) -> list[str]:
    """Warn of every change above these folders, their raw inputs included, and return the warnings."""
    check = functools.cache(functools.partial(input_changes, reporter))
    reasons = list(dict.fromkeys(reason for folder in folders for reason in stale_reasons(folder, check)))
    for reason in reasons:
        reporter.warn(reason)
    return reasons


def input_changes(
    reporter: Reporter, folder: Place, move: Move, may_write: bool = True, may_read: bool = True
) -> list[str]:
    """Return what has happened to the folder's own raw inputs.

    `may_read` lets it read the files of which only the times have changed, and `may_write` note those that are the same.
    """
    origin = origin_of(folder)
    changed, touched = [], {}
    for path, hint in origin.hints.items():
        with contextlib.suppress(TokError):  # it is absent
            now = local_source(move.find(path), path)
            if now.size is not None and str(now.size) != hint.partition(":")[0]:
                changed.append(path)
            elif now.size is not None and now.hint != hint and may_read:
                touched[path] = now
    unproven = [] if origin.fingerprints is not None else list(touched)
    if touched and not unproven:
        differing = _differing(folder, origin, move, touched, reporter)
        changed += differing
        if may_write:
            unchanged = {path: now for path, now in touched.items() if path not in differing}
            _note_as_unchanged(folder, origin, unchanged)
    added, gone = _added_and_gone(origin, move)
    findings = {
        "changed": changed,
        "changed or was touched": unproven,
        "was added": added,
        "was removed": gone,
        "was edited": _edited_output(folder) if origin.stage == "clean" else [],
    }
    return [
        f"{some_of([from_here(move.find(path)) for path in paths], 3)} {what}"
        for what, paths in findings.items()
        if paths
    ]


def _edited_output(folder: Place) -> list[str]:
    """Return those files of a local cleaned corpus whose size has changed. They are plain text, and invite an edit."""
    manifest = manifest_of(folder, CorpusManifest) if isinstance(folder, Path) else None
    sizes = {f"{folder}/{file.name}": file.size for file in manifest.all_files()} if manifest else {}
    return [path for path, size in sizes.items() if os.path.isfile(path) and os.path.getsize(path) != size]


def _differing(
    folder: Place, origin: Origin, move: Move, touched: dict[str, Source], reporter: Reporter
) -> list[str]:
    """Return those of the touched files whose content is not what was read."""
    advance = reporter.step("checking inputs", sum(now.size or 0 for now in touched.values()))
    differing = {
        path
        for path in touched.keys() & origin.checksums
        if _checksum_now(touched[path]) != origin.checksums[path]
    }
    with Workers(None) as workers:
        runtime = Runtime(workers, advance)
        reread = _rereader(folder, origin, move, runtime)
        for path, fingerprints in (origin.fingerprints or {}).items():
            together = [path, *origin.partners.get(path, ())]
            if touched.keys().isdisjoint(together) or not all(
                os.path.isfile(move.find(one)) for one in together
            ):
                continue
            try:
                is_same = set(reread(list(map(move.find, together)))).issuperset(fingerprints)
            except (TokError, OSError):
                is_same = False
            if not is_same:
                differing.update(touched.keys() & together)
    return [path for path in touched if path in differing]


def _checksum_now(file: Source) -> str | None:
    with contextlib.suppress(OSError):
        return checksum_of(file.path)
    return None


def _rereader(
    folder: Place, origin: Origin, move: Move, runtime: Runtime
) -> Callable[[list[str]], Iterable[str]]:
    """Return the function that gives the fingerprints of a file, with its partners, as the folder's stage reads it."""
    if origin.stage != "import":
        return functools.partial(_text_fingerprints, origin, runtime)
    from tok.stages.importing.rereading import Rereader

    paths = [
        move.find(path) for path in origin.hints if not any(path in one for one in origin.partners.values())
    ]
    return Rereader(folder, paths, origin.reading, runtime).fingerprints


def _text_fingerprints(origin: Origin, runtime: Runtime, paths: list[str]) -> Iterator[str]:
    """Yield every fingerprint that a job could have taken: of an extent, of a stretch, or of the start of either."""
    from tok.corpus.reading.jobs import divide_into_jobs
    from tok.corpus.reading.reader import read_job

    reading = msgspec.convert(origin.reading["reading"], Reading)
    by_field = named([find_sources(Paths([Path(path)]), Search()) for path in paths])
    sources = [
        msgspec.structs.replace(first, partners=tuple(rest)) for first, *rest in zip(*by_field, strict=False)
    ]
    yield digest([])
    for job in divide_into_jobs(sources, origin.reading["shard_bytes"], reading):
        blocks = read_job(job, reading, runtime, lambda records, placed: records.digest())
        for _, of_extent in itertools.groupby(blocks, lambda block: block.extent):
            whole: list[str] = []
            for _, of_stretch in itertools.groupby(of_extent, lambda block: block.shard):
                stretch: list[str] = []
                for block in of_stretch:
                    stretch.append(block.value)
                    yield digest(stretch)
                whole += stretch
            yield digest(whole)


def _note_as_unchanged(folder: Place, origin: Origin, files: dict[str, Source]) -> None:
    """Note the files' new hints, so that they are read only once. A folder may well be read-only."""
    hints = {path: file.hint for path, file in files.items() if file.settled}
    if hints and isinstance(folder, Path) and origin_of(folder) == origin:
        with contextlib.suppress(OSError, TokError):
            write_note(folder, NOTE, msgspec.structs.replace(origin, hints=origin.hints | hints))


def _added_and_gone(origin: Origin, move: Move) -> tuple[list[str], list[str]]:
    """Return the files that have appeared where the inputs were found, and the inputs that are no longer there.

    A place that has none of its inputs left counts as absent.
    """
    added, gone = [], []
    known = {form for path in (*origin.hints, *origin.passed_over) for form in (path, move.along(path))}
    for noted in origin.searched:
        place = move.find(noted)
        try:
            found = local_files(place)
        except (TokError, OSError):
            continue
        if not known.isdisjoint(found):
            added += [
                path for path in found if path not in known and not is_cleaned_name(os.path.basename(path))
            ]
            inside = (path for path in origin.hints if path.startswith(os.path.join(noted, "")))
            gone += [
                path for path in inside if not os.path.exists(move.along(path) if place != noted else path)
            ]
    return added, gone
