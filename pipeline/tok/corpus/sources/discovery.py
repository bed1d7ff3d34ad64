"""From files, folders, globs and URLs to sources. An archive is a folder too."""

import functools
import glob
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tok.base.errors import TokError, UsageError
from tok.corpus.sources.cleaned import cleaned_files
from tok.corpus.sources.compression import SUFFIXES
from tok.corpus.sources.not_data import NOT_DATA, SAVED_INFO, SAVED_STATE, saved_dataset_files
from tok.corpus.sources.source import Source, local_source
from tok.storage.manifest import is_tok_folder

PIPE_NAME = "<stdin>"
ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst", *(f".tar{suffix}" for suffix in SUFFIXES))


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
        files = (file for path in paths for file in _expand(path, left_out))
        return list(_with_archives_opened(files, left_out))
    if not isinstance(corpus, Iterable) or isinstance(corpus, bytes | dict):
        raise UsageError(
            f"a corpus cannot be a {type(corpus).__name__}",
            "Give a path, a list of Paths, or an iterable of texts.",
        )
    return [Source("", "<texts>", "<texts>", stream=corpus)]


def _with_archives_opened(files: Iterable[Source], left_out: list[str]) -> Iterator[Source]:
    for file in files:
        if file.size is not None and file.shown.lower().endswith(ARCHIVES):
            from tok.corpus.sources.archives import find_members

            yield from find_members(file, left_out)
        else:
            yield file


def _expand(argument: Any, left_out: list[str]) -> Iterator[Source]:
    if hasattr(argument, "read"):
        yield Source("", PIPE_NAME, PIPE_NAME, stream=getattr(argument, "buffer", argument))
        return
    path = os.fspath(argument)
    if "://" in path:
        from tok.corpus.sources.remote import find_objects

        yield from find_objects(path, left_out)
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
        cleaned = functools.cache(cleaned_files)
        for match in matches:
            if os.path.isdir(match):
                yield from () if "**" in path else _walk(match, left_out, ())
            elif _is_data(*os.path.split(match), cleaned):
                yield local_source(os.path.abspath(match), match)
            else:
                left_out.append(match)


def _is_data(folder: str, name: str, cleaned: Callable[[str], list[str]]) -> bool:
    return name in cleaned(folder or ".") if is_tok_folder(folder or ".") else not NOT_DATA.fullmatch(name)


def _walk(folder: str, left_out: list[str], above: tuple[str, ...]) -> Iterator[Source]:
    real = os.path.realpath(folder)
    saved = cleaned_files(folder) if is_tok_folder(folder) else None
    if saved == [] or real in above:
        left_out.append(folder)
        return
    with os.scandir(folder) as listing:
        is_folder = {entry.name: entry.is_dir() for entry in listing}
    if SAVED_STATE in is_folder and SAVED_INFO in is_folder:
        saved = saved_dataset_files(Path(folder, SAVED_STATE).read_bytes())
    given, absolute = os.path.join(folder, ""), os.path.join(os.path.abspath(folder), "")
    for name in saved or sorted(is_folder):
        shown = given + name
        if NOT_DATA.fullmatch(name):
            left_out.append(shown)
        elif is_folder.get(name):
            yield from _walk(shown, left_out, (*above, real))
        else:
            yield local_source(absolute + name, shown)


def named(groups: list[list[Source]]) -> list[list[Source]]:
    """Give each file its path below the folder that all have in common."""

    def place(source: Source) -> str:
        # A name that is not UTF-8 could not stand in a manifest.
        path = source.shown if source.is_remote else source.path
        if source.member and not source.is_remote:
            path += f"/{source.member}"
        return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")

    files = [place(source) for group in groups for source in group if source.size is not None]
    common = os.path.commonprefix(files).rfind("/") + 1  # noqa: RUF071 - commonpath would mangle URLs

    def name(source: Source) -> str:
        if source.size is not None:
            return place(source)[common:]
        return source.name or (
            PIPE_NAME if source.path.startswith("/dev/") else os.path.basename(source.path)
        )

    return [[source.called(name(source)) for source in group] for group in groups]
