"""Turns the words of a command line into a loader's `data`, and picks the task with which a command reads it.

A command has no task from its user, so it takes the plainest one for the kind of the first folder.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tok.base.errors import UsageError
from tok.loader.data.phase import is_plan_file, read_plan
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.documents import Documents
from tok.loader.tasks.task import Task
from tok.storage.folders.manifest import committed
from tok.storage.places import Place, as_place, is_url, seen_from
from tok.tokens.shards.reader import ShardReader

DOCUMENT_LENGTH = 512  # it does not change the order of plain text


def data_of(words: Sequence[str]) -> Any:
    """Return the loader's `data`: one folder or plan, a list of folders, or a mixture from FOLDER=WEIGHT words."""
    weighted = [word.rpartition("=") for word in words if _has_weight(word)]
    if not weighted:
        return words[0] if len(words) == 1 else list(words)
    try:
        weights = {folder: float(weight) for folder, _, weight in weighted}
    except ValueError:
        weights = {}
    if len(weights) != len(words):
        raise UsageError(
            f"{' '.join(words)} is no mixture",
            "Give each folder once with a weight, as web=0.8 code=0.2.",
        )
    return weights


def _has_weight(word: str) -> bool:
    """Return whether a word ends in =WEIGHT. A URL's query has equals signs of its own."""
    if is_url(word) and "?" in word:
        return word.rpartition("&")[2].count("=") > 1
    return "=" in word and not os.path.exists(word)


def task_for(data: Any, field: str | None = None, max_length: int | None = None) -> Task:
    """Return the plainest task for that kind of folder. Every task over packed rows reads them in this one's order.

    Without `max_length`, a row is long enough for every conversation, so that none is left out.
    """
    folders = _folders_of(data)
    if committed(folders[0], "`tok pack`").kind != "shards":
        return Causal()
    field = field or ShardReader(folders[0]).fields[0]
    task = Documents(max_length or DOCUMENT_LENGTH, field=field)
    if max_length is not None:
        return task
    longest = DOCUMENT_LENGTH
    for shards in map(task.open, folders):
        if isinstance(shards, ShardReader) and shards.has_mask:
            for lengths in shards.lengths(shards.field_index(field)):
                longest = max(longest, int(lengths.max()))
    return replace(task, max_length=longest)


def _folders_of(data: Any) -> list[Place]:
    if is_plan_file(data):
        names = dict.fromkeys(name for phase in read_plan(as_place(data)) for name in phase.weights)
        return [seen_from(as_place(data).parent, name) for name in names]
    return [as_place(folder) for folder in ([data] if isinstance(data, str | os.PathLike) else data)]
