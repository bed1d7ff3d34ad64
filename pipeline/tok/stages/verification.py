"""`tok verify`: every checksum, offset and id of a folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.folders import Folder, is_tok_folder
from tok.base.manifest import File, Manifest, committed, file_checksum, read_manifest
from tok.base.progress import Reporter
from tok.base.workers import Workers
from tok.store.packed import Packed
from tok.store.reader import Reader, Stored
from tok.store.shards import ShardReader
from tok.vocab.folder import PerFieldManifest, VocabManifest

Problem = tuple[File, str]


def verify(folder: Path, workers: int | None, reporter: Reporter) -> dict[str, Any]:
    """Damaged files are noted in the folder, so that the command that made it rebuilds only those."""
    found = committed(folder)
    if found.kind == "vocabs":
        inner = [
            verify(folder / name, workers, reporter)
            for name in read_manifest(folder, PerFieldManifest)[0].folders.values()
        ]
        totals = {key: sum(report[key] for report in inner) for key in ("files", "bytes")}
        return {
            "path": str(folder),
            "kind": found.kind,
            **totals,
            "damaged": [d for r in inner for d in r["damaged"]],
        }
    reader = (
        ShardReader(folder) if found.kind == "shards" else Packed(folder) if found.kind == "packed" else None
    )
    manifest: Manifest = reader.manifest if reader else read_manifest(folder, VocabManifest)[0]
    files = list(dict.fromkeys(manifest.all_files()))
    advance = reporter.step(f"verifying {folder.name}", sum(file.size for file in files))
    problems: dict[File, str] = {}
    with Workers(workers) as pool:
        for file, problem in zip(
            files, pool.map(lambda file: _check_bytes(folder, file), files), strict=True
        ):
            advance(file.size)
            problems |= {file: problem} if problem else {}
        if reader is not None:
            units = range(len(reader.starts) - 1)
            sound = [
                unit for unit in units if not any(stored.file in problems for stored in reader.layout(unit))
            ]
            for unit_problems in pool.map(lambda unit: _check_values(reader, unit), sound):
                problems |= unit_problems
    for file in problems:
        with contextlib.suppress(OSError, TokError):  # the file is gone, or the folder is read-only
            if is_tok_folder(folder):
                Folder(folder).note_damage(file.name)
    return {
        "path": str(folder),
        "kind": found.kind,
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "damaged": [
            {"file": str(folder / file.name), "problem": problem} for file, problem in problems.items()
        ],
    }


def _check_bytes(folder: Path, file: File) -> str | None:
    path = folder / file.name
    try:
        if (size := path.stat().st_size) != file.size:
            return f"it has {size:,} bytes, not {file.size:,}"
        return None if file_checksum(path) == file.checksum else "its checksum is wrong"
    except OSError as error:
        return "it is missing" if isinstance(error, FileNotFoundError) else str(error.strerror)


def _check_values(reader: ShardReader | Packed, unit: int) -> dict[File, str]:
    layout = reader.layout(unit)
    for stored in layout:
        try:
            reader.array(stored)
        except TokError:
            return {stored.file: "its header does not match the manifest"}
    return dict(
        _shard_problems(reader, layout)
        if isinstance(reader, ShardReader)
        else _packed_problems(reader, layout)
    )


def _rises_to(offsets: Array, total: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all())


def _id_problems(reader: Reader, tokens: Stored, size: int) -> Iterator[Problem]:
    if (largest := int(reader.array(tokens).max(initial=0))) >= size:
        yield tokens.file, f"it holds the id {largest:,}, and the vocabulary has {size:,} pieces"


def _shard_problems(shards: ShardReader, layout: list[Stored]) -> Iterator[Problem]:
    for field, vocab in enumerate(shards.manifest.vocabs):
        tokens, offsets = layout[2 * field : 2 * field + 2]
        yield from _id_problems(shards, tokens, vocab.size)
        if not _rises_to(shards.array(offsets), tokens.shape[0]):
            yield offsets.file, "its offsets do not rise from 0 to the number of tokens"


def _packed_problems(packed: Packed, layout: list[Stored]) -> Iterator[Problem]:
    yield from _id_problems(packed, layout[0], packed.manifest.vocabs[0].size)
    firsts, lengths, documents = map(packed.array, layout[1:])
    if not _rises_to(firsts, len(lengths)):
        yield layout[1].file, "its offsets do not rise from 0 to the number of segments"
    elif len(lengths) and np.add.reduceat(lengths, firsts[:-1], dtype=np.int64).max() > packed.packing.width:
        yield layout[2].file, "its segments overflow a row"
    total = sum(source.documents for source in packed.manifest.sources)
    if len(documents) and not 0 <= documents.min() <= documents.max() < total:
        yield layout[3].file, "it names a document that the shards do not have"
