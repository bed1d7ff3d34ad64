"""Build a crawl from the web pages in Debian's packages, laid out as Common Crawl's files are.

    python -m benchmarks.crawl_corpus DIR

    DIR/crawl/      seven sites in 26 languages, shuffled, in eight WARC files
    DIR/crawl-10/   ten such crawls, each with other words in its English and German pages

Each page has a request, a response and a metadata record, and each record is one gzip member. Needs warcio, apt-get
and dpkg-deb; run `apt-get update` first.
"""

import hashlib
import io
import itertools
import random
import re
import sys
import tempfile
import uuid
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from warcio import StatusAndHeaders, WARCWriter

from benchmarks.corpora import unpack

# By package: the folder of its pages under /usr/share.
SITES = {
    "debian-handbook": "doc/debian-handbook/html",
    "apache2-doc": "doc/apache2-doc/manual",
    "postgresql-doc-15": "doc/postgresql-doc-15/html",
    "python-django-doc": "doc/python-django-doc/html",
    "debian-reference-de": "debian-reference",
    "developers-reference-de": "developers-reference/de",
    "debian-faq-de": "doc/debian/FAQ/de",
}
ENGLISH, GERMAN = re.compile(r"/en(-US)?/|postgresql|django"), re.compile(r"/de(-DE)?/|-de\.example")
FILES, COPIES = 8, 10
DATE = "2024-02-20T21:10:55Z"
# The rules' stop words are shorter than five letters. The first two branches pass over tags and entities.
MARKUP_OR_WORD = re.compile(rb"<[^>]*>|&\w+;|(?<![\w\x80-\xff])([A-Za-z][a-z]{4,})(?![\w\x80-\xff])")


class Page(NamedTuple):
    url: str
    html: bytes


def pages_under(share: Path) -> list[Page]:
    pages = [
        Page(f"https://{package}.example/{path.relative_to(share / folder)}", path.read_bytes())
        for package, folder in SITES.items()
        for path in sorted((share / folder).rglob("*.html"))
        if not path.is_symlink()
    ]
    random.Random(0).shuffle(pages)
    return pages


def word_rings(pages: list[Page]) -> list[list[bytes]]:
    """Return the long words of the English pages, and the others of the German ones, in a list for each length."""
    rings, seen = [], {b""}
    for language in (ENGLISH, GERMAN):
        texts = (page.html for page in pages if language.search(page.url))
        words = {word for text in texts for word in MARKUP_OR_WORD.findall(text)} - seen
        seen |= words
        in_order = sorted(words, key=lambda word: (len(word), word))
        rings += [list(ring) for _, ring in itertools.groupby(in_order, len)]
    return rings


def reworded(pages: list[Page], rings: list[list[bytes]], copy: int) -> list[Page]:
    """Return the pages with each long word replaced by a later one of its ring.

    So a copy has the languages, lengths, repeated lines and duplicates of the first, but shares hardly any with it.
    """
    other = {word: ring[(place + copy) % len(ring)] for ring in rings for place, word in enumerate(ring)}
    return [
        Page(
            page.url.replace("//", f"//www{copy}."),
            MARKUP_OR_WORD.sub(lambda match: other.get(match[0], match[0]), page.html),
        )
        for page in pages
    ]


def write_page(writer: WARCWriter, page: Page) -> None:
    host, _, path = page.url.removeprefix("https://").partition("/")
    request = StatusAndHeaders(f"GET /{path} HTTP/1.1", [("Host", host)], is_http_request=True)
    served = [("Content-Type", "text/html"), ("Content-Length", str(len(page.html)))]
    for kind, http, body, more in (
        ("request", request, b"", {}),
        (
            "response",
            StatusAndHeaders("200 OK", served, "HTTP/1.1"),
            page.html,
            {"WARC-Identified-Payload-Type": "text/html"},
        ),
        ("metadata", None, b"fetchTimeMs: 120\r\n", {"Content-Type": "application/warc-fields"}),
    ):
        number = uuid.UUID(bytes=hashlib.sha256(f"{kind} {page.url}".encode()).digest()[:16])
        headers = {"WARC-Record-ID": f"<{number.urn}>", "WARC-Date": DATE, **more}
        writer.write_record(
            writer.create_warc_record(
                page.url, kind, io.BytesIO(body), len(body), warc_headers_dict=headers, http_headers=http
            )
        )


def write_warc(path: Path, pages: list[Page], rings: list[list[bytes]], copy: int) -> None:
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        writer.write_record(writer.create_warcinfo_record(path.name, {"isPartOf": "tok's benchmarks"}))
        for page in reworded(pages, rings, copy) if copy else pages:
            write_page(writer, page)


def main(out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pages = pages_under(unpack(list(SITES), Path(scratch)) / "share")
    rings = word_rings(pages)
    for name, copies in (("crawl", 1), (f"crawl-{COPIES}", COPIES)):
        draft = out / f"{name}.draft"
        draft.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor() as pool:
            calls = [
                pool.submit(write_warc, draft / f"{copy}-{file}.warc.gz", pages[file::FILES], rings, copy)
                for copy in range(copies)
                for file in range(FILES)
            ]
        for call in calls:
            call.result()
        draft.rename(out / name)
        size = copies * sum(len(page.html) for page in pages)
        print(f"{out / name}: {copies * len(pages):,} pages, {size / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
