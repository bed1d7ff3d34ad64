"""`tok export --to parquet`: shards or packed rows, with their other splits, as a folder that `datasets` opens.

The columns are those that TRL's trainer reads. Each shard or packed file becomes one file, a row group at a time.
"""

import functools
import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tok.base.account import Account
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError, import_extra, require
from tok.base.labels import NO_LABEL, NO_WORD
from tok.base.sizes import counted
from tok.stages.export.request import ExportRequest, document_blocks, stored_files
from tok.stages.options import USUAL_SHARDS
from tok.storage.folders.manifest import committed, peek, read_manifest
from tok.storage.places import as_place, sibling
from tok.tokens.integrity import check_arrays
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.answer_labels import find_bad_answers, spelled_truths
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import MASK, WORDS

ROW_GROUP_TOKENS = 1 << 22
ENDINGS = r"(train|validation|test)-\d{5,}-of-\d{5,}\.parquet"
IN_FRAME = {"labels": NO_LABEL, "word_ids": NO_WORD}  # what a start or an end token has, among words
OWN_COLUMNS = ("input_ids", "labels", "seq_lengths")
DOCUMENT_STARTS, DOCUMENT_ENDS = slice(None, -1), slice(1, None)  # among their offsets

ArrowColumns = dict[str, Any]  # pyarrow's arrays


def export_parquet(request: ExportRequest) -> dict[str, Any]:
    """Write a Parquet file for each shard or packed file, and return what `--json` prints."""
    parquet, arrow = _import("pyarrow.parquet"), _import("pyarrow")
    folder, splits = request.local_out(), _open_splits(request)
    main = splits["train"]
    end = None if isinstance(main, Packed) or main.framed else request.end_token(main)
    require(
        end is not None or not request.options.eos,
        f"{main.path} has its end tokens already",
        "Leave --eos out.",
    )
    inputs = [file for reader in splits.values() for file in stored_files(reader)]
    files = request.files(folder, ENDINGS, inputs, is_folder=True)
    sizes = (file.size for reader in splits.values() for file in reader.manifest.all_files())
    advance = request.reporter.step("exporting", sum(sizes))
    rows, tokens, names = dict.fromkeys(splits, 0), 0, []
    with files:
        for split, reader in splits.items():
            filled = np.flatnonzero(np.diff(reader.starts)).tolist()
            for number, index in enumerate(filled):
                check_arrays(reader, reader.arrays_of(index).values())
                blocks = (
                    _rows(reader, index) if isinstance(reader, Packed) else _documents(reader, index, end)
                )
                tables = (arrow.table(block, metadata=_features(reader)) for block in blocks)
                first = next(tables)
                with (
                    files.create(f"{split}-{number:05}-of-{len(filled):05}.parquet") as file,
                    parquet.ParquetWriter(file, first.schema, write_page_checksum=True) as writer,
                ):
                    for table in itertools.chain([first], tables):
                        writer.write_table(table)
                        rows[split] += len(table)
                        tokens += len(table["input_ids"].chunk(0).values)
                names = first.column_names
                advance(sum(stored.file.size for stored in reader.arrays_of(index).values()))
        unread = [] if isinstance(main, Packed) else set(main.unread_fields()) - set(main.manifest.kept)
        account = Account.of(sum(map(len, splits.values())), sum(rows.values()), unread=unread)
        written = request.commit(files, account)
    if isinstance(main, ShardReader) and (bad := find_bad_answers(main)):
        request.reporter.note(
            f"The column {bad.column!r} marks {counted(bad.documents, 'answer')} as bad. SFTTrainer does not read it, "
            "so filter by it first, or use it in your own loss."
        )
    # TRL would cut `input_ids` at its own length and not `seq_lengths`, or pack the rows a second time.
    settings: dict[str, Any] = {"max_length": None, "packing": False}
    if "seq_lengths" in names:
        settings["padding_free"] = True
    return {
        "files": written,
        "account": account.as_dict(),
        "rows": rows,
        "tokens": tokens,
        "columns": names,
        **_labels_of_lists(main),
        "sft_config": None if "word_ids" in names else settings,
    }


def _labels_of_lists(reader: ShardReader | Packed) -> dict[str, Any]:
    """Return the names that the tags' numbers and the places in a row stand for, which the files do not hold."""
    if isinstance(reader, Packed) or not reader.manifest.lists:
        return {}
    return {
        "labels": {name: labels for name, labels in reader.labels.items() if name in reader.manifest.lists}
    }


def _open_splits(request: ExportRequest) -> dict[str, ShardReader | Packed]:
    """Return a reader for each split that has tokens. The folder that was named is "train"."""

    def open_one(path: Any) -> ShardReader | Packed:
        is_packed = committed(path).kind == "packed"
        reader = Packed(path) if is_packed else ShardReader(path, request.options.field)
        request.check(reader)
        return reader

    main = open_one(as_place(request.options.source or USUAL_SHARDS))
    splits = {"train": main}
    for name, fingerprint in main.manifest.siblings.items():
        path = sibling(main.path, name)
        if (found := peek(path)) is None or found.fingerprint != fingerprint:
            request.reporter.warn(f"{path}, the {name} split, is missing or was rebuilt, and is not exported")
        elif read_manifest(path, type(main.manifest), found)[0].tokens:
            splits[name] = open_one(path)
        else:
            request.reporter.warn(f"{path}, the {name} split, is empty, and is not exported")
    return splits


def _lists(values: Array, lengths: Int64s) -> Any:
    """Return an Arrow array of lists of int32, which have these lengths."""
    offsets = offsets_of(lengths).astype(np.int32)
    return _import("pyarrow").ListArray.from_arrays(offsets, values.astype(np.int32, copy=False))


