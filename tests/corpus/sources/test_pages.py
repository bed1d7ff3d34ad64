import gzip

import pytest

import tok
from helpers.reading import pipe, refusal
from helpers.support import read, write

HTML = "<!DOCTYPE html>\n<html>\n<p>The sailor.</p>\n</html>\n"
WARC = "WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 11\r\n\r\nThe sailor.\r\n\r\n"


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("index", HTML, "HTML"),
        ("saved", f"<?xml version='1.0'?>\n<!-- saved from a browser -->\n{HTML}", "HTML"),
    ],
)
def test_pages_are_refused_by_name_unless_the_user_says_how_to_read_them(name, text, kind):
    path = write(f"crawl/{name}", gzip.compress(text.encode()) if name.endswith("gz") else text)
    for corpus in (path, "crawl"):
        with pytest.raises(tok.TokError, match=f"{name} is {kind}, "):
            read(corpus)
    assert read(path, format="text") == [line for line in text.splitlines() if line]
    assert read(path, docs="file") == [text]


def test_on_a_pipe_too_but_not_text_that_speaks_of_them():
    assert "<stdin> is WARC" in refusal(pipe(WARC.encode()))
    assert "<stdin> is HTML" in refusal(pipe(HTML.encode()))
    assert read(write("a.txt", "<html> opens a page.\n")) == ["<html> opens a page."]


def test_a_crawl_is_taken_as_it_is_if_the_user_says_so():
    path = write("a.warc", WARC)
    assert read(path) == ["The sailor."]
    assert read(path, format="text") == [line for line in WARC.splitlines() if line]
    assert read(path, docs="file") == [WARC]
