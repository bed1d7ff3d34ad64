"""Where a folder came from on this machine. That gives `shard` its default corpus, and shows stale stages."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.base.folders import Folder, read_note
from tok.base.manifest import Committed, peek
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.discovery import Paths, as_paths
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.sources import current_hint
from tok.corpus.splits import KEYWORDS, Corpus

NOTE = "origin.json"


class Origin(msgspec.Struct, omit_defaults=True):
    arguments: dict[str, Any] | None = None  # "input" and the reading options, with absolute paths
    hints: dict[str, str] = {}  # of the local inputs
    vocabs: dict[str, str] = {}  # a vocabulary's folder -> the checksum of its tokenizer.json
    shards: list[tuple[str, str]] = []  # folder and fingerprint
    split: str | None = None  # "all", where the files' names gave no clear splits
    split_of: str | None = None  # the folder beside it that it was made with, as one of its other splits


def origin_of(folder: Path) -> Origin:
    return read_note(folder, NOTE, Origin) or Origin()


def note_origin(folder: Folder, origin: Origin) -> None:
    try:
        if origin != read_note(folder.path, NOTE, Origin):
            folder.write_note(NOTE, origin)
    except UnicodeEncodeError:  # a path that JSON cannot hold costs only the hints
        folder.write_note(NOTE, Origin())


def hints_of(corpus: Corpus) -> dict[str, str]:
    files = (file for source in corpus.sources for file in source.files)
    return {file.path: file.hint for file in files if file.hint and not file.is_remote}


def corpus_arguments(inputs: Any, options: CorpusOptions, corpus: Corpus) -> dict[str, Any] | None:
    """What names the same corpus from any folder; None for a pipe, texts, or a URL with a secret in it."""
    files = [file for source in corpus.sources for file in source.files]
    if any(file.size is None or (file.is_remote and file.path != file.shown) for file in files):
        return None
    fields = as_names(options.get("field"))
    paired = any("=" in field for field in fields)

    def absolute(argument: Any) -> str:
        name, equals, path = os.fspath(argument).partition("=") if paired else ("", "", os.fspath(argument))
        if "://" not in path:
            path = os.path.expanduser(path)
            here = os.getcwd() if os.path.lexists(path) else glob.escape(os.getcwd())
            path = os.path.normpath(os.path.join(here, path))
        return f"{name}{equals}{path}"

    arguments: dict[str, Any] = {
        **options,
        "input": inputs,
        "field": [absolute(f) if paired else f for f in fields],
    }
    for key in ("input", "validation", "test"):
        arguments[key] = [absolute(path) for path in as_paths(arguments.get(key)) or arguments.get(key) or ()]
    return arguments


def _place(vocab: Any) -> Path | None:
    if isinstance(vocab, Mapping):
        vocab = next(iter(vocab.values()), None)
    place = getattr(vocab, "_origin", vocab)
    return Path(place).expanduser() if place else None


def was_learned(vocab: Any) -> bool:
    """Whether `tok vocab` made it, and so has a corpus of its own, present or not."""
    place = _place(vocab)
    found = _peek(place) if place else None
    return bool(
        found and (found.kind == "vocabs" or (found.kind == "vocab" and found.data.find(b'"inputs"') >= 0))
    )


def corpus_of_vocab(vocab: Any) -> tuple[Paths, CorpusOptions] | None:
    """The whole corpus that a vocabulary was sampled from, if it is still there."""
    return corpus_of(_place(vocab)) if was_learned(vocab) else None


def split_of_vocab(vocab: Any) -> str | None:
    """What --split that corpus needs, if it is to be read at all."""
    return origin_of(place).split if (place := _place(vocab)) else None


def corpus_of(folder: Path | None) -> tuple[Paths, CorpusOptions] | None:
    arguments = origin_of(folder).arguments if folder else None
    if not arguments:
        return None
    paired = [field for field in arguments["field"] if "=" in field]
    for path in (*arguments["input"], *paired, *arguments["validation"], *arguments["test"]):
        path = path.partition("=")[2] if paired else path
        if "://" not in path and not os.path.exists(path) and not glob.glob(path, recursive=True):
            return None
    options: Any = arguments | {key: Paths(arguments[key]) for key in ("validation", "test")}
    return Paths(options.pop("input")), options


def stale_reasons(folder: Path) -> list[str]:
    """Why the folder no longer follows from the stage before it."""
    origin, reasons, shown = origin_of(folder), [], _shown(folder)
    main = _peek(folder.absolute().with_name(origin.split_of)) if origin.split_of else None
    if main and (own := _peek(folder)) and main.data.find(own.fingerprint.encode()) < 0:
        reasons.append(
            f"{shown} is left from an earlier run, and {origin.split_of} may now hold its documents; delete it"
        )
    changed = [path for path, hint in origin.hints.items() if current_hint(path) not in (None, hint)]
    if changed:
        reasons.append(
            f"{shown} may be stale: {some_of(list(map(_shown, changed)), 3)} changed or was touched since it was read"
        )
    for path, checksum in origin.vocabs.items():
        found = _peek(path)
        if found and found.kind == "vocab" and found.data.find(checksum.encode()) < 0:
            reasons.append(
                f"{shown} is stale: {_shown(path)} now holds another vocabulary; run `tok shard --force`"
            )
    for path, fingerprint in origin.shards:
        found = _peek(path)
        if found and found.fingerprint != fingerprint:
            reasons.append(f"{shown} is stale: {_shown(path)} was rebuilt since; run `tok pack --force`")
        elif found:
            reasons += stale_reasons(Path(path))
    return reasons


def warn_of_left_splits(folder: Folder, made: Iterable[Folder], reporter: Reporter) -> None:
    """An old validation split beside a new train would score a model on its own training data."""
    for sibling in {folder.sibling(name).path for name in KEYWORDS} - {one.path for one in made}:
        if origin_of(sibling).split_of == folder.path.name:
            for reason in stale_reasons(sibling)[:1]:
                reporter.warn(reason)


def _shown(path: str | Path) -> str:
    return os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), ""))


def _peek(path: str | Path) -> Committed | None:
    try:
        return peek(Path(path))
    except TokError:
        return None
