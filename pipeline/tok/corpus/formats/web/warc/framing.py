"""Cutting a WARC file into its records: a source goes in, and each record's headers and payload come out.

FastWARC parses them. It takes a cut for the end of the file, and a length that it cannot read for 0, so each record is
checked here. A file that is cut or damaged is an error with the record's number and its first byte.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from tok.base.errors import TokError, import_extra
from tok.corpus.formats.web.warc.members import gzip_parts
from tok.corpus.records import BadRecord
from tok.corpus.sources import compression
from tok.corpus.sources.source import Source

OPENS_WARC = re.compile(rb"\s*WARC/\d\.\d+\r\n")
ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"  # opens the frame in which a .warc.zst holds its dictionary
RECORD_END = b"\r\n\r\n"
MOST_HEADER_BYTES = 1 << 20
KNOWN_DIGEST = re.compile(r"sha1:(?:[A-Z2-7]{32}|[\da-f]{40})|sha256:[\da-f]{64}")


class WarcEntry(NamedTuple):
    """One record of a WARC file, as it is stored."""

    headers: Any  # FastWARC's HeaderMap
    http: Any  # the same for an HTTP response, or else None
    payload: bytes  # what follows both; of a large one, only the start
    size: int  # about its bytes in the file, once that is decompressed
    flaw: BadRecord | None  # what is wrong with this record alone


class _Damage(Exception):
    """The file cannot be read on from the current record."""


class _Watched:
    """A stream for FastWARC to read, which remembers its first and last bytes."""

    def __init__(self, stream: Any) -> None:
        self._read = getattr(stream, "read1", stream.read)  # `read` would drop what came before an error
        self._position = 0
        self.head = self.tail = b""

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self._read(size)
        except (TokError, MemoryError):
            raise
        except Exception as error:  # each decompressor has an error class of its own
            raise _Damage(str(error)) from error
        self._position += len(data)
        self.head += data[: 32 - len(self.head)]
        self.tail = (self.tail + data[-len(RECORD_END) :])[-len(RECORD_END) :]
        return data


def entries_of(source: Source, most_bytes: int) -> Iterator[WarcEntry]:
    """Yield the file's records, each with up to `most_bytes` of its payload."""
    with source.naming_errors(), contextlib.ExitStack() as stack:
        head, stored = compression.peeked(source.stream or stack.enter_context(source.open_raw()))
        codec = compression.codec_of(head)
        if codec == "gzip":
            plain = compression.stream_of(gzip_parts(stored))
        elif head.startswith(ZSTD_DICTIONARY):
            plain = _fastwarc("stream_io").ZstdReader(_Watched(stored))
        else:
            plain = stack.enter_context(msgspec.structs.replace(source, stream=stored).open())
        yield from _checked_entries(source.shown, _Watched(plain), codec is not None, most_bytes)


def _fastwarc(module: str) -> Any:
    return import_extra(f"fastwarc.{module}", "crawl", "reading WARC")


def _checked_entries(
    shown: str, stream: _Watched, is_compressed: bool, most_bytes: int
) -> Iterator[WarcEntry]:
    records = _fastwarc("warc").ArchiveIterator(
        stream, parse_http=False, stream_detect=False, max_header_len=MOST_HEADER_BYTES
    )
    number = start = 0  # of the last record that has begun
    where = "after"
    try:
        for record in records:
            number, start, where = number + 1, record.stream_pos, "in"
            # Compression has checksums of its own.
            yield _entry(record, most_bytes, checks_digest=not is_compressed)
            where = "after"
        if number and stream.tail != RECORD_END:
            where = "in"
            raise _Damage("it lacks the blank lines that end a record")
    except (_Damage, OSError) as error:
        if len(stream.head) >= compression.MAGIC_BYTES and not OPENS_WARC.match(stream.head):
            raise TokError(
                f"{shown} starts with {stream.head!r}, and not with a line such as 'WARC/1.0\\r\\n'",
                "If it is no WARC file, name its format with --format. If its line ends were changed, fetch it again.",
            ) from None
        place = f"{where} record {number:,}, which starts at byte {start:,}" if number else "at its start"
        counting = " once decompressed" if is_compressed and number else ""
        raise TokError(
            f"{shown} is cut short or damaged {place}{counting}: {error}", "Fetch or make the file again."
        ) from None


def _entry(record: Any, most_bytes: int, checks_digest: bool) -> WarcEntry:
    """Read a record to its end. Raise _Damage if it does not say where that is, or stops before it."""
    headers, length = record.headers, record.content_length
    kind = headers.get("WARC-Type")
    if not kind or not headers.get("Content-Length", "").isdecimal():
        raise _Damage("its header lacks a WARC-Type or a Content-Length")
    http = flaw = None
    can_verify = length <= most_bytes and KNOWN_DIGEST.fullmatch(headers.get("WARC-Block-Digest", ""))
    if checks_digest and can_verify and not record.verify_block_digest():
        flaw = BadRecord(
            f"the record at byte {record.stream_pos:,} is damaged: it does not match its WARC-Block-Digest",
            "Fetch the file again, or pass --on-error skip to leave such records out.",
        )
    missing = length - record.content_length  # verifying has made that the length which it found
    if kind.lower() == "response" and headers.get("Content-Type", "").lower().startswith("application/http"):
        record.is_http = True
        try:
            record.parse_http("none", MOST_HEADER_BYTES, quirks_mode=True)  # some servers end lines with LF
            http = record.http_headers
        except OSError as error:
            flaw = BadRecord(f"the HTTP headers cannot be read: {error}")
    wanted = record.content_length
    payload = record.reader.read(min(wanted, most_bytes))
    missing += wanted - len(payload) - record.consume()
    if missing:
        raise _Damage(f"{missing:,} of its {length:,} bytes are missing")
    return WarcEntry(headers, http, payload, length + sum(map(len, headers.values())), flaw)
