"""Describing one of tok's folders, of any kind, as the dict that `tok inspect --json` prints.

Nearly all of it comes from the manifest. Only the lengths of a shards folder's documents are read from its arrays.
"""

import heapq
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from tok.base.options import Options, flags_for
from tok.base.progress import Reporter
from tok.corpus.options import DEFAULT_FIELD
from tok.corpus.sources.cleaned import CorpusManifest
from tok.lineage.build_record import SOURCES
from tok.reports.inspection.funnel import funnel_of
from tok.reports.inspection.tracing import find_shards
from tok.reports.verification import KINDS
from tok.stages.clean.options import CleanOptions
from tok.stages.driver.drive import listed_jobs
from tok.stages.driver.origin import origin_of
from tok.stages.driver.recipes import recipe_keywords
from tok.stages.importing.options import ImportOptions
from tok.stages.pack.framing import frame_pieces, spell_frame
from tok.stages.pack.options import PackOptions
from tok.stages.shard.options import ShardOptions
from tok.stages.staleness import warn_if_stale
from tok.stages.vocab.options import LearnOptions
from tok.storage.folders.manifest import (
    Manifest,
    committed,
    has_manifest,
    is_tok_folder,
    peek,
    read_manifest,
    tok_folders_in,
)
from tok.storage.folders.notes import note_names
from tok.storage.places import Place, as_place
from tok.storage.stores import store_at
from tok.tokens.packed.manifest import PackedManifest
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.shards.reader import ShardReader, open_shards
from tok.vocab.files.tokenizer_json import bert_normalizer
from tok.vocab.folder import PerFieldManifest, VocabManifest, read_vocab
from tok.vocab.vocabulary import Vocab, definition_of, piece_bytes, piece_text, vocab_of

ROW_LENGTHS = (128, 512, 1024, 2048, 4096, 8192)
SHOWN_PIECES = 5
STAGE_ORDER = {"clean": 0, "vocab": 1, "shards": 2, "packed": 3}
COMMANDS: dict[str, tuple[str, type[Options]]] = {
    "corpus": ("clean", CleanOptions),
    "vocab": ("vocab", LearnOptions),
    "shards": ("shard", ShardOptions),
    "imported": ("import", ImportOptions),
    "packed": ("pack", PackOptions),
}
Report = dict[str, Any]


def folders_in(path: Place) -> list[Place]:
    """Return the folder itself if tok wrote it, and otherwise tok's folders within it, in the stages' order."""
    path = as_place(path)
    if is_tok_folder(path):
        return [path]
    if not has_manifest(path):
        inside = _in_order(tok_folders_in(path))
        for source in sorted(store_at(path).list(SOURCES)):
            inside += _in_order(tok_folders_in(path / SOURCES / source))
        if inside:
            return inside
    committed(path, "`tok vocab` and `tok shard`")
    return [path]


def _in_order(folders: list[Place]) -> list[Place]:
    return sorted(
        folders, key=lambda folder: STAGE_ORDER.get(folder.name.partition("-")[0], len(STAGE_ORDER))
    )


def inspect(folder: Place, reporter: Reporter) -> Report:
    found = peek(folder)
    if found is None:
        jobs, names = listed_jobs(folder), note_names(folder)
        missing = [
            {"job": index, "what": job.description}
            for index, job in enumerate(jobs)
            if job.record not in names
        ]
        return {"path": str(folder), "kind": "unfinished", "jobs": len(jobs), "missing": missing}
    by_kind = {"corpus": _corpus, "vocab": _vocab, "vocabs": _vocabs, "shards": _shards, "packed": _packed}
    head: Report = {"path": str(folder), "kind": found.kind, "fingerprint": found.fingerprint}
    if hub_models := origin_of(folder).hub_models:
        head["hub_models"] = hub_models
    manifest, _ = read_manifest(folder, KINDS[found.kind], found)
    return (
        head
        | by_kind[found.kind](folder)
        | _accounts(manifest)
        | {"stale": warn_if_stale([folder], reporter)}
    )


def _accounts(manifest: Manifest) -> Report:
    """Return the folder's account and its funnel. A vocabulary has none unless `tok vocab` counted for it."""
    if isinstance(manifest, VocabManifest | PerFieldManifest) and manifest.is_upgraded:
        return {}
    return {"account": manifest.account.as_dict(), "funnel": funnel_of(manifest.as_step())}


