"""Finding the files that `tok import` reads.

The user's paths go in, and a corpus with the files of each split comes out. Of a folder, only the files with a
suffix of the named kind are taken. Megatron's .bin gets its .idx as a partner.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from tok.base.errors import TokError, UsageError
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.sources.discovery import Paths, Search, as_paths, find_sources
from tok.corpus.sources.source import Source
from tok.stages.importing.kinds.registry import KINDS
from tok.stages.importing.options import ImportOptions
from tok.storage.places import Location, Url, exact_url, local_path


def find_inputs(options: ImportOptions, reporter: Reporter) -> Corpus:
    """Return the files of ids in each split. Those that were not given a split are sorted into one by name."""
    kind = options.from_
    given = {"train": options.inputs, "validation": options.validation, "test": options.test}
    search = Search()
    paths = {
        name: Paths(file for argument in _arguments(value) for file in _files(argument, kind, search))
        for name, value in given.items()
    }
    if search.left_out:
        reporter.note(f"Left out, as not ids: {some_of(search.left_out)}")
    if not paths.get("train"):
        raise UsageError("no input was given", "Name a file, a folder or a glob.")
    held_out = CorpusOptions(validation=paths["validation"], test=paths["test"])
    corpus = open_corpus(paths["train"], held_out, options.split, reporter)
    if kind != "megatron":
        return corpus
    splits = {name: list(map(_with_index, files)) for name, files in corpus.splits.items()}
    return replace(corpus, splits=splits)


def _arguments(value: Any) -> Sequence[Location]:
    paths = as_paths(value)
    arguments = value if paths is None else paths
    if isinstance(arguments, list | tuple) and all(isinstance(a, str | os.PathLike) for a in arguments):
        return arguments
    raise UsageError(
        f"ids are imported from files, and not from this {type(value).__name__}",
        "Save it as Parquet or JSON Lines, and give that path.",
    )


def _files(argument: Location, kind: str, search: Search) -> list[Source]:
    """Return the files of this kind that one argument names, and note the others in `search`."""
    path, suffixes = exact_url(argument) or local_path(argument), KINDS[kind].suffixes
    if kind == "megatron" and (str(path).endswith(".idx") or os.path.isfile(f"{path}.bin")):
        path = _with_ending(path, ".idx", ".bin")
    sources = find_sources(Paths([path]), search)
    if len(sources) > 1 or os.path.isdir(path):
        others = [source.shown for source in sources if not _has_suffix(source, suffixes)]
        search.left_out += [name for name in others if not (kind == "megatron" and name.endswith(".idx"))]
        sources = [source for source in sources if _has_suffix(source, suffixes)]
    if not sources:
        raise TokError(
            f"{path} holds no file that ends in {' or '.join(suffixes)}", "Check the path, and --from."
        )
    for source in sources:
        if source.size is None:
            raise UsageError(f"{source.shown} is a pipe", "Write it to a file first.")
        if source.member or (kind != "ids" and source.called(source.shown).is_compressed):
            raise TokError(f"{source.shown} is compressed, or lies in an archive", "Unpack it first.")
    return sources


def _with_ending(place: Url | str, old: str, new: str) -> Url | str:
    if isinstance(place, Url):
        return place.with_name(place.name.removesuffix(old) + new)
    return place.removesuffix(old) + new


def _has_suffix(source: Source, suffixes: tuple[str, ...]) -> bool:
    return f".{source.called(source.shown).suffix}" in suffixes


def _with_index(data: Source) -> Source:
    """Return Megatron's .bin with the .idx beside it as its partner."""
    try:
        (index,) = find_sources(Paths([_with_ending(data.url or data.shown, ".bin", ".idx")]), Search())
    except TokError as error:
        raise TokError(
            error.cause, "Megatron's .bin needs its .idx beside it. Without one, pass --from nanogpt."
        ) from None
    index = index.called(f"{data.name.removesuffix('.bin')}.idx")
    return msgspec.structs.replace(data, partners=(index,))