def _import(module: str) -> Any:
    return import_extra(module, "parquet", "--to parquet")


def _with_labels(ids: Array, mask: Array | None, lengths: Int64s) -> ArrowColumns:
    ids = ids.astype(np.int32, copy=False)
    columns = {"input_ids": _lists(ids, lengths)}
    if mask is not None:
        columns["labels"] = _lists(np.where(mask, ids, NO_LABEL), lengths)
    return columns


def _documents(shards: ShardReader, index: int, end: int | None) -> Iterator[ArrowColumns]:
    """Yield the columns of one shard, block by block. `end` is None for documents that are framed already."""
    names = {name: column for column, name in enumerate(shards.manifest.kept) if column != shards.tags}
    taken = {*OWN_COLUMNS, *(["word_ids"] if shards.has_words else [])}
    if "labels" in shards.manifest.lists and not (shards.has_mask or shards.has_words):
        taken.remove("labels")  # a classifier reads its several labels under that name
    if clash := [name for name in names if name in taken]:
        raise TokError(
            f"the kept column {clash[0]!r} has the name of one that a trainer reads",
            f"Shard again without it, or under another name, as with --compose 'kept={{{clash[0]}}}' --keep kept.",
        )
    field = shards.field
    tokens, offsets = shards.tokens(index, field), shards.offsets(index, field)
    start = shards.framing_ids(field).get("bos")
    kept = {name: _kept_values(shards, index, column) for name, column in names.items()}
    for first, last in document_blocks(offsets, ROW_GROUP_TOKENS):
        own, lengths = slice(offsets[first], offsets[last]), np.diff(offsets[first : last + 1])
        ids, documents = tokens[own], np.arange(first, last)
        mask = shards.by_token(index, field, MASK)[own] if shards.has_mask else None
        of_words = _of_words(shards, index, own, np.repeat(documents, lengths)) if shards.has_words else {}
        for token, edges in ((end, DOCUMENT_ENDS), (start, DOCUMENT_STARTS)):
            if token is not None:
                places = offsets_of(lengths)[edges]
                ids = np.insert(ids, places, token)
                mask = None if mask is None else np.insert(mask, places, 1)  # a frame is trained on
                of_words = {
                    name: np.insert(values, places, IN_FRAME[name]) for name, values in of_words.items()
                }
                lengths += 1
        columns = _with_labels(ids, mask, lengths) | {
            name: _lists(one, lengths) for name, one in of_words.items()
        }
        yield columns | {name: values(documents) for name, values in kept.items()}


def _of_words(shards: ShardReader, index: int, tokens: slice, documents: Int64s) -> dict[str, Array]:
    """Return the word of each of these tokens, which lie in those documents, and any tag on a word's first piece."""
    words = shards.by_token(index, shards.field, WORDS)[tokens].astype(np.int64)
    if shards.tags is None:
        return {"word_ids": words}
    is_first = (np.diff(words, prepend=-1) != 0) | (np.diff(documents, prepend=-1) != 0)
    tags = shards.word_tags(index, documents, words[:, None])[:, 0]
    return {"labels": np.where(is_first, tags, NO_LABEL), "word_ids": words}


def _kept_values(shards: ShardReader, index: int, column: int) -> Callable[[Int64s], Any]:
    """Return the function that gives a column's values.

    A list is the row that the loader gives. An answer's label is 1 or 0, since "no" would pass for true.
    """
    if (width := shards.row_width(column)) is not None:
        as_lists = _import("pyarrow").LargeListArray.from_arrays
        return lambda at: as_lists(np.arange(len(at) + 1) * width, shards.column(index, column, at).ravel())
    if shards.labelled.class_names(column):
        return functools.partial(shards.column, index, column)
    values, numbers = shards.kept_values(index, column), spelled_truths(shards, column)
    if numbers is None:
        return values
    return lambda documents: np.array([numbers[text] for text in values(documents)], np.int64)


def _features(reader: ShardReader | Packed) -> dict[str, str] | None:
    """Return the metadata by which `datasets` knows the names of a column's numbers, if any column has such names."""
    if isinstance(reader, Packed):
        return None
    features = {
        name: {"names": names, "_type": "ClassLabel"}
        for name, names in reader.manifest.class_names.items()
        if name not in reader.manifest.lists
    }
    return {"huggingface": json.dumps({"info": {"features": features}})} if features else None


def _rows(packed: Packed, index: int) -> Iterator[ArrowColumns]:
    """Yield the columns of one packed file, block by block, without padding.

    Where a row runs on into the next, its last token is left out, since that is the next row's first.
    """
    arrays = {role: packed.array(stored) for role, stored in packed.arrays_of(index).items()}
    seq_len, step = packed.packing.seq_len, max(1, ROW_GROUP_TOKENS // packed.packing.seq_len)
    for first in range(0, len(arrays["tokens"]), step):
        rows = slice(first, first + step)
        edges = arrays["rows"][first : first + step + 1]  # each row's first segment, and the end of the last
        lengths = arrays["segments"][edges[0] : edges[-1]].astype(np.int64)
        edges = edges - edges[0]
        used = np.diff(offsets_of(lengths)[edges])
        runs_on = used > seq_len
        lengths[edges[1:][runs_on] - 1] -= 1
        used = np.minimum(used, seq_len)
        real = np.arange(packed.packing.width) < used[:, None]
        mask = arrays[MASK][rows][real] if MASK in arrays else None
        columns = _with_labels(arrays["tokens"][rows][real], mask, used)
        segments_by_row = np.diff(offsets_of(lengths > 0)[edges])
        yield columns | {"seq_lengths": _lists(lengths[lengths > 0], segments_by_row)}
