"""The funnel, and `tok inspect --cause`."""

import random
import shutil

import pycld2
import pytest

import tok
from helpers.cleaning import FOOTER, MENU, MODEL, random_pages, written
from helpers.support import SAMPLE, jsonl, run, run_json, use_blocks_of, write
from tok.base.account import CAUSES
from tok.stages.clean.steps.table import STEPS

PAGES = random_pages(300, random.Random(0))


@pytest.fixture
def result(monkeypatch):
    use_blocks_of(monkeypatch, 4000)
    write("a.jsonl", "\n" + jsonl(PAGES))
    options = {"lang": "en,de,un", "repeated_lines": 20, "where": "n >= 15", "min_chars": 150}
    return tok.clean("a.jsonl", out="clean", file_size=30_000, **options)


def test_each_sample_is_a_record_that_went_with_the_value_that_failed(result):
    def samples(cause):
        (report,) = result.inspect(cause)
        assert (report["documents"], report["bytes"]) == (result.removed[cause], result.removed_bytes[cause])
        assert len({sample["line"] for sample in report["samples"]}) == min(10, report["documents"]) > 1
        return [
            (sample["value"], sample["text"].removesuffix("…"), PAGES[sample["line"] - 2])
            for sample in report["samples"]
        ]

    for value, text, page in samples("language"):
        assert (value, text) == ("fr", page["text"])
    for value, text, page in samples("where"):
        assert value == f"'n' is {page['n']}" and page["n"] < 15 and text == page["text"][:600]
    for value, text, page in samples("length"):
        assert value == len(text) < 150 and text.split("\n")[0] in page["text"] and MENU not in text
    for value, _, page in samples("exact"):
        assert PAGES[int(value.removeprefix("it repeats a.jsonl:")) - 2]["text"] == page["text"]
    for _, text, page in samples("no_lines_left"):
        assert text == page["text"] and set(text.split("\n")) <= {MENU, FOOTER, ""}
    assert max(page["n"] for _, _, page in samples("language")) > 150  # it is not the first ten

    lines, emptied = result.inspect("repeated_lines")[0]["lines"], result.inspect("no-lines-left")
    texts = [page["text"] for page in PAGES[15:]]
    reached = [text for text in texts if pycld2.detect(text, isPlainText=True)[2][0][1] != "fr"]
    assert emptied and lines == [
        {"count": "".join(reached).count(line), "text": line} for line in (MENU, FOOTER)
    ]


def test_the_command_line_shows_the_same(result):
    assert run_json("inspect", "clean", "--cause", "lang")["causes"] == result.inspect("language")
    shown = run("inspect", "clean", "--cause", "language").stdout
    assert (
        shown.startswith(f"language: {result.removed['language']} in another language")
        and shown.count("  [fr]\n") == 10
    )
    with pytest.raises(
        tok.UsageError, match=r"did you mean language\?\nThe causes in this folder are: where, language"
    ):
        result.inspect("langage")
    shutil.rmtree("clean/.tok")
    with pytest.raises(tok.TokError, match="has no samples"):
        result.inspect("language")


def test_the_funnel_is_printed_and_users_text_stays_text():
    write("a.jsonl", jsonl([*PAGES[:40], {"text": "\x1b[2J[bold]short"}]))
    said = run("clean", "a.jsonl", "-o", "clean", "--lang", "en", "--redact", "email").stderr
    for part in (
        " in another language (",
        "[language]",
        "with an email address redacted",
        " fr (",
        "none kept",
    ):
        assert part in said
    shown = run("inspect", "clean", "--cause", "language").stdout + run("inspect", "clean").stdout
    assert "\x1b" not in shown and "none kept" in shown


def test_a_run_that_keeps_nothing_says_what_it_found():
    with pytest.raises(tok.TokError, match=r"no document is kept; removed: language 1 \(such as en\)"):
        tok.clean(PAGES[0]["text"].split("\n\n")[:1], out="clean", lang="ja")


def test_each_cause_of_a_step_has_its_words():
    assert {cause for row in STEPS for cause in row.causes} <= CAUSES.keys()


def test_the_rules_warn_only_if_together_they_leave_almost_nothing():
    good = [
        record["text"] for record in written(tok.clean(SAMPLE / "crawl", out="web", quality="gopher").out)
    ]
    bad = [f"Too short {number}" for number in range(120)] + [
        f"Buy it {number}\n" * 9 for number in range(100)
    ]
    assert not tok.clean(good[:5] + bad, out="some", quality="gopher").warnings
    (warning,) = tok.clean(good[:1] + bad, out="one", quality="gopher").warnings
    assert "leaves only 1 of 221 documents" in warning and "its value for min_words is 3" in warning


def test_tok_toml_gives_the_steps_as_python_does():
    rule, classify = {"min_words": 10, "max_top_3gram": False}, {"topic": str(MODEL)}
    expected = tok.clean(
        SAMPLE / "crawl", out="clean", lang=["en", "es"], quality="gopher", rule=rule, classify=classify
    )
    tables = f"rule = {{ min_words = 10, max_top_3gram = false }}\nclassify = {{ topic = '{MODEL}' }}"
    write("tok.toml", f"[clean]\nlang = 'en,es'\nquality = 'gopher'\n{tables}\n")
    again = run_json("clean", SAMPLE / "crawl", "-o", "clean")
    assert again["unchanged"] and again["account"] == expected.account
