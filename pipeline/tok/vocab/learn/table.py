"""The kinds of vocabulary that tok learns, by the name that `--model` takes."""

from collections.abc import Iterable

from tok.base.errors import UsageError
from tok.vocab.learn.bpe import BpeLearner
from tok.vocab.learn.learner import Learner
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.learn.wordpiece import WordPieceLearner

LEARNERS: dict[str, type[Learner]] = {"wordpiece": WordPieceLearner, "bpe": BpeLearner}


def learner_for(options: LearnerOptions) -> Learner:
    refuse_meaningless(options.model, options.special_flags())
    return LEARNERS[options.model](options)


def refuse_meaningless(model: str, flags: Iterable[str]) -> None:
    """Raise a UsageError for the first flag that this kind of vocabulary has no use for."""
    for flag in flags:
        if reason := LEARNERS[model].MEANINGLESS.get(flag):
            other = next(name for name, learner in LEARNERS.items() if flag not in learner.MEANINGLESS)
            raise UsageError(
                f"{flag} has no meaning for --model {model}: {reason}",
                f"Leave it out, or use --model {other}.",
            )
