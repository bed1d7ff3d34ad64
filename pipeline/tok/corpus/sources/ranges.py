"""Reading by ranges where each range has a cost of its own, as a request to a server does."""

import io
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

from tok.corpus.sources.source import Source

LARGE_BYTES = 16 << 20
AFTER_SEEK_BYTES = 1 << 18


def open_by_ranges(source: Source, buffer_bytes: int) -> BinaryIO:
    return io.BufferedReader(_Ranges(source), max(1, min(buffer_bytes, source.size or 0)))


class _Ranges(io.RawIOBase):
    """Ranges start small after a seek, which may be for a header alone, and grow while reading goes on."""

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
    """Serves small reads that move forward through [start, stop) from large ones, each fetched while the last is used."""

    def __init__(self, source: Source, start: int, stop: int) -> None:
        self.size = source.size
        self._source, self._stop = source, min(stop, source.size or 0)
        self._start, self._data = start, b""
        self._fetcher = ThreadPoolExecutor(1, "tok-fetch")
        self._coming = self._fetch(start)

    def close(self) -> None:
        self._fetcher.shutdown(wait=False, cancel_futures=True)

    def read_at(self, offset: int, count: int) -> bytes:
        end = min(offset + count, self.size or 0)
        while self._coming and self._start + len(self._data) < end:
            passed = min(max(0, offset - self._start), len(self._data))
            self._data = self._data[passed:] + self._coming.result()
            self._start += passed
            self._coming = self._fetch(self._start + len(self._data))
        if offset < self._start or end > self._start + len(self._data):
            return self._source.read_at(offset, count)  # around a line that is longer than a block
        return self._data[offset - self._start : end - self._start]

    def _fetch(self, offset: int) -> Future[bytes] | None:
        if offset >= self._stop:
            return None
        return self._fetcher.submit(self._source.read_at, offset, min(LARGE_BYTES, self._stop - offset))
