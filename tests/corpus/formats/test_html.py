import gzip
import json
import shutil
from pathlib import Path

import pytest

import tok
from helpers.reading import pipe, read_aloud, refusal
from helpers.support import contents, read, write
from tok.corpus.formats.web import html


def page(text, head=""):
    return f"<!DOCTYPE html>\n<html><head>{head}</head><body><nav>Home</nav>\n<p>{text}</p></body></html>\n"


def cleaned(folder):
    return [
        json.loads(line)
        for file in sorted(Path(folder).glob("*.jsonl"))
        for line in file.read_text().splitlines()
    ]


@pytest.fixture
def site():
    write("site/a.html", page("The sailor.", '<link rel="canonical" href="https://sea.example/a">'))
    write("site/b/test.HTM", page("The net.", '<link rel="canonical" href="/b">'))
    write("site/c.xhtml.gz", gzip.compress(page("The café.", "<meta charset=latin1>").encode("latin1")))
    write("site/d.html", page(""))
    write("site/e.html", "\n")
    return "site"


def test_a_page_is_a_record_and_keeps_its_fields_through_cleaning(site):
    expected = [
        {"text": text, "path": path, "url": url, "date": None, "id": path}
        for text, path, url in (
            ("The sailor.", "a.html", "https://sea.example/a"),
            ("The net.", "b/test.HTM", ""),
            ("The café.", "c.xhtml.gz", ""),
        )
    ]
    assert read(site, keep=["path"], split="train") == [(one["text"], one["path"]) for one in expected]
    assert read(shutil.make_archive("site", "gztar", site), field="ID") == [one["id"] for one in expected]
    assert read(site, where="url == https://sea.example/a") == ["The sailor."]
    assert read(site, compose="text={path}: {text}") == ["{path}: {text}".format(**one) for one in expected]
    Path("site/d.html").unlink()
    tok.clean(site, out="out")
    assert cleaned("out") == expected


def test_a_page_with_no_main_content_is_counted(site):
    tok.learn_vocab(site, size=60, out="vocab")
    account = tok.shard(site, "vocab", out="shards").account
    assert (account["read"], account["kept"], account["left_out"]) == (4, 3, {"no_text": 1})


def test_only_chosen_pages_are_extracted_and_each_once(site, monkeypatch):
    extracted, read_page = [], html.read_page
    monkeypatch.setattr(html, "read_page", lambda *given: extracted.append(given) or read_page(*given))
    assert read(site, split="train[1:2]") == ["The net."]
    assert read(site, where="path == a.html") == ["The sailor."]
    assert len(extracted) == 2
    assert read(site, where="text == The net.", compose="text={text}") == ["The net."]
    assert len(extracted) == 2 + 4


def test_the_exact_text_unless_the_format_is_named():
    text = page("The sailor.")
    path = write("a.html", text)
    assert read(path, docs="file") == [text]
    assert read(path, format="text") == text.splitlines()
    assert (
        read(path, docs="file", format="html") == read(pipe(text.encode()), format="html") == ["The sailor."]
    )


def test_encodings():
    text = page("Ångström", "<meta charset=koi8-r>")
    assert read(write("a.html", text.encode("cp437")), encoding="cp437") == ["Ångström"]
    assert read(write("a.html", page("Ångström").encode("utf-16"))) == ["Ångström"]
    assert "a.html:1: the text is not valid CP1252" in refusal(write("a.html", b"<p>\x81"), encoding="cp1252")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<div>" * 5000, "the page's elements are nested deeper"),
        (b"x" * 20_000_001, "the page is larger than the limit of 20 MB"),
        (b"%PDF-1.7", "the file is a PDF"),
    ],
    ids=["deep", "large", "binary"],
)
def test_a_bad_page_stops_the_run_or_is_skipped(content, cause):
    write("site/a.html", page("The sailor."))
    write("site/b.html.gz", gzip.compress(content, 1))
    assert f"site/b.html.gz:1: {cause}" in refusal("site")
    assert read("site", on_error="skip") == ["The sailor."]


def test_a_sites_other_files_are_left_out_and_do_not_make_its_folders_stale():
    write("site/a.html", page("The sailor."))
    for name in ("s.css?v=2", "x/app.JS", "logo.png", "robots.txt", "a_files/frame.html", "images/Makefile"):
        write(f"site/{name}", "not a page\n")
    Path("site/gone.js").symlink_to("nowhere")
    for options in ({}, {"format": "html"}):
        texts, said = read_aloud("site", **options)
        assert texts == ["The sailor."] and said.startswith("Left out, as not data") and "\n" not in said
    assert read(*sorted(Path("site").glob("[al]*.*"))) == ["The sailor."]
    write("code/b.js", "b = 1\n")
    assert read("site", "code", docs="line") == ["The sailor.", "b = 1"]
    tok.clean("site", out="out")
    events = []
    tok.learn_vocab("out", size=60, out="vocab", progress=events.append)
    assert not [event.text for event in events if "was added" in event.text]


def test_files_that_may_be_data_are_warned_of_and_the_format_takes_only_pages():
    write("site/a.html", page("The sailor."))
    write("site/notes.txt", "A note on <p> tags.\n")
    texts, said = read_aloud("site")
    assert texts == ["The sailor.", "A note on <p> tags."] and "site/notes.txt. If they are not data" in said
    write("site/view.php?id=3", page("The net."))
    assert "Pass --format html" in refusal("site")
    assert read("site", format="html") == ["The sailor.", "The net."]


def test_the_same_bytes_for_any_workers(monkeypatch):
    monkeypatch.setattr("tok.run.spreading.BYTES_BEFORE_PROCESSES", 0)
    for number in range(20):
        write(f"site/{number}.html", page(f"Page {number}."))
    write("site/deep.html", "<div>" * 5000)
    for workers in (1, 2):
        tok.clean("site", out=f"out{workers}", workers=workers, on_error="skip")
    assert contents("out1") == contents("out2") and len(cleaned("out2")) == 20
