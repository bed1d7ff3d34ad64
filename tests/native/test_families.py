"""Each family of vocabulary in the core, against `tokenizers` 0.23 and against the twins."""

import contextlib
import itertools
import json
import os
import random

import numpy as np
import pytest
from tokenizers import Tokenizer, pre_tokenizers

import tok
from helpers import families
from helpers.families import expected_ids, fuzzed_vocabulary, nasty_texts, random_vocabulary
from helpers.support import oracle
from tok import _native
from tok._native import Texts
from tok.vocab.engines.library import TokenizersEngine
from tok.vocab.vocabulary import definition_of, documents_spelling_special, encode_block
from twins import kernels as twins

SEEDS = int(os.environ.get("TOK_TEST_SEEDS", 3))


def check_family(family, rng, texts):
    source = random_vocabulary(family, rng, nasty_texts(rng, 60))
    vocab = tok.Vocab(source, {}, parse_special=rng.random() < 0.5)
    assert vocab.engine == "native"
    found = vocab.encode(texts)
    for text, ours, theirs in zip(texts, found, expected_ids(vocab, texts), strict=True):
        assert ours == theirs == vocab.encode(text), ascii(text)
    return vocab, found


@pytest.mark.parametrize("family", families.FAMILIES)
def test_random_vocabularies_on_nasty_text(family):
    for seed in range(SEEDS):
        rng = random.Random(f"{family} {seed}")
        vocab, found = check_family(family, rng, [*nasty_texts(rng, 120), *nasty_texts(rng, 3, 3000)])
        theirs = Tokenizer.from_str(vocab.source.decode())
        garbled = [
            vocab.ids[c]
            for c in ("é",)
            if c in definition_of(vocab).file.added and family in families.BYTE_LEVEL
        ]
        for ids in (*found[:30], *(rng.choices(range(len(vocab)), k=9) for _ in range(30))):
            ids = [index for index in ids if index not in garbled]
            for skip in (False, True):
                assert vocab.decode(ids, skip_special=skip) == theirs.decode(ids, skip_special_tokens=skip)


def check_fuzzed(data):
    """For `make fuzz`: the bytes as text for one of the families, and as the parts of a file that the core parses."""
    vocab, theirs = fuzzed_vocabulary(data[0] if data else 0)
    texts = data[1:].decode(errors="ignore").split("|")
    assert vocab.encode(texts) == [theirs.encode(text, add_special_tokens=False).ids for text in texts]
    ids = [byte * 7 % len(vocab) for byte in data]
    if vocab.ids.get("é") not in ids:  # as an added token it decodes to itself
        assert vocab.decode(ids) == theirs.decode(ids, skip_special_tokens=False)
    pieces, _, merges = data.partition(b"|")
    settings = {"ignore_merges": True, "byte_fallback": True, "fuse_unknown": True, "unknown_id": None}
    with contextlib.suppress(ValueError):
        _native.Bpe(_native.Pieces(pieces), merges, byte_level=len(data) % 2 == 0, **settings)
    with contextlib.suppress(ValueError):
        _native.PieceBytes(_native.Pieces(pieces), [], 256).decode(list(merges), False)
    with contextlib.suppress(ValueError):
        _native.Unigram(_native.Pieces(pieces), 0, True, [])
    with contextlib.suppress(ValueError):
        _native.prepare([_native.precompiled(data)], Texts.from_strings(texts))


def test_damaged_parts_of_a_file_do_no_harm():
    rng = random.Random(0)
    seeds = [
        b'{"a":0,"b":1,"ab":2}|[["a","b"],"a b"]',
        b'[["a",-1.5e1],["\\u00e9",0]]|',
        families.charsmap({"a": "b"}),
    ]
    for _ in range(600):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randrange(3)):
            data[rng.randrange(len(data))] = rng.choice(b'"\\[]{},:0 \xff\x80')
        check_fuzzed(bytes(data[: rng.choice((len(data), rng.randrange(len(data))))]))


def tiny(model, pre_tokenizer, added=(), **parts):
    flags = {
        "id": 0,
        "single_word": False,
        "lstrip": False,
        "rstrip": False,
        "normalized": False,
        "special": False,
    }
    whole = {
        "version": "1.0",
        "added_tokens": [flags | token for token in added],
        "pre_tokenizer": pre_tokenizer,
    }
    return json.dumps(whole | parts | {"model": model}).encode()


def letters_bpe(rng, letters, count):
    pieces = {letter: index for index, letter in enumerate(letters)}
    merges = []
    for _ in range(count):
        pair = rng.choices(list(pieces), k=2)
        if len("".join(pair)) < 700:
            pieces.setdefault("".join(pair), len(pieces))
            merges.append(pair)
    if rng.random() < 0.5:
        rng.shuffle(merges)
    return {"type": "BPE", "vocab": pieces, "merges": merges}


