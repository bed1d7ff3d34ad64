"""Turns the `data` that a user gave into its sources and their schedule.

A folder, a list of folders, a mixture, a plan and lists of ids all come out as one `Sources`. Whatever can be wrong
with them is found here, so a fault in a late phase does not wait until the run gets there.
"""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tok.base.account import Account, total
from tok.base.errors import TokError, require
from tok.base.progress import warn
from tok.loader.data.phase import Phase, is_plan_file, read_plan
from tok.loader.order.dealing import whole_weights
from tok.loader.order.regimes import Regime, Share, Widths, regimes_of
from tok.loader.order.schedule import Dealing, Schedule, ScheduledPhase
from tok.loader.remote.access import CacheAccess
from tok.loader.rows.lists import ListRows
from tok.loader.rows.mixture import Shuffling
from tok.loader.rows.packed import PackedRows
from tok.loader.rows.rows import Rows
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.task import Task
from tok.storage.places import Location, Place, Url, as_place, is_url, seen_from, shown
from tok.tokens.reader import FolderReader

ONE_LENGTH = "Pack both with the same --seq-len, or read them in different phases of a plan."


@dataclass(frozen=True)
class Sources:
    """The sources of a loader, and the schedule that its user gave."""

    names: list[str]  # as the user wrote them
    rows: list[Rows]
    schedule: Schedule
    batch_sizes: Mapping[int, int] = field(default_factory=dict)  # of the phases that have their own

    def widths_in(self, phase: int) -> Widths:
        """Return the widths of that phase's rows. Only packed folders may differ in theirs."""
        if not isinstance(self.rows[0], PackedRows):
            return self.rows[0].widths
        weights = self.schedule.phases[phase].weights
        return next(rows.widths for rows, weight in zip(self.rows, weights, strict=True) if weight)

    def regimes(self, share: Share) -> list[Regime]:
        """Return the regimes of the schedule, for a loader whose own batch size and ranks are those of `share`."""
        shapes = [
            (replace(share, batch_size=self.batch_sizes.get(phase, share.batch_size)), self.widths_in(phase))
            for phase in range(len(self.schedule.phases))
        ]
        return regimes_of(self.schedule, shapes)

    def contents(self) -> list[str]:
        """Return the name by which a state knows each source."""
        return [rows.identity for rows in self.rows]

    def has_uneven_epochs(self) -> bool:
        """Return whether this is a mixture whose epoch repeats some rows and leaves others out."""
        drawn = self.schedule.counts(0, self.schedule.rows).tolist()
        return self.schedule.repeats and drawn != [rows.count for rows in self.rows]

    def could_be_list_in_lanes(self, weights: list[int]) -> bool:
        """Return whether a list of the first folders has these weights, and another order than a mixture of them."""
        sizes = [rows.count for rows in self.rows[: len(weights)]]
        return self.schedule.lanes > 1 and len(weights) > 1 and weights == sizes

    def drawn(self, rows_read: list[int], in_tokens: bool) -> dict[str, dict[str, Any]]:
        """Return the rows, tokens and passes that each folder has given. Only rows of one length count `in_tokens`."""
        drawn: dict[str, dict[str, Any]] = {}
        for name, source, read in zip(self.names, self.rows, rows_read, strict=True):
            read += drawn.get(name, {}).get("rows", 0)  # a list may name a folder twice
            tokens = read * source.widths[0] if in_tokens else None
            drawn[name] = {"rows": read, "tokens": tokens, "passes": read / source.count}
        return drawn

    def account(self) -> Account:
        return total(rows.account() for rows in self.rows)

    def counts_by_cause(self) -> dict[str, int]:
        """Return the counts of the account that `loader.stats()` also has at its top level."""
        counts: Counter[str] = Counter()
        for rows in self.rows:
            counts.update({key: rows.account().count(cause) for key, cause in rows.stat_causes.items()})
        return counts


@dataclass(frozen=True)
class DataOptions:
    """What a loader or a dataset was told about how to read its data. A report takes the defaults."""

    cache: CacheAccess | None = None
    shuffling: Shuffling = field(default_factory=Shuffling)
    seq_len: int | None = None
    lanes: int = 1
    for_dataset: bool = False
    keeps_untrained: bool = False  # a conversation has its row even if nothing in that is trained on


