"""Where a folder came from on this machine: its lineage, and the absolute paths of its raw inputs.

Both are kept in one note. It gives `tok shard` its default corpus, and shows when an input has changed since the
folder was made.
"""

# ruff: noqa: RUF012 - msgspec copies an empty default

import glob
import os
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from tok.base.errors import TokError
from tok.base.options import as_names
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.discovery import Paths, as_paths
from tok.lineage.note import NOTE, Lineage
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Manifest, read_manifest
from tok.storage.folders.notes import read_note
from tok.storage.places import Place, absolute_path, as_place, is_url, local_path
from tok.vocab.folder import PerFieldManifest, VocabManifest
from tok.vocab.vocabulary import Vocab, definition_of

M = TypeVar("M", bound=Manifest)


class Origin(Lineage, omit_defaults=True):
    """The note of what one folder was made from. Each stage fills the fields that apply to it."""

    arguments: dict[str, Any] | None = None  # "input" and the reading options, with absolute paths
    hub_models: list[str] = []  # owner/name@commit, for each vocabulary that came from the hub
    versions: dict[str, str] = {}  # of tok, and of the libraries whose results it holds
    split: str | None = None  # "all", where the files' names gave no clear splits
    # The rest is of the raw inputs on a local disk, by path.
    hints: dict[str, str] = {}
    fingerprints: dict[str, list[str]] | None = None  # of what the jobs read
    partners: dict[str, list[str]] = {}  # the files that were read together with one
    checksums: dict[str, str] = {}  # of the files that no job read, such as the excluded ones
    reading: dict[str, Any] = {}  # the settings under which the fingerprints were taken
    searched: list[str] = []  # the folders and patterns in which the inputs were found
    passed_over: list[str] = []  # the other files there, such as those of another split


def origin_of(folder: Place) -> Origin:
    return read_note(folder, NOTE, Origin) or Origin()


def note_origin(folder: Folder, origin: Origin) -> None:
    origin = msgspec.structs.replace(origin, place=str(folder.path))
    try:
        if origin != read_note(folder.path, NOTE, Origin):
            folder.write_note(NOTE, origin)
    except UnicodeEncodeError:  # a path that JSON cannot hold costs only what depends on paths
        folder.write_note(NOTE, Origin(stage=origin.stage, split_of=origin.split_of))


def corpus_arguments(inputs: Any, options: CorpusOptions, corpus: Corpus) -> dict[str, Any] | None:
    """Return the arguments that name the same corpus from any working folder.

    There are none for a pipe, for texts in memory, or for a URL with a secret in it.
    """
    if None in [file.size for file in corpus.files]:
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
    return as_place(place) if isinstance(place, str | os.PathLike) and place else None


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


def manifest_of(folder: Place, kind: type[M]) -> M | None:
    """Return a folder's manifest, or None unless it has a readable one of that kind."""
    try:
        manifest, _ = read_manifest(folder, kind)
    except TokError:
        return None
    return manifest