@pytest.mark.parametrize("seed", range(20))
def test_merging_equals_its_twin_and_long_words_equal_tokenizers(seed):
    rng = random.Random(seed)
    letters = "abc"[: 1 + seed % 3]
    model = letters_bpe(rng, letters, rng.choice((3, 12, 200)))
    vocab = tok.Vocab(tiny(model, families.byte_level(True)), {})
    words = ["".join(rng.choices(letters, k=size)) for size in (*range(1, 40), 253, 254, 255, 256, 300)]
    assert vocab.encode(words) == [
        [vocab.ids[p] for p in twins.merge(word, model["merges"])] for word in words
    ]
    long = ["".join(rng.choices(letters, k=size)) for size in (2047, 2048, 2049, 30_000)] + [
        "a" * 20_001,
        "ab" * 9000,
    ]
    assert vocab.encode(long) == oracle(vocab.source, long)


def test_a_long_word_whose_end_decides_its_start():
    """Each letter pairs with the next, the last pair first, so no window can be trusted."""
    letters = [chr(0x4E00 + index) for index in range(5001)]
    merges = [list(pair) for pair in itertools.pairwise(letters)][::-1]
    pieces = {piece: index for index, piece in enumerate(["▁", *letters, *map("".join, merges)])}
    source = tiny({"type": "BPE", "vocab": pieces, "merges": merges}, families.metaspace("never", False))
    words = ["".join(letters), "".join(letters[:-1])]
    assert tok.Vocab(source, {}).encode(words) == oracle(source, words)


@pytest.mark.parametrize("seed", range(10))
def test_unigram_equals_its_twin(seed):
    rng = random.Random(seed)
    pieces = dict.fromkeys([*"abc", *("".join(rng.choices("abc", k=rng.randint(2, 5))) for _ in range(40))])
    scores = {piece: -rng.randint(1, 8) / 2 for piece in pieces}
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0], *map(list, scores.items())]}
    vocab = tok.Vocab(tiny(model, families.metaspace("never")), {})
    words = ["".join(rng.choices("abc", k=size)) for size in (*range(1, 60), 127, 128, 129, 400)]
    assert vocab.encode(words) == [[vocab.ids[p] for p in twins.likeliest(word, scores)] for word in words]


def test_scores_are_rounded_as_tokenizers_rounds_them():
    """The sum of two scores ties with a third, or misses it by the last bit, depending on how each was parsed."""
    rng = random.Random(0)
    letters = [chr(0x4E00 + index) for index in range(600)]
    vocab = [["<unk>", 0.0]]
    for first, second in zip(letters[::2], letters[1::2], strict=True):
        a, b = -10 * rng.random(), -10 * rng.random()
        vocab += [[first, a], [second, b], [first + second, a + b]]
    source = tiny({"type": "Unigram", "unk_id": 0, "vocab": vocab}, families.metaspace("never"))
    words = [piece for piece, _ in vocab[3::3]]
    expected = oracle(source, words)
    assert {len(ids) for ids in expected} == {1, 2}
    assert tok.Vocab(source, {}).encode(words) == expected


ALPHABET = {"type": "BPE", "vocab": {c: i for i, c in enumerate("abc<>/sĠ")}, "merges": []}


def test_added_tokens_equal_their_twin():
    rng = random.Random(0)
    for _ in range(40):
        contents = {"".join(rng.choices("abc<>/s", k=rng.randint(2, 4))) for _ in range(rng.randint(1, 20))}
        vocab = tok.Vocab(
            tiny(ALPHABET, families.byte_level(), [{"content": c} for c in sorted(contents)]), {}
        )
        text = "".join(rng.choices("abc<>/s", k=300))
        parts = twins.find_added(text, contents)
        expected = [piece for part in parts for piece in ([part] if part in contents else part)]
        assert [vocab.pieces[index] for index in vocab.encode(text)] == expected


@pytest.mark.parametrize("normalized", [False, True])
def test_special_tokens_count_only_where_they_are_trusted(normalized):
    added = [{"content": "<s>", "special": True, "normalized": normalized, "rstrip": True}]
    vocab = tok.Vocab(tiny(ALPHABET, families.byte_level(), added), {})
    texts = Texts.from_strings(["<s> a<s>", "b", "<s><s>"])
    ids, offsets = encode_block(vocab, texts, np.array([0, 3, 11, 13, 14, 17]))
    assert [vocab.pieces[index] for index in ids] == ["<s>", *"a<s>", "b", *"<s>", "<s>"]
    assert offsets.tolist() == [0, 5, 6, 10]
    assert documents_spelling_special(vocab, texts) == [0, 2]


