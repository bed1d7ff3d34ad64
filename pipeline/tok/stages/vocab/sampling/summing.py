"""Adding up the words of all counting jobs, on many threads.

A word's hash gives it one of a fixed number of tallies, each with an equal share of the budget. So threads never add
to the same one, and the words that are dropped are the same for any workers.
"""

from tok._native import Tally
from tok.run.workers import Workers
from tok.vocab.learn.counter import NO_BUDGET, Words

TALLIES = 32


class WordSum:
    """The words of the jobs so far, in `count` tallies."""

    def __init__(self, count: int, budget: int) -> None:
        self._tallies, self._budget = [Tally() for _ in range(count)], budget // count

    def add(self, words: list[Words], workers: Workers) -> None:
        """Add one job's words, as `Tally.take_shares` has dealt them out."""
        pairs = zip(self._tallies, words, strict=True)
        for _ in workers.map(lambda pair: pair[0].add(*pair[1], self._budget), pairs):
            pass

    @property
    def dropped(self) -> int:
        return sum(tally.dropped for tally in self._tallies)

    def take_all(self) -> Tally:
        """Return one tally with all the words, which the others give up."""
        first, *others = self._tallies
        for tally in others:
            first.add(*tally.take_words(), NO_BUDGET)
        return first
