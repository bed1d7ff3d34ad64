"""One source of a corpus, and the way to its bytes.

A `Source` is a small value that a job can carry. It reads stored bytes through its `Access`, undoes compression and
encodings, and turns any failure into an error that names it.
"""

import codecs
import functools
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol, cast

import msgspec

from tok.base.errors import TokError
from tok.corpus.format_table import BY_ALIAS
from tok.corpus.sources import compression
from tok.storage.guard import Identity
from tok.storage.places import Url

USUAL_COMPRESSION = 4
PARQUET_CODECS = ("snappy", "brotli", "lz4")  # pandas' users name a file for the codec inside it
CODE_SUFFIXES = frozenset(
    re.findall(
        r"\w+",
        "py pyi ipynb c h cc cpp hpp cu java kt scala js jsx ts tsx go rs rb php swift lua jl hs sh sql css",
    )
)
# Undecodable input becomes a lone surrogate, so that the record that holds it is the one reported.
codecs.register_error("tok.mark", lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))
# A file's times may stand still for this long, so the hint of a younger one proves nothing.
CLOCK_TICK_SECONDS = 2


class Oversized(Exception):
    """A record over the size limit. It starts `line` lines into its chunk."""

    def __init__(self, line: int) -> None:
        self.line = line


class Access(Protocol):
    """The way to a source's stored bytes: on a disk, behind a URL, or in an archive."""

    @property
    def has_ranges(self) -> bool:
        """Tell whether reading a range costs no more than its own bytes."""

    def open(self, source: "Source") -> BinaryIO: ...

    def read_at(self, source: "Source", offset: int, count: int) -> bytes: ...


@dataclass(frozen=True)
class LocalAccess:
    """The way to the bytes of a file on a disk."""

    has_ranges = True

    def open(self, source: "Source") -> BinaryIO:
        return open(source.path, "rb", buffering=1 << 18)

    def read_at(self, source: "Source", offset: int, count: int) -> bytes:
        descriptor = os.open(source.path, os.O_RDONLY)
        try:
            return os.pread(descriptor, count, offset)
        finally:
            os.close(descriptor)


class Source(msgspec.Struct, frozen=True, gc=False):
    """A file, an object behind a URL, an archive's member, a pipe, or texts or a table in memory."""

    path: str  # absolute, or a URL without its secret; empty for an open stream, texts or a table
    shown: str  # for messages
    name: str = ""  # for manifests: below the inputs' common folder
    suffix: str = ""  # of that name, in lower case, before any for compression
    is_compressed: bool = False  # by that name
    size: int | None = None  # None for what can be read only as a stream
    hint: str = ""  # changes whenever the content does
    settled: bool = True  # whether the hint can be trusted to do so
    access: Access = LocalAccess()
    stream: Any = None  # the binary file or the iterable
    is_table: bool = False  # the iterable gives Arrow's batches
    partners: tuple["Source", ...] = ()  # the files of the other fields, paired with this one by line
    member: str = ""  # its name in the archive at `path`
    entry: int = 0  # where that archive's access finds it
    url: Url | None = None
    identity: Identity | None = None  # of a file on a disk
    relative: str = ""  # below the folder, pattern or archive that was given; empty if it was given itself

    @property
    def archive(self) -> "Source | None":
        """Return the archive that it is a member of, if any."""
        return getattr(self.access, "archive", None)

    @property
    def is_reached_directly(self) -> bool:
        """Tell whether it can be read without all that lies before it, as a compressed tar's member cannot."""
        return getattr(self.access, "is_direct", True)

    @property
    def is_remote(self) -> bool:
        return self.url is not None

    @property
    def is_in_memory(self) -> bool:
        return self.stream is not None and not hasattr(self.stream, "read")

    @property
    def once(self) -> bool:
        """Tell whether reading it uses it up."""
        if self.is_in_memory:
            return isinstance(self.stream, Iterator)
        return self.size is None or any(partner.size is None for partner in self.partners)

    @property
    def files(self) -> tuple["Source", ...]:
        """Return this source and its partners."""
        return (self, *self.partners) if self.partners else (self,)

    @property
    def is_code(self) -> bool:
        return self.suffix in CODE_SUFFIXES

    @property
    def path_field(self) -> str:
        """Return its path within its input, which is the same on any machine or store. A stream has none."""
        return "" if self.size is None else printable(self.relative or self.name.rpartition("/")[2])

    def called(self, name: str) -> "Source":
        """Return this source under that name, with the suffix and the compression that the name shows."""
        suffix, is_compressed = _suffixes(name.rpartition("/")[2].lstrip(".").partition(".")[2])
        return msgspec.structs.replace(self, name=name, suffix=suffix, is_compressed=is_compressed)

    def open_raw(self) -> BinaryIO:
        return self.access.open(self)

    def read_at(self, offset: int, count: int) -> bytes:
        """Return exactly that range of the stored bytes, cut at the size that the source had when it was found."""
        count = min(count, (self.size or 0) - offset)
        try:
            data = self.access.read_at(self, offset, count)
        except (TokError, MemoryError):
            raise
        except Exception as error:
            raise self._unreadable(error) from error
        if len(data) != count:
            raise self.changed()
        return data

    @contextmanager
    def open(self, encoding: str = "utf-8") -> Iterator[BinaryIO]:
        """Yield a stream of the content, decompressed and in UTF-8."""
        with self.naming_errors(), ExitStack() as stack:
            head, stream = compression.peeked(self.stream or stack.enter_context(self.open_raw()))
            if codec := compression.codec_of(head):
                stream = stack.enter_context(compression.decompressed(stream, codec))
            elif self.is_compressed and not head:
                raise EOFError("the file is empty")
            elif self.is_compressed and self.suffix != "parquet" and not self.is_remote:
                # Parquet may be named for the codec inside it, and a server may have undone the compression.
                raise ValueError("it does not start as a compressed file does")
            if encoding != "utf-8":
                stream = _as_utf8(stream, encoding)
            yield stream

    def read_plain(self, count: int) -> bytes | None:
        """Return the first bytes, or None if either its name or those bytes say that it is compressed."""
        if self.is_compressed:
            return None
        data = self.read_at(0, max(count, compression.MAGIC_BYTES))
        return None if compression.codec_of(data) else data

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Return a context that turns a library's error into a TokError that names this source."""
        try:
            yield
        except (TokError, Oversized, MemoryError):
            raise
        except Exception as error:  # each decompressor has an error class of its own
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> TokError:
        if isinstance(error, OSError) and error.errno:
            return TokError(f"{self.shown}: {error.strerror}", "Check the file and its permissions.")
        if isinstance(error, UnicodeError):
            return TokError(
                f"{self.shown}: {error}", "Give --encoding the byte order, as utf-16-le or utf-16-be do."
            )
        return TokError(
            f"{self.shown} is cut short or damaged: {error}",
            "Fetch or make the file again, and check that its suffix and --encoding are right.",
        )

    def changed(self) -> TokError:
        return TokError(
            f"{self.shown} changed while it was being read",
            "Wait until it is complete, then run the command again.",
        )


