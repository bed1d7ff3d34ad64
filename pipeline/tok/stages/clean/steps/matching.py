"""--where on a field that a step adds: a step of its own, which follows that one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tok.corpus.conditions import UNCLEAR, YES, Condition
from tok.corpus.records import Fault
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Effect, Lot


@dataclass(frozen=True)
class Matching(CleaningStep):
    condition: Condition

    def recipe(self) -> dict[str, Any]:
        return {}  # the folder's recipe has every condition

    def revision(self) -> object:
        return self.condition

    def run(self, lot: Lot) -> Effect:
        condition, values = self.condition, lot.values(self.condition.field)
        answers = np.array(list(map(condition.test, values)))
        unclear = np.flatnonzero(answers == UNCLEAR).tolist()
        unmatched = np.flatnonzero((answers != YES) & (answers != UNCLEAR))
        found = [condition.found(values[place]) for place in unmatched.tolist()]
        faults = [Fault(place, *condition.why_unclear(values[place])) for place in unclear]
        return Effect(dropped={"where": Dropped(unmatched, found)}, faults=faults)
