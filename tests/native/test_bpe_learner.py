"""The BPE learner, against its twin."""

import collections
import itertools
import json
import random

import numpy as np
import pytest

from tok import _native
from tok.vocab.engines.decoding import spelled_in_bytes
from twins import bpe as bpe_twin


def tally_of(counts):
    tally = _native.Tally()
    numbers = np.array(list(counts.values()), np.int64)
    word_ends = np.cumsum([len(word) for word in counts], dtype=np.int64)
    tally.add(np.frombuffer(b"".join(counts), np.uint8), word_ends, numbers, numbers, 2**40)
    return tally


def learn(counts, size, min_count=1, forbidden=(), threads=1):
    """The pieces, the merges, and how many pieces are unused."""
    tally = tally_of(counts)
    letters = [f"{byte:02x}" for byte in range(256)]
    vocab, pairs, count, unused = tally.learn_bpe(size, min_count, list(forbidden), 2**40, letters, threads)
    assert list(json.loads(vocab).values()) == list(range(count))
    pieces = list(map(bytes.fromhex, json.loads(vocab)))
    merges = [(bytes.fromhex(left), bytes.fromhex(right)) for left, right in json.loads(pairs)]
    return pieces, merges, unused


def check_against_twin(counts, size, **options):
    pieces, merges, unused = learn(counts, size, **options)
    assert (pieces, merges) == bpe_twin.learn(counts, size, **options)
    ranks = {piece: rank for rank, piece in enumerate(pieces)}
    used = {token for word in counts for token in bpe_twin.encode(word, ranks)}
    assert unused == len(set(pieces[256:]) - used)
    assert _native.first_parts(pieces).tolist()[256:] == [
        next((len(left) for left, right in merges if left + right == piece), 0) for piece in pieces[256:]
    ]
    return pieces


