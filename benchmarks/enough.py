"""The estimate of what a small sample costs, against learning from nearly the whole corpus.

A new vocabulary is held to `--curve`. An extended or pruned one has no curve of fractions, so every tenth document is
held out for it.
"""

import itertools
import json
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

import tok
from benchmarks.harness import Results, corpus
from tok.stages.vocab.enough import TOLERATED_LOSS
from tok.stages.vocab.report import SampleVerdict

CORPORA = ("prose", "code", "languages")
FRACTIONS = (0.005, 0.02, 0.05, 0.2)
SEED = 29
NEW = {
    "WordPiece": [{"size": 30_000}, {"size": 65_536}],
    "BPE": [{"model": "bpe", "size": size} for size in (4000, 16_000, 65_536)],
}
ADAPTED = {
    "--extend": [
        {"extend": "HuggingFaceTB/SmolLM2-135M-Instruct", "add": 16_000},
        {"extend": "google-bert/bert-base-multilingual-cased", "add": 4000},
    ],
    "--prune": [
        {"prune": "openai-community/gpt2", "size": 16_000},
        {"prune": "FacebookAI/xlm-roberta-base", "size": 32_000},
    ],
}
CLEAR_MISS = 0.01  # a verdict is wrong if the measured loss is this far on the other side of the threshold


class Trial(NamedTuple):
    verdict: SampleVerdict
    measured: float

    @property
    def is_wrong(self) -> bool:
        over = self.measured - TOLERATED_LOSS
        return over > CLEAR_MISS if self.verdict.enough else over < -CLEAR_MISS


def learn(texts: Any, fraction: float, **options: Any) -> tok.Vocab:
    return tok.learn_vocab(texts, fraction=fraction, seed=SEED, progress=lambda event: None, **options)


def against_curve(name: str, options: dict) -> Iterator[Trial]:
    curve = learn(corpus(name), 0.9, curve=True, **options).report.curve
    tokens = {point.fraction: point.tokens_per_word for point in curve}
    for fraction in FRACTIONS:
        verdict = learn(corpus(name), fraction, **options).report.sample
        yield Trial(verdict, tokens[fraction] / tokens[0.9] - 1)


def against_held_out(name: str, options: dict) -> Iterator[Trial]:
    texts = [json.loads(line)["text"] for line in corpus(name).read_bytes().splitlines()]
    held = texts[::10]
    del texts[::10]
    least = sum(map(len, learn(texts, 1, **options).encode(held)))
    for fraction in FRACTIONS:
        vocab = learn(texts, fraction, **options)
        yield Trial(vocab.report.sample, sum(map(len, vocab.encode(held))) / least - 1)


def measure(results: Results) -> None:
    table = results.tables["The estimate of a small sample's cost"] = [
        ["learner", "corpus", "samples", "estimated ÷ measured, where over 1.5%", "wrong verdicts"]
    ]
    everything = []
    for (learner, cases), name in itertools.product((NEW | ADAPTED).items(), CORPORA):
        check = against_curve if learner in NEW else against_held_out
        trials = [trial for options in cases for trial in check(name, options)]
        ratios = [one.verdict.extra_tokens / one.measured for one in trials if one.measured > 0.015]
        spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})" if ratios else ""
        table.append([learner, name, str(len(trials)), spread, str(sum(one.is_wrong for one in trials))])
        everything += trials
    right = 1 - sum(one.is_wrong for one in everything) / len(everything)
    results.target("right verdicts on whether a sample was enough", right, 0.9, 0.97, "%")
