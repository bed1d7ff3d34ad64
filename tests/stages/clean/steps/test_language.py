"""--lang tells each text's language, and takes languages as users name them."""

import pickle
import sys

import pytest

from helpers.lots import FakeLot
from tok import TokError, UsageError
from tok._native import Texts
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.detecting import MOST_CHARACTERS, UNKNOWN, languages_of
from tok.stages.clean.steps.language import build

ENGLISH = "The ferry leaves the harbour every morning, and comes back before it gets dark."
GERMAN = "Die Fähre verlässt jeden Morgen den Hafen und kommt zurück, bevor es dunkel wird."
SAMPLES = [
    ("en", ENGLISH),
    ("de", GERMAN),
    ("he", "המעבורת יוצאת מהנמל בכל בוקר וחוזרת לפני שמחשיך."),
    ("zh", "这艘渡轮每天早上从港口出发，天黑以前就会回来。"),
    ("zh", "這艘渡輪每天早上從港口出發，天黑以前就會回來。"),
    (UNKNOWN, "12 + 34 = 46"),
    (UNKNOWN, "ᚠᚢᚦᚨᚱᚲ ᚷᚹᚺᚾᛁᛃ"),
    (UNKNOWN, ""),
]


def step_of(lang):
    return build(CleanOptions("corpus", lang=lang), Reporter())


def found(*texts):
    return languages_of(Texts.from_strings(texts))


def test_other_languages_go_and_every_record_gets_its_fields():
    lot, codes = FakeLot([text for _, text in SAMPLES]), [code for code, _ in SAMPLES]
    effect = pickle.loads(pickle.dumps(step_of("zh,en"))).run(lot)
    assert effect.fields["language"] == codes
    assert all(0.9 < score <= 1 for score in effect.fields["language_score"][:5])
    assert effect.fields["language_score"][5:] == [0, 0, 0]
    places, values = effect.dropped["language"]
    assert (places.tolist(), values) == ([1, 2, 5, 6, 7], ["de", "he", UNKNOWN, UNKNOWN, UNKNOWN])
    assert step_of("zh,en,un").run(lot).dropped["language"].values == ["de", "he"]
    everything = step_of("any").run(lot)
    assert (everything.dropped, everything.fields) == ({}, effect.fields)


def test_the_score_is_the_share_of_the_text():
    german = f"{GERMAN} Im Winter fährt sie nur, wenn der See nicht zugefroren ist und kein Sturm aufzieht."
    [code], [score] = found(f"{german}\n{ENGLISH}")
    assert code == "de" and 0.5 < score < 0.8


def test_no_character_fails_and_no_text_is_taken_for_html():
    every = "".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    runs = [every[start : start + MOST_CHARACTERS] for start in range(0, len(every), MOST_CHARACTERS)]
    assert len(found(*runs)[0]) == len(runs)
    assert found(f"\0\x1b{GERMAN}\x85\uffff", f"<a {GERMAN}>")[0] == ["de", "de"]


def test_a_long_text_is_judged_by_more_than_its_start():
    assert found(f"{ENGLISH}\n" * 3_000 + f"{GERMAN}\n" * 30_000)[0] == ["de"]


@pytest.mark.parametrize(
    ("given", "codes"),
    [
        ("EN, de,", ["de", "en"]),
        (["English", "en german"], ["de", "en"]),
        ("he,jv,nb,zh", ["he", "jv", "no", "zh"]),
        ("iw,jw,no,Chinese", ["he", "jv", "no", "zh"]),
        ("Any", ["any"]),
    ],
)
def test_a_language_may_be_named_in_several_ways(given, codes):
    assert step_of(given).recipe() == {"lang": codes}


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("eng", "nearest are en (English)"),
        ("deu_Latn", "nearest are de (German)"),
        ("jpn", "nearest are ja (Japanese)"),
        ("cn", "nearest are zh (Chinese)"),
        ("Portugese", "nearest are pt (Portuguese)"),
        ("en-US", "Give en, which keeps all English"),
        ("zh-Hant", "Give zh, which keeps all Chinese"),
        ("os", "use --classify"),  # CLD2 has a code for Ossetian, and no model of it
        ("en,any", "or else only any"),
        (",", "such as en,de"),
    ],
)
def test_a_code_that_cannot_be_found_is_an_error_that_gives_the_near_ones(given, advice):
    with pytest.raises(UsageError) as caught:
        step_of(given)
    assert advice in caught.value.advice


def test_without_the_library_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycld2", None)
    with pytest.raises(TokError, match="'crawl' extra"):
        step_of("en")