def check_fuzzed(data):
    """Each word's first byte gives its count."""
    counts = collections.Counter()
    for word in data[:200].split(b"|"):
        if len(word) > 1:
            counts[word[1:]] += 1 + (word[0] % 16) ** 3
    check_against_twin(counts, 256 + len(data) % 50, min_count=1 + len(data) % 7 // 5)


def random_counts(rng):
    letters = rng.choice([b"a", b"ab", b"abc", b"abcdef\0\xff"])
    parts = [bytes(rng.choices(letters, k=rng.randint(1, 3))) for _ in range(8)]
    most = rng.choice([1, 3, 100, 10**12])
    return {
        b"".join(rng.choices(parts, k=rng.randint(1, 6))): round(most ** rng.random())
        for _ in range(rng.randint(1, 50))
    }


@pytest.mark.parametrize("seed", range(60))
def test_the_pieces_and_merges_are_the_twins(seed):
    rng = random.Random(seed)
    counts = random_counts(rng)
    options = {
        "min_count": rng.choice([1, 1, 2]),
        "forbidden": rng.choice([(), (b"aa", b"ab", min(counts) * 2)]),
    }
    check_against_twin(counts, 256 + rng.choice([0, 3, 10, 30, 500]), **options)


def test_many_words_in_any_order():
    rng = random.Random(0)
    counts = {bytes(rng.choices(b"abcde", k=rng.randint(1, 9))): 300 // rank + 1 for rank in range(1, 500)}
    pieces = check_against_twin(counts, 340)
    assert learn(dict(reversed(counts.items())), 340)[0] == pieces


@pytest.mark.parametrize("letters", [b"ab", b"abc"])
def test_pairs_with_many_places_beside_each_other_and_in_words_that_are_taken(letters):
    rng = random.Random(letters)
    parts = [bytes(rng.choices(letters, k=rng.randint(1, 3))) for _ in range(5)]
    counts = {b"".join(rng.choices(parts, k=rng.randint(2, 12))): 2000 // rank + 1 for rank in range(1, 150)}
    check_against_twin(counts, 300)


def test_any_number_of_threads_learns_the_same():
    rng = random.Random(0)
    parts = [bytes(rng.choices(b"abcd", k=rng.randint(1, 4))) for _ in range(30)]
    counts = {b"".join(rng.choices(parts, k=8)): 10**6 // rank**2 + 1 for rank in range(1, 40_000)}
    counts |= {b"a" * 9001: 5, b"ab" * 9001: 5}  # a part of a merge cannot start within these
    counts |= {bytes(rng.choices(range(256), k=5)): 3000 for _ in range(1500)}  # these are taken whole
    alone = learn(counts, 3000)
    assert learn(counts, 3000, threads=2) == alone == learn(counts, 3000, threads=50)


def extend(counts, old, size, ignore_merges, threads=1):
    """The new pieces and the first part of each."""
    pieces, merges = old
    spelled = [spelled_in_bytes(piece) for piece in pieces]
    listed = json.dumps([list(map(spelled_in_bytes, pair)) for pair in merges]).encode()
    ids = _native.Pieces(json.dumps({piece: index for index, piece in enumerate(spelled)}).encode())
    settings = {"byte_fallback": False, "fuse_unknown": False, "unknown_id": None}
    model = _native.Bpe(ids, listed, byte_level=True, ignore_merges=ignore_merges, **settings)
    text, ends, cuts, _ = tally_of(counts).extend_bpe(model, size, 1, [], 2**40, threads)
    return [text[start:end].tobytes() for start, end in itertools.pairwise([0, *ends])], cuts.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_going_on_from_an_old_vocabulary_gives_the_twins_pieces(seed):
    rng = random.Random(seed)
    counts, ignore_merges = random_counts(rng), seed % 2 == 0
    old = bpe_twin.learn({word[::-1]: 3 for word in counts}, 256 + rng.choice([0, 5, 20]))
    ranks = {piece: rank for rank, piece in enumerate(old[0])}
    splits = {word: (bpe_twin.encode if ignore_merges else bpe_twin.split)(word, ranks) for word in counts}
    size = rng.choice([3, 10, 500])
    expected, pairs = bpe_twin.choose(counts, splits, old[0], len(ranks) + size, 1, ranks, False)

    pieces, cuts = extend(counts, old, size, ignore_merges)
    assert [*old[0], *pieces] == expected
    assert cuts == [len(left) for left, _ in pairs]


def test_any_number_of_threads_goes_on_in_the_same_way():
    rng = random.Random(0)
    counts = {bytes(rng.choices(b"abcd", k=20)): 10**6 // rank + 1 for rank in range(1, 40_000)}
    old = bpe_twin.learn({b"abcabd": 3, b"dcba": 2}, 260)
    assert extend(counts, old, 500, True) == extend(counts, old, 500, True, threads=3)


def test_ties_go_to_the_earliest_pair_and_then_to_the_first_word():
    assert learn({b"zy": 1, b"ac": 1, b"ab": 1}, 259)[0][256:] == [b"ab", b"ac", b"zy"]
    assert learn({b"xyz": 2, b"abc": 2}, 257)[0][256:] == [b"ab"]
    assert learn({b"xyz": 3, b"abc": 3}, 257)[0][256:] == [b"abc"]


def test_no_id_goes_to_a_part_that_one_word_would_swallow():
    assert learn({b"swallow": 50, b"other": 40}, 258) == ([*bpe_twin.BYTES, b"swallow", b"other"], [], 0)


def test_a_forbidden_piece_is_neither_merged_nor_taken_whole():
    pieces = check_against_twin({b"the": 50, b"then": 5, b"other": 1}, 300, forbidden=[b"the", b"th"])
    assert b"then" in pieces
    assert not {b"the", b"th"} & set(pieces)


def test_a_megabyte_of_one_letter_gives_no_piece_over_the_limit():
    pieces, _, _ = learn({b"a" * 2**20: 3}, 1000)
    assert pieces[256:] == [b"a" * 2**power for power in range(1, 9)]


def test_no_words():
    assert learn({}, 300) == (bpe_twin.BYTES, [], 0)


@pytest.mark.parametrize("seed", range(10))
def test_what_the_fuzzer_checks(seed):
    check_fuzzed(bytes(random.Random(seed).choices(b"aab|\x03\xf1", k=100 + seed)))
