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
from helpers.support import oracle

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


def test_what_is_not_one_sequence_of_ids_is_refused(vocab):
    for bad in (-1, -100, len(vocab), 2**32, 2**70):
        with pytest.raises(tok.UsageError, match=f"{bad} is not an id"):
            vocab.decode([0, bad])
    for rows in ([[0], [1]], np.zeros((2, 3), int)):
        with pytest.raises(tok.UsageError, match="was given several"):
            vocab.decode(rows)
    with pytest.raises(TypeError):
        vocab.decode([1.5])
