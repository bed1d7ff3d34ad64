"""The learners: for a new vocabulary by the name that `--model` takes, and for an old one by its kind of model."""

from tok.base.errors import UsageError
from tok.base.progress import Reporter
from tok.vocab.learn.bpe import BpeLearner
from tok.vocab.learn.learner import Learner
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.learn.wordpiece import WordPieceLearner
from tok.vocab.vocabulary import definition_of

LEARNERS = {"wordpiece": WordPieceLearner, "bpe": BpeLearner}


def learner_for(options: LearnerOptions, reporter: Reporter) -> Learner:
    given = options.prune if options.extend is None else options.extend
    if given is None:
        return LEARNERS[options.model](options)

    from tok.vocab.finding import load_one  # these would add to the start-up of every other run
    from tok.vocab.learn.adapting.extending_bpe import BpeExtender
    from tok.vocab.learn.adapting.extending_wordpiece import WordPieceExtender
    from tok.vocab.learn.adapting.pruning import Pruner

    change = "prune" if options.extend is None else "extend"
    old = load_one(given, f"--{change}", reporter)
    # The options go to other processes, which a tokenizer object may not reach.
    keywords = options.keywords(LearnerOptions)
    keywords[change] = old
    options = LearnerOptions(**keywords)
    if options.prune is not None:
        return Pruner(options, old)
    kind = definition_of(old).file.spec.model.kind
    if kind == "Unigram":
        raise UsageError(
            "--extend cannot add to a Unigram model: its scores are probabilities that were fitted together, so "
            "a new piece has none to go on from, and any score would change how old text is split",
            "Use it as it is, cut it down with --prune, or learn a new vocabulary.",
        )
    return (WordPieceExtender if kind == "WordPiece" else BpeExtender)(options, old)
