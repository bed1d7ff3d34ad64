"""Learning from a sample, and reporting whether the sample was enough."""

from dataclasses import dataclass, field, replace

from tok.base.errors import TokError
from tok.base.sizes import counted, format_size
from tok.corpus.selection import Planner, Selection, nothing_chosen
from tok.corpus.skips import Skips
from tok.corpus.slices import ENDLESS, Choice
from tok.stages.counting import Counting, Counts, count_words, enough_share
from tok.stages.sample import Sample
from tok.vocab.learning import Learned, learn
from tok.vocab.scoring import SampleWords, Score
from tok.vocab.vocabulary import Vocab

CURVE_FRACTIONS = [0.9, *(float(f"{step}e-{power}") for power in range(1, 9) for step in (5, 2, 1))]
CURVE_POINTS = 10


@dataclass(frozen=True)
class CurvePoint:
    fraction: float
    documents: int
    size: int
    tokens_per_word: float
    unknown_rate: float


@dataclass(frozen=True)
class VocabResult:
    out: str | None
    size: int
    requested_size: int
    documents: int
    held_out: Score
    alphabet: int
    coverage: float
    words: int
    words_too_long: int
    words_dropped: int
    skipped: int
    seconds: float = 0.0
    curve: list[CurvePoint] = field(default_factory=list)
    enough_fraction: float | None = None  # the smallest on the curve within 1% of the best
    fields: dict[str, "VocabResult"] = field(default_factory=dict)  # with per_field; the rest is the first's
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class VocabRun:
    planner: Planner
    counting: Counting
    split: str

    def count(self, fraction: float, step: str, skips: Skips | None = None) -> tuple[Selection, Counts]:
        selection = self.planner.select(self.split, fraction, self.counting.seed)
        jobs = selection.covering_jobs()
        size = 0 if any(job.once for job in jobs) else sum(job.size for job in jobs)
        share = selection.share()
        counting = replace(
            self.counting, own_share=enough_share(size * share), spare_share=enough_share(size * (1 - share))
        )
        advance = self.planner.reporter.step(step, size or None)
        return selection, count_words(counting, jobs, self.planner.scheduler, advance, skips)

    def learn_all(self, fraction: float, skips: Skips, warn_of_accents: bool) -> list[Vocab]:
        corpus, reporter, learning = self.planner.corpus, self.planner.reporter, self.counting.learning
        selection, counts = self.count(fraction, "counting words", skips)
        skips.report(reporter)
        if not counts.documents:
            raise nothing_chosen(corpus, self.split, fraction, counts.records, skips.count)
        if counts.total_words == counts.too_long:
            raise TokError(
                f"the corpus is empty: its {counted(counts.documents, 'document')} hold no word "
                f"of up to {learning.max_word_length:,} characters",
                "Check the input and --field, or raise --max-word-length.",
            )
        spare = counts.spare if counts.spare.draws() else self._validation_sample(selection)
        in_sample = not spare.draws()
        sliced = any((start, stop) != (0, ENDLESS) for _, start, stop in selection.slices)
        vocabs = []
        for index, group in enumerate(self.counting.groups):
            subject = f"{corpus.reading.names[group[0]]}: " if len(self.counting.groups) > 1 else ""
            sample = SampleWords((counts.own if in_sample else spare).texts(group), learning)
            tally = counts.words[index]
            if sliced and counts.spare.draws():
                self._warn_if_unlike(
                    subject, tally.share_in_one_document(), sample.share_unseen_in(tally), counts
                )
            if (
                warn_of_accents
                and learning.normalizer.strip_accents
                and (changed := sample.share_changed_by_stripping()) > 0.01
            ):
                reporter.warn(
                    f"{subject}stripping accents changes {changed:.1%} of the words; --keep-accents keeps them"
                )
            reporter.step("learning", None)
            learned = learn(tally, counts.letters[index], learning)
            learned.vocab.report = self._report(
                subject, learned, sample.score(learned.vocab, in_sample), counts, tally.dropped, skips
            )
            counts.words[index] = None
            vocabs.append(learned.vocab)
        return vocabs

    def _report(
        self, subject: str, learned: Learned, score: Score, counts: Counts, dropped: int, skips: Skips
    ) -> VocabResult:
        reporter, learning = self.planner.reporter, self.counting.learning
        dropped += counts.dropped
        if dropped:
            reporter.warn(
                f"{subject}dropped the rarest words ({dropped / counts.total_words:.2%} of all that were read) "
                f"to stay within --memory {format_size(learning.memory_bytes)}; their characters are kept"
            )
        if learned.coverage < 1 and learning.max_alphabet is None:
            reporter.warn(
                f"{subject}the alphabet alone exceeds --size; its commonest {learned.alphabet:,} characters "
                f"cover {learned.coverage:.2%} of the text"
            )
        return VocabResult(
            out=None,
            size=len(learned.vocab),
            requested_size=learning.size,
            documents=counts.documents,
            held_out=score,
            alphabet=learned.alphabet,
            coverage=learned.coverage,
            words=counts.total_words,
            words_too_long=counts.too_long,
            words_dropped=dropped,
            skipped=skips.count,
        )

    def _warn_if_unlike(self, subject: str, expected: float, unseen: float, counts: Counts) -> None:
        """Good-Turing: in a fair sample, words of one document are as common as unseen words are elsewhere."""
        if unseen > 1.25 * expected + 0.01 + 1 / counts.documents:
            self.planner.reporter.warn(
                f"{subject}{self.split} is unlike the rest of the corpus: {unseen:.0%} of the words there are new "
                f"to it, against {expected:.0%} for a fair sample; --fraction samples from all over"
            )

    def _validation_sample(self, selection: Selection) -> Sample:
        sources = self.planner.corpus.splits.get("validation")
        if not sources or "validation" in selection.splits:
            return Sample()
        jobs = [replace(job, choice=Choice(())) for job in self.planner.select("validation", 1.0, 0).jobs()]
        counting = replace(self.counting, spare_share=enough_share(sum(job.size for job in jobs)))
        return count_words(counting, jobs, self.planner.scheduler, lambda count: None, None).spare

    def curve(self, most: float, documents: int) -> list[CurvePoint]:
        """Samples are nested, so what the largest leaves out is held out from all."""
        top = min(most, CURVE_FRACTIONS[0])
        smaller = [f for f in CURVE_FRACTIONS if f < top and f * documents / most >= 20]
        points, sample = [], None
        for fraction in [top, *smaller][:CURVE_POINTS]:
            _, counts = self.count(fraction, f"curve at {fraction:g}")
            sample = sample or SampleWords(
                counts.spare.texts(self.counting.groups[0]), self.counting.learning
            )
            if counts.documents and sample.total:
                vocab = learn(counts.words[0], counts.letters[0], self.counting.learning).vocab
                score = sample.score(vocab, False)
                points.append(
                    CurvePoint(
                        fraction, counts.documents, len(vocab), score.tokens_per_word, score.unknown_rate
                    )
                )
        return points[::-1]
