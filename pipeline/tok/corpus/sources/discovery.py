"""Finding a corpus's sources: files, folders, patterns, URLs and tables go in, and a list of sources comes out.

A folder is walked in sorted order, and an archive counts as a folder. What is not data is left out, and is noted in
the `Search`.
"""

import collections
import contextlib
import functools
import glob
import itertools
import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tok.base.errors import TokError, UsageError
from tok.corpus.sources.cleaned import cleaned_files
from tok.corpus.sources.compression import SUFFIXES
from tok.corpus.sources.memory.tables import contents_of, is_any_table, splits_of
from tok.corpus.sources.not_data import NOT_DATA, SAVED_INFO, SAVED_STATE, saved_dataset_files
from tok.corpus.sources.sites import ASSET
from tok.corpus.sources.source import Source, local_source, printable
from tok.storage.folders.manifest import is_tok_folder
from tok.storage.guard import identity_of
from tok.storage.places import Url, absolute_path, exact_url, local_path

PIPE_NAME = "<stdin>"
ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst", *(f".tar{suffix}" for suffix in SUFFIXES))


class Paths(tuple[Any, ...]):
    """Inputs whose strings are paths or URLs, where those of any other iterable are texts."""


@dataclass
class Search:
    """Where the inputs were looked for, and what was passed over there."""

    folders: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    urls: list[Url] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # as not data
    assets: list[Source] = field(default_factory=list)  # those among them that serve a site's pages


def as_paths(corpus: Any) -> Paths | None:
    """Return the corpus as paths, URLs or open files, or None if it is a table or an iterable of texts."""
    if isinstance(corpus, Paths):
        return corpus
    if corpus is None:
        return Paths()
    if isinstance(corpus, str | os.PathLike) or (hasattr(corpus, "read") and not is_any_table(corpus)):
        return Paths([corpus])
    if isinstance(corpus, list | tuple) and corpus and isinstance(corpus[0], os.PathLike):
        return Paths(corpus)
    return None


def find_sources(corpus: Any, search: Search) -> list[Source]:
    """Return the sources in the order of the inputs, and note in `search` where they were looked for."""
    paths = as_paths(corpus)
    if paths is not None:
        files = itertools.chain.from_iterable(_expand(path, search) for path in paths)
        return list(_with_archives_opened(files, search.left_out))
    if (tables := splits_of(corpus)) is not None:
        return [_in_memory(table, name) for name, table in tables.items()]
    return [_in_memory(corpus)]


def local_files(place: str) -> list[str]:
    """Return the absolute paths of the data files in a folder, or that match a pattern. No archive is opened."""
    return [source.path for source in _expand_path(place, Search()) if source.size is not None]


def _in_memory(corpus: Any, split: str = "") -> Source:
    contents, is_table = contents_of(corpus)
    if not isinstance(contents, Iterable) or isinstance(contents, bytes):
        raise UsageError(
            f"a corpus cannot be a {type(corpus).__name__}",
            "Give a path, a list of Paths, or an iterable of texts.",
        )
    kind = "table" if is_table else "texts"
    shown = f"<{kind} {split}>" if split else f"<{kind}>"
    return Source("", shown, split or shown, stream=contents, is_table=is_table)


def _with_archives_opened(files: Iterable[Source], left_out: list[str]) -> Iterator[Source]:
    for file in files:
        if file.size is not None and file.shown.lower().endswith(ARCHIVES):
            from tok.corpus.sources.archives import find_members

            yield from find_members(file, left_out)
        else:
            yield file


def _expand(argument: Any, search: Search) -> Iterator[Source]:
    if isinstance(argument, Source):  # one that an earlier search found
        yield argument
    elif as_paths(argument) is None:
        yield from find_sources(argument, search)
    elif hasattr(argument, "read"):
        yield _piped(getattr(argument, "buffer", argument))
    elif url := exact_url(argument):
        from tok.corpus.sources.remote import find_objects
        from tok.storage.remote.requests import forget_listings

        if all(url.scheme != earlier.scheme for earlier in search.urls):
            forget_listings(url)
        search.urls.append(url)
        yield from find_objects(url, search.left_out)
    else:
        yield from _expand_path(local_path(argument), search)


def _piped(stream: Any) -> Source:
    """Return the source of a stream. If that is an open file it has an identity, so that no output may replace it."""
    identity = None
    with contextlib.suppress(AttributeError, OSError, ValueError):
        identity = identity_of(stream.fileno())
    return Source("", PIPE_NAME, PIPE_NAME, stream=stream, identity=identity)


