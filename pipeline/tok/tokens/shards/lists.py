"""Settling what the lists of a kept column stand for, once all splits of a run are written.

A list is a tag for each word, or some of the labels, or a row that is to be given as it is. The stored values tell the
last two apart: labels are whole numbers or names, and no document has one twice.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from tok.base.errors import TokError
from tok.base.labels import NO_LABEL
from tok.base.sizes import counted
from tok.corpus.fields import listed
from tok.tokens.shards.columns import labels_among, mixed_error
from tok.tokens.shards.labels import LabelledFolder
from tok.tokens.shards.manifest import ListColumn, Shard
from tok.tokens.token_arrays import WORDS

WIDEST_ROW = 1 << 20
JOINED_NUMBERS = re.compile(r"\d+([,;| ] ?\d+)+")

FilledShards = list[tuple[LabelledFolder, Shard]]  # those of all splits that have documents


def settle_columns(folders: Sequence[LabelledFolder], tags: str | None) -> None:
    """Enter each column of lists in the manifests, and check the stored values against any declared names."""
    shards = [(folder, shard) for folder in folders for shard in folder.manifest.shards if shard.documents]
    for column, name in enumerate(folders[0].manifest.kept):
        names = folders[0].class_names(column)
        if names:
            _require_declared(name, names, shards, column)
        if not any(column in shard.items for _, shard in shards):
            continue
        has_own_names = any(shard.columns[column].labels for _, shard in shards)
        if has_own_names and not names:
            _refuse_numbers_beside_names(name, shards, column)
        if name == tags:
            _require_whole(name, shards, column)
            lists = ListColumn("tags")
        elif has_own_names:
            lists = ListColumn("labels")
        else:
            lists = _of_numbers(name, shards, column, classes=len(names or ()))
        for folder in folders:
            folder.manifest.lists[name] = lists
            if lists.kind == "row":
                folder.manifest.class_names.pop(name, None)


def _require_declared(name: str, names: list[str], shards: FilledShards, column: int) -> None:
    """Raise unless every value is one of the names, or the number of one, or negative for no label."""
    for folder, shard in shards:
        if own := folder.own_labels(shard, column):
            others = sorted(set(own) - set(names))
        else:
            values = folder.values(shard, column)
            others = labels_among(values[(values >= len(names)) | (values != np.trunc(values))])
        if others:
            raise TokError(
                f"{name!r} has the ClassLabel names {listed(names)}, but holds {others[0]!r} in {folder.path}",
                "Give every split the same classes, or leave those records out with --where.",
            )


def _refuse_numbers_beside_names(name: str, shards: FilledShards, column: int) -> None:
    """Raise if a shard has only numbers, unless they are spelled as names elsewhere, as 0 may be for O."""
    names = {label for folder, shard in shards for label in folder.own_labels(shard, column) or ()}
    for folder, shard in shards:
        if not shard.columns[column].labels:
            values = folder.values(shard, column)
            if others := set(labels_among(values[values != NO_LABEL])) - names:
                raise mixed_error(name, min(others))


def _require_whole(name: str, shards: FilledShards, column: int) -> None:
    for folder, shard in shards:
        if shard.columns[column].dtype == "<f8":
            values = folder.values(shard, column)
            if len(fractions := values[~np.isfinite(values) | (values != np.trunc(values))]):
                raise TokError(
                    f"{name!r} holds {fractions[0]}, and a tag is a whole number or a name",
                    "Give --tags another field. A word that has no tag takes -100.",
                )


def _of_numbers(name: str, shards: FilledShards, column: int, classes: int) -> ListColumn:
    """Return whether lists of numbers are rows or labels, or raise if they can be neither.

    `classes` is the number of names that the corpus declared for them.
    """
    lengths: set[int] = set()
    most, has_floats, has_repeats = -1.0, False, False
    for folder, shard in shards:
        values, own = folder.values(shard, column), folder.list_lengths(shard, column)
        lengths.update((int(own.min()), int(own.max())))
        most = max(most, values.max(initial=-1).item())
        has_floats |= values.dtype.kind == "f"
        documents = np.repeat(np.arange(len(own)), own)[values >= 0]
        pairs = documents * WIDEST_ROW + values[values >= 0]  # a larger number is never a label
        has_repeats = has_repeats or has_floats or len(np.unique(pairs)) < len(pairs)
    longest = max(lengths)
    is_ones_and_zeros = longest > 1 and most <= 1 and classes <= 2  # such as [0, 1] and [1, 0]
    if len(lengths) == 1 and (has_floats or has_repeats or is_ones_and_zeros):
        return ListColumn("row", longest)
    if has_floats or (has_repeats and most <= 1):
        raise TokError(
            f"the lists in {name!r} are rows of {'floats' if has_floats else 'ones and zeros'}, but they have "
            f"from {min(lengths):,} to {longest:,} items",
            "Give all rows one length. For a list with a tag for each word, pass it to --tags.",
        )
    if most >= WIDEST_ROW:
        raise TokError(
            f"the lists in {name!r} hold the label {most:,}, so each would become a row of over {WIDEST_ROW:,}",
            "Number the labels from 0, or write them as names.",
        )
    return ListColumn("labels", int(most) + 1)


def doubts_of_labels(folder: LabelledFolder) -> Iterator[str]:
    """Yield a warning for each column whose labels look like several numbers in one text."""
    for column, name in enumerate(folder.manifest.kept):
        is_short = not folder.list_column(column) and not folder.has_label_files(column)
        labels = (folder.labels(column) if is_short else None) or []
        joined = [label for label in labels if not label.isdecimal()]
        if joined and len(joined) < len(labels) and all(map(JOINED_NUMBERS.fullmatch, joined)):
            yield (
                f"{name!r} has values such as {joined[0]!r}, so each of its values is taken as the name of one class. "
                "In the file, write every list of labels like [0, 7], and a fraction like 0.5."
            )


def described_lists(folder: LabelledFolder) -> Iterator[str]:
    """Yield a sentence for each column whose lists were taken as labels or as rows."""
    for column, name in enumerate(folder.manifest.kept):
        lists = folder.list_column(column)
        if lists and lists.kind == "row":
            yield f"The lists in {name!r} are taken as rows of {counted(lists.width, 'number')}, and given as they are."
        elif lists and lists.kind == "labels":
            names = folder.labels(column)
            among = (
                f"the numbers of labels below {lists.width:,}"
                if names is None
                else counted(len(names), "label")
            )
            yield f"The lists in {name!r} are taken as {among}, and given as rows of ones and zeros."
            if WORDS in folder.manifest.token_arrays:
                yield f"If {name!r} has a tag for each word, give it to --tags instead. A folder has one such field."
