"""--repeated-lines, as two steps. One hashes each line, and once those are counted the other removes the common ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tok import _native
from tok.base.arrays import Array
from tok.base.hashing import key_of
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Edited, Effect, Lot


def build(options: CleanOptions, reporter: Reporter) -> CleaningStep:
    if options.fraction < 1:
        reporter.note("--repeated-lines counts within the sample, so the whole corpus will lose more lines.")
    return HashingLines()


class HashingLines(CleaningStep):
    """It does not know how many documents make a line common, so its jobs are reused when that changes."""

    edits_text = True

    def recipe(self) -> dict[str, Any]:
        return {"repeated_lines": True}

    def run(self, lot: Lot) -> Effect:
        return Effect(line_hashes=_native.line_hashes(lot.texts, key_of("repeated lines")))


@dataclass(frozen=True)
class RemovingLines(CleaningStep):
    """`goes` has a flag for each line of one lot."""

    goes: Array

    def run(self, lot: Lot) -> Effect:
        if not self.goes.any():
            return Effect()
        texts, removed, gone, left = _native.without_lines(lot.texts, self.goes)
        emptied, edited = np.flatnonzero((gone > 0) & (left == 0)), np.flatnonzero((gone > 0) & (left > 0))
        bytes_cut = int((lot.texts.sizes() - texts.sizes())[edited].sum())
        return Effect(
            dropped={"no_lines_left": Dropped(emptied, [None] * len(emptied))},
            edited={"repeated_lines": Edited(edited, bytes_cut, removed)},
            texts=texts,
        )
