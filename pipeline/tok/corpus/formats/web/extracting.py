"""A page's bytes go in, and the text of its main content comes out. Resiliparse decodes and extracts.

The library cannot be stopped, and its time grows faster than a page does. So the core weighs each page first, and one
that is past a limit is never parsed.
"""

import functools
import importlib.metadata
from typing import Any, NamedTuple

from tok import _native
from tok.base.errors import import_extra, missing_extra
from tok.base.sizes import format_size
from tok.corpus.records import BadRecord

MOST_PAGE_BYTES = 20_000_000
MOST_DEPTH = 1000
MOST_WORK = 2_000_000_000  # in the core's steps, of about a nanosecond
SKIP_PAGES = "Pass --on-error skip to leave such pages out."
TOO_LARGE = f"the page is larger than the limit of {format_size(MOST_PAGE_BYTES)}"


class Page(NamedTuple):
    """What is read of a web page."""

    text: str  # its main content
    url: str  # its canonical link, if that is a whole address; else empty, so that the field has one type


def main_text(page: bytes, charset: str | None) -> str:
    """Return the page's main content, or raise BadRecord. `charset` is what its server or the user has named."""
    text: str = _library("extract.html2text").extract_plain_text(_checked(page, charset), main_content=True)
    return text


def read_page(page: bytes, charset: str | None) -> Page:
    """Return what `main_text` does, with the address that the page gives for itself."""
    # Only the thread that made a tree may use it or free it, so it must not outlive this call.
    tree = _library("parse.html").HTMLTree.parse(_checked(page, charset))
    link = tree.head.query_selector('link[rel~="canonical" i]')
    url = "" if link is None else link.getattr("href", "").strip()
    text = _library("extract.html2text").extract_plain_text(tree, main_content=True)
    return Page(text, url if url.lower().startswith(("http://", "https://")) else "")


def extractor_recipe() -> dict[str, str]:
    """Name the library's version, since another may find other content in the same page."""
    try:
        return {"resiliparse": importlib.metadata.version("resiliparse")}
    except ImportError as error:
        raise missing_extra("crawl", "reading web pages", error) from error


def _checked(page: bytes, charset: str | None) -> str:
    """Return the page's markup, decoded, or raise BadRecord if it is past a limit."""
    if len(page) > MOST_PAGE_BYTES:
        raise BadRecord(TOO_LARGE, SKIP_PAGES)
    encodings = _library("parse.encoding")
    named = encodings.map_encoding_to_html5(charset or "", fallback_utf8=False)
    encoding = named or encodings.detect_encoding(page, from_html_meta=True)
    # By default it would try Windows-1252 last, and so garble all of a page in UTF-8 that has one bad byte.
    markup: str = encodings.bytes_to_str(page, encoding, errors="replace", fallback_encodings=("utf-8",))
    depth, work = _native.weigh_page(markup, MOST_DEPTH, MOST_WORK)
    if depth > MOST_DEPTH:
        raise BadRecord(f"the page's elements are nested deeper than the limit of {MOST_DEPTH:,}", SKIP_PAGES)
    if work > MOST_WORK:
        raise BadRecord(
            "the page has too many elements or attributes, for how deeply they are nested", SKIP_PAGES
        )
    return markup


@functools.cache
def _library(module: str) -> Any:
    return import_extra(f"resiliparse.{module}", "crawl", "reading web pages")