def _expand_path(path: str, search: Search) -> Iterator[Source]:
    if os.path.isdir(path):
        yield from _walk(path, search, ())
    elif os.path.lexists(path) or not glob.has_magic(path):
        yield local_source(absolute_path(path), path)
    else:
        matches = sorted(glob.glob(path, recursive=True))
        if not matches:
            raise TokError(f"{path}: no such file, and no file matches it as a pattern", "Check the path.")
        search.patterns.append(path)
        cleaned = functools.cache(cleaned_files)
        fixed_parts = len(list(itertools.takewhile(lambda part: not glob.has_magic(part), _parts(path))))
        for match in matches:
            relative = "/".join(_parts(match)[fixed_parts:])
            if os.path.isdir(match):
                if "**" not in path:  # which matches the files below it too
                    yield from _walk(match, search, (), f"{relative}/")
            elif _is_data(*os.path.split(match), cleaned):
                yield local_source(absolute_path(match), match, relative)
            else:
                search.left_out.append(match)


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _is_data(folder: str, name: str, cleaned: Callable[[str], list[str]]) -> bool:
    return name in cleaned(folder or ".") if is_tok_folder(folder or ".") else not NOT_DATA.fullmatch(name)


def _walk(folder: str, search: Search, above: tuple[str, ...], relative: str = "") -> Iterator[Source]:
    """Yield the data files below a folder, whose own path within the input is `relative`.

    `above` has the real paths on the way to it, so that no link loops.
    """
    real = os.path.realpath(folder)
    saved = cleaned_files(folder) if is_tok_folder(folder) else None
    if saved == [] or real in above:  # a folder of tok's that is no corpus, or a loop
        search.left_out.append(folder)
        return
    search.folders.append(folder)
    with os.scandir(folder) as listing:
        is_folder = {entry.name: entry.is_dir() for entry in listing}
    if SAVED_STATE in is_folder and SAVED_INFO in is_folder:
        saved = saved_dataset_files(Path(folder, SAVED_STATE).read_bytes())
    given, absolute = os.path.join(folder, ""), os.path.join(absolute_path(folder), "")
    for name in saved or sorted(is_folder):
        shown = given + name
        if NOT_DATA.fullmatch(name):
            search.left_out.append(shown)
        elif is_folder.get(name):
            yield from _walk(shown, search, (*above, real), f"{relative}{name}/")
        else:
            try:
                yield local_source(absolute + name, shown, relative + name)
            except TokError:
                if os.path.exists(shown) or not ASSET.search(name):
                    raise
                search.left_out.append(shown)  # a broken link to a script or an image


def _common_folder(paths: list[str]) -> str:
    """Return the start that all paths share, up to its last slash. `os.path.commonpath` would mangle URLs."""
    # What the first and the last in order share, so do all between them.
    first, last = min(paths, default=""), max(paths, default="")
    end = first.rfind("/")
    while not last.startswith(first[: end + 1]):
        end = first.rfind("/", 0, end)
    return first[: end + 1]


def named(groups: list[list[Source]]) -> list[list[Source]]:
    """Give each file its path below the folder that all have in common. No two files get the same name."""

    def place(source: Source) -> str:
        return printable(f"{source.path}/{source.member}" if source.member else source.path)

    files = [place(source) for group in groups for source in group if source.size is not None]
    common = len(_common_folder(files))
    file_names = iter([file[common:] for file in files])
    groups = [
        [source.called(_stream_name(source) if source.size is None else next(file_names)) for source in group]
        for group in groups
    ]
    names = [source.name for group in groups for source in group]
    return groups if len(set(names)) == len(names) else _numbered_apart(groups)


def _stream_name(source: Source) -> str:
    return source.name or (PIPE_NAME if source.path.startswith("/dev/") else os.path.basename(source.path))


def _numbered_apart(groups: list[list[Source]]) -> list[list[Source]]:
    """Add (2), (3) and so on where names agree, as those of URLs that differ only in their query do."""
    numbers: dict[str, dict[Hashable, int]] = collections.defaultdict(dict)

    def numbered(source: Source) -> Source:
        namesakes = numbers[source.name]
        file = source.path, source.url, id(source.stream)
        number = namesakes.setdefault(file, len(namesakes) + 1)
        if number == 1:
            return source
        return replace(source, name=f"{source.name} ({number})", shown=f"{source.shown} ({number})")

    return [list(map(numbered, group)) for group in groups]
