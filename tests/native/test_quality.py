"""The rules of quality against their twin."""

import collections
import random
import unicodedata

import numpy as np
import pytest

from tok import _native
from tok._native import Texts
from tok.stages.clean.steps.quality.rules import EDITS, RULES
from twins import quality as twin

NAMES = [rule.name for rule in RULES]
WORDS = [*sorted(twin.STOP_WORDS), "a", "I", "sea", "Boat", "NASA", "lighthouse", "incomprehensibilities"]
ODD = [
    *"...,,--!?'\"’“()[]{}<>#*&_%$+=/:@~^•…—–§©´🙂。7éÉßЖ中ก\u0301\0",
    *"    \n\n\t\r\xa0\u3000\u2028",
    *("\r\n", "\n\n", "\n- ", "...\n", "n't", "'s", "’ll", "Mr.", "e.g.", "Sept.", "42"),
    *("[12]", "[]", "[edit]", "[citation needed]", "https://", "a-b.org", ".py", "JavaScript", "Lorem Ipsum"),
    *twin.POLICY.title().split("|"),
]


def random_text(generator):
    """Return words with anything between them, some of it copied."""
    oddness, text = generator.choice([0.05, 0.3, 0.8]), ""
    for _ in range(generator.choice([0, 1, 3, 10, 40, 100])):
        if generator.random() < 0.05:
            text += text[generator.randint(0, len(text)) :][:150]
        elif generator.random() < oddness:
            text += generator.choice(ODD)
        else:
            text += generator.choice(WORDS) + generator.choice(["", " ", " ", " ", ". ", ".\n"])
    return text


def judged(texts, thresholds, rules):
    """`rules` has the names of those that are on, for each text."""
    bits = np.array([sum(1 << NAMES.index(name) for name in own) for own in rules], np.uint64)
    values = np.array([thresholds.get(name, 0) for name in NAMES], np.float64)
    return _native.judge_quality(Texts.from_strings(texts), values, bits)


def check_each_measure(text):
    """Each rule alone must pass at the twin's value, and fail just past it."""
    for name, value in twin.measures_of(text, {}).items():
        assert judged([text], {name: value or 0}, [[name]])[0] == -1, (name, text)
        is_least = name.startswith("min_")
        if value or (is_least and value is not None):
            past = value + 1e-9 if is_least else value - 1e-9
            failed, values, *_ = judged([text], {name: past}, [[name]])
            assert (failed[0], values[0]) == (NAMES.index(name), value), (name, text)


def check_together(texts, generator):
    thresholds = {rule.name: rule.threshold * generator.choice([0.1, 1, 2]) for rule in RULES}
    thresholds["max_word_length"] = generator.choice([0, 8, 20, 1000])
    chance = generator.choice([0.1, 0.5])
    rules = [
        [name for name in NAMES if generator.random() < (0.6 if name in EDITS else chance)] for _ in texts
    ]
    rules[0] = NAMES
    failed, values, acted, kept, bytes_cut, lines, removed_by = judged(texts, thresholds, rules)
    all_cut, all_removed = collections.Counter(), []
    for place, (text, own, found) in enumerate(zip(texts, rules, kept.strings(), strict=True)):
        on = {name: thresholds[name] for name in own}
        edited, cut, removed, _ = twin.c4(text, on)
        who_acted = {name for bit, name in enumerate(NAMES) if int(acted[place]) >> bit & 1}
        if failure := twin.first_failure(twin.measures_of(text, on), on):
            assert (NAMES[failed[place]], values[place]) == failure, (text, on)
            assert who_acted == {failure[0], *(cut if failed[place] > NAMES.index(EDITS[0]) else ())}
        else:
            assert (failed[place], found, who_acted) == (-1, edited, set(cut)), (text, on)
            all_cut, all_removed = all_cut + cut, all_removed + removed
    assert bytes_cut.tolist() == [all_cut[name] for name in NAMES]
    assert [
        (line, NAMES[rule]) for line, rule in zip(lines.strings(), removed_by, strict=True)
    ] == all_removed


def check_fuzzed(data):
    """Python's tables may be of another version of Unicode, so only characters that are old in both are kept."""
    old = unicodedata.ucd_3_2_0.category
    text = "".join(c for c in data[:400].decode(errors="ignore") if old(c) == unicodedata.category(c) != "Cn")
    check_each_measure(text)
    check_together(text.split("|"), random.Random(len(data)))
    judged([data.decode(errors="ignore")], dict.fromkeys(NAMES, 0.5), [NAMES[len(data) % len(NAMES) :]])


@pytest.mark.parametrize("seed", range(4))
def test_each_rule_measures_what_its_twin_does(seed):
    generator = random.Random(seed)
    for _ in range(40):
        check_each_measure(random_text(generator))


@pytest.mark.parametrize("seed", range(6))
def test_a_block_is_judged_and_edited_as_each_document_would_be(seed):
    generator = random.Random(seed)
    texts = [random_text(generator) for _ in range(40)]
    check_together(texts, generator)
    check_fuzzed("|".join(texts).encode())
    found = _native.have_unspaced_script(Texts.from_strings(texts)).tolist()
    assert found == ["中" in text or "ก" in text for text in texts]


def test_words_are_split_as_the_manual_says():
    text = (
        "“Don't,” said Dr. Lee (e.g. at 3.5%): a well-known U.S. site... https://a-b.org/x-y, 2-3 and/or🙂."
    )
    words = "“ Do n't , ” said Dr. Lee ( e.g. at 3.5 % ) : a well - known U.S. site ... https://a-b.org/x-y ,"
    assert twin.words_of(text) == f"{words} 2 - 3 and / or 🙂 .".split()
    check_each_measure(text)


@pytest.mark.parametrize("part", [".", "(", "a.", "[1", "x-", "'s", " ", "\n", "ab ", "é"])
def test_a_long_run_of_one_thing_is_not_read_again_and_again(part):
    """Were it quadratic, this would not end."""
    text, lenient = "a" + part * 300_000, {name: 0 if name.startswith("min_") else 1e9 for name in NAMES}
    lenient["min_sentences"] = 1e9
    assert judged([text], lenient, [set(NAMES) - {"end_punctuation"}])[0] == NAMES.index("min_sentences")


def test_wrong_arguments_are_refused():
    for thresholds, documents in ((len(RULES) - 1, 1), (len(RULES), 2)):
        with pytest.raises(ValueError):
            _native.judge_quality(
                Texts.from_strings(["a"]), np.zeros(thresholds), np.zeros(documents, np.uint64)
            )
