"""Learning from a sample, and judging whether the sample was enough.

One pass counts the sample's words and draws documents from outside it. The vocabulary is then scored on those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tok import _native
from tok.base.errors import TokError
from tok.base.losses import warn_of_losses
from tok.base.sizes import counted, format_size
from tok.corpus.reading.dividing import Divider, SelectedJobs, nothing_chosen
from tok.corpus.reading.intake import as_inputs, matches_of, require_fields, require_matches
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.slices import ENDLESS, RecordChoice
from tok.corpus.selection.where import report_matches
from tok.stages.vocab.counting import Counting, Counts, count_words
from tok.stages.vocab.report import CurvePoint, VocabResult
from tok.stages.vocab.sample import SampleWords, ScoringSample, enough_share
from tok.vocab.definition import Definition
from tok.vocab.vocabulary import definition_of

# 0.9, 0.5, 0.2, 0.1, 0.05, 0.02 and so on.
CURVE_FRACTIONS = [0.9, *(float(f"{step}e-{power}") for power in range(1, 9) for step in (5, 2, 1))]
CURVE_POINTS = 10
FEWEST_CURVE_DOCUMENTS = 20


@dataclass(frozen=True)
class Counted:
    """What one pass over the corpus found."""

    selection: SelectedJobs
    counts: Counts
    tallies: list[_native.Tally]  # by group; each is taken out as it is learned from, to free its memory


@dataclass(frozen=True)
class VocabRun:
    """One run of `tok vocab` over one corpus."""

    divider: Divider
    counting: Counting
    split: str
    threads: int = 1  # for the learner
    by_size: bool = False  # whether to draw the curve of an old vocabulary's sizes

    def count(self, fraction: float, step: str, skips: Skips | None = None) -> Counted:
        """Count the words of a fraction of the split. `step` is the pass's name in progress reports."""
        selection = self.divider.select(self.split, fraction, self.counting.seed)
        jobs = selection.covering_jobs()
        size = 0 if any(job.once for job in jobs) else sum(job.size for job in jobs)
        share = selection.share()
        counting = replace(
            self.counting, own_share=enough_share(size * share), spare_share=enough_share(size * (1 - share))
        )
        advance = self.divider.reporter.step(step, size or None)
        return Counted(selection, *count_words(counting, jobs, self.divider.scheduler, advance, skips))

    def learn_all(self, found: Counted, skips: Skips) -> tuple[dict[str, Definition], dict[str, VocabResult]]:
        """Return the vocabularies and their reports, each by the name of its group's first field."""
        skips.report(self.divider.reporter)
        intakes = found.counts.intakes
        require_fields(intakes)
        require_matches(matches_of(intakes))
        report_matches(matches_of(intakes), self.divider.reporter)
        self._require_words(found)
        warn_of_losses(as_inputs(intakes), self.divider.reporter)
        held_out = found.counts.spare
        if not held_out.draws():
            held_out = self._validation_sample(found.selection)
        definitions, reports = {}, {}
        for index, group in enumerate(self.counting.groups):
            name = self.counting.reading.names[group[0]]
            definitions[name], reports[name] = self._learn(index, found, held_out)
        return definitions, reports

    def curve(self, most: float, documents: int) -> list[CurvePoint]:
        """Learn from growing fractions up to `most`, and return how well each vocabulary fits.

        Each sample lies inside the next, so what the largest leaves out is held out from all.
        """
        learner = self.counting.learner
        largest = min(most, CURVE_FRACTIONS[0])
        least = FEWEST_CURVE_DOCUMENTS * most  # `documents` is the share `most` of the corpus
        smaller = [share for share in CURVE_FRACTIONS if share < largest and share * documents >= least]
        points, sample = [], None
        for fraction in [largest, *smaller][:CURVE_POINTS]:
            found = self.count(fraction, f"curve at {fraction:g}")
            counts = found.counts
            if sample is None:
                sample = SampleWords(counts.spare.texts(self.counting.groups[0]), learner)
            if counts.account.kept and sample.total:
                vocab = learner.learn(found.tallies.pop(), counts.letters[0], self.threads).vocab
                score = sample.score(vocab, in_sample=False)
                points.append(CurvePoint.of(fraction, counts.account.kept, len(vocab), score))
        return points[::-1]

    def _require_words(self, found: Counted) -> None:
        counts, account = found.counts, found.counts.account
        if not account.kept:
            fraction, skipped = found.selection.fraction, account.count("skipped")
            raise nothing_chosen(self.divider.corpus, self.split, fraction, counts.records, skipped)
        cause = f"the corpus is empty: its {counted(account.kept, 'document')} hold no word"
        if not counts.words:
            raise TokError(cause, "Check the input and --field.")
        if counts.words == counts.too_long:
            raise TokError(
                f"{cause} of up to {self.counting.learner.options.max_word_length:,} characters",
                "Check the input and --field, or raise --max-word-length.",
            )

    def _learn(self, index: int, found: Counted, held_out: ScoringSample) -> tuple[Definition, VocabResult]:
        learner, group, counts = self.counting.learner, self.counting.groups[index], found.counts
        in_sample = not held_out.draws()
        texts = (counts.own if in_sample else held_out).texts(group)
        sample, tally = SampleWords(texts, learner), found.tallies.pop(0)
        self._warn(group, self._unlike_the_rest(found, tally, sample))

        self.divider.reporter.step("learning", None)
        dropped_before = tally.dropped
        learned = learner.learn(tally, counts.letters[index], self.threads)
        dropped = counts.dropped[index] + tally.dropped - dropped_before
        if dropped:
            warning = (
                f"dropped the rarest words ({dropped / counts.words:.2%} of all that were read) to stay within "
                f"--memory {format_size(learner.options.memory_bytes)}; their characters are kept"
            )
            self._warn(group, [warning])
        self._warn(group, [*learned.warnings, *learner.warnings_about(texts)])
        account = counts.account
        curve = []
        if self.by_size:
            self.divider.reporter.step("curve", None)
            for vocab in learner.by_size(tally, counts.letters[index], self.threads):
                score = sample.score(vocab, in_sample)
                curve.append(CurvePoint.of(found.selection.fraction, account.kept, len(vocab), score))
        report = VocabResult(
            out=None,
            account=account.as_dict(),
            size=len(learned.vocab),
            requested_size=learner.size,
            documents=account.kept,
            held_out=sample.score(learned.vocab, in_sample),
            alphabet=learned.alphabet,
            coverage=learned.coverage,
            words=counts.words,
            words_too_long=counts.too_long,
            words_dropped=dropped,
            skipped=account.count("skipped"),
            curve=curve,
            unused_pieces=learned.unused,
            special_spellings=counts.spelled.total(),
            old_size=None if learner.old is None else len(learner.old),
            before=None if learner.old is None else sample.score(learner.old, in_sample=False),
        )
        return definition_of(learned.vocab), report

    def _warn(self, group: list[int], warnings: Sequence[str]) -> None:
        field = self.counting.reading.names[group[0]]
        for warning in warnings:
            self.divider.reporter.warn(f"{field}: {warning}" if len(self.counting.groups) > 1 else warning)

    def _unlike_the_rest(self, found: Counted, tally: _native.Tally, sample: SampleWords) -> list[str]:
        """Return a warning if a slice of the corpus is no fair sample of the rest.

        By Good and Turing, words seen in only one document of a fair sample are as common as unseen words are
        elsewhere.
        """
        sliced = any((start, stop) != (0, ENDLESS) for _, start, stop in found.selection.slices)
        if not sliced or not found.counts.spare.draws():
            return []
        expected, unseen = tally.share_in_one_document(), sample.share_unseen_in(tally)
        most_by_chance = 1.25 * expected + 0.01 + 1 / found.counts.account.kept
        if unseen <= most_by_chance:
            return []
        return [
            f"{self.split} is unlike the rest of the corpus: {unseen:.0%} of the words there are new "
            f"to it, against {expected:.0%} for a fair sample; --fraction samples from all over"
        ]

    def _validation_sample(self, selection: SelectedJobs) -> ScoringSample:
        """Return a sample of the validation split, or an empty one if there is none or it was learned from."""
        if "validation" not in self.divider.corpus.splits or "validation" in selection.splits:
            return ScoringSample()
        nothing = RecordChoice(ranges=())  # so that every document is a spare one
        jobs = [replace(job, choice=nothing) for job in self.divider.select("validation", 1.0, 0).jobs()]
        counting = replace(self.counting, spare_share=enough_share(sum(job.size for job in jobs)))
        counts, _ = count_words(counting, jobs, self.divider.scheduler, lambda count: None)
        return counts.spare
