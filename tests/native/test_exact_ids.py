"""The core against `tokenizers` 0.23."""

import itertools
import json
import random
import unicodedata

import numpy as np
import pytest
from tokenizers import Tokenizer, normalizers

import tok
from helpers.support import ids_in, jsonl, oracle, use_blocks_of, wordpiece, write
from tok.vocab.definition import Definition
from tok.vocab.files.tokenizer_json import NormalizerSettings
from tok.vocab.vocabulary import definition_of, vocab_of
from twins import kernels as twins

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
SETTINGS = [NormalizerSettings(*flags) for flags in itertools.product((True, False), repeat=4)]
AWKWARD = [
    *"abcAB01 \t\n\r.,'#-\0\x0b\x1c\x7f\x85\xa0\xadéÉßİΣжЖ中文\u4dff\u4e00\u9fff\ua000\uf900が한。—≠😀",
    *"\u200b\u2028\ufffd\ufeff\u0334\u0345\u302e\U0001d165\U0001d16d\U0001d160\U00020000",
    *("##", "e\u0301", "[SEP]", "[UNK]"),
]


def words_of_core(texts, normalizer):
    from tok import _native
    from tok.corpus.records import texts_of

    (text, ends, counts, documents), _, _ = _native.Counter(
        _native.BertSplitter(normalizer.native()), 100
    ).count([], texts_of([t.encode() for t in texts]))
    data, edges = text.tobytes(), [0, *ends.tolist()]
    return [data[a:b].decode() for a, b in itertools.pairwise(edges)], counts.tolist(), documents.tolist()


def assert_exact(vocab, texts):
    assert vocab.engine == "native"
    for text, ours, theirs in zip(texts, vocab.encode(texts), oracle(vocab.source, texts), strict=True):
        assert ours == theirs, ascii(text)


@pytest.fixture(scope="module")
def every_character():
    """With every character a piece, any difference in normalizing or splitting shows in the ids.

    Return tok's file, their tokenizer and the texts. Building the two models takes longer than running them.
    """
    vocab = wordpiece([*CHARACTERS, *(f"##{c}" for c in CHARACTERS)])
    theirs = Tokenizer.from_str(vocab.source.decode())
    theirs.encode_special_tokens = True
    texts = [
        " ".join(f"{c} a{c}b" for c in CHARACTERS[at : at + 256]) for at in range(0, len(CHARACTERS), 256)
    ]
    return definition_of(vocab).file, theirs, texts


def settings_for_every_code_point():
    for normalizer in SETTINGS:
        usual = normalizer == NormalizerSettings(True, True)
        yield pytest.param(normalizer, id=repr(normalizer), marks=() if usual else pytest.mark.slow)


@pytest.mark.parametrize("normalizer", list(settings_for_every_code_point()))
def test_every_code_point_alone_and_inside_a_word(every_character, normalizer):
    file, theirs, texts = every_character
    file = file.around_same_model(normalizer={"type": "BertNormalizer", **vars(normalizer)})
    vocab = vocab_of(Definition(file, {"unk": "[UNK]"}))
    theirs.normalizer = normalizers.BertNormalizer(**vars(normalizer))
    assert vocab.engine == "native"
    expected = theirs.encode_batch_fast(texts, add_special_tokens=False)
    for text, ours, encoding in zip(texts, vocab.encode(texts), expected, strict=True):
        assert ours == encoding.ids, ascii(text)


@pytest.mark.parametrize("normalizer", SETTINGS, ids=repr)
def test_runs_of_combining_marks_in_any_order(normalizer):
    marks = [c for c in CHARACTERS[:0x20000] if unicodedata.combining(c)]
    kept = [
        c for c in marks if twins.words(c, NormalizerSettings(False, True))
    ]  # only their order can be seen
    others = ["a", "\u034f", "\u0e31", "\u200d", "\U0001d160", "\u0344", "é", "中"]
    rng = random.Random(1)
    texts = [
        "x" + "".join(rng.choice(rng.choice((marks, kept, kept, others))) for _ in range(rng.randint(2, 7)))
        for _ in range(1500)
    ]
    characters = sorted({c for text in texts for c in text + unicodedata.normalize("NFD", text)})
    assert len(kept) > 20
    assert_exact(wordpiece([*characters, *(f"##{c}" for c in characters)], normalizer), texts)


@pytest.mark.parametrize("letter", ["a", "é", "ж", "한", "😀"])
def test_words_at_the_length_limit(letter):
    vocab = wordpiece([letter, f"##{letter}"], NormalizerSettings(False, False))
    assert [len(ids) for ids in vocab.encode([letter * 100, letter * 101])] == [100, 1]
    assert_exact(vocab, [f"{' ' * shift}{letter * n} {letter}" for n in range(1, 300) for shift in (0, 61)])


def test_the_limit_counts_characters_after_normalizing():
    vocab = wordpiece(["a", "##a", "ᄒ", "##ᄒ", "##ᅡ", "##ᆫ"])
    assert_exact(vocab, ["한" * 33, "한" * 34, "a\u0301" * 100, "a\u200b" * 101, "a" + "\u0301" * 5000])