def open_sources(data: Any, task: Task, options: DataOptions) -> Sources:
    seq_len, lanes = options.seq_len, options.lanes
    require(isinstance(task, Task), f"task cannot be {task!r}", "Give a task object, such as tok.Masked().")
    require(
        lanes == 1 or task.KIND == "packed",
        f"lanes are for packed rows, and tok.{type(task).__name__} reads shards at random",
        "Leave lanes out.",
    )
    listed = data if isinstance(data, list | tuple) else [data]
    if is_plan_file(data):
        sources = _open_plan(read_plan(as_place(data)), as_place(data).parent, task, options)
    elif any(isinstance(item, Phase) for item in listed):
        sources = _open_plan(listed, Path(), task, options)
    elif isinstance(data, Mapping):
        sources = _open_mixture(data, task, options)
    elif isinstance(data, str | os.PathLike) or _are_folders(listed, seq_len):
        sources = _open_folder_list(listed, task, options)
    else:
        require(lanes == 1, "lanes are for packed rows, not for lists of ids", "Leave lanes out.")
        return _open_lists(data, task, seq_len)
    if sources.schedule.repeats:
        _require_one_length(list(zip(sources.names, sources.rows, strict=True)), "", ONE_LENGTH)
    for name, rows in zip(sources.names, sources.rows, strict=True):
        require(
            seq_len is None or (seq_len,) == rows.widths,
            f"seq_len is {seq_len}, but the rows of {name} are {rows.widths[0]} long",
            f"Leave it out; for packed rows of another length, run `tok pack --seq-len {seq_len}`.",
        )
    if options.for_dataset:
        _require_one_shape(sources)
    return sources


def _require_one_length(named: Sequence[tuple[str, Rows]], where: str, advice: str) -> None:
    """Refuse packed folders whose rows could meet in a batch, and differ in length."""
    first_name, first = named[0]
    for name, rows in named:
        if isinstance(rows, PackedRows) and rows.widths != first.widths:
            lengths = f"{rows.widths[0]:,} and {first.widths[0]:,}"
            raise TokError(f"{where}{name} and {first_name} differ in their row length: {lengths}", advice)


def _require_one_shape(sources: Sources) -> None:
    """Refuse a plan that a dataset cannot follow, because its trainer forms the batches."""
    advice = "Use tok.Loader, or give each part of the run a dataset of its own."
    for phase in range(len(sources.schedule.phases)):
        require(
            phase not in sources.batch_sizes,
            f"phase {phase} has a batch_size, and the batches of a tok.Dataset are formed by its trainer",
            advice,
        )
        require(
            sources.widths_in(phase) == sources.widths_in(0),
            f"phase {phase} has another row length than phase 0, so a trainer's batch could mix the two",
            advice,
        )


def _are_folders(items: Sequence[Any], seq_len: int | None) -> bool:
    """Return whether the items are paths. With `seq_len`, strings that name no folder are more likely texts."""
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return False
    return seq_len is None or is_url(items[0]) or os.path.isdir(as_place(items[0]))


def _open_lists(data: Any, task: Task, seq_len: int | None) -> Sources:
    choices = "a folder, a list of folders, {folder: weight} or a plan"
    require(isinstance(data, Iterable), f"data cannot be {data!r}", f"Give {choices}.")
    require(seq_len is not None, "lists of ids need seq_len", f"Give it to tok.Loader, or give {choices}.")
    require(isinstance(task, Causal), "lists of ids suit only tok.Causal", "Run `tok shard` on the text.")
    rows = ListRows(data, seq_len or 0)
    return _repeating(["lists"], [rows], [1], 1)


