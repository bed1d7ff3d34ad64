"""Numbering a kept column's labels as a model's config does.

A model that was trained, or given `id2label`, has a meaning for each of its outputs. Any other numbering would teach it
the wrong classes, and nothing would fail.
"""

import re
from collections.abc import Sequence
from typing import Any

from tok.base.errors import TokError
from tok.base.progress import warn
from tok.corpus.fields import listed
from tok.loader.rows.rows import Rows
from tok.loader.rows.sharded import DocumentRows

PLACEHOLDER = re.compile(r"LABEL_\d+")  # `transformers` gives these to a config that names none
LABEL_COLUMNS = ("label", "labels")  # these are what the model is trained on


def take_labels_from(config: Any, sources: Sequence[Rows]) -> None:
    """Renumber each column whose labels the config names, in every source."""
    named = _named_labels(config)
    with_columns = [rows for rows in sources if isinstance(rows, DocumentRows) and rows.kept]
    folders = [rows.shards for rows in with_columns]
    for column, name in enumerate(folders[0].manifest.kept if folders and named else ()):
        if not all(shards.labelled.has_labels(column) for shards in folders):
            continue
        if any(column in rows.truth_columns for rows in with_columns):
            continue  # a good answer is 1 for every model
        if name not in LABEL_COLUMNS and any(
            shards.labelled.fewest_labels(column) > len(named) for shards in folders
        ):
            continue  # such as URLs, which need not be read to know that
        labels = sorted({label for shards in folders for label in shards.labels_of(column) or ()})
        numbers = _numbers_of(labels, named)
        unnamed = [label for label in labels if label not in numbers]
        if not unnamed:
            for shards in folders:
                shards.renumber(column, named, numbers)
        elif numbers and name in LABEL_COLUMNS:
            raise TokError(
                f"the model's config names the labels {listed(named)}, and {name!r} also has {listed(unnamed)}",
                "Give the model an id2label that has them all, or leave those records out with `tok shard --where`.",
            )
        elif numbers or name in LABEL_COLUMNS:
            warn(
                f"the model's config names the labels {listed(named)}, and {name!r} has {listed(labels)}, which are "
                "numbered in that order; give the model an id2label with those names"
            )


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
