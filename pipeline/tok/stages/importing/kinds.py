"""The files that `tok import` reads: finding them, their splits, and the pieces that each kind is cut into."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from tok.base.errors import TokError, UsageError
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.sources.discovery import Paths, Search, as_paths, find_sources
from tok.corpus.sources.source import Source
from tok.stages.importing import arrow_tables, flat, json_lines
from tok.stages.importing.id_columns import Wanted
from tok.stages.importing.megatron import megatron_pieces
from tok.stages.importing.options import ImportOptions
from tok.stages.importing.pieces import BLOCK_TOKENS, Piece, Rules
from tok.storage.places import Location, Url, exact_url, local_path
from tok.vocab.vocabulary import Vocab


@dataclass(frozen=True)
class ImportRequest:
    """The user's options, with the vocabulary that they name and what follows from it."""

    options: ImportOptions
    vocab: Vocab
    rules: Rules

    @property
    def shard_bytes(self) -> int:
        return int(self.options.shard_size)


class Cutting(NamedTuple):
    pieces: list[Piece]
    recipe: dict[str, Any]  # what was found out, and decides the documents
    has_mask: bool = False


class FileKind(NamedTuple):
    suffixes: tuple[str, ...]  # of its files in a folder
    cut: Callable[[list[Source], ImportRequest, Reporter], Cutting]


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
    return replace(
        corpus, splits={name: list(map(_with_index, files)) for name, files in corpus.splits.items()}
    )


def _arguments(value: Any) -> Sequence[Location]:
    arguments = value if (paths := as_paths(value)) is None else paths
    if not isinstance(arguments, list | tuple) or not all(
        isinstance(a, str | os.PathLike) for a in arguments
    ):
        raise UsageError(
            f"ids are imported from files, and not from this {type(value).__name__}",
            "Save it as Parquet or JSON Lines, and give that path.",
        )
    return arguments


def _files(argument: Location, kind: str, search: Search) -> list[Source]:
    path, suffixes = exact_url(argument) or local_path(argument), KINDS[kind].suffixes
    if kind == "megatron" and (str(path).endswith(".idx") or os.path.isfile(f"{path}.bin")):
        path = _with_ending(path, ".idx", ".bin")
    sources = find_sources(Paths([path]), search)
    if len(sources) > 1 or os.path.isdir(path):
        others = [source for source in sources if not _has_suffix(source, suffixes)]
        search.left_out += [
            source.shown for source in others if not (kind == "megatron" and source.shown.endswith(".idx"))
        ]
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
    try:
        (index,) = find_sources(Paths([_with_ending(data.url or data.shown, ".bin", ".idx")]), Search())
    except TokError as error:
        raise TokError(
            error.cause, "Megatron's .bin needs its .idx beside it. Without one, pass --from nanogpt."
        ) from None
    index = index.called(f"{data.name.removesuffix('.bin')}.idx")
    return msgspec.structs.replace(data, partners=(index,))


def _cut_megatron(sources: list[Source], request: ImportRequest, reporter: Reporter) -> Cutting:
    pieces: list[Piece] = []
    for source in sources:
        pieces += megatron_pieces(source, request.rules, request.shard_bytes)
    return Cutting(pieces, {})


def _cut_flat(sources: list[Source], request: ImportRequest, reporter: Reporter) -> Cutting:
    run_on = request.options.from_ == "llmc"
    files = [
        flat.open_llmc(source) if run_on else flat.open_bare(source, request.options.dtype, request.rules)
        for source in sources
    ]
    for file in files:
        request.rules.check_width(file.source, file.dtype)
        request.rules.check_end(file.source, file.dtype, file.tokens)
    separator = _separator(files, request.vocab, reporter)
    pieces: list[Piece] = [*flat.flat_pieces(files, run_on, separator, request.shard_bytes)]
    return Cutting(pieces, {"separator": separator, "dtypes": sorted({file.dtype for file in files})})


def _separator(files: list[flat.FlatFile], vocab: Vocab, reporter: Reporter) -> int:
    """The end token. llm.c's files for Llama 3 have only the start token between documents."""
    if vocab.eos_id is not None and flat.count_in_heads(files, vocab.eos_id):
        return vocab.eos_id
    if vocab.bos_id is not None and flat.count_in_heads(files, vocab.bos_id):
        reporter.note(
            f"Documents are split at the start token {vocab.roles['bos']}, as no end token was seen."
        )
        return vocab.bos_id
    if vocab.eos_id is None:
        raise UsageError(
            "the vocabulary has no end token to split documents at", "Name one of its pieces with --eos."
        )
    if tokens := min(BLOCK_TOKENS, files[0].tokens):
        reporter.warn(
            f"the first {tokens:,} ids of {files[0].source.shown} have no end token ({vocab.roles['eos']}), so they "
            "are one document; if they should not be, check --vocab, or name the separator with --eos"
        )
    return vocab.eos_id


def _cut_records(sources: list[Source], request: ImportRequest, reporter: Reporter) -> Cutting:
    wanted, columns = Wanted(request.options.field, request.options.loss_mask), None
    pieces: list[Piece] = []
    for source in sources:
        is_table = arrow_tables.is_table(source)
        columns = columns or (arrow_tables if is_table else json_lines).first_columns(source, wanted)
        if columns:
            cut = arrow_tables.table_pieces if is_table else json_lines.json_pieces
            pieces += cut(source, wanted, columns, request.shard_bytes)
    if columns is None:
        return Cutting([], {})
    uses = {"ids": [columns.ids], "the loss mask": columns.masks, "padding and packing": columns.layout}
    reporter.note(
        "Columns: " + "; ".join(f"{use} from {', '.join(names)}" for use, names in uses.items() if names)
    )
    return Cutting(pieces, {"columns": list(columns.names)}, has_mask=bool(columns.masks))


KINDS = {
    "megatron": FileKind((".bin",), _cut_megatron),
    "llmc": FileKind((".bin",), _cut_flat),
    "nanogpt": FileKind((".bin", ".npy", ".ds"), _cut_flat),
    "npy": FileKind((".bin", ".npy", ".ds"), _cut_flat),
    "ids": FileKind((".parquet", ".pq", ".arrow", ".feather", ".jsonl", ".ndjson", ".json"), _cut_records),
}
