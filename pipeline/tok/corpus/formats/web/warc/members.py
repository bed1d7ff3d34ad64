"""Undoing the gzip of a WARC file, which has a member for each record.

The usual reader runs ahead through many members, and drops them all at an error. This one stops at the end of each, so
that an error falls on its own record.
"""

from collections.abc import Iterator
from typing import Any

from tok.base.errors import import_extra

GZIP = 31  # as zlib names that framing
STORED_BYTES, PLAIN_BYTES = 1 << 15, 1 << 18  # in one step


def gzip_parts(stored: Any) -> Iterator[bytes]:
    """Yield the plain bytes in parts, none of which spans two members. Raise ValueError at a cut or damaged member."""
    # It is twice as fast as Python's own. isal is faster still, but refuses some headers that come in two steps.
    zlib = import_extra("zlib_ng.zlib_ng", "crawl", "reading WARC")
    member = zlib.decompressobj(GZIP)
    start = position = 0  # in the file: of that member, and of the end of `data`
    while data := stored.read1(STORED_BYTES):
        position += len(data)
        while data:
            if member.eof:
                data = data.lstrip(b"\0")  # members may be padded
                if not data:
                    break
                member, start = zlib.decompressobj(GZIP), position - len(data)
            try:
                plain = member.decompress(data, PLAIN_BYTES)
            except zlib.error as error:
                raise ValueError(f"the gzip member at byte {start:,} of the file is bad ({error})") from None
            if plain:
                yield plain
            data = member.unused_data if member.eof else member.unconsumed_tail
    if not member.eof:
        raise ValueError(f"the file ends within the gzip member at byte {start:,}")
