"""The kernels of `tok clean` against their twins."""

import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tok import _native
from tok._native import Texts
from twins import clean as twin

PIECES = [*"ab中文のนΣς42²İÉé𠀋🙂,.。+-'\0\n\u3000    ", "กั", "한글", "e\u0301", "\u0301", "ΟΔΟΣ", "οδος"]


def signatures(texts):
    return _native.min_hashes(Texts.from_strings(texts)).reshape(-1, _native.MIN_HASHES).tolist()


def check_texts(texts, shortest, longest):
    block = Texts.from_strings(texts)
    assert block.characters().tolist() == list(map(len, texts))
    assert block.sizes().tolist() == [len(text.encode()) for text in texts]
    for text, found in zip(texts, signatures(texts), strict=True):
        assert not twin.words(text) or found == twin.signature(text)
    assert _native.letter_hashes(block, 7).tolist() == [twin.letters_hash(7, text) for text in texts]
    assert block.quick_hashes().tolist() == [twin.quick_hash(text.encode()) for text in texts]

    items = texts[: len(texts) // 4 + 1]
    hashes, openings, _, without_letters = _native.runs_of(Texts.from_strings(items), shortest, longest)
    every = [run for item in items for run in twin.runs_of_item(item, shortest, longest)]
    assert hashes.tolist() == [twin.hash_of(run) for run in every if twin.has_letter(run)]
    assert without_letters == len(every) - len(hashes)
    distinct, cells = np.unique(hashes), np.zeros(16, np.uint64)
    _native.add_openings(cells, openings)
    documents, found = _native.find_runs(block, shortest, longest, cells, distinct)
    shared = {
        (number, twin.hash_of(run))
        for number, text in enumerate(texts)
        for item in items
        for run in twin.shared_runs(text, item, shortest, longest)
    }
    assert list(zip(documents.tolist(), distinct[found].tolist(), strict=True)) == sorted(shared)


def check_fuzzed(data):
    """Python's tables may be of another version of Unicode, so only characters that are old in both are kept."""
    old = unicodedata.ucd_3_2_0.category
    text = "".join(c for c in data[:300].decode(errors="ignore") if old(c) == unicodedata.category(c) != "Cn")
    check_texts(text.split("|"), 1 + len(data) % 3, 3)
    signatures([data.decode(errors="ignore")])


@pytest.mark.parametrize("seed", range(8))
def test_signatures_and_runs(seed):
    generator = random.Random(seed)
    texts = ["".join(generator.choices(PIECES, k=generator.randint(0, 30))) for _ in range(30)]
    texts += [generator.choice(texts)[3:] + " " + generator.choice(texts) for _ in range(10)]
    check_texts(texts, 1 + seed % 3, 2 + seed // 2 + seed % 3)
    check_fuzzed("|".join(texts).encode())


@pytest.mark.parametrize("rare", ["", "é", "中", "\u0301", "—", "x" * 600])
def test_long_texts_that_are_mostly_ascii(rare):
    generator = random.Random(0)
    pieces = [*"abZ7 ,\n" * 40, rare]
    texts = ["".join(generator.choices(pieces, k=size)) for size in (1500, 510, 511, 512, 513, 1024)]
    check_texts([*texts, "a " * 600, " a" * 600, "a," * 600 + rare], 2, 3)


def test_a_long_text_is_hashed_in_batches_that_do_not_depend_on_its_spacing():
    generator = random.Random(0)
    for size in (4095, 4096, 4097, 8192, 20_000):
        for letters in ("abcDE1", "aȺé中𠀋"):  # the second letter is longer in lower case
            text = "".join(generator.choices(letters, k=size))
            found = _native.letter_hashes(Texts.from_strings([text, " \n".join(text)]), 3).tolist()
            assert found == [twin.letters_hash(3, text)] * 2


def test_case_punctuation_and_spacing_are_folded_and_nothing_else():
    same = ["Ο δρόμος: one, TWO three!", "ο ΔΡΌΜΟΣ one two\n\tthree"]
    others = ["ο δρόμος one two tree", "ο δρόμος onetwo three", "ο δρόμος one/two three", "", "!!!", "???"]
    assert len(set(map(tuple, signatures(same)))) == 1
    assert len(set(map(tuple, signatures([same[0], *others])))) == 7
    longer = [
        f"{text} and then eight more words that follow it" for text in (*same, "«ο—δρόμος…one/two three»")
    ]
    assert len(set(map(tuple, signatures(longer)))) == 1


def test_wrong_arguments_are_refused():
    texts, none = Texts.from_strings(["a b"]), np.zeros(0, np.uint64)
    for shortest, longest, cells in ((0, 1, 4), (3, 2, 4), (1, 2, 3), (1, 2, 0)):
        with pytest.raises(ValueError):
            _native.find_runs(texts, shortest, longest, np.zeros(cells, np.uint64), none)


@pytest.mark.parametrize(("change", "plain"), [(_native.raise_at, np.maximum), (_native.add_at, np.add)])
def test_threads_that_change_one_table_lose_no_change(change, plain):
    rows, values = np.random.default_rng(0).integers(0, [[[7]], [[1 << 40]]], (2, 4, 200_000))
    table, expected = np.zeros((2, 7), np.int64)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda *own: change(table, *own), rows, values))
    plain.at(expected, rows.ravel(), values.ravel())
    assert table.tolist() == expected.tolist()
    for row in (-1, 7):
        with pytest.raises(IndexError):
            change(table, np.array([row]), np.array([1]))
