import random

import numpy as np
import pytest

from helpers.conversations import chat_vocab
from helpers.support import stories, wordpiece
from tok.reports.compare import measuring
from tok.reports.showing import shown_text
from tok.vocab import windowed_decoding

VOCABS = {
    "bytes": lambda: chat_vocab("bytes"),
    "spaces": lambda: chat_vocab("spaces"),
    "wordpiece": lambda: wordpiece([prefix + c for prefix in ("", "##") for c in "abcdehilnorst.,'é"]),
}


def random_text(generator):
    parts = [*" ".join(stories(3)).split(), "中文", "😀", "é", "\n", "  ", "'", "."]
    return "".join(generator.choice(parts) + generator.choice(["", " "]) for _ in range(40))


@pytest.mark.parametrize("family", VOCABS)
@pytest.mark.parametrize("skip_special", [False, True])
def test_trained_spans_lie_where_decoding_from_the_start_puts_them(family, skip_special):
    vocab, generator = VOCABS[family](), random.Random(0)
    for _ in range(40):
        ids = vocab.encode(random_text(generator))
        for _ in range(4):
            ids.insert(generator.randrange(len(ids)), vocab.eos_id)
        ids, mask = np.array(ids), np.array([generator.random() < 0.5 for _ in ids])
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        expected = [len(vocab.decode(ids[:edge], skip_special=skip_special)) for edge in edges]
        assert np.ravel(shown_text(vocab, ids, mask, skip_special)["trained"]).tolist() == expected


def test_the_ids_that_are_decoded_grow_only_as_the_turns_do(monkeypatch):
    vocab, decoded = chat_vocab(), []
    real = type(vocab).decode
    monkeypatch.setattr(
        type(vocab), "decode", lambda self, ids, **o: decoded.append(len(ids)) or real(self, ids, **o)
    )
    ids = np.array(vocab.encode(" ".join(stories(500))))
    shown_text(vocab, ids, np.arange(len(ids)) // 10 % 2 == 1, False)
    assert len(ids) > 10_000 and sum(decoded) < 4 * len(ids)


@pytest.mark.parametrize("family", VOCABS)
def test_a_long_text_is_compared_in_windows_as_it_would_be_whole(family, monkeypatch):
    monkeypatch.setattr(windowed_decoding, "WINDOW_IDS", 7)
    monkeypatch.setattr(measuring, "AT_ONCE", 7)
    vocab, generator = VOCABS[family](), random.Random(1)
    for _ in range(40):
        text = random_text(generator)
        ids = np.array(vocab.encode(text))
        decoded, at = vocab.decode(ids), generator.randrange(50)
        for other in (text, decoded, decoded + "x", decoded[:-1], f"{decoded[:at]}~{decoded[at + 1 :]}"):
            assert windowed_decoding.decodes_to(vocab, ids, other) == (decoded == other)
        assert measuring._count_words(text) == len(text.split())
