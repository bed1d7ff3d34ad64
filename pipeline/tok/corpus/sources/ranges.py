"""Reading a source where each range has a cost of its own, as a request to a server does.

Small reads go in, and few large ones go out to `Source.read_at`, which checks their length. `open_by_ranges` gives a
file that can seek, and `ReadAhead` serves a job that reads one extent from start to end.
"""

import io
from typing import Any, BinaryIO

from tok.base.threads import Call, ThreadPool
from tok.corpus.sources.source import Source

LARGE_BYTES = 16 << 20
AFTER_SEEK_BYTES = 1 << 18


def open_by_ranges(source: Source, buffer_bytes: int) -> BinaryIO:
    """Return the source's stored bytes as a file that reads at most `buffer_bytes` ahead."""
    # fsspec's files fetch a whole buffer after each seek: 59 MB against 1.8 MB, to read the heads of 7 members of a zip
    # file. And fsspec is only an extra, while this also serves the members of a local tar file.
    return io.BufferedReader(_Ranges(source), max(1, min(buffer_bytes, source.size or 0)))


class _Ranges(io.RawIOBase):
    """A file whose requests start small after a seek, which may be for a header alone, and grow as reading goes on."""

    def __init__(self, source: Source) -> None:
        self._source, self._size = source, source.size or 0
        self._position = 0
        self._most_bytes = LARGE_BYTES

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("a seek to before the start")
        if position != self._position:
            self._position, self._most_bytes = position, AFTER_SEEK_BYTES
        return position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._most_bytes, self._size - self._position)
        if count <= 0:
            return 0
        buffer[:count] = self._source.read_at(self._position, count)
        self._position += count
        self._most_bytes = min(8 * self._most_bytes, LARGE_BYTES)
        return count


class ReadAhead:
    """A reader for small reads that move forward through [start, stop). It fetches one large range ahead of them.

    fsspec's BackgroundBlockCache is as fast (21 ms against 20 ms of CPU for 50 MB, in the same 3 requests), but it has
    a pool of its own, and closing it waits for a request that may have stalled.
    """

    def __init__(self, source: Source, start: int, stop: int) -> None:
        self.size = source.size
        self._source, self._stop = source, min(stop, source.size or 0)
        self._start, self._data = start, b""
        self._fetcher = ThreadPool(1, "tok-fetch", is_awaited=False)
        self._coming = self._fetch(start)

    def close(self) -> None:
        self._fetcher.close(wait=False)

    def read_at(self, offset: int, count: int) -> bytes:
        end = min(offset + count, self.size or 0)
        while self._coming and self._start + len(self._data) < end:
            passed = min(max(0, offset - self._start), len(self._data))
            self._data = self._data[passed:] + self._coming.result()
            self._start += passed
            self._coming = self._fetch(self._start + len(self._data))
        if offset < self._start or end > self._start + len(self._data):
            return self._source.read_at(offset, count)  # around a line that is longer than a chunk
        return self._data[offset - self._start : end - self._start]

    def _fetch(self, offset: int) -> Call[bytes] | None:
        if offset >= self._stop:
            return None
        return self._fetcher.submit(self._source.read_at, offset, min(LARGE_BYTES, self._stop - offset))
