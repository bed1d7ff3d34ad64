"""The notes that a worker takes on one block: the facts of each record, and what it saw of those that went."""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tok.base.arrays import Array, Int64s
from tok.base.hashing import hashes
from tok.stages.clean.sifting.sightings import Hide, Sighting, Sightings, excerpt
from tok.stages.clean.work_files import CAUSE_NUMBERS

Describe = Callable[
    [int], tuple[float | str | None, str]
]  # from a place to the value that failed, and the text


@dataclass
class BlockNotes:
    facts: Array
    first_counter: int  # a record's rank in a sample is the hash of this plus its index
    key: int  # of that hash
    seen_in_job: Sightings  # so far, which spares describing a record that has no chance
    hide: Hide
    seen: Sightings = field(default_factory=Sightings)
    left_out: Counter[str] = field(default_factory=Counter)  # by the steps
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)  # of those: a line, and what was found

    @functools.cached_property
    def _ranks(self) -> Array:
        return hashes(self.key, range(self.first_counter, self.first_counter + len(self.facts)))

    def went(self, cause: str, indices: Int64s, describe: Describe) -> None:
        """Note that these records go. `describe` is called only for those that are sampled."""
        if not len(indices):
            return
        self.facts["cause"][indices] = CAUSE_NUMBERS[cause]
        ranks, sample = self._ranks[indices], []
        for place in self.seen_in_job.wanted(cause, ranks).tolist():
            (value, text), fact = describe(place), self.facts[indices[place]]
            shown = excerpt(value, self.hide) if isinstance(value, str) else value
            place_in_job = int(fact["extent"]), int(fact["line"])
            sample.append(Sighting(int(ranks[place]), *place_in_job, shown, excerpt(text, self.hide)))
        self.seen.add(Sightings({cause: sample}))
