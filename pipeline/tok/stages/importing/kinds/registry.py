"""The table of what `--from` accepts. A new kind of file is a module in this folder, and a line here."""

from collections.abc import Callable
from typing import NamedTuple

from tok.base.progress import Reporter
from tok.corpus.sources.source import Source
from tok.stages.importing.kinds import flat, megatron, records
from tok.stages.importing.kinds.extents import Division, ImportRequest


class FileKind(NamedTuple):
    """How the files of one kind are recognised, and divided into extents."""

    suffixes: tuple[str, ...]  # in a folder, only files with one of these are read
    divide: Callable[[list[Source], ImportRequest, Reporter], Division]


KINDS = {
    "megatron": FileKind((".bin",), megatron.divide),
    "llmc": FileKind((".bin",), flat.divide),
    "nanogpt": FileKind((".bin", ".npy", ".ds"), flat.divide),
    "npy": FileKind((".bin", ".npy", ".ds"), flat.divide),
    "ids": FileKind((".parquet", ".pq", ".arrow", ".feather", ".jsonl", ".ndjson", ".json"), records.divide),
}
