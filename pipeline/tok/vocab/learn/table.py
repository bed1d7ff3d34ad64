"""The kinds of vocabulary that tok learns, by the name that `--model` takes."""

from collections.abc import Iterable

from tok.base.errors import UsageError, require_choice
from tok.vocab.learn.bpe import BpeLearner
from tok.vocab.learn.learner import Learner, LearnerOptions
from tok.vocab.learn.wordpiece import WordPieceLearner

LEARNERS: dict[str, type[Learner]] = {"wordpiece": WordPieceLearner, "bpe": BpeLearner}


def learner_for(model: str, options: LearnerOptions) -> Learner:
    refuse_meaningless(model, options.flags())
    return LEARNERS[model](options)


def refuse_meaningless(model: str, flags: Iterable[str]) -> None:
    require_choice("--model", model, tuple(LEARNERS))
    for flag in flags:
        if reason := LEARNERS[model].MEANINGLESS.get(flag):
            other = next(name for name, learner in LEARNERS.items() if flag not in learner.MEANINGLESS)
            raise UsageError(
                f"{flag} has no meaning for --model {model}: {reason}",
                f"Leave it out, or use --model {other}.",
            )
