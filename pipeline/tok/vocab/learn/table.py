"""The kinds of vocabulary that tok learns, by the name that `--model` takes."""

from tok.vocab.learn.bpe import BpeLearner
from tok.vocab.learn.learner import Learner
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.learn.wordpiece import WordPieceLearner

LEARNERS: dict[str, type[Learner]] = {"wordpiece": WordPieceLearner, "bpe": BpeLearner}


def learner_for(options: LearnerOptions) -> Learner:
    return LEARNERS[options.model](options)
