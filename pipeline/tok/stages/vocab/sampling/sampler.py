"""Taking the sample of `tok vocab`: a fraction goes in, and the counted words of every input come out.

A sample that nothing could be learned from is refused here, with the cause.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tok.base.errors import TokError, require
from tok.base.losses import warn_of_losses
from tok.base.sizes import counted
from tok.corpus.reading.dividing import nothing_chosen
from tok.corpus.reading.intake import (
    as_inputs,
    matches_of,
    require_documents,
    require_fields,
    require_matches,
)
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.where import report_matches
from tok.stages.vocab.sampling.counting import Counts
from tok.stages.vocab.sampling.inputs import Counted, SampledInput, TextSize
from tok.stages.vocab.sampling.weights import TalliedWords, fractions_of, pooled, repeats_of


class CountedSample(NamedTuple):
    """What was found in each input, and in all together."""

    fraction: float
    inputs: list[Counted]
    counts: Counts

    def text_bytes(self, group: list[int]) -> list[int]:
        """Return each input's bytes in these fields."""
        return [sum(one.counts.text_bytes[field] for field in group) for one in self.inputs]


@dataclass(frozen=True)
class Sampler:
    """A corpus with its inputs. Without --weights, `whole` is the only one."""

    whole: SampledInput
    inputs: Sequence[SampledInput]
    sizes: Sequence[TextSize] = ()  # by input, once they are measured

    @property
    def shares(self) -> list[float]:
        return [one.share for one in self.inputs]

    @property
    def is_weighted(self) -> bool:
        return self.inputs[0] is not self.whole

    def measured(self) -> "Sampler":
        """Return the sampler that knows how much of each input a fraction is to take."""
        if len(self.inputs) == 1:
            return self
        require(
            not any(source.once for source in self.whole.divider.corpus.sources),
            "--weights with --fraction measures each input first, and a pipe can be read only once",
            "Write it to a file first, or leave --fraction out.",
        )
        sizes = [one.measure() for one in self.inputs]
        # An input with no text is refused once it is counted, which finds the cause.
        return replace(self, sizes=sizes) if all(size.bytes for size in sizes) else self

    def fractions(self, fraction: float) -> list[float]:
        return fractions_of(fraction, self.shares, self.sizes)

    def count(self, fraction: float, step: str, skips: Skips | None = None) -> CountedSample:
        pairs = zip(self.inputs, self.fractions(fraction), strict=True)
        found = [one.count(own_fraction, step, skips) for one, own_fraction in pairs]
        if len(found) == 1:
            return CountedSample(fraction, found, found[0].counts)
        counts = Counts.of_nothing(len(self.whole.counting.groups))
        for one in found:
            counts.add(one.counts)
        return CountedSample(fraction, found, counts)

    def take_words(self, found: CountedSample, index: int) -> TalliedWords:
        """Return the words of the next group of fields, which has this index, with each input at its share."""
        counting = self.whole.counting
        words = [TalliedWords(one.tallies.pop(0), one.counts.letters[index]) for one in found.inputs]
        return pooled(words, self.repeats(found, index), counting.learner.options.min_count)

    def repeats(self, found: CountedSample, index: int) -> list[float]:
        if len(self.inputs) == 1:
            return [1.0]
        return repeats_of(self.shares, found.text_bytes(self.whole.counting.groups[index]))

    def check(self, found: CountedSample, skips: Skips) -> None:
        """Report what the reading left out, and refuse a sample that lacks text."""
        reporter, intakes = self.whole.divider.reporter, found.counts.intakes
        skips.report(reporter)
        require_fields(intakes)
        require_matches(matches_of(intakes))
        report_matches(matches_of(intakes), reporter)
        self._require_words(found)
        if self.is_weighted:
            self._require_every_input(found)
        warn_of_losses(as_inputs(intakes), reporter)

    def _require_words(self, found: CountedSample) -> None:
        whole, counts, account = self.whole, found.counts, found.counts.account
        if not account.kept:
            require_documents(account)
            skipped = account.count("skipped")
            raise nothing_chosen(whole.divider.corpus, whole.split, found.fraction, counts.records, skipped)
        cause = f"the corpus is empty: its {counted(account.kept, 'document')} hold no word"
        if not counts.words:
            raise TokError(cause, "Check the input and --field.")
        if counts.words == counts.too_long:
            raise TokError(
                f"{cause} of up to {whole.counting.learner.options.max_word_length:,} characters",
                "Check the input and --field, or raise --max-word-length.",
            )

    def _require_every_input(self, found: CountedSample) -> None:
        counting = self.whole.counting
        for one, own in zip(self.inputs, found.inputs, strict=True):
            counts, account = own.counts, own.counts.account
            for group, tally, dropped in zip(counting.groups, own.tallies, counts.dropped, strict=True):
                if len(tally) or dropped:
                    continue
                where = f" in {counting.reading.names[group[0]]}" if len(counting.groups) > 1 else ""
                is_unlucky = counts.records and not account.read
                raise TokError(
                    f"{one.name} has a weight, but the sample has no word of it{where}: of its "
                    f"{counted(counts.records, 'record')}, {account.read:,} were chosen and {account.kept:,} kept",
                    "Take a larger sample, or raise its weight."
                    if is_unlucky
                    else "Check it against --field and --where, or leave it out.",
                )
