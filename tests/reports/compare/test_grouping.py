"""`tok compare --by`, against one run for each value, and against counts by `tokenizers`."""

import csv
import datetime
import json
import random
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import tok
from helpers.support import jsonl, oracle, read, run, run_json, stories, use_blocks_of, write

COUNTS = ("documents", "bytes", "words", "tokens")


@pytest.fixture
def bpe():
    write("bpe/tokenizer.json", tok.learn_vocab(stories(200), 500, model="bpe").source)
    return "bpe"


def labelled(count):
    """Return records in three languages of different sizes. Some have no language."""
    generator = random.Random(0)
    endings = {"en": "", "el": " λόγος λ", "zh": " 中文", None: " x"}
    langs = generator.choices(list(endings), (8, 4, 1, 2), k=count)
    texts = (
        f"{n} {text}{endings[lang] * 9}"
        for n, (text, lang) in enumerate(zip(stories(count), langs, strict=True))
    )
    return [{"text": text, "lang": lang} for text, lang in zip(texts, langs, strict=True)]


def documents_by_value(vocab, corpus, by="lang", **options):
    return [(fit.value, fit.documents) for fit in tok.compare(vocab, corpus, by=by, **options).results]


@pytest.mark.parametrize("options", [{}, {"fraction": 0.4, "seed": 3}, {"split": "train[:60%]"}])
def test_each_row_is_that_of_a_run_on_its_value_alone(bpe, vocab, monkeypatch, options):
    use_blocks_of(monkeypatch, 8000)
    records = labelled(300)
    path = write("a.jsonl", jsonl([{**record, "label": record["lang"] or "none"} for record in records]))
    tok.learn_vocab(path, 400, model="bpe", fraction=0.2, out="own")
    vocabs = [bpe, vocab, "own"]

    result = tok.compare(vocabs, path, by="lang", workers=3, **options)
    assert [asdict(fit) for fit in result.results] == [
        asdict(fit) | {"value": value}
        for value in ("el", "en", "zh", None)
        for fit in tok.compare(vocabs, path, where=f"label == {value or 'none'}", **options).results
    ]
    assert result == tok.compare(vocabs, path, by="lang", workers=1, **options)
    assert not result.warnings
    for whole in tok.compare(vocabs, path, **options).results:
        for count in COUNTS:
            rows = (getattr(fit, count) for fit in result.results if fit.vocab == whole.vocab)
            assert sum(rows) == getattr(whole, count)


def test_every_format_gives_the_counts_of_tokenizers(bpe):
    records = labelled(60)
    nested = [{"text": record["text"], "meta": {"lang": record["lang"]}} for record in records]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(nested), "a.parquet")
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows([["text", "lang"], *(record.values() for record in records)])
    sparse = [{key: value for key, value in record.items() if value} for record in records]

    expected = []
    for value in ("el", "en", "zh", None):
        texts = [record["text"] for record in records if record["lang"] == value]
        ids = np.concatenate(oracle(Path(bpe, "tokenizer.json").read_bytes(), texts))
        expected.append((value, len(texts), len(ids), len(set(ids)) / 500))
    for corpus, by, options in (
        (write("a.jsonl", jsonl(sparse)), "lang", {}),
        (write("a.json", json.dumps(nested, indent=1)), "meta.lang", {}),
        ("a.csv", "Lang", {}),
        ("a.parquet", "meta.lang", {}),
        (pyarrow.Table.from_pylist(records), "lang", {}),
        ([sparse], "lang", {}),
        ("a.csv", "language", {"compose": "language={lang}"}),
        ("a.parquet", "meta.lang", {"compose": "body={text}"}),
    ):
        fits = tok.compare(bpe, corpus, by=by, **options).results
        assert [(fit.value, fit.documents, fit.tokens, fit.pieces_used) for fit in fits] == expected


def test_values_keep_their_kind_and_have_a_fixed_order(bpe):
    values = ["b", 1, True, "10", None, 1.0, "9", 2.5, " ", float("nan"), np.int8(1), "\ud800", b"b", False]
    records = [{"text": "a", "lang": value} for value in (*values, datetime.date(2024, 1, 31))]
    numbers = [(1, 3), (2.5, 1), ("9", 1), ("10", 1)]
    expected = [(False, 1), (True, 1), *numbers, ("2024-01-31", 1), ("\\ud800", 1), ("b", 2), (None, 3)]
    assert repr(documents_by_value(bpe, [records])) == repr(expected)


@pytest.mark.parametrize("compose", [None, "lang={lang}"])
def test_a_very_long_document_has_its_value_though_its_input_is_freed(bpe, monkeypatch, compose):
    monkeypatch.setattr("tok.corpus.records.HUGE_BYTES", 100)
    path = write("a.jsonl", jsonl([{"text": "a " * 100, "lang": "en"}]))
    assert documents_by_value(bpe, path, compose=compose) == [("en", 1)]


def test_it_combines_with_where_several_fields_and_bad_records(bpe):
    records = [{"en": "a", "es": "b c", "lang": lang, "n": n} for n, lang in enumerate("xyxzy")]
    path = write("a.jsonl", "{broken\n" + jsonl([{"lang": "lost", "n": 0}, *records]))
    result = tok.compare(bpe, path, by="lang", field=["en", "es"], where="n != 3", on_error="skip")
    assert [(fit.field, fit.value, fit.words) for fit in result.results] == [
        ("en", "x", 2),
        ("en", "y", 2),
        ("es", "x", 4),
        ("es", "y", 4),
    ]
    assert "skipped 2" in result.warnings[0]


