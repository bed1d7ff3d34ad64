"""The kernels of --repeated-lines against their twins."""

import random

import numpy as np
import pytest

from tok import _native
from tok._native import Texts
from twins import clean as twin

PIECES = ["a", "b", "é", "\u00a0", "\0", " ", "\t", "\r", "\n", "\n", "\n", "\r\n", "a longer line of words"]


def check_texts(strings):
    texts, lines = Texts.from_strings(strings), list(map(twin.lines_of, strings))
    assert _native.line_hashes(texts, 7).tolist() == [
        one for text in strings for one in twin.line_hashes(text, 7)
    ]

    def goes(line):
        return len(line) % 2 == 1

    flags = np.array([goes(line) for own in lines for line in own], np.uint8)
    edited, removed, gone, left = _native.without_lines(texts, flags)
    assert edited.strings() == [twin.without_lines(text, goes) for text in strings]
    assert removed.strings() == [line for own in lines for line in own if goes(line)]
    assert gone.tolist() == [sum(map(goes, own)) for own in lines]
    assert (gone + left).tolist() == list(map(len, lines))
    assert _native.without_lines(texts, np.zeros_like(flags))[0].strings() == strings


def check_fuzzed(data):
    check_texts(data[:300].decode(errors="ignore").split("|"))


@pytest.mark.parametrize("seed", range(5))
def test_lines(seed):
    generator = random.Random(seed)
    check_texts(["".join(generator.choices(PIECES, k=generator.randint(0, 40))) for _ in range(200)])


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("menu\n\none\n\nad\n\ntwo\n\nmenu\n", "one\n\ntwo\n"),
        ("one\nad\n\ntwo", "one\n\ntwo"),
        ("one\r\n  ad \r\n  two\r\nmenu", "one\r\n  two"),
    ],
)
def test_no_gap_grows_and_no_paragraphs_are_joined(text, left):
    flags = np.array([line in ("menu", "ad") for line in twin.lines_of(text)], np.uint8)
    assert _native.without_lines(Texts.from_strings([text]), flags)[0].strings() == [left]


@pytest.mark.parametrize("count", [1, 3])
def test_a_wrong_number_of_flags_is_refused(count):
    with pytest.raises(ValueError):
        _native.without_lines(Texts.from_strings(["a\nb"]), np.zeros(count, np.uint8))
