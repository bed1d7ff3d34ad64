"""`Vocab.encode` of one text and `Vocab.decode`, on each engine and with each kind of decoder."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tokenizers import Tokenizer

import tok
from helpers import families
from helpers.families import nasty_texts, random_vocabulary
from helpers.support import oracle, wordpiece

TEXTS = nasty_texts(random.Random(0), 200)


@pytest.fixture(scope="module", params=["byte level", "wordpiece", "tokenizers"])
def vocab(request):
    family = "wordpiece" if request.param == "wordpiece" else next(iter(families.BYTE_LEVEL))
    whole = json.loads(random_vocabulary(family, random.Random(0), TEXTS)) | {"added_tokens": []}
    if request.param == "tokenizers":
        whole["normalizer"] = {"type": "Lowercase"}
    vocab = tok.Vocab(json.dumps(whole).encode(), {})
    assert (vocab.engine == "tokenizers") == (request.param == "tokenizers")
    return vocab


def test_threads_share_a_vocabulary_which_can_then_be_pickled(vocab):
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(vocab.encode, TEXTS))
        texts = list(pool.map(vocab.decode, ids))
    assert ids == oracle(vocab.source, TEXTS)
    assert texts == Tokenizer.from_str(vocab.source.decode()).decode_batch(ids)
    copy = pickle.loads(pickle.dumps(vocab))
    assert copy.decode(copy.encode(TEXTS[5])) == texts[5]


def test_a_text_that_is_not_unicode_is_refused_and_does_no_harm(vocab):
    with pytest.raises(UnicodeEncodeError):
        vocab.encode("a\ud800")
    assert [vocab.encode(text) for text in ("", np.str_("a b"))] == oracle(vocab.source, ["", "a b"])


@pytest.mark.parametrize("count", [0, 7, 3000])
def test_ids_may_come_in_any_container(vocab, count):
    ids = random.Random(0).choices(range(len(vocab)), k=count)
    expected = Tokenizer.from_str(vocab.source.decode()).decode(ids)
    for given in (ids, tuple(ids), iter(ids), np.array(ids, np.uint16), list(np.array(ids, np.int64))):
        assert vocab.decode(given) == expected


def test_a_batch_gives_a_list_and_labels_are_passed_over(vocab):
    rng = random.Random(0)
    rows = [rng.choices(range(len(vocab)), k=count) for count in (4, 0, 9)]
    expected = Tokenizer.from_str(vocab.source.decode()).decode_batch(rows)
    labels = np.array([[-100, *row, *[-100] * (9 - len(row))] for row in rows])
    for given in (rows, iter(rows), labels, labels.tolist(), list(labels), tuple(map(tuple, rows))):
        assert vocab.decode(given) == expected
    assert [vocab.decode(row) for row in labels] == expected
    assert vocab.decode(labels[:0]) == []
    assert vocab.decode(rows[0][0]) == vocab.decode(labels[0, 1]) == vocab.decode(rows[0][:1])


def test_what_is_not_ids_is_refused(vocab):
    for bad in (-1, -101, len(vocab), 2**32, 2**70):
        for given in ([0, bad], [[0], [-100, bad]]):
            with pytest.raises(tok.UsageError, match=f"{bad} is not an id"):
                vocab.decode(given)
    for given, cause in (
        (np.zeros((2, 3, 1), int), "one or two dimensions"),
        ([[0], None], "row 1 of the batch is None"),
        ({"input_ids": [0]}, "was given a dict"),
    ):
        with pytest.raises(tok.UsageError, match=cause):
            vocab.decode(given)
    with pytest.raises(TypeError):
        vocab.decode([1.5])


@pytest.mark.parametrize(
    ("item", "words"), [(None, "None"), (np.nan, "NaN"), (b"a", "of type bytes"), (7, "of type int")]
)
def test_what_is_not_text_is_named(item, words):
    vocab = wordpiece(["a"])
    for given in (["a", "b", item, None], iter(["a", "b", item]), np.array(["a", "b", item], object)):
        with pytest.raises(tok.UsageError, match=f"item 2 is {words}"):
            vocab.encode(given)
    with pytest.raises(tok.UsageError, match=f"was given {words}"):
        vocab.encode(item)
    with pytest.raises(tok.UsageError, match="item 1 is of type list"):
        vocab.encode(["a", ["b"]])