def test_a_value_with_nothing_to_measure_keeps_its_row_and_is_named():
    texts = [f"{number} {text}" for number, text in enumerate(stories(60))]
    langs = ["seen"] * 20 + ["new"] * 39 + ["rare"]
    path = write("a.jsonl", jsonl([{"text": t, "lang": lang} for t, lang in zip(texts, langs, strict=True)]))
    vocab = tok.learn_vocab(path, 300, split="train[:20]", out="v")

    result = tok.compare("v", path, by="lang", split="train[:50]")
    new, rare, seen = result.results
    assert (new.documents, new.in_sample) == (30, False)
    assert (rare.documents, rare.bytes_per_token, rare.estimated_tokens) == (0, None, None)
    assert (seen.documents, seen.lossless) == (0, None)
    assert seen.estimated_tokens == sum(map(len, vocab.encode(texts[:20])))
    missed, avoided = result.warnings
    assert f"('rare'): none of that text, {len(texts[-1].encode())} B in all" in missed
    assert "('seen')" in avoided and "samples" in avoided

    seed = next(n for n in range(1, 99) if texts[-1] not in read(path, fraction=0.5, seed=n))
    printed = run("compare", "v", "--on", path, "--by", "lang", "--fraction", 0.5, "--seed", seed)
    assert ["rare", *"-------", "unknown"] in [line.split() for line in printed.stdout.splitlines()]
    assert "'rare'" in printed.stderr


def test_each_value_says_whether_it_is_in_the_sample():
    records = labelled(40)
    path = write("a.jsonl", jsonl([{**record, "source": "web"} for record in records]))
    tok.learn_vocab(path, 300, out="all")
    result = tok.compare("all", path, by="lang")
    assert sum(fit.documents for fit in result.results) == 40
    assert all(fit.in_sample for fit in result.results) and len(result.warnings) == 1

    tok.learn_vocab(path, 300, split="train[:10]", out="some")
    (fit,) = tok.compare("some", path, compose="both={source}/{source}", by="both").results
    assert (fit.value, fit.documents, fit.in_sample) == ("web/web", 30, False)


def test_what_it_refuses(bpe):
    records = [{"text": "a", "meta": {"lang": "en"}, "tags": ["x"], "page": "long " * 50}]
    path, plain = write("a.jsonl", jsonl(records)), write("a.txt", "a\n")
    for corpus, by, options, message in (
        (path, "lang", {}, "no record of a.jsonl has a value for 'lang'; the fields are 'text', 'meta.lang'"),
        (write("a.csv", "text,n\na,1\n"), "lang", {}, "the fields are 'text', 'n'"),
        (plain, "lang", {}, "plain text, which has no fields"),
        (path, "meta", {}, r"(?s)a\.jsonl:1: .* is an object.*'meta\.lang'"),
        (path, "tags", {}, r"(?s)is a list.*'tags\.0'"),
        (path, "page", {}, "limit of 200 characters"),
        (path, " ", {}, "needs the name"),
        (None, "lang", {"text": "a"}, "does not combine with `text`"),
        (None, "lang", {"field": ["en=a.txt", "pt=a.txt"]}, "paired files"),
    ):
        with pytest.raises(tok.TokError, match=message):
            tok.compare(bpe, corpus, by=by, **options)


@pytest.mark.parametrize("length", [1, 10_000])
def test_too_many_values_are_refused_without_reading_on(bpe, monkeypatch, length):
    monkeypatch.setattr("tok.reports.compare.grouping.MOST_VALUES", 200)
    records = ({"text": "a " * length, "id": number, "pad": "x" * 1000} for number in range(20_000))
    with pytest.raises(tok.TokError, match="limit of 200"):
        tok.compare(bpe, [records], by="id", workers=1)
    assert next(records)["id"] < 5000
    assert len(documents_by_value(bpe, [[{"text": "a", "id": n or None} for n in range(201)]], "id")) == 201


def test_the_tables_have_a_row_for_each_value_and_show_it_as_text(bpe, vocab):
    values = [True, "[/bold]:smile:", "a\n\x1b[2J", "true", "x" * 150, None]
    text = jsonl([{"text": "The dog ran.", "[b]\x1b": value} for value in values])
    arguments = "compare", bpe, vocab, "--on", "-", "--by", "[b]\x1b"
    fits = run_json(*arguments, input=text)["results"]
    assert [(fit["value"], fit["vocab"]) for fit in fits] == [
        (v, name) for v in values for name in (bpe, str(vocab))
    ]

    *tables, _ = run(*arguments, input=text).stdout.split("\n\n")
    names = [
        "[b]\\x1b",
        "true",
        "[/bold]:smile:",
        r"'a\n\x1b[2J'",
        "'true'",
        "x" * 19 + "…" + "x" * 20,
        "(no",
    ]
    assert [[line.split()[0] for line in table.splitlines()[-7:]] for table in tables] == [names] * 3
    rates = [fit["bytes_per_token"] for fit in fits[:2]]
    cells = [f"{rate:.3f}" + "*" * (rate == max(rates)) for rate in rates]
    assert tables[-1].splitlines()[-6].split() == ["true", "1", "12", "B", *cells]
    assert [table.splitlines()[-6].split()[1] for table in tables[:2]] == cells
