"""The loader's data as one sequence of rows, whether it has one source or several."""

import math
import os
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError, UsageError, require
from tok.base.hashing import digest, key_of
from tok.loader.order import Order, StoredOrder, groups_of, mixture_sources
from tok.loader.rows import Compact, ListRows, Rows, Widths
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.task import Task

WEIGHT_STEPS = 1 << 30


class Draw(NamedTuple):
    """The rows of one source, from one of its passes."""

    source: int
    lap: int  # how often the source has been through its rows
    at: Int64s  # where they go among the rows asked for
    positions: Int64s  # in that pass


def open_sources(data: Any, task: Task, seq_len: int | None, seed: int) -> tuple[list[Rows], list[int]]:
    """The sources, and whole numbers in the ratio of their weights."""
    require(isinstance(task, Task), f"task cannot be {task!r}", "Give a task object, such as tok.Masked().")
    if not isinstance(data, str | os.PathLike | Mapping):
        require(
            isinstance(data, Iterable),
            f"data cannot be {data!r}",
            "Give a folder, {folder: weight} or lists of ids.",
        )
        require(
            seq_len is not None,
            "lists of ids need seq_len",
            "Give it; for several folders, give {folder: weight}.",
        )
        require(isinstance(task, Causal), "lists of ids suit only tok.Causal", "Run `tok shard` on the text.")
        return [ListRows(data, seq_len or 0)], [1]
    weighted = dict(data) if isinstance(data, Mapping) else {data: 1}
    require(
        weighted
        and all(isinstance(w, int | float | np.number) and 0 < w < math.inf for w in weighted.values()),
        f"the weights of a mixture cannot be {list(weighted.values())}",
        "Give each folder a number above 0.",
    )
    sources = [task.bind(task.open(path), seed) for path in weighted]
    first = next(iter(weighted))
    for path, rows in zip(weighted, sources, strict=True):
        if differing := [name for name, value in rows.facts.items() if value != sources[0].facts[name]]:
            raise TokError(
                f"{path} and {first} differ in their {differing[0]}", "Make both with the same settings."
            )
        if len(sources) > 1 and not rows.count:
            raise TokError(f"{path} has no rows for this task", "Leave it out of the mixture.")
    if seq_len is not None and (seq_len,) != sources[0].widths:
        raise UsageError(
            f"seq_len is {seq_len}, but the rows of {first} are {sources[0].widths[0]} long",
            f"Leave it out; for packed rows of another length, run `tok pack --seq-len {seq_len}`.",
        )
    exact = [Fraction(str(weight)) for weight in weighted.values()]
    scale = Fraction(math.lcm(*(weight.denominator for weight in exact)))
    scale = min(scale, WEIGHT_STEPS / sum(exact, Fraction()))
    weights = [max(1, round(weight * scale)) for weight in exact]
    return sources, [weight // math.gcd(*weights) for weight in weights]


class Mixture:
    def __init__(
        self, sources: list[Rows], weights: list[int], task: Task, shuffle: bool, seed: int, window_rows: int
    ) -> None:
        self.sources, self.weights, self.first = sources, weights, sources[0]
        self.count = sum(rows.count for rows in sources)
        self.fingerprint = digest([rows.fingerprint for rows in sources])
        self.window_rows, self.shuffle = window_rows, shuffle
        self._task, self._seed = task, seed
        self._orders: list[Order] = [
            rows.shuffled((seed, index), window_rows) if shuffle else StoredOrder(rows.count, window_rows)
            for index, rows in enumerate(sources)
        ]

    def draws(self, epoch: int, positions: Int64s) -> list[Draw]:
        if len(self.sources) == 1:
            return [Draw(0, epoch, np.arange(len(positions)), positions)] if len(positions) else []
        sources, counts = mixture_sources(self.weights, epoch * self.count + positions)
        draws = []
        for source, at in groups_of(sources):
            laps, places = np.divmod(counts[at], self.sources[source].count)
            draws += [Draw(source, lap, at[these], places[these]) for lap, these in groups_of(laps)]
        return draws

    def _rows(self, draw: Draw) -> Int64s:
        return self._orders[draw.source].rows(draw.lap, draw.positions)

    def gather(self, draws: list[Draw], size: int, widths: Widths, with_source: bool) -> Compact:
        """`size` lines; those that no draw takes are filler, with -1 for their row."""
        if not draws:
            draws, taken = (
                [Draw(0, 0, np.zeros(1, np.int64), np.zeros(1, np.int64))],
                slice(0),
            )  # only for shapes
        else:
            taken = slice(None)
        merged: Compact = {}
        for draw in draws:
            key = key_of("task", self._seed, draw.source, draw.lap * self._task.seeds_by_epoch())
            part = self.sources[draw.source].gather(self._rows(draw), key, widths)
            if with_source:
                part["source"] = np.full(len(draw.at), draw.source, np.int64)
            if len(draw.at[taken]) == size:
                return part
            filler = {"row": -1, "source": -1, **self.first.filler}
            for name, array in part.items():
                if name not in merged:
                    merged[name] = np.full((size, *array.shape[1:]), filler.get(name, 0), array.dtype)
                merged[name][draw.at[taken]] = array[taken]
        return merged

    def lengths(self, epoch: int, positions: Int64s) -> list[Int64s]:
        lengths = np.empty((len(self.first.widths), len(positions)), np.int64)
        for draw in self.draws(epoch, positions):
            lengths[:, draw.at] = self.sources[draw.source].lengths(self._rows(draw))
        return list(lengths)

    def windows_ahead(self, draw: Draw) -> list[tuple[int, int, int]]:
        """(source, lap, window) for the window that a draw ends in, and for the next."""
        window = int(draw.positions[-1]) // self.window_rows
        wraps = (window + 1) * self.window_rows >= self.sources[draw.source].count
        return [(draw.source, draw.lap, window), (draw.source, draw.lap + wraps, 0 if wraps else window + 1)]

    def read_ahead(self, source: int, lap: int, window: int) -> Iterable[None]:
        """A step for each stretch of rows, so that the caller can stop between them."""
        for start, stop in self._orders[source].stretches(lap, window):
            self.sources[source].read_ahead(start, stop)
            yield None
