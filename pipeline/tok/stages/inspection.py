"""`tok inspect`: what a folder holds, and where a document or a row came from."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tok.base.errors import TokError, UsageError
from tok.base.folders import is_tok_folder
from tok.base.manifest import committed, peek, read_manifest
from tok.stages.origin import origin_of, stale_reasons
from tok.stages.parts import read_plan, recorded
from tok.store.packed import Packed
from tok.store.shards import ShardReader, open_shards
from tok.vocab.folder import PerFieldManifest, VocabManifest, read_vocab
from tok.vocab.tokenizer_json import bert_normalizer

ROW_LENGTHS = (128, 512, 1024, 2048, 4096, 8192)
Report = dict[str, Any]


def folders_in(path: Path) -> list[Path]:
    """The folder itself if tok wrote it, else those just inside it that tok wrote."""
    if path.is_dir() and not is_tok_folder(path) and not (path / "manifest.json").exists():
        stage = {"vocab": 0, "shards": 1, "packed": 2}
        inside = sorted(
            filter(is_tok_folder, path.iterdir()), key=lambda p: (stage.get(p.name.split("-")[0], 3), p)
        )
        if inside:
            return inside
    if not is_tok_folder(path):
        committed(path, "`tok vocab` and `tok shard`")
    return [path]


def inspect(folder: Path) -> Report:
    found = peek(folder)
    if found is None:
        plan, names = read_plan(folder), recorded(folder)
        missing = [
            {"job": index, "what": words} for index, (record, words) in enumerate(plan) if record not in names
        ]
        return {"path": str(folder), "kind": "unfinished", "jobs": len(plan), "missing": missing}
    describe = {"vocab": _vocab, "vocabs": _vocabs, "shards": _shards, "packed": _packed}[found.kind]
    head = {"path": str(folder), "kind": found.kind, "fingerprint": found.fingerprint}
    return head | describe(folder) | {"stale": stale_reasons(folder)}


def _vocab(folder: Path) -> Report:
    manifest, _ = read_manifest(folder, VocabManifest)
    vocab = read_vocab(folder, manifest)
    return {
        "size": len(vocab),
        "engine": vocab.engine,
        "normalizer": str(bert_normalizer(vocab._spec) or "not BERT's"),
        "special": vocab.roles,
        "sentinels": len(vocab.sentinel_ids),
        "recipe": manifest.recipe,
    }


def _vocabs(folder: Path) -> Report:
    return {
        "fields": {
            name: _vocab(folder / sub)
            for name, sub in read_manifest(folder, PerFieldManifest)[0].folders.items()
        }
    }


def _shards(folder: Path) -> Report:
    shards = open_shards(folder)
    manifest = shards.manifest
    return {
        "split": manifest.split,
        "documents": manifest.documents,
        "tokens": manifest.tokens,
        "unknown_rate": sum(sum(shard.unknown) for shard in manifest.shards) / max(1, manifest.tokens),
        "skipped": sum(shard.skipped for shard in manifest.shards),
        "shards": len(manifest.shards),
        "bytes": sum(file.size for file in manifest.all_files()),
        "inputs": [name for name, _ in manifest.inputs],
        "siblings": list(manifest.siblings),
        "kept": {name: shards.labels.get(name) for name in manifest.kept},
        "recipe": manifest.recipe,
        "fields": {name: _lengths(shards, index) for index, name in enumerate(manifest.fields)},
    }


def _lengths(shards: ShardReader, field: int) -> Report:
    vocab = shards.manifest.vocabs[field]
    frame = ("bos" in vocab.ids) + ("eos" in vocab.ids)
    histogram, longest = np.zeros(64, np.int64), 0
    totals = np.zeros((len(ROW_LENGTHS), 3), np.int64)  # rows, positions used, documents cut
    for lengths in shards.lengths(field):
        histogram += np.bincount(np.frexp(lengths)[1], minlength=64)
        longest = max(longest, int(lengths.max()))
        for total, row_length in zip(totals, ROW_LENGTHS, strict=True):
            pieces = -(-lengths // (row_length - frame))
            total += pieces.sum(), lengths.sum() + frame * pieces.sum(), np.count_nonzero(pieces > 1)
    used = np.flatnonzero(histogram)
    return {
        "vocab_size": vocab.size,
        "engine": vocab.engine,
        "longest": longest,
        "histogram": [
            {"from": 2**bits // 2, "to": 2**bits - 1, "documents": int(histogram[bits])}
            for bits in (range(used[0], used[-1] + 1) if len(used) else ())
        ],
        "padding": [
            {
                "seq_len": length,
                "unpacked": 1 - positions / max(1, rows * length),
                "cut": cut / max(1, len(shards)),
            }
            for length, (rows, positions, cut) in zip(ROW_LENGTHS, totals.tolist(), strict=True)
        ],
    }


def _packed(folder: Path) -> Report:
    packed = Packed(folder)
    packed.check()
    manifest = packed.manifest
    return {
        "rows": manifest.rows,
        "tokens": manifest.tokens,
        "efficiency": manifest.tokens / max(1, manifest.rows * manifest.recipe.seq_len),
        "documents": sum(file.documents for file in manifest.files),
        "documents_cut": sum(file.cut for file in manifest.files),
        "files": len(manifest.files),
        "bytes": sum(file.size for file in manifest.all_files()),
        "vocab_size": manifest.vocabs[0].size,
        "siblings": list(manifest.siblings),
        "recipe": msgspec.to_builtins(manifest.recipe),
    }


def _of_kind(path: Path, kind: str) -> Path:
    if (path / kind).is_dir() and not is_tok_folder(path):
        return path / kind
    return path


def inspect_document(path: Path, number: int) -> Report:
    folder = _of_kind(path, "shards")
    shards, fields = open_shards(folder), {}
    try:
        for name in shards.fields:
            one = ShardReader(folder, name)
            file, line = one.locate(number)
            fields[name] = {
                "file": file,
                "line": line,
                "tokens": len(one.document(number)),
                "text": one.vocab.decode(one.document(number)),
            }
    except IndexError as error:
        raise UsageError(f"{folder}: {error}", "Give --doc a lower number.") from None
    return {"document": number, **fields[shards.fields[0]]} | ({"fields": fields} if len(fields) > 1 else {})


def inspect_row(path: Path, number: int) -> Report:
    packed = Packed(_of_kind(path, "packed"))
    try:
        row = packed.row(number)
    except IndexError as error:
        raise UsageError(f"{packed.path}: {error}", "Give --row a lower number.") from None
    sources = packed.manifest.sources
    firsts = np.cumsum([0, *(source.documents for source in sources)])
    segments, at = [], 0
    for length, document in zip(row.lengths.tolist(), row.documents.tolist(), strict=True):
        index = int(firsts.searchsorted(document, "right")) - 1
        shards, local = _find_shards(packed, sources[index].fingerprint), document - int(firsts[index])
        file, line = shards.locate(local) if shards else (None, None)
        segments.append(
            {
                "shards": shards and str(shards.path),
                "document": local,
                "file": file,
                "line": line,
                "tokens": length,
                "text": packed.vocab.decode(row.tokens[at : at + length]),
            }
        )
        at += length
    return {"row": number, "padding": len(row.tokens) - at, "segments": segments}


def _find_shards(packed: Packed, fingerprint: str) -> ShardReader | None:
    """Where they were when they were packed, or beside the rows."""
    noted = [Path(path) for path, _ in origin_of(packed.path).shards]
    for folder in (*noted, *filter(is_tok_folder, packed.path.parent.iterdir())):
        try:
            return ShardReader(folder, packed.manifest.fields[0], pinned=fingerprint)
        except TokError:
            continue
    return None
