"""Learning from a sample, and judging whether the sample was enough.

The pass that counts the sample's words also draws documents from outside it. The vocabulary is then scored on those.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tok.base.progress import Reporter
from tok.base.sizes import format_size
from tok.corpus.reading.skips import Skips
from tok.stages.vocab.enough import DrawnWords, InputLoss, verdict_on, warnings_of_verdict
from tok.stages.vocab.report import CurvePoint, InputResult, SampleVerdict, Score, VocabResult
from tok.stages.vocab.sample import SampleWords, ScoringSample
from tok.stages.vocab.sampling.counting import Counting
from tok.stages.vocab.sampling.inputs import Counted
from tok.stages.vocab.sampling.sampler import CountedSample, Sampler
from tok.stages.vocab.sampling.weights import warnings_of_repeats
from tok.stages.vocab.scoring import Scorer
from tok.vocab.definition import Definition
from tok.vocab.vocabulary import Vocab, definition_of

# 0.9, 0.5, 0.2, 0.1, 0.05, 0.02 and so on.
CURVE_FRACTIONS = [0.9, *(float(f"{step}e-{power}") for power in range(1, 9) for step in (5, 2, 1))]
CURVE_POINTS = 10
FEWEST_CURVE_DOCUMENTS = 20


@dataclass(frozen=True)
class VocabRun:
    """One run of `tok vocab` over one corpus."""

    sampler: Sampler
    threads: int = 1  # for the learner

    @property
    def counting(self) -> Counting:
        return self.sampler.whole.counting

    @property
    def reporter(self) -> Reporter:
        return self.sampler.whole.divider.reporter

    def learn_all(
        self, found: CountedSample, skips: Skips
    ) -> tuple[dict[str, Definition], dict[str, VocabResult]]:
        """Return the vocabularies and their reports, each by the name of its group's first field."""
        self.sampler.check(found, skips)
        held_out = [
            own.counts.spare if own.counts.spare.draws() else one.validation_sample()
            for one, own in zip(self.sampler.inputs, found.inputs, strict=True)
        ]
        common = ScoringSample()
        if self.sampler.is_weighted and not any(sample.draws() for sample in held_out):
            common = self.sampler.whole.validation_sample()
        definitions, reports = {}, {}
        for index, group in enumerate(self.counting.groups):
            name, scorer = self.counting.reading.names[group[0]], self._scorer(found, held_out, group)
            if common.draws():
                scorer = scorer._replace(common=SampleWords.of(common.texts(group), self.counting.learner))
            definitions[name], reports[name] = self._learn(index, found, scorer)
        return definitions, reports

    def curve(self, most: float, documents: int) -> list[CurvePoint]:
        """Learn from growing fractions up to `most`, and return how well each vocabulary fits.

        Each sample lies inside the next, so what the largest leaves out is held out from all.
        """
        group = self.counting.groups[0]
        largest = min(most, CURVE_FRACTIONS[0])
        least = FEWEST_CURVE_DOCUMENTS * most  # `documents` is the share `most` of the corpus
        smaller = [share for share in CURVE_FRACTIONS if share < largest and share * documents >= least]
        points, scorer = [], None
        for fraction in [largest, *smaller][:CURVE_POINTS]:
            found = self.sampler.count(fraction, f"curve at {fraction:g}")
            scorer = scorer or self._scorer(found, [one.counts.spare for one in found.inputs], group)
            if _can_score(scorer, found, group):
                vocab = self.counting.learner.learn(*self.sampler.take_words(found, 0), self.threads).vocab
                score, _ = scorer.scores(vocab)
                points.append(CurvePoint.of(fraction, found.counts.account.kept, len(vocab), score))
        return points[::-1]

    def curve_of_sizes(self, most: float) -> list[CurvePoint]:
        """Return how well vocabularies fit that lie between the old one and the new. Some text is always held out."""
        found = self.sampler.count(min(most, CURVE_FRACTIONS[0]), "curve")
        group, documents = self.counting.groups[0], found.counts.account.kept
        scorer = self._scorer(found, [one.counts.spare for one in found.inputs], group)
        if not _can_score(scorer, found, group):
            return []
        vocabs = self.counting.learner.by_size(*self.sampler.take_words(found, 0), self.threads)
        return [
            CurvePoint.of(found.fraction, documents, len(vocab), scorer.scores(vocab)[0]) for vocab in vocabs
        ]

    def _scorer(self, found: CountedSample, held_out: Sequence[ScoringSample], group: list[int]) -> Scorer:
        """Return the scorer of these fields. An input with nothing held out is scored on its own sample."""
        samples = []
        for one, others in zip(found.inputs, held_out, strict=True):
            in_sample = not others.draws()
            texts = (one.counts.own if in_sample else others).texts(group)
            samples.append(SampleWords.of(texts, self.counting.learner, in_sample))
        return Scorer(samples, self.sampler.shares)

    def _learn(self, index: int, found: CountedSample, scorer: Scorer) -> tuple[Definition, VocabResult]:
        learner, group, counts = self.counting.learner, self.counting.groups[index], found.counts
        drawn: list[DrawnWords | None] = []
        for one, own, sample in zip(self.sampler.inputs, found.inputs, scorer.samples, strict=True):
            has_rest = bool(own.counts.spare.draws())
            drawn.append(DrawnWords.of(own.tallies[0], sample.words) if has_rest else None)
            if has_rest and own.is_sliced:
                self._warn(group, _unlike_the_rest(f"{one.name} {one.split}".strip(), own, sample))

        self.reporter.step("learning", None)
        tally, letters = self.sampler.take_words(found, index)
        dropped_before = tally.dropped
        learned = learner.learn(tally, letters, self.threads)
        dropped = min(counts.words, counts.dropped[index] + tally.dropped - dropped_before)
        if dropped:
            warning = (
                f"dropped the rarest words ({dropped / counts.words:.2%} of all that were read) to stay within "
                f"--memory {format_size(learner.options.memory_bytes)}; their characters are kept"
            )
            self._warn(group, [warning])
        self._warn(group, learned.warnings)
        for sample in scorer.samples:
            self._warn(group, learner.warnings_about(sample.texts))

        score, scores = scorer.scores(learned.vocab)
        before, each_before = (None, []) if learner.old is None else scorer.as_held_out().scores(learner.old)
        verdict = self._verdict(found, drawn, learned.vocab, scores)
        is_sliced = any(one.is_sliced for one in found.inputs)
        size_flag = "--add" if learner.options.add else "--size"
        self._warn(group, warnings_of_verdict(verdict, is_sliced, size_flag))
        inputs = self._input_results(index, found, scores, each_before) if self.sampler.is_weighted else []
        self._warn(group, warnings_of_repeats(inputs))
        account = counts.account
        report = VocabResult(
            out=None,
            account=account.as_dict(),
            size=len(learned.vocab),
            requested_size=learner.size,
            documents=account.kept,
            held_out=score,
            alphabet=learned.alphabet,
            coverage=learned.coverage,
            words=counts.words,
            words_too_long=counts.too_long,
            words_dropped=dropped,
            skipped=account.count("skipped"),
            unused_pieces=learned.unused,
            special_spellings=counts.spelled.total(),
            old_size=None if learner.old is None else len(learner.old),
            before=before,
            sample=verdict,
            inputs=inputs,
        )
        return definition_of(learned.vocab), report

    def _verdict(
        self, found: CountedSample, drawn: Sequence[DrawnWords | None], vocab: Vocab, scores: Sequence[Score]
    ) -> SampleVerdict | None:
        """Return whether the sample was enough, or None if it left no document out."""
        if not any(drawn):
            return None
        losses = [
            InputLoss(words.loss(vocab) if words else 0, own.sampled, share / (score.bytes_per_token or 1))
            for words, own, share, score in zip(drawn, found.inputs, self.sampler.shares, scores, strict=True)
        ]
        return verdict_on(losses, self.sampler.fractions)

    def _input_results(
        self, index: int, found: CountedSample, scores: Sequence[Score], before: Sequence[Score]
    ) -> list[InputResult]:
        sizes, repeats = found.text_bytes(self.counting.groups[index]), self.sampler.repeats(found, index)
        return [
            InputResult(
                name=one.name,
                share=one.share,
                fraction=own.selection.fraction,
                documents=own.counts.account.kept,
                bytes=sizes[place],
                repeats=repeats[place],
                held_out=scores[place],
                before=before[place] if before else None,
            )
            for place, (one, own) in enumerate(zip(self.sampler.inputs, found.inputs, strict=True))
        ]

    def _warn(self, group: list[int], warnings: Sequence[str]) -> None:
        field = self.counting.reading.names[group[0]]
        for warning in warnings:
            self.reporter.warn(f"{field}: {warning}" if len(self.counting.groups) > 1 else warning)


def _can_score(scorer: Scorer, found: CountedSample, group: list[int]) -> bool:
    """Return whether every input gave the sample some text, and some words were held out."""
    has_held_out = any(sample.total and not sample.in_sample for sample in scorer.samples)
    return has_held_out and all(found.text_bytes(group))


def _unlike_the_rest(name: str, found: Counted, rest: SampleWords) -> list[str]:
    """Return a warning if a slice of the corpus is no fair sample of the rest.

    By Good and Turing, words seen in only one document of a fair sample are as common as unseen words are elsewhere.
    """
    tally = found.tallies[0]
    expected, unseen = tally.share_in_one_document(), rest.share_unseen_in(tally)
    most_by_chance = 1.25 * expected + 0.01 + 1 / found.counts.account.kept
    if unseen <= most_by_chance:
        return []
    return [
        f"{name} is unlike the rest of the corpus: {unseen:.0%} of the words there are new "
        f"to it, against {expected:.0%} for a fair sample; --fraction samples from all over"
    ]
