from concurrent.futures import ThreadPoolExecutor

import pytest
from resiliparse.extract import html2text

from tok.corpus.formats.web import extracting
from tok.corpus.formats.web.extracting import main_text, read_page
from tok.corpus.records import BadRecord

TEXT = "Моряк чинил сеть на берегу, пока его брат готовил лодку к выходу в море."


def numbered(markup, count):
    return "".join(markup.replace("#", str(number)) for number in range(count))


@pytest.mark.parametrize(
    ("codec", "head", "charset"),
    [
        ("cp1251", "", "Windows-1251"),
        ("koi8-r", "<meta charset=windows-1251>", "koi8-r"),
        ("koi8-r", "<meta charset=koi8-r>", None),
        ("koi8-r", '<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">', "no such codec"),
        ("utf-8-sig", "", None),
        ("utf-16", "", None),
        ("utf-8", "", None),
        ("cp1251", "", None),
        ("cp1251", "<meta charset=nonsense>", ""),
    ],
)
def test_a_page_is_decoded_however_it_names_its_encoding(codec, head, charset):
    page = f"<html><head>{head}</head><body><nav>Домой</nav><p>{TEXT}</p></body></html>"
    assert main_text(page.encode(codec), charset) == TEXT


@pytest.mark.parametrize(
    "markup",
    [
        "<div>" * 1001,
        "<div>" * 50_000 + "x" + "</div>" * 50_000,
        "<ul><li>x" * 2000,
        "<table><tr><td>" * 2000,
        "<span><div></span>" * 2000,
        "<b><div>x</b>" * 2000,
        "<div/>" * 2000,
        "<svg><style>" + "<div>" * 2000,
    ],
    ids=lambda markup: markup[:20],
)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_deep_pages_are_refused(markup, codec):
    with pytest.raises(BadRecord, match="nested deeper than the limit of 1,000"):
        main_text(markup.encode(codec), codec)


@pytest.mark.parametrize(
    "markup",
    [
        "<div " + numbered("a#=1 ", 40_000) + ">",
        numbered("<body a#>", 40_000),
        numbered("<t#></t#>", 80_000),
        "<select>" + "<option>x" * 40_000,
        "<p>" + numbered("<b a=#>", 500) + "<p>x" * 5000,
        "<p><b a='" + "x" * 100_000 + "'>" + "<p>x" * 5000,
        "<div>" * 500 + "<a href=x>x</a>" * 50_000,
        "<ol>" * 500 + "x<br>" * 10_000,
        numbered("<p><b a=#>x</p>", 2000),
        "<p>" * 1_000_000,
    ],
    ids=lambda markup: markup[:20],
)
def test_pages_that_would_take_seconds_or_gigabytes_are_refused(markup):
    with pytest.raises(BadRecord, match="too many elements or attributes"):
        main_text(markup.encode(), None)


def test_a_large_page_is_refused(monkeypatch):
    monkeypatch.setattr(extracting, "MOST_PAGE_BYTES", 100)
    assert main_text(b"x" * 100, None) == "x" * 100
    with pytest.raises(BadRecord, match="larger than the limit"):
        main_text(b"x" * 101, None)


@pytest.mark.parametrize(
    ("opening", "repeated"),
    [
        ("<div>" * 200, "x"),
        ("", "<p>x"),
        ("", "<P><FONT face=serif><B>x"),
        ("", "<a href=#>x<br><img src=#>"),
        ("", "<div><span>x</div>"),
        ("", "<h2>x<h3>y"),
        ("<ol>", "<li><p>x"),
        ("<dl>", "<dt>x<dd>y"),
        ("<table>", "<tr><td><font size=#>x<td><div>y"),
        ("x<select>", "<optgroup><option>x"),
        ("x<svg>", "<path d=#/ /><g></g>"),
        ("x<script>", "<div>"),
        ("x", "<!-- <div> --><i title='<div>'></i>"),
    ],
)
def test_pages_that_only_lack_end_tags_give_the_librarys_text(opening, repeated):
    page = opening + numbered(repeated, 1500)
    assert main_text(page.encode(), None) == html2text.extract_plain_text(page, main_content=True) != ""


def test_on_many_threads():
    pages = [f"<link rel=canonical href=https://a.example/{n}><p>Page {n}".encode() for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda page: read_page(page, None), pages))
    assert found == [(f"Page {n}", f"https://a.example/{n}") for n in range(200)]