def _open_folder_list(folders: Sequence[Location], task: Task, options: DataOptions) -> Sources:
    """Open folders with their sizes for weights, so that an epoch has each row once."""
    sources = _open_folders(folders, task, options)
    counts = [max(1, rows.count) for rows in sources]
    if options.lanes > 1 and len(counts) > 1:
        return _repeating(_names(folders), sources, counts, options.lanes, "each once")
    divisor = math.gcd(*counts)
    return _repeating(_names(folders), sources, [count // divisor for count in counts], options.lanes)


def _repeating(
    names: list[str], sources: list[Rows], weights: list[int], lanes: int, dealing: Dealing = "in turn"
) -> Sources:
    """Return the sources with one phase that repeats, and has as many rows as all of them together."""
    phase = ScheduledPhase(sum(rows.count for rows in sources), weights, dealing)
    return Sources(names, sources, Schedule([phase], lanes, repeats=True))


def _names(folders: Iterable[Location]) -> list[str]:
    """Return the folders as the user wrote them, but without any credentials."""
    return [shown(folder) for folder in folders]


def _open_mixture(weighted: Mapping[Location, float], task: Task, options: DataOptions) -> Sources:
    weights = list(weighted.values())
    require(
        weights and all(isinstance(w, int | float | np.number) and 0 < w < math.inf for w in weights),
        f"the weights of a mixture cannot be {str(weights)[:80]}",
        "Give each folder a number above 0.",
    )
    sources = _open_folders(list(weighted), task, options)
    return _repeating(_names(weighted), sources, whole_weights(weights), options.lanes)


def _open_plan(phases: Sequence[Phase], base: Place, task: Task, options: DataOptions) -> Sources:
    require(
        all(isinstance(p, Phase) for p in phases),
        "a plan holds something that is no tok.Phase",
        "Wrap it in one.",
    )
    require(not phases[0].ramp, "phase 0 has no earlier weights to ramp from", "Put a short phase before it.")
    names: dict[str, Location] = {}  # by the folder itself, however it is spelled
    weights_by_phase: list[dict[str, float]] = []
    for index, phase in enumerate(phases):
        require(
            phase.tokens is None or task.KIND == "packed",
            f"phase {index} is in tokens, but the rows of tok.{type(task).__name__} differ in length",
            "Give its length as rows.",
        )
        weights: dict[str, float] = {}
        weights_by_phase.append(weights)
        for name, weight in phase.weights.items():
            place = seen_from(base, name)
            folder = str(place) if isinstance(place, Url) else os.path.realpath(place)
            require(
                folder not in weights,
                f"phase {index} names the folder {shown(name)} twice",
                "Add its weights up.",
            )
            names.setdefault(folder, name)
            weights[folder] = weight
    folders = [seen_from(base, name) for name in names.values()]
    sources = _open_folders(folders, task, options, needs_rows=True)
    named = dict(zip(names, zip(_names(names.values()), sources, strict=True), strict=True))
    drawn_from = [[named[folder] for folder in weights if weights[folder]] for weights in weights_by_phase]
    scheduled = []
    for index, (phase, weights) in enumerate(zip(phases, weights_by_phase, strict=True)):
        _require_one_length(drawn_from[index], f"in phase {index}, ", ONE_LENGTH)
        if phase.ramp:
            both = [*drawn_from[index - 1], *drawn_from[index]]
            _require_one_length(
                both, f"phase {index} is a ramp, but ", "Leave ramp out where the length changes."
            )
        whole = whole_weights([weights.get(folder, 0) for folder in names])
        _, first = drawn_from[index][0]
        scheduled.append(
            ScheduledPhase(phase.length(first.widths[0]), whole, "ramp" if phase.ramp else "balanced")
        )
    batch_sizes = {index: phase.batch_size for index, phase in enumerate(phases) if phase.batch_size}
    return Sources(_names(names.values()), sources, Schedule(scheduled, options.lanes), batch_sizes)


def _open_folders(
    folders: Sequence[Location], task: Task, options: DataOptions, needs_rows: bool = False
) -> list[Rows]:
    readers: list[FolderReader] = [task.open(folder) for folder in folders]
    remote = [reader for reader in readers if reader.is_remote]
    if remote and options.cache is not None:
        options.cache.connect(remote, task, options.for_dataset)
    sources = task.bind_together(_names(folders), readers, options.shuffling.seed)
    for rows in sources if options.keeps_untrained else ():
        rows.keep_untrained()
    first, folders = sources[0], _names(folders)
    for folder, rows in zip(folders, sources, strict=True):
        if differing := [name for name, value in rows.facts.items() if value != first.facts[name]]:
            raise TokError(
                f"{folder} and {folders[0]} differ in their {differing[0]}",
                "Make both with the same settings.",
            )
        if not rows.count and (needs_rows or len(sources) > 1):
            raise TokError(f"{folder} has no rows for this task", "Leave it out.")
    first.own_keys = tuple(dict.fromkeys(key for rows in sources for key in rows.own_keys))
    _warn_of_frames(folders, sources)
    return sources


def _warn_of_frames(folders: Sequence[Location], sources: list[Rows]) -> None:
    """Warn if two sources put different tokens around a document. A template's own frame is not compared."""
    compared = [
        (folder, rows)
        for folder, rows in zip(folders, sources, strict=True)
        if rows.frame != (None, None) or not rows.framed
    ]
    for folder, rows in compared[1:]:
        first_folder, first = compared[0]
        if rows.frame != first.frame:
            warn(
                f"{first_folder} has {_frame_in_words(first)}, but {folder} has {_frame_in_words(rows)}; "
                "a model that sees both learns two ways for a document to begin or end"
            )
            break


def _frame_in_words(rows: Rows) -> str:
    pieces = list(rows.vocabs().values())[-1].pieces
    start, end = ("none" if token is None else repr(pieces[token]) for token in rows.frame)
    return f"the start token {start} and the end token {end}"
