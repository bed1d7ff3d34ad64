"""Each pattern against its regex, and each normalizer against that of `tokenizers` 0.23.

`make test-core` runs these on the portable path too.
"""

import itertools
import json
import random
import unicodedata

import pytest
from tokenizers import Regex, normalizers, pre_tokenizers

from helpers import families
from helpers.families import CHARACTERS, nasty_texts
from tok import _native
from tok.vocab.engines.byte_level import CJK, NUMBER, NUMERIC
from tok.vocab.engines.patterns import recognise, variants

REGEXES = {
    name: getattr(families, name)
    for name in ("GPT2", "LLAMA3", "QWEN2", "QWEN35", "O200K", "TEKKEN", "TIKTOKEN")
} | {"DEEPSEEK": families.DEEPSEEK[-1]}
# The quick suite takes the characters up to Mongolian, the general punctuation, and a sample of the rest.
SOME = [*CHARACTERS[:0x1800], *CHARACTERS[0x2000:0x2100], *CHARACTERS[0x1800::211]]
EXTENTS = [pytest.param(SOME, id="some"), pytest.param(CHARACTERS, id="all", marks=pytest.mark.slow)]


def check_words(regex, texts):
    theirs = pre_tokenizers.Split(Regex(regex), "isolated").pre_tokenize_str
    found = _native.PatternSplitter(recognise(regex).native()).words(_native.Texts.from_strings(texts))
    for text, words in zip(texts, found, strict=True):
        assert words == [word for word, _ in theirs(text)], ascii(text)


def prepared(step, texts):
    """Each document, with a bar for each seam."""
    stream = _native.prepare([step], _native.Texts.from_strings(texts))
    return [text.replace(b"\xfd", b"|").decode() for text in stream.split(b"\xff")[:-1]]


def check_normalizer(step, theirs, texts):
    for text, ours in zip(texts, prepared(step, texts), strict=True):
        assert ours == theirs.normalize_str(text), ascii(text)


def in_contexts(characters, template):
    return [
        "".join(template.replace("_", c) for c in characters[at : at + 64])
        for at in range(0, len(characters), 64)
    ]


@pytest.mark.parametrize(
    "pattern", sorted({*variants(3), *variants(1), *variants(0)}, key=repr), ids=lambda p: ""
)
def test_every_setting_of_a_pattern_splits_as_its_regex(pattern):
    assert recognise(pattern.regex) == pattern
    check_words(pattern.regex, nasty_texts(random.Random(repr(pattern)), 150, 300))


@pytest.mark.parametrize("name", REGEXES)
def test_every_short_run_of_kinds_of_character(name):
    texts = map("".join, itertools.product("sL1 \n\t'/(é\xa0", repeat=4))
    check_words(REGEXES[name], [*texts, *nasty_texts(random.Random(name), 10, 9000)])


@pytest.mark.parametrize("characters", EXTENTS)
@pytest.mark.parametrize("name", ["GPT2", "QWEN35", "O200K", "DEEPSEEK"])
def test_every_code_point_in_several_contexts(name, characters):
    check_words(REGEXES[name], in_contexts(characters, "a_A  _ 1_.'_a\n"))


@pytest.mark.parametrize("name", REGEXES)
def test_letters_of_other_scripts_before_signs(name):
    """With a letter and a mark that start with the same bytes as common punctuation does."""
    texts = map("".join, itertools.product("sЖж中\u0301\u20d7ª々。²',1\n", repeat=4))
    check_words(REGEXES[name], ["".join(some) for some in zip(*[texts] * 4, strict=True)])


@pytest.mark.parametrize(
    "regex", [r"\w+|\s+", families.LLAMA3.replace("[\\r\\n]*", ""), families.LLAMA3.replace("{1,3}", "{2,3}")]
)
def test_another_regex_is_not_taken_for_a_known_one(regex):
    assert recognise(regex) is None


@pytest.mark.parametrize("characters", EXTENTS)
@pytest.mark.parametrize(
    ("wanted", "longest", "theirs"),
    [
        (NUMERIC, 1, pre_tokenizers.Digits(True)),
        (NUMBER, 3, pre_tokenizers.Split(Regex(families.DEEPSEEK[0]), "isolated")),
        (CJK, 0, pre_tokenizers.Split(Regex(families.DEEPSEEK[1]), "isolated")),
    ],
)
def test_runs_are_isolated(wanted, longest, theirs, characters):
    texts = in_contexts([c for c in characters if c != "|"], "a_12_")
    for text, ours in zip(texts, prepared(_native.isolate_runs(wanted, longest), texts), strict=True):
        assert list(filter(None, ours.split("|"))) == [word for word, _ in theirs.pre_tokenize_str(text)]


@pytest.mark.parametrize("characters", EXTENTS)
def test_nfc_on_every_code_point(characters):
    texts = in_contexts(characters, "_ a_\u0301 _\u0323\u0307 가_ ")
    check_normalizer(
        _native.nfc(), normalizers.NFC(), [*texts, *(unicodedata.normalize("NFD", t) for t in texts)]
    )


def test_nfc_on_runs_of_marks():
    rng = random.Random(0)
    parts = sorted({part for c in CHARACTERS[:0x20000] for part in unicodedata.normalize("NFD", c)[1:]})
    bases = [*"aeouαᾳ가각\u1100\u0b47\u0dd9ếṩ\u212b\u0958\u0f73", "\u034f"]
    texts = [
        "".join(rng.choices([*rng.sample(parts, 3), *rng.sample(bases, 2), "\u0301"], k=9))
        for _ in range(4000)
    ]
    check_normalizer(_native.nfc(), normalizers.NFC(), texts)


def precompiled_pair(replacements):
    charsmap = families.charsmap(replacements)
    return _native.precompiled(charsmap), normalizers.Precompiled(charsmap)


def test_precompiled_follows_the_graphemes_of_tokenizers():
    rng = random.Random(0)
    letters = [
        *"a\r\n ©™😀🇦🇧가각é",
        *"\u0301\u0302\u200d\u200c\u0600\u0915\u094d\u093f\u1100\u1161\u11a8\xad",
    ]
    for _ in range(60):
        keys = {"".join(rng.choices(letters, k=rng.choice((1, 1, 1, 2)))) for _ in range(12)}
        pair = precompiled_pair({key: json.dumps(index) for index, key in enumerate(sorted(keys))})
        check_normalizer(*pair, ["".join(rng.choices(rng.sample(letters, 5), k=30)) for _ in range(100)])


@pytest.mark.parametrize("characters", EXTENTS)
def test_precompiled_with_every_code_point_beside_what_it_replaces(characters):
    pair = precompiled_pair(dict.fromkeys("a\u0301™\u0915\u1161", "X"))
    template = "a_ _a\u0302 _\u0301\u0302 _\u200d™\u0302 _\u094d\u0915\u0302 _\u1161\u0302\n"
    check_normalizer(*pair, in_contexts(characters, template))


@pytest.mark.parametrize("charsmap", [b"", b"\xff\xff\xff\xff", b"\x04\0\0\0\0\0\0\0\xff"])
def test_a_damaged_charsmap_is_refused(charsmap):
    with pytest.raises(ValueError, match="precompiled_charsmap"):
        _native.precompiled(charsmap)
