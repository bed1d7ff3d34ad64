"""What `tok vocab` reports: `Vocab.report`, and the keys of `--json`."""

from dataclasses import dataclass, field

from tok.base.account import AccountDict

NEAR_THE_BEST = 1.01


@dataclass(frozen=True)
class Score:
    """How well one vocabulary fits a sample. `in_sample` says that it was learned from those documents."""

    tokens_per_word: float
    unknown_rate: float
    unknown_characters: list[str]  # the commonest first
    documents: int
    words: int
    in_sample: bool
    bytes_per_token: float = 0.0


@dataclass(frozen=True)
class InputResult:
    """What one weighted input gave to the sample, and how well the vocabulary fits it."""

    name: str
    share: float  # of the sample's text, with its repeats
    fraction: float  # at which it was sampled
    documents: int
    bytes: int  # of their text
    repeats: float  # how many times that text counts
    held_out: Score
    before: Score | None  # of the vocabulary that was extended or pruned


@dataclass(frozen=True)
class SampleVerdict:
    """Whether a sample was enough, by an estimate of how many more tokens it costs than the whole corpus would."""

    enough: bool
    extra_tokens: float  # as a share
    # These are only for a sample that was not enough.
    suggested_fraction: float | None = None
    corpus_too_small: bool = False  # even all of it may not be enough for so many pieces


@dataclass(frozen=True)
class CurvePoint:
    """How well the vocabulary fits that was learned from one fraction of the corpus, at one size."""

    fraction: float
    documents: int
    size: int
    tokens_per_word: float
    unknown_rate: float
    bytes_per_token: float

    @staticmethod
    def of(fraction: float, documents: int, size: int, score: Score) -> "CurvePoint":
        return CurvePoint(
            fraction, documents, size, score.tokens_per_word, score.unknown_rate, score.bytes_per_token
        )


@dataclass(frozen=True)
class VocabResult:
    """What `tok vocab` learned, from how much text, and how well it fits."""

    out: str | None
    account: AccountDict
    size: int
    requested_size: int
    documents: int
    held_out: Score
    alphabet: int | None  # None for an extended vocabulary
    coverage: float
    words: int
    words_too_long: int
    words_dropped: int
    skipped: int
    seconds: float = 0.0
    curve: list[CurvePoint] = field(default_factory=list)
    enough_fraction: float | None = None  # the smallest on the curve within 1% of the best
    fields: dict[str, "VocabResult"] = field(default_factory=dict)  # with per_field, every field's result
    warnings: list[str] = field(default_factory=list)
    unused_pieces: int | None = None  # of BPE's learned pieces, those that its sample never uses
    special_spellings: int = 0  # how often the sample spelled a special token, which taught nothing
    # Of the vocabulary that was extended or pruned. Its score is on the documents of `held_out`.
    old_size: int | None = None
    before: Score | None = None
    sample: SampleVerdict | None = None  # None if no document was left out
    inputs: list[InputResult] = field(default_factory=list)  # only with weights


def enough_fraction(curve: list[CurvePoint]) -> float | None:
    """Return the smallest fraction on the curve whose tokens per word are within 1% of the best."""
    if not curve:
        return None
    best = min(point.tokens_per_word for point in curve)
    return min(point.fraction for point in curve if point.tokens_per_word <= best * NEAR_THE_BEST)