def command_of(kind: str, recipe: Mapping[str, Any], **implied: Any) -> str:
    """Return the command that makes a folder with this recipe, less its inputs, its vocabulary and its output."""
    name, options = COMMANDS["imported" if "import" in recipe else kind]
    keywords = recipe_keywords(recipe)
    # Only a cleaned corpus stores whether --split was given.
    if keywords.get("split") == "train" and kind != "corpus":
        del keywords["split"]
    return shlex.join(["tok", name, *flags_for(options, keywords | implied)])


def implied_by_shards(shards: ShardReader) -> dict[str, Any]:
    """Return the options that the recipe does not hold, and that the rest of the manifest shows."""
    manifest = shards.manifest
    keywords: dict[str, Any] = {"parse_special": manifest.vocabs[0].parse_special}
    if manifest.recipe.get("import", {}).get("from") == "ids" and not manifest.token_arrays:
        keywords["loss_mask"] = "none"
    if "chat" in manifest.recipe:
        from tok.stages.shard.encoding.template_choice import template_flag  # and Jinja with it

        template_hash, was_given = manifest.recipe["chat"]["template"], manifest.vocabs[0].given_template
        keywords["chat_template"] = template_flag(shards.vocab_of(0), template_hash, was_given)
    return keywords


def _corpus(folder: Place) -> Report:
    manifest, _ = read_manifest(folder, CorpusManifest)
    return {
        "documents": manifest.kept,
        "removed": manifest.removed.documents,
        "removed_bytes": manifest.removed.bytes,
        "cut_bytes": manifest.cut_bytes,
        "languages": msgspec.to_builtins(manifest.languages),
        "files": len(manifest.files),
        "bytes": sum(file.size for file in manifest.all_files()),
        "inputs": [name for name, _ in manifest.inputs],
        "recipe": {key: value for key, value in manifest.recipe.items() if value is not None},
        "command": command_of("corpus", manifest.recipe),
    }


def _vocab(folder: Place) -> Report:
    manifest, _ = read_manifest(folder, VocabManifest)
    vocab = vocab_of(read_vocab(folder, manifest))
    spec = definition_of(vocab).file.spec
    return {
        "model": spec.model.kind,
        "size": len(vocab),
        "engine": vocab.engine,
        "normalizer": str(bert_normalizer(spec) or ("not BERT's" if spec.normalizer else "none")),
        "special": vocab.roles,
        "sentinels": len(vocab.sentinel_ids),
        "longest_pieces": _longest_pieces(vocab),
        "recipe": manifest.recipe,
        **(
            {"command": command_of("vocab", manifest.recipe)} if manifest.recipe else {}
        ),  # `Vocab.save` has none
    }


def _longest_pieces(vocab: Vocab) -> list[str]:
    """Return the longest pieces as text. They show at a glance what the sample repeated."""
    pieces = piece_bytes(vocab)
    ordinary = sorted(set(range(len(vocab))) - set(vocab.special_ids))
    longest = heapq.nlargest(SHOWN_PIECES, ordinary, key=lambda index: len(pieces[index]))
    return [piece_text(vocab, index) for index in longest]


def _vocabs(folder: Place) -> Report:
    manifest, _ = read_manifest(folder, PerFieldManifest)
    fields = {name: _vocab(folder / inner) for name, inner in manifest.folders.items()}
    recipe = next(iter(fields.values()))["recipe"]
    return {"fields": fields, "command": command_of("vocab", recipe, per_field=True)}


def _shards(folder: Place) -> Report:
    shards = open_shards(folder)
    manifest = shards.manifest
    return {
        "split": manifest.split,
        "documents": manifest.documents,
        "tokens": manifest.tokens,
        "unknown_rate": sum(sum(shard.unknown) for shard in manifest.shards) / max(1, manifest.tokens),
        **_trained(manifest),
        "skipped": manifest.account.count("skipped"),
        "shards": len(manifest.shards),
        "bytes": sum(file.size for file in manifest.all_files()),
        "inputs": [name for name, _ in manifest.inputs],
        "siblings": list(manifest.siblings),
        "kept": {name: _kept(shards, column) for column, name in enumerate(manifest.kept)},
        **_lists(shards),
        "recipe": manifest.recipe,
        "command": command_of("shards", manifest.recipe, **implied_by_shards(shards)),
        "fields": {name: _lengths(shards, index) for index, name in enumerate(manifest.fields)},
    }


