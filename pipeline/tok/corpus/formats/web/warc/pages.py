"""Telling which records of a crawl are pages: a record goes in, and its page or the reason why it has none comes out.

Headers and first bytes decide that, so it costs little. Extracting a page's text costs far more, and is a step of its own.
"""

import codecs
import re
from collections.abc import Sequence
from typing import NamedTuple

from tok.base.sizes import format_size
from tok.corpus.formats.binary import why_not_text
from tok.corpus.formats.web.extracting import SKIP_PAGES, main_text
from tok.corpus.formats.web.warc.codings import Decoded, decoded_payload
from tok.corpus.formats.web.warc.framing import WarcEntry
from tok.corpus.records import NAME_ENCODING, BadRecord, HoldsNoDocument

KINDS_WITH_CONTENT = ("response", "resource", "conversion")
HTML_TYPES = ("text/html", "application/xhtml+xml")
VAGUE_TYPES = ("", "text/plain", "text/xml", "application/xml", "application/octet-stream")
OPENS_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s*+<[!?](?:--|xml)[^>]*+>)*+\s*+<(?:!doctype html|html|head|body)[\s>]",
    re.IGNORECASE,
)
MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+")
CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""")
LONGEST_TYPE = 200  # characters
PARTIAL_CONTENT = 206


class CrawledPage(NamedTuple):
    """A page whose text has not been extracted yet."""

    body: bytes
    charset: str | None
    is_html: bool  # or else it is text already, as in WET
    is_whole: bool
    fields: dict[str, str | None]  # its url, date and id


def page_of(entry: WarcEntry, limit_bytes: int, encoding: str | None) -> CrawledPage:
    """Return the record's page, or raise BadRecord or HoldsNoDocument. `encoding` is for a page that names none."""
    if entry.flaw:
        raise entry.flaw
    headers, http = entry.headers, entry.http
    kind = headers["WARC-Type"].lower()
    if kind not in KINDS_WITH_CONTENT:
        raise HoldsNoDocument("not_page", f"its WARC-Type is {kind[:40]!r}")
    if http is not None:
        _require_success(http.status_code)
    declared = (headers if http is None else http).get("Content-Type", "")[:LONGEST_TYPE].lower()
    # Common Crawl has looked at the content, and knows its type better than the server did.
    identified = headers.get("WARC-Identified-Payload-Type", "")[:LONGEST_TYPE].lower()
    named = MEDIA_TYPE.search(identified) or MEDIA_TYPE.search(declared)
    media_type = named[0] if named else ""
    is_text = kind == "conversion" and media_type in ("text/plain", "")
    is_vague = media_type in VAGUE_TYPES and not is_text
    may_be_page = is_text or is_vague or media_type in HTML_TYPES
    body = _body_of(entry, limit_bytes + 1, is_vague) if may_be_page else None
    if body is None:
        raise HoldsNoDocument("not_page", f"its type is {media_type or 'not given'}")
    charset = found[1] if (found := CHARSET.search(declared)) else encoding
    if not is_text and _is_binary(body.data, charset):
        raise HoldsNoDocument("not_page", f"it is binary, though its type is {media_type}")
    if max(len(entry.payload), len(body.data)) > limit_bytes:
        raise BadRecord(f"the page is larger than the limit of {format_size(limit_bytes)}", SKIP_PAGES)
    is_whole = body.is_whole and "WARC-Truncated" not in headers and "WARC-Segment-Number" not in headers
    url = headers.get("WARC-Target-URI")
    if url and url.startswith("<"):  # as wget writes it
        url = url[1:].removesuffix(">")
    fields = {"url": url, "date": headers.get("WARC-Date"), "id": headers.get("WARC-Record-ID")}
    return CrawledPage(body.data, charset, not is_text, is_whole, fields)


def _body_of(entry: WarcEntry, most_bytes: int, is_vague: bool) -> Decoded | None:
    """Return the decoded payload. Return None if its type is vague, and it does not open as HTML does."""
    body = Decoded(entry.payload, True)
    try:
        if entry.http is not None:
            body = decoded_payload(entry.payload, entry.http, most_bytes)
    except BadRecord:
        if not is_vague:
            raise
    return None if is_vague and not OPENS_HTML.match(body.data) else body


def _require_success(status: int | None) -> None:
    if status is None:
        raise HoldsNoDocument("not_served", "it has no HTTP status")
    if not 200 <= status < 300 or status == PARTIAL_CONTENT:
        raise HoldsNoDocument("not_served", f"its status is {status}")


def _is_binary(body: bytes, charset: str | None) -> bool:
    has_mark = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_utf16 = has_mark or (charset or "").startswith("utf-16")
    return not is_utf16 and why_not_text(memoryview(body)) is not None


def texts_of_pages(pages: Sequence[CrawledPage]) -> list[str | BadRecord]:
    """Return each page's text, or the reason why it has none."""
    texts: list[str | BadRecord] = []
    for page in pages:
        try:
            text = main_text(page.body, page.charset) if page.is_html else _plain_text(page)
            texts.append(
                text if text.strip() else HoldsNoDocument("no_text", f"no text in {page.fields['url']!r}")
            )
        except BadRecord as bad:
            texts.append(bad.detached())
    return texts


def _plain_text(page: CrawledPage) -> str:
    charset = page.charset or "utf-8"
    try:
        # A text that was cut short may end in the middle of a character.
        text = page.body.decode(charset, "strict" if page.is_whole else "ignore")
    except (UnicodeError, LookupError):
        raise BadRecord(f"the text is not valid {charset.upper()}", NAME_ENCODING) from None
    return text.removeprefix("\ufeff")
