"""The estimate of what a small sample costs, against learning from more."""

import json
import random

import numpy as np
import pytest

import tok
from helpers.support import jsonl, run, write


@pytest.fixture(scope="module")
def texts():
    """Documents whose words follow Zipf's law, and are made of syllables that do too."""
    rng, numbers = random.Random(0), np.random.default_rng(0)
    syllables = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in ("", "n", "r", "s")]
    often = [1 / rank for rank in range(1, len(syllables) + 1)]
    words = np.array(["".join(rng.choices(syllables, often, k=rng.randint(1, 4))) for _ in range(30_000)])
    shares = 1 / np.arange(1, len(words) + 1)
    return [" ".join(row) for row in numbers.choice(words, (5000, 40), p=shares / shares.sum()).tolist()]


def tokens(vocab, texts):
    return sum(map(len, vocab.encode(texts)))


@pytest.mark.parametrize("model", ["wordpiece", "bpe"])
def test_the_estimate_follows_the_curve_and_the_fraction_that_it_names_is_enough(model, texts):
    curve = tok.learn_vocab(texts, 1500, model=model, fraction=0.9, curve=True).report.curve
    cost = {point.fraction: point.tokens_per_word / curve[-1].tokens_per_word - 1 for point in curve}
    for fraction in (0.01, 0.02, 0.05):
        report = tok.learn_vocab(texts, 1500, model=model, fraction=fraction).report
        assert not report.sample.enough
        assert 0.6 < report.sample.extra_tokens / cost[fraction] < 1.6
    better = report.sample.suggested_fraction
    assert f"pass --fraction {better:g}" in report.warnings[-1]
    assert min(loss for fraction, loss in cost.items() if fraction <= better) < 0.03
    report = tok.learn_vocab(texts, 1500, model=model, fraction=better).report
    assert (report.sample.enough, report.sample.suggested_fraction, report.warnings) == (True, None, [])


@pytest.mark.parametrize("change", ["extend", "prune"])
def test_it_serves_an_old_vocabulary(change, texts):
    train, held = texts[500:], texts[:500]
    old = tok.learn_vocab(texts, 400 if change == "extend" else 6000, model="bpe")
    options = {change: old, "add" if change == "extend" else "size": 1500}
    small, whole = tok.learn_vocab(train, fraction=0.01, **options), tok.learn_vocab(train, **options)
    assert 0.5 < small.report.sample.extra_tokens / (tokens(small, held) / tokens(whole, held) - 1) < 2


def test_the_whole_corpus_gets_no_verdict_though_it_has_a_validation_split(texts):
    report = tok.learn_vocab(texts[:50], 1500, validation=texts[50:100]).report
    assert (report.sample, report.held_out.in_sample) == (None, False)


def test_a_corpus_that_is_small_itself_and_a_slice_get_their_own_advice(texts):
    report = tok.learn_vocab(texts[:200], 3000, split="train[:20]").report
    assert report.sample.corpus_too_small
    assert "in place of the slice" in report.warnings[-1] and "lower --size" in report.warnings[-1]


@pytest.mark.parametrize(("fraction", "verdict"), [(0.01, "too small"), (0.5, "enough")])
def test_the_command_says_it_either_way_and_keeps_its_sample(fraction, verdict, texts):
    done = run("vocab", write("a.jsonl", jsonl(texts)), "--size", 1500, "--fraction", fraction, "--json")
    report = json.loads(done.stdout)
    assert f"The sample is {verdict}: about {report['sample']['extra_tokens']:.1%} more" in done.stderr
    assert ("warning: the sample is too small" in done.stderr) == (not report["sample"]["enough"])
    assert report["documents"] == pytest.approx(fraction * len(texts), rel=0.2)
