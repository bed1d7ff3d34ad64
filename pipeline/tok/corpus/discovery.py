"""From files, folders, globs and URLs to sources."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from tok.base.errors import TokError, UsageError
from tok.base.folders import is_tok_folder
from tok.corpus.sources import Source, local_source

NOT_DATA = re.compile(
    r"\..*|__pycache__|__MACOSX|readme([.-].*)?|_SUCCESS|tok\.toml|dataset_(infos?|dict)\.json|Thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
PIPE_NAME = "<stdin>"


class Paths(tuple[Any, ...]):
    """Inputs whose strings are paths or URLs, where those of any other iterable are texts."""


def as_paths(corpus: Any) -> Paths | None:
    """None for an iterable of texts."""
    if isinstance(corpus, Paths):
        return corpus
    if corpus is None:
        return Paths()
    if isinstance(corpus, str | os.PathLike) or hasattr(corpus, "read"):
        return Paths([corpus])
    if isinstance(corpus, list | tuple) and corpus and isinstance(corpus[0], os.PathLike):
        return Paths(corpus)
    return None


def find_sources(corpus: Any, left_out: list[str]) -> list[Source]:
    """In input order. What a folder holds that is not data goes to `left_out`."""
    paths = as_paths(corpus)
    if paths is not None:
        return [source for path in paths for source in _expand(path, left_out)]
    if not isinstance(corpus, Iterable) or isinstance(corpus, bytes | dict):
        raise UsageError(
            f"a corpus cannot be a {type(corpus).__name__}",
            "Give a path, a list of Paths, or an iterable of texts.",
        )
    return [Source("", "<texts>", "<texts>", stream=corpus)]


def _expand(argument: Any, left_out: list[str]) -> Iterator[Source]:
    if hasattr(argument, "read"):
        yield Source("", PIPE_NAME, PIPE_NAME, stream=getattr(argument, "buffer", argument))
        return
    path = os.fspath(argument)
    if "://" in path:
        from tok.corpus.remote import find_objects

        yield from find_objects(path, NOT_DATA, left_out)
        return
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        yield from _walk(path, left_out, ())
    elif os.path.lexists(path) or not glob.has_magic(path):
        yield local_source(os.path.abspath(path), path)
    else:
        matches = sorted(glob.glob(path, recursive=True))
        if not matches:
            raise TokError(f"{path}: no such file, and no file matches it as a pattern", "Check the path.")
        for match in matches:
            if os.path.isdir(match):
                yield from () if "**" in path else _walk(match, left_out, ())
            elif NOT_DATA.fullmatch(os.path.basename(match)) or is_tok_folder(os.path.dirname(match) or "."):
                left_out.append(match)
            else:
                yield local_source(os.path.abspath(match), match)


def _walk(folder: str, left_out: list[str], above: tuple[str, ...]) -> Iterator[Source]:
    real = os.path.realpath(folder)
    if is_tok_folder(folder) or real in above:
        left_out.append(folder)
        return
    with os.scandir(folder) as listing:
        is_folder = {entry.name: entry.is_dir() for entry in listing}
    saved = _saved_dataset_files(folder) if {"state.json", "dataset_info.json"} <= is_folder.keys() else None
    given, absolute = os.path.join(folder, ""), os.path.join(os.path.abspath(folder), "")
    for name in saved or sorted(is_folder):
        shown = given + name
        if NOT_DATA.fullmatch(name):
            left_out.append(shown)
        elif is_folder.get(name):
            yield from _walk(shown, left_out, (*above, real))
        else:
            yield local_source(absolute + name, shown)


class _DataFile(msgspec.Struct):
    filename: str


class _DatasetState(msgspec.Struct):
    files: list[_DataFile] = msgspec.field(name="_data_files")


def _saved_dataset_files(folder: str) -> list[str] | None:
    """A folder from `datasets`' save_to_disk lists its files; the other Arrow files there are caches."""
    try:
        with open(os.path.join(folder, "state.json"), "rb") as file:
            return [entry.filename for entry in msgspec.json.decode(file.read(), type=_DatasetState).files]
    except msgspec.DecodeError:
        return None


def named(groups: list[list[Source]]) -> list[list[Source]]:
    """Give each file its path below the folder that all have in common."""

    def place(source: Source) -> str:
        # A name that is not UTF-8 could not stand in a manifest.
        path = source.shown if source.is_remote else source.path
        return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")

    files = [place(source) for group in groups for source in group if source.size is not None]
    common = os.path.commonprefix(files).rfind("/") + 1  # noqa: RUF071 - commonpath would mangle URLs

    def name(source: Source) -> str:
        if source.size is not None:
            return place(source)[common:]
        return source.name or (
            PIPE_NAME if source.path.startswith("/dev/") else os.path.basename(source.path)
        )

    return [[msgspec.structs.replace(source, name=name(source)) for source in group] for group in groups]
