"""Opening a corpus: finding its sources, and sorting them into train, validation and test.

The user's inputs go in, and a `Corpus` comes out, with no record read yet. Inputs that were not given a split get one
from the words in their names.
"""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tok.base.errors import TokError, UsageError, require
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.base.sizes import counted, format_size, some_of
from tok.corpus.findings import Findings
from tok.corpus.options import CorpusOptions, Reading, reading_of
from tok.corpus.selection.mixtures import warn_of_mixtures
from tok.corpus.sources.changes import check_unchanged
from tok.corpus.sources.cleaned import is_cleaned_name
from tok.corpus.sources.discovery import Paths, Search, as_paths, find_sources, named
from tok.corpus.sources.memory.tables import splits_of
from tok.corpus.sources.pages import PAGE_FORMATS, refuse_pages
from tok.corpus.sources.sites import assets_among
from tok.corpus.sources.source import Source, files_of
from tok.storage.folders.manifest import is_tok_folder
from tok.storage.guard import Guard, identities_of, identity_of

KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
NAMES_SPLIT = re.compile(
    r"(?<![^-._ \d/])(?:{})(?![^-._ \d/])".format("|".join(f"(?P<{s}>{k})" for s, k in KEYWORDS.items())),
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Corpus:
    """All the input of a run: the sources of each split, and how to read them."""

    splits: dict[str, list[Source]]  # never empty, and in the order of KEYWORDS
    reading: Reading
    findings: Findings
    search: Search
    unclear: bool = False  # the names gave no clear splits, so only `--split all` reads it
    by_input: Sequence[list[Source]] = ()  # the sources of each input, less --validation and --test

    @property
    def sources(self) -> list[Source]:
        return list(itertools.chain(*self.splits.values()))

    @property
    def files(self) -> list[Source]:
        return files_of(self.sources)

    def part(self, sources: Sequence[Source]) -> "Corpus":
        """Return the corpus of only these sources, each in the split that it has here."""
        wanted = set(map(id, sources))
        splits = {name: [s for s in members if id(s) in wanted] for name, members in self.splits.items()}
        splits = {name: members for name, members in splits.items() if members}
        return Corpus(splits, self.reading, self.findings, self.search, self.unclear)

    def check_unchanged(self) -> None:
        check_unchanged(self.sources)


def guard_of(*corpora: Corpus) -> Guard:
    """Return the guard that keeps a run's outputs off these inputs."""
    files = [file for corpus in corpora for file in corpus.files]
    identities = ((identity_of(file.url) if file.url else file.identity, file.shown) for file in files)
    searches = [corpus.search for corpus in corpora]
    folders = [folder for search in searches for folder in search.folders]
    return Guard(
        {identity: shown for identity, shown in identities if identity},
        identities_of([*folders, *(url for search in searches for url in search.urls)]),
        [pattern for search in searches for pattern in search.patterns],
    )


def open_corpus(
    inputs: Any,
    options: CorpusOptions,
    split: str | None,
    reporter: Reporter,
    *,
    keep: tuple[str, ...] = (),
    split_by_name: bool = True,
) -> Corpus:
    """Find the sources of each split, and tell the user what they are. `keep` names the columns to keep."""
    reading = reading_of(options, keep)
    search = Search()
    given = {"train": inputs, "validation": options.validation, "test": options.test}
    given = {name: value for name, value in given.items() if value is not None and as_paths(value) != ()}
    by_input: list[list[Source]] = []
    if pairs := [field for field in as_names(options.field) if "=" in field]:
        require(
            "train" not in given and len(pairs) == len(as_names(options.field)),
            "--field NAME=FILE does not combine with other inputs or with bare field names",
            "Give every field its file: --field en=train.en --field pt=train.pt",
        )
        splits = _paired({"train": Paths(pairs), **given}, reading, search)
    else:
        require(given, "no input was given", "Name a file, a folder or a glob.")
        require(
            list(given) == ["train"] or all(splits_of(value) is None for value in given.values()),
            "a DatasetDict brings its own splits, and does not combine with `validation` or `test`",
            "Give it alone, or give one of its Datasets for each split.",
        )
        splits, by_input = _unpaired(given, search, reading)
    if search.left_out:
        reporter.note(f"Left out, as not data: {some_of(search.left_out)}")
    for name, sources in splits.items():
        if not sources:
            raise _no_files(name, search.left_out)
        for file in files_of(sources):
            if file.suffix in PAGE_FORMATS:
                refuse_pages(file, reading)
    unclear = False
    if list(splits) == ["train"] and split_by_name:
        by_name = _splits_unless_all(splits["train"], splits_of(inputs), split, reading)
        splits, unclear = by_name or splits, by_name is None
    if isinstance(inputs, list) and inputs and all(map(_names_a_file, inputs)):
        reporter.warn(
            "strings in a list are read as texts, but these name files; give Paths to read the files"
        )
    reporter.note("Input: " + "; ".join(f"{name} {_describe(sources)}" for name, sources in splits.items()))
    if reading.format is None:
        warn_of_mixtures(list(itertools.chain(*splits.values())), reading, "docs" in options.given, reporter)
    return Corpus(splits, reading, Findings(reporter), search, unclear, by_input)


def _unpaired(
    given: dict[str, Any], search: Search, reading: Reading
) -> tuple[dict[str, list[Source]], list[list[Source]]]:
    """Return the sources of each split that was given, and those of each input of train."""
    inputs: list[tuple[str, Any]] = []
    for split, value in given.items():
        paths = as_paths(value)
        inputs += [(split, value)] if paths is None else [(split, Paths([path])) for path in paths]
    splits: dict[str, list[Source]] = {split: [] for split in given}
    by_input = []
    found = named([find_sources(value, search) for _, value in inputs])
    if reading.format == "html" or (reading.format is None and reading.docs != "file"):
        search.assets = assets_among(found)
        search.left_out += [source.shown for source in search.assets]
    if assets := set(map(id, search.assets)):
        found = [[source for source in sources if id(source) not in assets] for sources in found]
    for (split, _), sources in zip(inputs, found, strict=True):
        splits[split] += sources
        if split == "train":
            by_input.append(sources)
    return splits, by_input


def _splits_unless_all(
    sources: list[Source], tables: dict[str, Any] | None, split: str | None, reading: Reading
) -> dict[str, list[Source]] | None:
    """Return the splits that the names give, or None if those are unclear and `split` takes all anyway."""
    if len(sources) == 1 and tables is None:
        return {"train": sources}
    try:
        return _by_name(sources, reading)
    except TokError:
        if re.match(r"\s*all\b", split or "", re.IGNORECASE):
            return None
        if tables:
            raise UsageError(
                f"cannot tell which of {some_of(list(tables))} is train, validation or test",
                "Give one Dataset as the corpus, and any others as `validation` and `test`.",
            ) from None
        raise


def _names_a_file(text: object) -> bool:
    return isinstance(text, str) and (os.path.isfile(text) or bool(re.fullmatch(r"\w+://\S+", text)))


def _no_files(split: str, left_out: list[str]) -> TokError:
    for path in left_out:
        if os.path.isdir(path) and is_tok_folder(Path(path)):
            return TokError(
                f"{path} is a folder that tok wrote, not a corpus",
                "`tok inspect` shows it and, with --doc N, a document's text. `tok export` writes its ids out, "
                "and `tok decode` turns lines of ids into text.",
            )
    return TokError(f"the corpus is empty: {split} has no files", "Give a folder that holds text files.")


def _describe(sources: list[Source]) -> str:
    files = files_of(sources)
    names, sizes = some_of([file.shown for file in files], 2), [file.size for file in files]
    if None in sizes:
        return names
    return f"{counted(len(files), 'file')}, {format_size(sum(filter(None, sizes)))} ({names})"


def _deciding_names(sources: list[Source], reading: Reading) -> list[str]:
    """Return the part of each name that may name a split. For a file that is one document, that is its top folder."""
    in_tree = set(filter(reading.is_one_document, {source.suffix for source in sources}))
    if not in_tree:
        return [source.name for source in sources]
    # A folder that holds nothing but splits, as an archive's often does, is looked through.
    tops = {source.name.partition("/")[0] if "/" in source.name else "" for source in sources}
    is_all_splits = all(map(NAMES_SPLIT.search, tops))

    def deciding_name(source: Source) -> str:
        if source.suffix not in in_tree or source.is_in_memory:
            return source.name
        folders = source.name.split("/")[:-1]
        if is_all_splits or not source.relative:
            return "".join(folders[:1])
        below_top = max(0, source.relative.count("/") - 1)
        return "/".join(folders[: max(0, len(folders) - below_top)])

    return list(map(deciding_name, sources))


def _by_name(sources: list[Source], reading: Reading) -> dict[str, list[Source]]:
    """Return the splits that the files' names give. If any names a split, each must name exactly one."""
    names = _deciding_names(sources, reading)
    if not NAMES_SPLIT.search("/".join(names)):
        return {"train": sources}
    found = [{match.lastgroup for match in NAMES_SPLIT.finditer(name)} for name in names]
    for source, named_splits in zip(sources, found, strict=True):
        if not named_splits and is_cleaned_name(source.name.rpartition("/")[2]):
            named_splits.add("train")  # `tok clean` names no split where all its input was train
    if unclear := [source.name for source, splits in zip(sources, found, strict=True) if len(splits) != 1]:
        example = next(filter(None, map(NAMES_SPLIT.search, names)))
        raise TokError(
            f"cannot tell the split of {some_of(unclear, 3)}: by its name, {example.string} would be "
            f"{example.lastgroup} (it has the word {example[0]!r}), and then each file must name exactly one split",
            "Name the other splits with --validation and --test, or pass --split all to read everything as one.",
        )
    splits = {name: [s for s, f in zip(sources, found, strict=True) if name in f] for name in KEYWORDS}
    return {name: members for name, members in splits.items() if members}


def _paired(given: dict[str, Any], reading: Reading, search: Search) -> dict[str, list[Source]]:
    """Return each split's NAME=FILE arguments as the first field's sources, with the others as their partners."""
    columns, fields = [], reading.sides or reading.fields
    for split, value in given.items():
        pairs = [os.fspath(pair).partition("=") for pair in as_paths(value) or value]
        require(
            {name for name, _, _ in pairs} == set(fields),
            f"{split} does not have a file for each of the fields {', '.join(fields)}",
            f"Give --{split} NAME=FILE once for each field.",
        )
        columns += [
            find_sources(Paths(path for name, _, path in pairs if name == field), search) for field in fields
        ]
    columns, width = named(columns), len(fields)
    splits = {}
    for index, split in enumerate(given):
        files = columns[index * width : (index + 1) * width]
        if len(set(map(len, files))) > 1:
            counts = ", ".join(f"{field} {len(f)}" for field, f in zip(fields, files, strict=True))
            raise TokError(
                f"the fields of {split} differ in their number of files: {counts}", "Check the paths."
            )
        splits[split] = [replace(first, partners=tuple(rest)) for first, *rest in zip(*files, strict=True)]
    return splits
