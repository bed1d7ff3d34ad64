"""The kept column `label` of conversations, which in KTO's data says whether an answer is good or bad.

Everything here is judged from the stored values, whatever wrote the folder and however its corpus spelled them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.sizes import counted
from tok.chat.messages.flags import LABEL, truth_of
from tok.corpus.fields import folded
from tok.tokens.shards.reader import ShardReader


class BadAnswers(NamedTuple):
    """The conversations that a column marks as bad: its name, their number, and the file and line of the first."""

    column: str
    documents: int
    place: str


def label_columns(shards: ShardReader) -> list[int]:
    """Return the kept columns that are named `label`, in any letter case. Plain text has none that marks an answer."""
    if not (shards.has_mask or shards.framed):
        return []
    kept, lists = shards.manifest.kept, shards.manifest.lists
    return [column for column, name in enumerate(kept) if folded(name) == LABEL and name not in lists]


def spelled_truths(shards: ShardReader, column: int) -> dict[str, int] | None:
    """Return 1 or 0 for each text in a label column, or None unless it holds texts that all spell true or false."""
    if column not in label_columns(shards) or shards.labelled.has_label_files(column):
        return None
    if shards.labelled.class_names(column):  # its values are numbers
        return None
    truths = {text: truth_of(text) for text in shards.labelled.labels(column) or ()}
    if not truths or None in truths.values():
        return None
    return {text: int(bool(truth)) for text, truth in truths.items()}


def find_bad_answers(shards: ShardReader) -> BadAnswers | None:
    """Return the conversations whose label is false, or None if there are none."""
    for column in label_columns(shards):
        count, first = 0, 0
        for index in np.flatnonzero(np.diff(shards.starts)).tolist():
            bad = np.flatnonzero(_is_false(shards, index, column))
            if len(bad) and not count:
                first = int(shards.starts[index] + bad[0])
            count += len(bad)
        if count:
            return BadAnswers(shards.manifest.kept[column], count, "{}:{}".format(*shards.locate(first)))
    return None


def _is_false(shards: ShardReader, index: int, column: int) -> Array:
    """Return, for each document of one shard, whether its value in the column is false."""
    values = shards.stored_column(index, column)
    texts = shards.labelled.own_labels(shards.manifest.shards[index], column)
    if texts is None:
        return np.equal(values, 0)
    return np.isin(values, [number for number, text in enumerate(texts) if truth_of(text) is False])


def refuse_bad_answers(folders: Iterable[ShardReader], output: str) -> None:
    """Raise if a folder has a conversation whose label is false. `output` names what has no place for the label."""
    for shards in folders:
        if bad := find_bad_answers(shards):
            raise TokError(
                f"{shards.path} has {counted(bad.documents, 'conversation')} whose {bad.column!r} is false, such as "
                f"{bad.place}; {output} would lose that column, and teach a bad answer as a good one",
                f"Shard again with --where '{bad.column} == true', with true spelled as in your data. Or load "
                "these shards with tok.Documents, which gives each row its label.",
            )
