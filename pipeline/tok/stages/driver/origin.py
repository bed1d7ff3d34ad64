"""Where a folder came from on this machine: the absolute paths of its inputs, its vocabulary and its shards.

A manifest must be the same on every machine, so these are kept in a note. The note gives `tok shard` its default
corpus, and shows when an earlier stage has changed since the folder was made.
"""

import glob
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from tok.base.errors import TokError
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import KEYWORDS, Corpus
from tok.corpus.sources.discovery import Paths, as_paths
from tok.corpus.sources.source import current_hint
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Manifest, peek, read_manifest
from tok.storage.folders.notes import read_note
from tok.storage.places import Location, Place, absolute_path, are_in_one_store, as_place, is_url, local_path
from tok.tokens.packed.manifest import PackedManifest
from tok.tokens.shards.manifest import ShardsManifest
from tok.vocab.folder import PerFieldManifest, VocabManifest
from tok.vocab.vocabulary import Vocab, definition_of

NOTE = "origin.json"
M = TypeVar("M", bound=Manifest)


class Origin(msgspec.Struct, omit_defaults=True):
    """The note of what one folder was made from. Each stage fills the fields that apply to it."""

    arguments: dict[str, Any] | None = None  # "input" and the reading options, with absolute paths
    hints: dict[str, str] = {}  # of the local inputs
    vocabs: dict[str, str] = {}  # a vocabulary's folder -> the checksum of its tokenizer.json
    hub_models: list[str] = []  # owner/name@commit, for each vocabulary that came from the hub
    shards: list[tuple[str, str]] = []  # folder and fingerprint
    split: str | None = None  # "all", where the files' names gave no clear splits
    split_of: str | None = None  # the folder beside it that it was made with, as one of its other splits


def origin_of(folder: Place) -> Origin:
    return read_note(folder, NOTE, Origin) or Origin()


def note_origin(folder: Folder, origin: Origin) -> None:
    try:
        if origin != read_note(folder.path, NOTE, Origin):
            folder.write_note(NOTE, origin)
    except UnicodeEncodeError:  # a path that JSON cannot hold costs only the hints
        folder.write_note(NOTE, Origin())


def origin_of_shards(corpus: Corpus, vocabs: list[Vocab], arguments: dict[str, Any] | None = None) -> Origin:
    """Return the origin of a folder that is made from this corpus with these vocabularies."""
    files = (file for source in corpus.sources for file in source.files)
    checksums = {definition_of(vocab).origin: vocab.checksum for vocab in vocabs}
    return Origin(
        arguments=arguments,
        hints={file.path: file.hint for file in files if file.hint and not file.is_remote},
        vocabs={place: checksum for place, checksum in checksums.items() if place},
        hub_models=sorted({definition_of(vocab).hub_model for vocab in vocabs} - {""}),
    )


def corpus_arguments(inputs: Any, options: CorpusOptions, corpus: Corpus) -> dict[str, Any] | None:
    """Return the arguments that name the same corpus from any working folder.

    There are none for a pipe, for texts in memory, or for a URL with a secret in it.
    """
    if any(file.size is None for source in corpus.sources for file in source.files):
        return None
    if any(url.secret for url in corpus.search.urls):
        return None
    fields = as_names(options.field)
    paired = any("=" in field for field in fields)

    def absolute(argument: Any) -> str:
        name, equals, path = os.fspath(argument).partition("=") if paired else ("", "", os.fspath(argument))
        if not is_url(path):
            path = local_path(path)
            here = os.getcwd() if os.path.lexists(path) else glob.escape(os.getcwd())
            path = absolute_path(os.path.join(here, path))
        return f"{name}{equals}{path}"

    arguments: dict[str, Any] = {
        **options.keywords(CorpusOptions),
        "input": inputs,
        "field": [absolute(f) if paired else f for f in fields],
    }
    for key in ("input", "validation", "test"):
        arguments[key] = [absolute(path) for path in as_paths(arguments.get(key)) or arguments.get(key) or ()]
    return arguments


def _folder_of(vocab: Any) -> Place | None:
    """Return where a vocabulary lies, if anywhere. It may be given as a path, loaded, or by field."""
    if isinstance(vocab, Mapping):
        vocab = next(iter(vocab.values()), None)
    place = definition_of(vocab).origin if isinstance(vocab, Vocab) else vocab
    return as_place(place) if place else None


