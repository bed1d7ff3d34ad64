"""The learner, against a plain count of the tokens that a vocabulary gives."""

import collections
import json
import random

import numpy as np
import pytest

from tok import _native
from tok.corpus.records import texts_of
from tok.vocab.files.tokenizer_json import NormalizerSettings
from twins import kernels as twins


def tally_of(documents, budget=2**40):
    tally = _native.Tally()
    counter = _native.Counter(_native.BertSplitter(NormalizerSettings(False, False).native()), 100)
    tally.add(*counter.count([], texts_of([text.encode() for text in documents]))[0], budget)
    return tally


def tokens(counts, pieces):
    ids = dict.fromkeys(["[UNK]", *"abcd", *(f"##{c}" for c in "abcd"), *pieces], 0)
    return sum(count * len(twins.match(word, ids)) for word, count in counts.items())


def greedy_twin(counts, size, old=()):
    """Try every substring, keep the one that saves most, and repeat."""
    spans = ((w, a, b) for w in counts for a in range(len(w)) for b in range(a + 2, len(w) + 1))
    candidates, pieces = sorted({"##" * bool(a) + word[a:b] for word, a, b in spans}), list(old)
    for _ in range(size):
        pieces.append(min(candidates, key=lambda piece: tokens(counts, [*pieces, piece])))
    return pieces


def random_documents(rng):
    parts = ["".join(rng.choices("abcd", k=rng.randint(1, 3))) for _ in range(6)]
    words = ["".join(rng.choices(parts, k=rng.randint(1, 3))) for _ in range(30)]
    return [word for word in words for _ in range(rng.randint(20, 200))]


def model_with(pieces):
    listed = dict.fromkeys(["[UNK]", *"abcd", *(f"##{c}" for c in "abcd"), *pieces])
    ids = json.dumps({piece: index for index, piece in enumerate(listed)})
    return _native.WordPiece(_native.Pieces(ids.encode()), "##", 0, 100)


@pytest.mark.parametrize("seed", range(4))
def test_it_does_as_well_as_trying_every_piece(seed):
    documents = random_documents(random.Random(seed))
    counts = collections.Counter(documents)
    pieces = tally_of(documents).learn_wordpiece(np.array([*b"abcd"]), 8, 1, 2**40)
    assert len(set(pieces)) == 8
    assert tokens(counts, pieces) <= 1.03 * tokens(counts, greedy_twin(counts, 8)) < 0.7 * tokens(counts, [])


def test_going_on_from_old_pieces_does_as_well_as_trying_every_piece():
    """Either search may have the luck on one sample, so they are added up."""
    before = ours = best = 0
    for rng in map(random.Random, range(6)):
        documents, old = random_documents(rng), greedy_twin(collections.Counter(random_documents(rng)), 8)
        counts = collections.Counter(documents)
        pieces = tally_of(documents).learn_wordpiece(np.array([*b"abcd"]), 6, 1, 2**40, old=model_with(old))
        assert len({*old, *pieces}) == 14
        before += tokens(counts, old)
        ours += tokens(counts, [*old, *pieces])
        best += tokens(counts, greedy_twin(counts, 6, old))
    assert ours <= 1.02 * best < 0.8 * before


def test_no_old_piece_is_learned_again_however_long():
    old = ["ab", "##cd", "abcd", "abcd" * 10]
    tally = tally_of(["abcd", "abcdd", "abcd" * 10, "abcd" * 11] * 3)
    pieces = tally.learn_wordpiece(np.array([*b"abcd"]), 10_000, 1, 2**40, old=model_with(old))
    assert {"abcdd", "abcd" * 11} <= set(pieces)
    assert len({*old, *pieces}) == len(old) + len(pieces)


def test_with_room_enough_every_word_is_one_piece():
    rng = random.Random(0)
    counts = collections.Counter(
        "".join(rng.choices("abcd", k=rng.choice((1, 3, 8, 60)))) for _ in range(200)
    )
    assert (
        tokens(counts, tally_of(counts.elements()).learn_wordpiece(np.array([*b"abcd"]), 10_000, 1, 2**40))
        == counts.total()
    )


def test_any_number_of_threads_learns_the_same():
    rng = random.Random(0)
    parts = ["".join(rng.choices("abcd", k=rng.randint(1, 4))) for _ in range(40)]
    tally = tally_of("".join(rng.choices(parts, k=rng.randint(1, 5))) for _ in range(30_000))
    alone, *together = (tally.learn_wordpiece(np.array([*b"abcd"]), 300, 1, 2**40, n) for n in (1, 2, 50))
    assert len(tally) > 12_000
    assert together == [alone, alone]


def test_a_full_tally_drops_the_rarest_words_and_keeps_their_letters():
    common = [f"common{n}" for n in range(50)]
    tally = tally_of([*common * 9, "é", *(f"rare{n}" for n in range(5000))], budget=20_000)
    assert len(tally) < 250
    assert tally.letters()[2 * ord("r")] == 5000
    assert tally.letters()[2 * ord("é")] == 1
    dropped = tally.dropped
    text, _, counts, _ = tally.take_words()
    assert text.tobytes().startswith("".join(common).encode())
    assert counts.sum() + dropped == 450 + 5001
