"""--weights, against files that were cut or copied by hand."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.support import contents, jsonl, run, run_json, stories, write
from tok.stages.vocab.sampling.weights import repeated
from tok.vocab.learn.counter import Words

LATIN = stories(3000)
# The same kind of text in letters that take as many bytes, and share no piece with it.
TO_OTHER = str.maketrans("abcdefghijklmnopqrstuvwxyz", "ZYXWVUTSRQPONMLKJIHGFEDCBA")
OTHER = [text.lower().translate(TO_OTHER) for text in LATIN]
BPE = {"size": 700, "model": "bpe"}


def size_of(texts):
    return sum(len(text.encode()) for text in texts)


def shares_in(report):
    counted = [one.bytes * one.repeats for one in report.inputs]
    return [size / sum(counted) for size in counted]


@pytest.mark.parametrize("model", ["wordpiece", "bpe"])
def test_a_small_input_counts_as_copies_of_it_would(model):
    options = {"size": 700, "model": model, "cased": True}
    weights = [size_of(LATIN), 4 * size_of(OTHER[:100])]
    weighted = tok.learn_vocab([LATIN, OTHER[:100]], weights=weights, **options)
    assert weighted.source == tok.learn_vocab(LATIN + 4 * OTHER[:100], **options).source
    assert [one.repeats for one in weighted.report.inputs] == [1, pytest.approx(4)]


def test_the_sample_has_the_shares_whatever_the_format_and_the_conditions():
    records = [{"text": text, "keep": index % 3 == 0, "more": "x" * 300} for index, text in enumerate(OTHER)]
    pq.write_table(pa.Table.from_pylist(records), "other.parquet")
    write("latin/a.jsonl.gz", gzip.compress(jsonl({"text": t, "keep": True} for t in LATIN * 2).encode()))
    report = tok.learn_vocab(
        ["latin", "*.parquet"], weights="30,70", fraction=0.1, where="keep == true", **BPE
    ).report
    assert [one.name for one in report.inputs] == ["latin", "*.parquet"]
    sizes = [one.bytes for one in report.inputs]
    assert sum(sizes) == pytest.approx(0.1 * size_of(LATIN * 2 + OTHER[::3]), rel=0.1)
    assert sizes[1] / sum(sizes) == pytest.approx(0.7, abs=0.04)
    assert shares_in(report) == pytest.approx([0.3, 0.7])
    assert report.documents == report.account["kept"] == sum(one.documents for one in report.inputs)


def test_an_input_that_is_too_small_keeps_some_to_score_on_and_the_others_fill_the_sample():
    report = tok.learn_vocab([LATIN, OTHER[:120]], weights=[1, 1], fraction=0.6, **BPE).report
    latin, other = report.inputs
    assert other.fraction == 0.9 and other.held_out.documents == 120 - other.documents
    assert not other.held_out.in_sample
    assert latin.bytes + other.bytes == pytest.approx(0.6 * size_of(LATIN + OTHER[:120]), rel=0.05)
    assert shares_in(report) == pytest.approx([0.5, 0.5])
    assert any("for its 50.0% of the sample, so it counts" in warning for warning in report.warnings)


def test_each_input_is_sliced_and_scored_apart():
    vocab = tok.learn_vocab([LATIN, OTHER[:1000]], weights=[0.9, 0.1], split="train[:10%]", **BPE)
    rates = []
    for one, texts in zip(vocab.report.inputs, (LATIN, OTHER[:1000]), strict=True):
        taken, rest = texts[: len(texts) // 10], texts[len(texts) // 10 :]
        assert (one.documents, one.bytes) == (len(taken), size_of(taken))
        rates.append(sum(map(len, vocab.encode(rest))) / size_of(rest))
        assert one.held_out.bytes_per_token == pytest.approx(1 / rates[-1])
    assert rates[0] < rates[1]
    assert vocab.report.held_out.bytes_per_token == pytest.approx(1 / np.dot(rates, [0.9, 0.1]))


def test_an_input_is_scored_on_its_own_validation_split_or_all_on_a_common_one():
    for name, texts in (("a", LATIN), ("b", OTHER)):
        write(f"{name}/train.jsonl", jsonl(texts[:200]))
    write("a/validation.jsonl", jsonl(LATIN[200:230]))
    report = tok.learn_vocab(["a", "b"], weights=[1, 1], **BPE).report
    scored = [(one.documents, one.held_out.documents, one.held_out.in_sample) for one in report.inputs]
    assert scored == [(200, 30, False), (200, 200, True)]
    files = [[Path("a/train.jsonl"), Path("b/train.jsonl")], OTHER[:9]]
    report = tok.learn_vocab(files, weights=[1, 1], validation=LATIN[:7], **BPE).report
    assert [one.documents for one in report.inputs] == [400, 9]
    assert (report.held_out.documents, report.held_out.in_sample) == (7, False)


def test_min_count_goes_by_how_often_a_word_was_really_seen():
    small = [" zyzzyva quokka quokka"]
    vocab = tok.learn_vocab([LATIN[:300], small], 5000, weights=[1, 1], min_count=2)
    assert "quokka" in vocab.pieces and "zyzzyva" not in vocab.pieces


@pytest.mark.parametrize("times", [1, 1.3, 2.5])
def test_words_that_were_seen_once_get_their_share_too(times):
    text = "".join(f"{number:05}" for number in range(20_000)).encode()
    ones = np.ones(20_000, np.int64)
    words = repeated(Words(np.frombuffer(text, np.uint8), 5 * np.cumsum(ones), ones, ones), times, 1)
    assert words.counts.mean() == pytest.approx(times, rel=0.01)
    assert words.counts.max() - words.counts.min() <= 1 and (words.documents == words.counts).all()


def test_each_field_has_the_shares():
    write("a.jsonl", jsonl({"x": text, "y": text[:9]} for text in LATIN[:300]))
    write("b.jsonl", jsonl({"x": text[:9], "y": text} for text in OTHER[:300]))
    vocabs = tok.learn_vocab(["a.jsonl", "b.jsonl"], weights=[3, 1], field=["x", "y"], per_field=True, **BPE)
    assert [one.bytes for one in vocabs["y"].report.inputs] == [9 * 300, size_of(OTHER[:300])]
    assert [shares_in(vocab.report) for vocab in vocabs.values()] == [pytest.approx([0.75, 0.25])] * 2


def test_the_curve_ends_at_the_result():
    report = tok.learn_vocab([LATIN, OTHER[:900]], weights=[1, 2], fraction=0.2, curve=True, **BPE).report
    first, *_, last = report.curve
    assert (last.documents, last.tokens_per_word) == (report.documents, report.held_out.tokens_per_word)
    assert first.tokens_per_word > last.tokens_per_word


@pytest.mark.parametrize(("change", "size"), [("extend", {"add": 300}), ("prune", {"size": 700})])
def test_an_old_vocabulary_serves_the_heavier_input_better(change, size):
    old = tok.learn_vocab(LATIN + OTHER, 300 if change == "extend" else 2000, model="bpe")
    fits = []
    for weights in ([9, 1], [1, 9]):
        report = tok.learn_vocab(
            [LATIN, OTHER], weights=weights, fraction=0.3, **{change: old}, **size
        ).report
        fits.append([one.held_out.bytes_per_token / one.before.bytes_per_token for one in report.inputs])
    assert fits[0][0] > fits[1][0] and fits[0][1] < fits[1][1]


def test_the_words_that_are_dropped_are_the_same_for_any_workers(monkeypatch):
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 50_000)
    monkeypatch.setattr("tok.stages.vocab.command.WORKER_BYTES", 1)
    rng = random.Random(0)
    for name in "ab":
        write(f"{name}.txt", "\n".join("".join(rng.choices(f"{name}cdefg ", k=60)) for _ in range(3000)))
    for workers in (1, 3):
        options = {"weights": [1, 2], "fraction": 0.5, "memory": "1MB", "workers": workers}
        assert tok.learn_vocab(["a.txt", "b.txt"], out=str(workers), **options, **BPE).report.words_dropped
    assert contents("1") == contents("3")


def test_the_command_and_what_follows_it():
    write("web/a.jsonl", jsonl(LATIN))
    write("code/b.jsonl", jsonl(OTHER[:1000]))
    write("tok.toml", "[vocab]\nweights = [0.7, 0.3]\n")
    done = run("vocab", "web/", "code/", "--model", "bpe", "--size", 700, "--fraction", 0.3, "--json")
    web, code = json.loads(done.stdout)["inputs"]
    assert f"code/: 30.0% of the sample, from {code['documents']} documents" in done.stderr
    tok.learn_vocab(["web", "code"], weights="70%, 30%", fraction=0.3, out="again", **BPE)
    assert contents("again") == contents("tok-out/vocab")
    assert "--weights 0.7 --weights 0.3" in run("inspect", "again").stdout
    assert run_json("shard")["account"]["kept"] == 4000
    [fit] = tok.compare(["again"], on=["web"]).results
    assert fit.in_sample is False and fit.documents == pytest.approx(3000 - web["documents"], rel=0.02)


@pytest.mark.parametrize(
    "weights", ["0.7,0.3", "70,30", "70%,30%", "7:3", "70 % 30 %", ["7", 3], np.array([7, 3])]
)
def test_the_ways_to_write_weights(weights):
    report = tok.learn_vocab([["a b"], ["c d"]], 20, weights=weights).report
    assert [one.share for one in report.inputs] == [0.7, 0.3]


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["a.txt", "b.txt"], {"weights": [1]}, "1 weight for 2 inputs: a.txt, b.txt"),
        ("a.txt", {}, "2 weights for 1 input"),
        (["a.txt", "b.txt"], {"weights": [1, 0]}, "cannot be 0"),
        (["a.txt", "b.txt"], {"weights": "70,30%"}, "percentages beside plain numbers"),
        (["a.txt", "b.txt"], {"weights": "1,nan"}, "cannot be nan"),
        (["a.txt", "b.txt"], {"weights": {"a.txt": 1}}, "in their order"),
        (["a.txt", "b.txt"], {"weights": [1, 1e-9]}, "less than a millionth"),
        (["a.txt", "none"], {}, "none has a weight, but no files"),
        (
            ["a.txt", "blank.txt"],
            {"fraction": 0.9},
            "blank.txt has a weight, but the sample has no word of it",
        ),
        (["a.txt", "b.txt"], {"fraction": 0.1, "weights": [1, 1e-5]}, "raise its weight"),
        (["a.txt", iter(["a"])], {"fraction": 0.5}, "can be read only once"),
        (["a.txt", "b.txt"], {"test": "blank.txt", "split": "all"}, "which have no weight"),
        (["train.txt", "test.txt"], {"split": "test"}, "train.txt: the corpus has no split named 'test'"),
        (None, {"field": ["a=a.txt", "b=b.txt"]}, "whose files are one input"),
    ],
)
def test_refusals(corpus, options, message):
    for name in ("a", "b", "train", "test"):
        write(f"{name}.txt", f"{name} z\n" * 200)
    write("blank.txt", "")
    Path("none").mkdir()
    with pytest.raises(tok.TokError, match=message):
        tok.learn_vocab(corpus, 100, **{"weights": [1, 1]} | options)
