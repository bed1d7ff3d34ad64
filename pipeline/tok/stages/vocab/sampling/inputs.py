"""The passes over one input of `tok vocab`. Without --weights, the whole corpus is the one input.

A weighted input is a corpus of its own: its records are numbered, sliced and sampled apart from the others'.
"""

import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tok import _native
from tok.base.errors import TokError, UsageError, require
from tok.base.secrets import public
from tok.base.sizes import counted, some_of
from tok.corpus.reading.dividing import Divider, SelectedJobs
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.slices import ENDLESS, RecordChoice
from tok.corpus.sources.discovery import Paths, as_paths
from tok.stages.vocab.options import LearnOptions
from tok.stages.vocab.sample import ScoringSample, enough_share
from tok.stages.vocab.sampling.counting import Counting, Counts, count_words

MEASURED_BYTES = 32_000_000  # as stored, are enough to tell how much text an input has
FEWEST_MEASURED = 100  # documents
FULLY_SCORED = 4  # inputs; more than these get smaller scoring samples


class TextSize(NamedTuple):
    """An estimate of what an input's slices hold, once --where has chosen among their records."""

    bytes: float
    documents: float


class Counted(NamedTuple):
    """What one pass over an input found."""

    selection: SelectedJobs
    counts: Counts
    tallies: list[_native.Tally]  # by group; each is taken out as it is learned from, to free its memory

    @property
    def is_sliced(self) -> bool:
        return any((start, stop) != (0, ENDLESS) for _, start, stop in self.selection.slices)

    @property
    def sampled(self) -> float:
        """The share of the splits' records that were chosen."""
        return min(1.0, self.counts.account.read / self.counts.records)


@dataclass(frozen=True)
class SampledInput:
    """One input, with the settings to count its words."""

    divider: Divider
    counting: Counting
    split: str
    name: str = ""  # only a weighted one has a name
    share: float = 1.0  # of the sample's text

    def count(self, fraction: float, step: str, skips: Skips | None = None) -> Counted:
        """Count the words of a fraction of the split. `step` is the pass's name in progress reports."""
        selection = self.divider.select(self.split, fraction, self.counting.seed)
        size, share = _stored_bytes(selection), selection.share()
        counting = replace(
            self.counting,
            own_share=self._scored_share(size * share),
            spare_share=self._scored_share(size * (1 - share)),
        )
        return Counted(selection, *self._read(selection, counting, step, skips))

    def measure(self) -> TextSize:
        """Return how much text it has, by parsing a sample of its records."""
        no_words = replace(self.counting, groups=[], own_share=0, spare_share=0)
        stored = sum(file.size or 0 for file in self.divider.corpus.files)
        fraction = min(1.0, MEASURED_BYTES / max(1, stored))
        while True:
            selection = self.divider.select(self.split, fraction, self.counting.seed)
            counts, _ = self._read(selection, no_words, "measuring")
            if fraction == 1 or counts.account.kept >= FEWEST_MEASURED:
                return TextSize(counts.text_bytes.total() / fraction, counts.account.kept / fraction)
            fraction = min(1.0, FEWEST_MEASURED * fraction)

    def validation_sample(self) -> ScoringSample:
        """Return a sample of the validation split, or an empty one if there is none or it is learned from."""
        divider = self.divider
        if "validation" not in divider.corpus.splits or "validation" in divider.splits_of(self.split):
            return ScoringSample()
        nothing = RecordChoice(ranges=())  # so that every document is a spare one
        jobs = [replace(job, choice=nothing) for job in divider.select("validation", 1.0, 0).jobs()]
        counting = replace(self.counting, spare_share=self._scored_share(sum(job.size for job in jobs)))
        counts, _ = count_words(counting, jobs, divider.scheduler, lambda count: None)
        return counts.spare

    def _scored_share(self, input_bytes: float) -> float:
        return enough_share(input_bytes / min(1.0, FULLY_SCORED * self.counting.portion))

    def _read(
        self, selection: SelectedJobs, counting: Counting, step: str, skips: Skips | None = None
    ) -> tuple[Counts, list[_native.Tally]]:
        step = f"{step}: {self.name}" if self.name else step
        advance = self.divider.reporter.step(step, _stored_bytes(selection) or None)
        return count_words(counting, selection.covering_jobs(), self.divider.scheduler, advance, skips)


def _stored_bytes(selection: SelectedJobs) -> int:
    """Return the size of the files that are read, or 0 if it is not known."""
    jobs = [job for split in selection.splits.values() for job in split.jobs]
    return 0 if any(job.once for job in jobs) else sum(job.size for job in jobs)


def corpus_to_open(options: LearnOptions) -> Any:
    """Return the corpus as `open_corpus` takes it. With --weights a list holds inputs, so its strings are paths."""
    if options.weights is None:
        return options.corpus
    return Paths(argument for arguments in _arguments_by_input(options) for argument in arguments)


def _arguments_by_input(options: LearnOptions) -> list[Paths]:
    given = options.corpus if isinstance(options.corpus, list | tuple) else [options.corpus]
    inputs = [as_paths(one) or Paths([one]) for one in given if one is not None]
    weights = len(options.shares)
    if len(inputs) != weights:
        names = some_of([_name_of(arguments) or "data in memory" for arguments in inputs])
        raise UsageError(
            f"--weights has {counted(weights, 'weight')} for {counted(len(inputs), 'input')}"
            + (f": {names}" if inputs else ""),
            "Give one for each input, with commas between them. A glob is one input if it is in quotes.",
        )
    return inputs


def _name_of(arguments: Paths) -> str:
    """Return an input as the user spelled it, or "" if it is no path."""
    return public(some_of([os.fspath(one) for one in arguments if isinstance(one, str | os.PathLike)]))


def weighted_inputs(whole: SampledInput, options: LearnOptions) -> list[SampledInput]:
    """Return each input of a corpus that was opened from `corpus_to_open`, with its share."""
    corpus, found = whole.divider.corpus, iter(whole.divider.corpus.by_input)
    with_weights = corpus.part([source for sources in corpus.by_input for source in sources])
    for split in whole.divider.splits_of(options.split):
        require(
            split in with_weights.splits,
            f"--split {options.split} would learn from the files of --{split}, which have no weight",
            "Give them as an input with a weight, or leave them out of --split.",
        )
    inputs = []
    for arguments, share in zip(_arguments_by_input(options), options.shares, strict=True):
        sources = [source for _ in arguments for source in next(found)]
        name = _name_of(arguments) or some_of([source.shown for source in sources])
        if not sources:
            raise TokError(f"{name} has a weight, but no files", "Check the path, or leave it out.")
        divider = replace(whole.divider, corpus=corpus.part(sources))
        try:
            divider.splits_of(options.split)
        except TokError as error:
            raise TokError(f"{name}: {error.cause}", error.advice) from None
        # Half of the memory for words goes by weight, and half evenly.
        counting = replace(whole.counting, portion=(share + 1 / len(options.shares)) / 2)
        inputs.append(SampledInput(divider, counting, options.split, name, share))
    return inputs
