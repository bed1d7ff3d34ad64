"""The options of `tok vocab` and `tok.learn_vocab`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY
from fractions import Fraction
from typing import Annotated, Any

from tok.base.errors import require
from tok.base.options import READING, SELECTING, VOCABULARY, Option, as_names, number
from tok.corpus.options import CorpusOptions, SampleOptions, Split, TakesCorpus
from tok.run.options import ClusterOptions
from tok.stages.options import OUT_FLAGS, Force
from tok.storage.places import Location
from tok.vocab.learn.options import LearnerOptions

MOST_UNEVEN = 1_000_000  # beyond this, counts that are repeated could overflow
WEIGHTS_ADVICE = "Give a number above 0 for each input, in their order, such as 0.7,0.3."


def _as_shares(flag: str, given: Any) -> tuple[float, ...]:
    """Return the weights as shares that add up to 1. They may be written 0.7,0.3 or 70%,30% or 7:3."""
    require(not isinstance(given, Mapping), f"{flag} cannot be {given!r}", WEIGHTS_ADVICE)
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    words = [word for item in items for word in re.findall(r"[^,:\s]+(?:\s+%)?", str(item))]
    require(words, f"{flag} is empty", WEIGHTS_ADVICE)
    require(
        len({word.endswith("%") for word in words}) == 1,
        f"{flag} has percentages beside plain numbers",
        "Write all in one way, such as 70%,30% or 70,30.",
    )
    check = number(lambda weight: 0 < weight < math.inf, WEIGHTS_ADVICE)
    weights = [Fraction(str(check(flag, word))) for word in words]
    require(
        min(weights) * MOST_UNEVEN >= sum(weights),
        f"{flag} gives an input less than a millionth of the sample",
        "Raise its weight, or leave it out.",
    )
    return tuple(float(weight / sum(weights)) for weight in weights)


class LearnOptions(ClusterOptions, CorpusOptions, SampleOptions, LearnerOptions, TakesCorpus):
    """All options of `tok vocab`: the learner's, and those for reading the corpus and writing the result."""

    _: KW_ONLY
    out: Annotated[
        Location | None, Option("The folder to write the vocabulary to.", "DIR", flags=OUT_FLAGS)
    ] = None
    split: Split = "train"
    weights: Annotated[
        str | Sequence[float] | None,
        Option("Each input's share of the sample's text, such as 0.7,0.3.", "W,W", SELECTING, _as_shares),
    ] = None
    as_cleaned: Annotated[
        bool,
        Option("The inputs are cleaned corpora: read of each what `tok clean` compared.", section=READING),
    ] = False
    per_field: Annotated[
        bool, Option("Learn a vocabulary for each field, in a subfolder.", section=VOCABULARY)
    ] = False
    curve: Annotated[
        bool,
        Option("Also compare growing fractions, or with an existing vocabulary, sizes.", section=SELECTING),
    ] = False
    force: Force = False

    @property
    def shares(self) -> list[float]:
        return [float(share) for share in self.weights or ()]

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.weights is None or not any("=" in field for field in as_names(self.field)),
            "--weights does not combine with --field NAME=FILE, whose files are one input",
            "Write each source's pairs as records with `tok cat`, and give those files as the inputs.",
        )
        require(
            not (self.as_cleaned and self.per_field),
            "--as-cleaned does not combine with --per-field",
            "Name the fields with --field.",
        )
        require(
            not (self.curve and self.per_field),
            "--curve does not combine with --per-field",
            "Run it for one --field at a time.",
        )