def printable(path: str) -> str:
    """Return a path with escapes for any bytes that are not UTF-8, which could stand in no manifest or record."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def files_of(sources: Iterable[Source]) -> list[Source]:
    """Return the sources, each followed by its partners."""
    files = list(sources)
    if any([source.partners for source in files]):  # noqa: C419 - a list is quicker, and there may be millions
        return [file for source in files for file in source.files]
    return files


@functools.lru_cache(256)
def _suffixes(after_stem: str) -> tuple[str, bool]:
    """Return the format's suffix, and whether one for compression follows it: "jsonl.gz" gives ("jsonl", True)."""
    *_, inner, last = f".{after_stem.lower()}".split(".")
    if f".{last}" in compression.SUFFIXES:
        return inner, True
    if inner == "parquet" and last in PARQUET_CODECS:
        return inner, False
    return last, False


def local_source(path: str, shown: str, relative: str = "") -> Source:
    """Return the source at a local path. A pipe or a device has no size, so it is read as a stream."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise TokError(f"{shown}: {error.strerror}", _advice_for_missing(shown)) from error
    if not stat.S_ISREG(status.st_mode):
        return Source(path, shown)
    identity = status.st_dev, status.st_ino
    settled = time.time() - status.st_ctime > CLOCK_TICK_SECONDS
    return Source(
        path,
        shown,
        size=status.st_size,
        hint=_hint(status),
        settled=settled,
        identity=identity,
        relative=relative,
    )


def _advice_for_missing(path: str) -> str:
    suffix = _suffixes(path.rpartition("/")[2].partition(".")[2])[0]
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path) and suffix not in BY_ALIAS:
        return f"Check the path. If it names a data set on the Hugging Face hub, give hf://datasets/{path}"
    return "Check the path. To give text itself, pipe it in."


def current_hint(path: str) -> str | None:
    try:
        return _hint(os.stat(path))
    except OSError:
        return None


def _hint(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _as_utf8(stream: Any, encoding: str) -> BinaryIO:
    texts = codecs.iterdecode(iter(lambda: stream.read1(1 << 16), b""), encoding, "tok.mark")
    return compression.stream_of(text.encode("utf-8", "surrogatepass") for text in texts)
