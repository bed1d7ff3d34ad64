"""Refusing crawls and web pages, which look like lines of text and are not.

One is known by its suffix or its first bytes. It is read only if the user has said how, with --format or --docs.
"""

import re

from tok.base.errors import TokError
from tok.corpus.options import Reading
from tok.corpus.sources.source import Source

PAGE_FORMATS = {"wat": "WAT", "mhtml": "MHTML"}
UNNAMED = {  # the advice where only the content shows the format
    "warc": "Pass --format warc to read its pages, or --format text for a document on each line.",
    "html": "Pass --format html to read its main content, or --docs file to take it with its markup.",
}
OPENS_PAGES = re.compile(
    rb"(?P<warc>WARC/\d\.\d+\r?\n[\w-]+:)"
    rb"|(?:\s*+<[!?](?:--|xml)[^>]*+>)*+\s*+(?P<html>(?i:<!doctype html|<html[\s>]))"  # behind any comments
)


def refuse_pages(source: Source, reading: Reading, head: memoryview | None = None) -> None:
    """Refuse a crawl or a web page, whose lines are no documents. Without a known suffix, `head` shows one."""
    kind: str | None = source.suffix
    if head is not None and (opening := OPENS_PAGES.match(head)):
        kind = opening.lastgroup
    if kind in UNNAMED and reading.docs != "file":
        raise TokError(f"{source.shown} is {kind.upper()}, though its name does not say so", UNNAMED[kind])
    if kind in PAGE_FORMATS and reading.format is None and reading.docs != "file":
        raise TokError(
            f"{source.shown} is {PAGE_FORMATS[kind]}, a format that tok does not read",
            "Extract its text first. To take it as it is, with its markup and headers, pass --docs file for "
            "one document, or --format text for a document on each line.",
        )