@pytest.mark.parametrize("normalizer", [None, {"type": "Lowercase"}])
def test_text_never_becomes_the_end_token_of_a_unigram_model_on_either_engine(normalizer):
    pieces = [["<unk>", 0.0], ["</s>", 0.0], *([c, -3.0] for c in "▁a</s>")]
    added = [{"content": "<unk>", "special": True}, {"content": "</s>", "special": True}, {"content": "aa"}]
    source = tiny(
        {"type": "Unigram", "unk_id": 0, "vocab": pieces}, families.metaspace(), added, normalizer=normalizer
    )
    vocab = tok.Vocab(source, {})
    assert vocab.engine == ("tokenizers" if normalizer else "native")
    assert 1 in oracle(source, ["a</s>aa"])[0]
    assert [vocab.pieces[index] for index in vocab.encode("a</s>aa")] == [*"▁a</s>", "aa"]
    assert 1 in tok.Vocab(source, {}, parse_special=True).encode("a</s>")
    assert TokenizersEngine(definition_of(vocab)).decode([1], False) == "</s>"


def test_a_byte_level_vocabulary_gives_back_the_exact_text():
    rng = random.Random(0)
    alphabet = sorted(families.pre_tokenizers.ByteLevel.alphabet())
    model = {"type": "BPE", "vocab": {c: i for i, c in enumerate(alphabet)}, "merges": []}
    source = tiny(model, families.byte_level(True), [{"content": "<é>"}], decoder=families.byte_level())
    vocab = tok.Vocab(source, {})
    for text in ("<é>é", *nasty_texts(rng, 100)):
        assert vocab.decode(vocab.encode(text)) == text


@pytest.mark.parametrize("last_id", [60_000, 70_000])
def test_the_cache_stays_right_while_its_table_grows(last_id):
    """Words of every size come back between new ones, with ids of 16 bits and of 32."""
    rng = random.Random(last_id)
    model = ALPHABET | {"vocab": ALPHABET["vocab"] | {"unused": last_id}}
    vocab = tok.Vocab(tiny(model, families.byte_level(True)), {})
    sizes = [*range(1, 9)] * 8 + [*range(9, 70), 127, 128, 129]
    words = []
    for _ in range(6):
        words += ["".join(rng.choices("abcs", k=rng.choice(sizes))) for _ in range(4000)]
        text = " ".join(rng.choices(words, k=10_000))
        assert vocab.encode(text) == [model["vocab"][letter] for letter in text.replace(" ", "Ġ")]


def test_a_word_that_is_a_piece_is_found_though_no_merges_lead_to_it():
    rng = random.Random(0)
    words = ["".join(rng.choices("aé中ж", k=rng.randint(1, 12))) for _ in range(3000)]
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    pieces = dict.fromkeys(
        [*pre_tokenizers.ByteLevel.alphabet(), *(spell(word)[0][0] for word in words[::2])]
    )
    numbered = {piece: index for index, piece in enumerate(sorted(pieces))}
    model = {"type": "BPE", "vocab": numbered, "merges": [], "ignore_merges": True}
    source = tiny(model, families.byte_level(True))
    assert tok.Vocab(source, {}).encode(words) == oracle(source, words)


def test_the_cache_stays_right_when_its_ring_goes_round():
    """Five million ids of long words that do not repeat, and then the first words again."""
    letters = np.random.default_rng(0).choice(np.frombuffer(b"abcs", np.uint8), (26_000, 200))
    model = ALPHABET | {"vocab": ALPHABET["vocab"] | {"unused": 70_000}}
    vocab = tok.Vocab(tiny(model, families.byte_level(True)), {})
    table = np.zeros(256, np.uint32)
    table[list(b"abcs")] = [vocab.ids[c] for c in "abcs"]
    for rows in (letters, letters[::-1]):
        ids, _ = encode_block(vocab, Texts.from_strings(row.tobytes().decode() for row in rows))
        assert np.array_equal(ids, table[rows.ravel()])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"merges": ["a b"]}, "number 1, that needs a piece"),
        ({"merges": ["a b c"]}, "not two pieces"),
        ({"merges": [["a"]]}, '"merges" does not have the form'),
        ({"vocab": {"a": -1}}, "id outside"),
        ({"vocab": {"a": 2**31}}, "id outside"),
        ({"vocab": {"a": 1.5}}, '"vocab" does not have the form'),
        ({"vocab": {}}, "no pieces"),
    ],
)
def test_a_damaged_model_is_an_error_that_names_the_file(change, message):
    with pytest.raises(tok.TokError, match=f"broken.json.*{message}"):
        tok.Vocab(tiny(ALPHABET | change, families.byte_level(True)), {}, shown="broken.json").encode("a")
