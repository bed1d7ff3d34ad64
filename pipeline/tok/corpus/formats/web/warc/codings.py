"""Undoing the codings of an HTTP response: chunks, gzip, deflate, Brotli and zstd.

The payload as it was sent goes in, and the page's bytes come out, up to a limit, so that a bomb costs little. Some
crawlers store the decoded page under the server's own headers, so markup that cannot be decoded is taken as it is.
"""

import functools
import io
import re
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from tok.base.errors import import_extra
from tok.corpus.formats.web.extracting import SKIP_PAGES
from tok.corpus.records import BadRecord

OPENS_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:<|\Z)")
GZIP_OR_ZLIB, BARE_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS
STEP_BYTES = 512  # a read that meets a cut gives nothing, so this much of a cut page may be lost
MOST_CODINGS = 4


class Decoded(NamedTuple):
    """A payload's bytes, with one coding undone or all."""

    data: bytes
    is_whole: bool


def _inflated(data: bytes, most_bytes: int) -> Decoded:
    """Undo gzip or deflate. FastWARC's reader would not notice a cut, and does not know deflate without a header."""
    for framing in (GZIP_OR_ZLIB, BARE_DEFLATE):
        decompressor = zlib.decompressobj(framing)
        try:
            return Decoded(decompressor.decompress(data, most_bytes), decompressor.eof)
        except zlib.error:
            if OPENS_MARKUP.match(data):  # which could pass for the start of bare deflate
                break
    return Decoded(b"", False)


def _read_through(reader_name: str, data: bytes, most_bytes: int) -> Decoded:
    readers = import_extra("fastwarc.stream_io", "crawl", "reading WARC")
    plain = bytearray()
    try:
        reader = getattr(readers, reader_name)(io.BytesIO(data))
        while len(plain) < most_bytes and (part := reader.read(STEP_BYTES)):
            plain += part
    except OSError:
        return Decoded(bytes(plain), False)
    return Decoded(bytes(plain), True)


DECODERS: dict[str, Callable[[bytes, int], Decoded]] = {
    "gzip": _inflated,
    "x-gzip": _inflated,
    "deflate": _inflated,
    "chunked": functools.partial(_read_through, "ChunkedReader"),
    "br": functools.partial(_read_through, "BrotliReader"),
    "zstd": functools.partial(_read_through, "ZstdReader"),
}


def decoded_payload(payload: bytes, http: Any, most_bytes: int) -> Decoded:
    """Return the page's bytes, or raise BadRecord. Decoding stops once there are `most_bytes` of them.

    Names that are no codings, such as "none" or "utf-8", are passed over, as a browser does.
    """
    named = ",".join((*http.get_multiple("Content-Encoding"), *http.get_multiple("Transfer-Encoding")))
    codings = [name for name in map(str.strip, named.lower().split(",")) if name in DECODERS]
    if not codings:
        length = http.get("Content-Length", "")
        return Decoded(payload, not length.isdecimal() or float(length) <= len(payload))
    if len(codings) > MOST_CODINGS:
        raise BadRecord(f"the page is encoded {len(codings):,} times over", SKIP_PAGES)
    is_whole = True
    for coding in reversed(codings):
        plain = DECODERS[coding](payload, most_bytes)
        if plain.data or plain.is_whole:
            payload, is_whole = plain.data, is_whole and plain.is_whole
        elif not OPENS_MARKUP.match(payload):
            raise BadRecord(f"the page is not valid in its HTTP encoding, {coding}", SKIP_PAGES)
    return Decoded(payload, is_whole)
