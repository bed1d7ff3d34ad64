"""Undoing gzip, zstd, bz2 and xz: stored bytes go in, and a stream of plain ones comes out.

The codec is told by the first bytes. A file may be several streams end to end. The standard library's readers of bz2
and xz take a damaged later stream, or xz's padding, for the end of the file, so the streams are chained here.
"""

import functools
import io
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, cast

SUFFIXES = (".gz", ".gzip", ".bgz", ".zst", ".zstd", ".bz2", ".bzip2", ".xz")
MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # pzstd opens with a frame that is to be skipped
    rb"|(?P<bz2>BZh[1-9](?:1AY&SY|\x17\x72\x45\x38\x50\x90))"
    rb"|(?P<xz>\xfd7zXZ\0)"
)
MAGIC_BYTES = 10
INPUT_BYTES = 1 << 18  # each call to a decompressor gives up the GIL, and must wait to get it back


def codec_of(head: bytes) -> str | None:
    match = MAGIC.match(head)
    return match.lastgroup if match else None


def peeked(stream: Any) -> tuple[bytes, BinaryIO]:
    """Return the first bytes, and a stream that still starts with them. A pipe is not waited on past a line's end."""

    def is_enough(head: bytes) -> bool:
        return len(head) >= MAGIC_BYTES or b"\n" in head

    head = stream.peek(MAGIC_BYTES)[:MAGIC_BYTES] if hasattr(stream, "peek") else b""
    if is_enough(head):
        return head, stream
    head = b""
    while not is_enough(head) and (more := _read_some(stream, INPUT_BYTES)):
        head += more
    return head[:MAGIC_BYTES], cast(BinaryIO, _Rejoined(head, stream))


def decompressed(stream: BinaryIO, codec: str) -> BinaryIO:
    if codec == "gzip":
        from xopen import xopen

        return xopen(stream, "rb", threads=0, format="gz")
    # The library's ZstdFile is as safe, and by itself as fast (1,070 against 1,100 MB/s). But it feeds the decompressor
    # 8 kB at a time, and so gives up the GIL far more often: beside a thread that parses JSON, it ran at 18 MB/s and
    # this at 36.
    return cast(BinaryIO, _Streams(stream, _decompressor(codec), may_be_padded=codec != "zstd"))


def _decompressor(codec: str) -> Callable[[], Any]:
    """Return a function that makes a decompressor for one stream."""
    if codec == "bz2":
        import bz2

        return bz2.BZ2Decompressor
    if codec == "xz":
        import lzma

        return functools.partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)
    zstd = zstd_module()
    largest_window = zstd.DecompressionParameter.window_log_max.bounds()[1]  # for `zstd --long=31`
    return functools.partial(
        zstd.ZstdDecompressor, options={zstd.DecompressionParameter.window_log_max: largest_window}
    )


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _read_some(stream: Any, count: int) -> bytes:
    """Return up to `count` bytes, without waiting for more than a pipe has now."""
    data: bytes = stream.read1(count) if hasattr(stream, "read1") else stream.read(count)
    return data


def stream_of(parts: Iterator[bytes]) -> BinaryIO:
    """Return a file whose content is those parts, of which none is empty. Closing it lets go of the iterator."""
    return io.BufferedReader(_Joined(parts), 1 << 16)


class _Joined(io.RawIOBase):
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts, self._ready = parts, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or memoryview(next(self._parts, b""))
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count

    def close(self) -> None:
        self._parts = iter(())
        super().close()


class UncopiedStream(io.BufferedIOBase):
    """A stream whose subclass gives `read1`. Unlike a BufferedReader, it does not copy what that returns."""

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        left = sys.maxsize if size is None or size < 0 else size
        parts = []
        while left and (part := self.read1(min(left, 1 << 24))):
            parts.append(part)
            left -= len(part)
        return b"".join(parts)


class _Rejoined(UncopiedStream):
    """A stream whose first bytes were read already, with those put back in front."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read1(self, size: int = -1) -> bytes:
        return self._head.read(size) or _read_some(self._rest, size)


class _Streams(UncopiedStream):
    """The plain bytes of compressed streams that lie end to end. One that is cut short or damaged is an error."""

    def __init__(self, stored: BinaryIO, new_decompressor: Callable[[], Any], may_be_padded: bool) -> None:
        self._stored, self._new_decompressor, self._may_be_padded = stored, new_decompressor, may_be_padded
        self._decompressor = new_decompressor()

    def read1(self, size: int = -1) -> bytes:
        while True:
            stored = b""
            if self._decompressor.eof:
                stored = self._next_stream()
                if not stored:
                    return b""
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input:
                stored = _read_some(self._stored, INPUT_BYTES)
                if not stored:
                    raise EOFError("it ends in the middle of a compressed stream")
            data: bytes = self._decompressor.decompress(stored, size)
            if data or not size:
                return data

    def _next_stream(self) -> bytes:
        """Return the first bytes of the next stream, past any padding, or none at the end of the file."""
        stored: bytes = self._decompressor.unused_data or _read_some(self._stored, INPUT_BYTES)
        while self._may_be_padded and stored.startswith(b"\0"):
            stored = stored.lstrip(b"\0") or _read_some(self._stored, INPUT_BYTES)
        return stored
