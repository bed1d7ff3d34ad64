"""Numbering a kept column's labels as a model's config does.

A model that was trained, or given `id2label`, has a meaning for each of its outputs. Any other numbering would teach it
the wrong classes, and nothing would fail.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from tok.base.errors import TokError
from tok.base.labels import LABEL_COLUMNS
from tok.base.progress import warn
from tok.corpus.fields import listed
from tok.loader.rows.rows import Rows
from tok.loader.rows.sharded import DocumentRows
from tok.tokens.shards.reader import ShardReader

PLACEHOLDER = re.compile(r"LABEL_\d+")  # `transformers` gives these to a config that names none


class FolderColumn(NamedTuple):
    shards: ShardReader
    number: int


def take_labels_from(config: Any, sources: Sequence[Rows]) -> None:
    """Renumber each column whose labels the config names, and the tags, in every source."""
    documents = [rows for rows in sources if isinstance(rows, DocumentRows)]
    if not documents:
        return
    first, named = documents[0], _named_labels(config)
    if first.gives_tags:  # the model's labels are then theirs alone
        columns = [FolderColumn(rows.shards, cast(int, rows.shards.tags)) for rows in documents]
        _renumber(first.shards.manifest.kept[columns[0].number], columns, named, is_trained_on=True)
        return
    for name in first.kept:
        if any(rows.column_of[name] in rows.truth_columns for rows in documents):
            continue  # a good answer is 1 for every model
        columns = [FolderColumn(rows.shards, rows.column_of[name]) for rows in documents]
        _renumber(name, columns, named, is_trained_on=name in LABEL_COLUMNS)
        if name in LABEL_COLUMNS:
            _widen(columns, config)


def _renumber(name: str, given: Sequence[FolderColumn], named: list[str], is_trained_on: bool) -> None:
    columns = [(shards, number) for shards, number in given if shards.labelled.has_labels(number)]
    if not named or not columns:
        return
    if not is_trained_on and any(
        shards.labelled.fewest_labels(number) > len(named) for shards, number in columns
    ):
        return  # such as URLs, which need not be read to know that
    labels = list(
        dict.fromkeys(label for shards, number in columns for label in shards.labels_of(number) or ())
    )
    numbers = _numbers_of(labels, named)
    unnamed = [label for label in labels if label not in numbers]
    if not unnamed:
        for shards, number in columns:
            shards.renumber(number, named, numbers)
    elif numbers and is_trained_on:
        raise TokError(
            f"the model's config names the labels {listed(named)}, and {name!r} also has {listed(unnamed)}",
            "Give the model an id2label that has them all, or leave those records out with `tok shard --where`.",
        )
    elif numbers or is_trained_on:
        warn(
            f"the model's config names the labels {listed(named)}, and {name!r} has {listed(labels)}, which are "
            "numbered in that order; give the model an id2label with those names"
        )


def _widen(columns: Sequence[FolderColumn], config: Any) -> None:
    """Give lists of labels' numbers a row as wide as the model's output, since the highest may never occur."""
    outputs = [str(number) for number in range(getattr(config, "num_labels", 0))]
    for shards, number in columns:
        lists = shards.labelled.list_column(number)
        if (
            lists
            and lists.kind == "labels"
            and shards.labels_of(number) is None
            and lists.width < len(outputs)
        ):
            shards.renumber(number, outputs, {label: place for place, label in enumerate(outputs)})


def _named_labels(config: Any) -> list[str]:
    """Return the config's labels by their numbers, or none if it has only placeholders."""
    by_number = {
        int(number): str(label) for number, label in (getattr(config, "id2label", None) or {}).items()
    }
    if all(map(PLACEHOLDER.fullmatch, by_number.values())):
        by_number = {
            int(number): str(label) for label, number in (getattr(config, "label2id", None) or {}).items()
        }
    if all(map(PLACEHOLDER.fullmatch, by_number.values())):
        return []
    return [by_number.get(number, f"LABEL_{number}") for number in range(max(by_number) + 1)]


def _numbers_of(labels: list[str], named: list[str]) -> dict[str, int]:
    """Return the config's number for each label that it names: exactly, or else once in another letter case."""
    exact = {label: number for number, label in enumerate(named)}
    by_folded: dict[str, list[int]] = {}
    for number, label in enumerate(named):
        by_folded.setdefault(label.strip().casefold(), []).append(number)
    folded = {
        label: by_folded[label.casefold()][0]
        for label in labels
        if len(by_folded.get(label.casefold(), ())) == 1
    }
    return folded | {label: exact[label] for label in labels if label in exact}