def test_special_tokens_in_text_are_text_unless_asked_for():
    vocab, texts = wordpiece([*"[]ab", "sep", "mask"]), ["a [SEP] b", "a[MASK]b", "[mask]"]
    assert_exact(vocab, texts)
    assert vocab.eos_id not in vocab.encode(texts[0])
    parsing = tok.load_vocab(vocab, parse_special=True)
    assert parsing.encode(texts) == oracle(vocab.source, texts, parse_special=True)
    assert vocab.eos_id in parsing.encode(texts[0])


def test_every_json_escape():
    escapes = [
        r"\"",
        r"\\",
        r"\/",
        r"\b",
        r"\f",
        r"\n",
        r"\r",
        r"\t",
        r"\u0000",
        r"\u00e9",
        r"\u00C9",
        r"\u4e2d",
        r"\ud83d\ude00",
        r"\\u0041",
    ]
    lines = [f'{{"text": "{"a" * before}{escape}b{escape}"}}' for escape in escapes for before in range(35)]
    texts = [json.loads(line)["text"] for line in lines]
    characters = sorted(set("".join(texts)))
    vocab = wordpiece(
        [*characters, *(f"##{c}" for c in characters)], NormalizerSettings(False, False, clean_text=False)
    )
    tok.shard(write("in.jsonl", "\n".join(lines)), vocab, out="shards")
    assert ids_in("shards") == oracle(vocab.source, texts)


@pytest.mark.parametrize("seed", range(24))
def test_random_text_and_vocabularies_with_blocks_ending_anywhere(seed, monkeypatch):
    rng = random.Random(seed)
    normalizer, alphabet = rng.choice(SETTINGS), rng.sample(AWKWARD, rng.randint(4, len(AWKWARD)))
    texts = ["".join(rng.choices(alphabet, k=rng.choice((0, 1, 5, 40, 700)))) for _ in range(60)] * 2
    words = [word for text in texts for word in twins.words(text, normalizer)] or ["a"]
    spans = ((word, rng.randrange(len(word))) for word in rng.choices(words, k=300))
    vocab = wordpiece(
        ["##" * bool(at) + word[at : at + rng.choice((1, 1, 2, 3, 9))] for word, at in spans],
        normalizer,
        rng.choice((5, 100)),
    )
    assert_exact(vocab, texts)
    use_blocks_of(monkeypatch, rng.randint(200, 3000))
    lines = [
        json.dumps({"text": text}, ensure_ascii=rng.random() < 0.5) + rng.choice(("\n", "\r\n", "\n\n"))
        for text in texts
    ]
    tok.shard(write("in.jsonl", "".join(lines)), vocab, out="shards", shard_size=rng.randint(9000, 30_000))
    assert ids_in("shards") == oracle(vocab.source, texts)


def test_matching_and_counting_equal_their_twins():
    rng = random.Random(2)
    texts = ["".join(rng.choices("abc ,é", (5, 5, 5, 2, 1, 1), k=200)) for _ in range(40)]
    vocab = wordpiece(
        {rng.choice(("", "##")) + "".join(rng.choices("abce,", k=rng.randint(1, 4))) for _ in range(200)}
    )
    normalizer = NormalizerSettings(True, True)
    assert vocab.encode(texts) == [
        [i for w in twins.words(t, normalizer) for i in twins.match(w, vocab.ids)] for t in texts
    ]
    words, counts, documents = words_of_core(texts, normalizer)
    assert list(zip(words, zip(counts, documents, strict=True), strict=True)) == list(
        twins.count(texts, normalizer, 100).items()
    )


def test_a_cache_that_fills_up_and_starts_again_stays_exact():
    letters = np.random.default_rng(0).integers(97, 100, (400_000, 25), np.uint8)
    letters[:, -1] = 32
    text = letters.tobytes().decode()  # more long words than the cache has room for
    vocab = wordpiece([*"abc", "##a", "##b", "##c"], NormalizerSettings(False, False))
    expected = np.where(np.arange(24) == 0, 5, 8) + letters[:, :-1] - 97
    assert np.array_equal(vocab.encode(text), expected.reshape(-1))


@pytest.mark.parametrize(("size", "dtype"), [(65_536, np.uint16), (65_537, np.uint32)])
def test_the_last_id_of_each_width(size, dtype):
    vocab = wordpiece([f"w{n}" for n in range(size - 5)])
    texts = [f"w{size - 6} w0 w32768 nothing"] * 40
    tok.shard(write("in.jsonl", jsonl(texts)), vocab, out="shards")
    tok.pack("shards", 6, out="packed")
    assert tok.open("shards")[0].dtype == dtype
    assert ids_in("shards") == oracle(vocab.source, texts)
    assert tok.Loader("packed", 2).next_batch()["input_ids"][0].tolist() == [2, size - 1, 5, 32_773, 1, 3]


@pytest.mark.parametrize("prefix", ["", "@@", "▁"])
def test_other_prefixes_and_no_normalizer(prefix):
    spec = json.loads(wordpiece(["ab", "a", f"{prefix}b", f"{prefix}c", "A"]).source)
    spec["model"]["continuing_subword_prefix"], spec["normalizer"] = prefix, None
    assert_exact(tok.load_vocab(write("tokenizer.json", json.dumps(spec))), ["abc ab cb Ab a\x0bb 中a"])
