"""One input, and access to its bytes."""

import codecs
import io
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, cast

import msgspec

from tok.base.errors import TokError

COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
# Undecodable input becomes a lone surrogate, so that the record that holds it is the one reported.
codecs.register_error("tok.mark", lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))
# A file's times may stand still for this long, so the hint of a younger one proves nothing.
CLOCK_TICK_SECONDS = 2


class Oversized(Exception):
    """A record over the size limit. It starts `line` lines into its block."""

    def __init__(self, line: int) -> None:
        self.line = line


class Source(msgspec.Struct, frozen=True, gc=False):
    """A file, an object behind a URL, a pipe, or an iterable of texts."""

    path: str  # absolute, or a URL; empty for the last two
    shown: str  # for messages; free of credentials
    name: str = ""  # for manifests: below the inputs' common folder
    size: int | None = None  # None for what can be read only as a stream
    hint: str = ""  # changes whenever the content does
    settled: bool = True
    stream: Any = None  # the binary file or the iterable
    partners: tuple["Source", ...] = ()  # the files of the other fields, paired with this one by line

    @property
    def is_remote(self) -> bool:
        return "://" in self.path

    @property
    def is_texts(self) -> bool:
        return self.stream is not None and not hasattr(self.stream, "read")

    @property
    def once(self) -> bool:
        """Whether reading it uses it up."""
        if self.is_texts:
            return isinstance(self.stream, Iterator)
        return any(source.size is None for source in self.files)

    @property
    def files(self) -> tuple["Source", ...]:
        return (self, *self.partners) if self.partners else (self,)

    @property
    def is_compressed(self) -> bool:
        return self.name.lower().endswith(COMPRESSED)

    @property
    def suffix(self) -> str:
        stem, _, suffix = self.name.lower().rpartition(".")
        if "." + suffix in COMPRESSED:
            stem, _, suffix = stem.rpartition(".")
        return suffix if stem and "/" not in suffix else ""

    def open_raw(self) -> BinaryIO:
        if self.is_remote:
            from tok.corpus.remote import open_object

            return open_object(self.path, self.shown, self.size or 0)
        return open(self.path, "rb", buffering=1 << 18)  # zstd asks for 8 kB at a time

    def read_at(self, offset: int, count: int) -> bytes:
        """Exactly that range, cut at the size that was planned for."""
        count = min(count, (self.size or 0) - offset)
        if self.is_remote:
            from tok.corpus.remote import read_range

            return read_range(self.path, self.shown, offset, count)
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                data = os.pread(descriptor, count, offset)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise self._unreadable(error) from error
        if len(data) != count:
            raise self.changed()
        return data

    @contextmanager
    def open(self, encoding: str = "utf-8") -> Iterator[BinaryIO]:
        """Decompressed, and in UTF-8."""
        from xopen import xopen

        with self._naming_errors(), ExitStack() as stack:
            if self.is_compressed and self.size == 0:
                raise EOFError("the file is empty")
            raw = self.stream or stack.enter_context(self.open_raw())
            stream = xopen(raw, "rb", threads=0)
            if stream is not raw:
                stack.enter_context(stream)
            if encoding != "utf-8":
                stream = cast(BinaryIO, io.BufferedReader(_Transcoded(stream, encoding), 1 << 16))
            yield stream

    def read_plain(self, count: int) -> bytes | None:
        """The first bytes, or None if it is an archive, whatever its name says."""
        from xopen import xopen

        if self.is_compressed:
            return None
        head = io.BytesIO((data := self.read_at(0, count))[:16])
        return data if xopen(head, "rb", threads=0) is head else None

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (TokError, Oversized, MemoryError):
            raise
        except Exception as error:  # each decompressor has an error class of its own
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> TokError:
        if isinstance(error, OSError) and error.errno:
            return TokError(f"{self.shown}: {error.strerror}", "Check the file and its permissions.")
        return TokError(
            f"{self.shown} is cut short or damaged: {error}",
            "Fetch or make the file again, and check that its suffix and --encoding are right.",
        )

    def changed(self) -> TokError:
        return TokError(
            f"{self.shown} changed while it was being read",
            "Wait until it is complete, then run the command again.",
        )


def check_unchanged(sources: Iterable[Source]) -> None:
    files = [file for source in sources for file in source.files if file.size is not None]
    hints = {}
    if urls := [file.path for file in files if file.is_remote]:
        from tok.corpus.remote import object_hints

        hints = dict(zip(urls, object_hints(urls), strict=True))
    for file in files:
        if (hints.get(file.path) or current_hint(file.path)) != file.hint:
            raise file.changed()


def local_source(path: str, shown: str) -> Source:
    try:
        status = os.stat(path)
    except OSError as error:
        raise TokError(
            f"{shown}: {error.strerror}", "Check the path. To give text itself, pipe it in."
        ) from error
    if not stat.S_ISREG(status.st_mode):
        return Source(path, shown)
    settled = time.time() - status.st_ctime > CLOCK_TICK_SECONDS
    return Source(path, shown, size=status.st_size, hint=_hint(status), settled=settled)


def current_hint(path: str) -> str | None:
    try:
        return _hint(os.stat(path))
    except OSError:
        return None


def _hint(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


class _Transcoded(io.RawIOBase):
    def __init__(self, stream: Any, encoding: str) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder(encoding)("tok.mark")
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            data = self._stream.read1(1 << 16)
            self._ready = memoryview(self._decoder.decode(data, not data).encode("utf-8", "surrogatepass"))
            if not data:
                break
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count
