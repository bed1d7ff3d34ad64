"""`tok vocab --as-cleaned` learns what it would from plain copies of the texts that were cleaned."""

from pathlib import Path

import pytest

import tok
from helpers.support import jsonl, stories, write

TEXTS = list(dict.fromkeys(stories(900)))
FIRST, SECOND = TEXTS[:400], TEXTS[400:800]
SHAPES = {
    "text": (SECOND, {}, SECOND),
    "named": ([{"text": "?", "body": text} for text in SECOND], {"field": "body"}, SECOND),
    "found": ([{"content": text} for text in SECOND], {"lang": "any"}, SECOND),
    "composed": (
        [{"a": one, "b": "Yes."} for one in SECOND],
        {"compose": "text={b} {a}"},
        [f"Yes. {one}" for one in SECOND],
    ),
    "two": (
        [{"a": one, "b": "Yes."} for one in SECOND],
        {"field": ["a", "b"]},
        [f"{one}\nYes." for one in SECOND],
    ),
    "chat": (
        [{"prompt": one, "completion": "Yes."} for one in SECOND],
        {},
        [f"{one}\nYes." for one in SECOND],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_input_is_read_by_its_own_fields(shape):
    records, options, texts = SHAPES[shape]
    tok.clean(FIRST, validation=TEXTS[800:], out="test")  # the name of a folder gives it no split
    tok.clean(records, out="other", **options)
    plain = [write("first.jsonl", jsonl(FIRST)), write("second.jsonl", jsonl(texts))]
    settings = {"size": 500, "model": "bpe", "weights": [1, 3]}
    learned = tok.learn_vocab(["test", "other"], as_cleaned=True, **settings)
    assert learned.source == tok.learn_vocab(plain, **settings).source
    sampled = tok.learn_vocab(["test", "other"], 500, as_cleaned=True, fraction=0.5).report
    assert 300 < sampled.documents < 500 and not sampled.held_out.in_sample


def test_cleaned_folders_with_and_without_splits_are_one_corpus():
    tok.clean(FIRST, validation=TEXTS[800:], out="a")
    tok.clean(SECOND, out="b")
    assert tok.learn_vocab([Path("a"), Path("b")], 300).report.documents == 800


def test_an_input_that_was_not_cleaned_is_refused():
    write("raw/a.txt", "Some words.")
    with pytest.raises(tok.TokError, match="is not an output of tok"):
        tok.learn_vocab("raw", as_cleaned=True)