def _kept(shards: ShardReader, column: int) -> list[str] | str | None:
    """Return a column's labels, or a word for many of them, or None if it is numeric."""
    return "many different strings" if shards.labelled.has_label_files(column) else shards.labels_of(column)


def _lists(shards: ShardReader) -> Report:
    """Return what each column of lists stands for, and the width of its rows."""
    lists = {
        name: {"kind": one.kind} | ({} if one.kind == "tags" else {"width": shards.row_width(column)})
        for column, name in enumerate(shards.manifest.kept)
        if (one := shards.labelled.list_column(column))
    }
    return {"lists": lists} if lists else {}


def _trained(manifest: ShardsManifest | PackedManifest) -> Report:
    share = manifest.trained_share
    return {} if share is None else {"trained_share": share}


def _too_long(manifest: PackedManifest) -> Report:
    if manifest.recipe.overflow == "error":
        return {}
    return {
        "documents_truncated": manifest.account.count("truncated"),
        "documents_dropped": manifest.account.count("too_long"),
    }


def _out_of_bounds(manifest: PackedManifest) -> Report:
    """Return the tokens that each bound on length left out. The funnel has their documents."""
    tokens = manifest.account.tokens
    return {} if tokens is None else {f"tokens_{cause}": count for cause, count in tokens.left_out.items()}


def _lengths(shards: ShardReader, field: int) -> Report:
    """Return a histogram of one field's lengths, and what each row length would cost without packing."""
    vocab = shards.manifest.vocabs[field]
    frame = len(shards.framing_ids(field).keys() & {"bos", "eos"})
    histogram, longest = np.zeros(64, np.int64), 0
    totals = np.zeros((len(ROW_LENGTHS), 3), np.int64)  # rows, positions used, documents cut
    for lengths in shards.lengths(field):
        histogram += np.bincount(np.frexp(lengths)[1], minlength=64)  # by the number of bits
        longest = max(longest, int(lengths.max()))
        for total, row_length in zip(totals, ROW_LENGTHS, strict=True):
            rows = -(-lengths // (row_length - frame))  # of each document
            total += rows.sum(), lengths.sum() + frame * rows.sum(), np.count_nonzero(rows > 1)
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
                "unpacked": 1 - positions / max(1, row_count * length),
                "cut": cut / max(1, len(shards)),
            }
            for length, (row_count, positions, cut) in zip(ROW_LENGTHS, totals.tolist(), strict=True)
        ],
    }


def _packed(folder: Place) -> Report:
    packed = Packed(folder)
    packed.check()
    manifest = packed.manifest
    start, end = frame_pieces(manifest.recipe, manifest.vocab)
    recipe, (field, *_) = msgspec.to_builtins(manifest.recipe), manifest.fields
    found = [find_shards(packed, source) for source in manifest.sources]
    is_one_of_several = len(found[0].fields) > 1 if found[0] else field != DEFAULT_FIELD
    return {
        "rows": manifest.rows,
        "tokens": manifest.tokens,
        "efficiency": manifest.tokens / max(1, manifest.rows * manifest.recipe.seq_len),
        "documents": manifest.account.kept,
        "documents_cut": manifest.account.count("cut"),
        **_trained(manifest),
        **_too_long(manifest),
        **_out_of_bounds(manifest),
        "files": len(manifest.files),
        "bytes": sum(file.size for file in manifest.all_files()),
        "vocab_size": manifest.vocab.size,
        "frame": spell_frame(start, manifest.recipe.frame, end),
        "siblings": list(manifest.siblings),
        "recipe": recipe,
        "command": command_of("packed", recipe, field=field if is_one_of_several else None),
        "sources": _sources(manifest, found),
    }


def _sources(manifest: PackedManifest, found: list[ShardReader | None]) -> list[Report]:
    """Describe the shards that were packed, in the order in which the loader's `origin` numbers them.

    The counts are those of what the bounds on length chose.
    """
    total = max(1, sum(source.chosen.tokens for source in manifest.sources))
    reports = []
    for source, shards in zip(manifest.sources, found, strict=True):
        chosen = source.chosen
        counts = {"documents": chosen.documents, "tokens": chosen.tokens, "share": chosen.tokens / total}
        reports.append({"shards": None if shards is None else str(shards.path), **counts})
    return reports
