"""The options of `tok vocab` and `tok.learn_vocab`."""

from dataclasses import KW_ONLY
from typing import Annotated

from tok.base.errors import require
from tok.base.options import SELECTING, VOCABULARY, Option
from tok.corpus.options import CorpusOptions, SampleOptions, Split, TakesCorpus
from tok.run.options import ClusterOptions
from tok.stages.options import OUT_FLAGS, Force
from tok.storage.places import Location
from tok.vocab.learn.options import LearnerOptions


class LearnOptions(ClusterOptions, CorpusOptions, SampleOptions, LearnerOptions, TakesCorpus):
    """All options of `tok vocab`: the learner's, and those for reading the corpus and writing the result."""

    _: KW_ONLY
    out: Annotated[
        Location | None, Option("The folder to write the vocabulary to.", "DIR", flags=OUT_FLAGS)
    ] = None
    split: Split = "train"
    per_field: Annotated[
        bool, Option("Learn a vocabulary for each field, in a subfolder.", section=VOCABULARY)
    ] = False
    curve: Annotated[
        bool, Option("Also learn from growing fractions, and compare them.", section=SELECTING)
    ] = False
    force: Force = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            not (self.curve and self.per_field),
            "--curve does not combine with --per-field",
            "Run it for one --field at a time.",
        )