def was_learned(vocab: Any) -> bool:
    """Return whether `tok vocab` learned this vocabulary from a corpus, which may be gone by now."""
    place = _folder_of(vocab)
    if place is None:
        return False
    manifest = manifest_of(place, VocabManifest)
    return "inputs" in manifest.recipe if manifest else manifest_of(place, PerFieldManifest) is not None


def recipe_of_vocab(folder: Place, checksum: str) -> dict[str, Any] | None:
    """Return a vocabulary's recipe, or None unless `tok vocab` learned this very one into that folder."""
    manifest = manifest_of(folder, VocabManifest)
    if manifest and "inputs" in manifest.recipe and any(file.checksum == checksum for file in manifest.files):
        return manifest.recipe
    return None


def corpus_of_vocab(vocab: Any) -> dict[str, Any] | None:
    """Return the keywords that name the whole corpus that a vocabulary was sampled from, if it is still there."""
    place = _folder_of(vocab)
    found = corpus_of(place) if was_learned(vocab) else None
    if place is None or found is None:
        return None
    inputs, reading = found
    return {"corpus": inputs, "split": origin_of(place).split, **reading}


def corpus_of(folder: Place | None) -> tuple[Paths, dict[str, Any]] | None:
    """Return the inputs that a folder was made from and the keywords to read them with, if they are still there."""
    arguments = origin_of(folder).arguments if folder else None
    if not arguments:
        return None
    paired = [field for field in arguments["field"] if "=" in field]
    for path in (*arguments["input"], *paired, *arguments["validation"], *arguments["test"]):
        path = path.split("=", 1)[-1] if paired else path
        if not is_url(path) and not os.path.exists(path) and not glob.glob(path, recursive=True):
            return None
    options = arguments | {key: Paths(arguments[key]) for key in ("validation", "test")}
    return Paths(options.pop("input")), options


def noted_place(folder: Place, noted: str) -> Place | None:
    """Return the place that a folder's note names, or None if following it would send a request to another store."""
    place = as_place(noted)
    return place if are_in_one_store(folder, place) else None


def stale_reasons(folder: Place) -> list[str]:
    """Return the reasons why a folder no longer follows from the stages before it."""
    origin, shown = origin_of(folder), _shown(folder)
    left_behind = _left_behind(folder)
    reasons = [left_behind] if left_behind else []
    changed = [_shown(path) for path, hint in origin.hints.items() if current_hint(path) not in (None, hint)]
    if changed:
        reasons.append(
            f"{shown} may be stale: {some_of(changed, 3)} changed or was touched since it was read"
        )
    for path, checksum in origin.vocabs.items():
        place = noted_place(folder, path)
        vocab = place and manifest_of(place, VocabManifest)
        if vocab and not any(file.checksum == checksum for file in vocab.files):
            reasons.append(
                f"{shown} is stale: {_shown(path)} now holds another vocabulary; run `tok shard --force`"
            )
    for path, fingerprint in origin.shards:
        place = noted_place(folder, path)
        now = place and _fingerprint(place)
        if place and now == fingerprint:
            reasons += stale_reasons(place)
        elif now:
            reasons.append(f"{shown} is stale: {_shown(path)} was rebuilt since; run `tok pack --force`")
    return reasons


def _left_behind(folder: Place) -> str | None:
    """Return a warning if the folder is a split that its main folder no longer lists."""
    name = origin_of(folder).split_of
    if name is None:
        return None
    place = folder.absolute().with_name(name)
    main = manifest_of(place, ShardsManifest) or manifest_of(place, PackedManifest)
    if main is None or _fingerprint(folder) in (None, *main.siblings.values()):
        return None
    return f"{_shown(folder)} is left from an earlier run, and {name} may now hold its documents; delete it"


def warn_of_left_splits(folder: Folder, made: Iterable[Folder], reporter: Reporter) -> None:
    """Warn of splits that this run did not make: an old validation split may hold what is now in train."""
    others = {folder.sibling(name).path for name in KEYWORDS} - {sibling.path for sibling in made}
    for sibling in sorted(others, key=str):
        if origin_of(sibling).split_of == folder.path.name and (reason := _left_behind(sibling)):
            reporter.warn(reason)


def _shown(path: Location) -> str:
    if is_url(path):
        return str(as_place(path))
    return os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), ""))


def _fingerprint(folder: Place) -> str | None:
    try:
        found = peek(folder)
    except TokError:
        return None
    return found.fingerprint if found else None


def manifest_of(folder: Place, kind: type[M]) -> M | None:
    """Return a folder's manifest, or None unless it has a readable one of that kind."""
    try:
        manifest, _ = read_manifest(folder, kind)
    except TokError:
        return None
    return manifest
