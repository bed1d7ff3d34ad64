"""Objects behind URLs, through fsspec. Every byte comes from one length-checked, retried range read."""

import functools
import io
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urlsplit

from tok.base.errors import TokError, import_extra, missing_extra
from tok.base.manifest import MARKER
from tok.base.workers import Workers
from tok.corpus.sources import Source

T = TypeVar("T")

ATTEMPTS = 8
REQUESTS_AT_ONCE = 16
BUFFER_BYTES = 8 << 20


def public(text: str) -> str:
    """Without the user, password and query of any URL in it."""
    return re.sub(r"(://[^\s?#]*)[?#][^\s'\"]*", r"\1", re.sub(r"(?<=://)[^/\s]*@", "", text))


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


@functools.cache
def _file_system(protocol: str) -> Any:
    fsspec = import_extra("fsspec", "remote", f"reading {protocol}:// inputs")
    # Ranges are of the stored bytes, and a signed query must reach the server as it was given.
    web = {"headers": {"Accept-Encoding": "identity"}, "client_kwargs": {"trust_env": True}}
    try:
        return fsspec.filesystem(
            protocol, use_listings_cache=False, **web if _is_web(f"{protocol}://") else {}
        )
    except ImportError as error:
        raise missing_extra("remote", f"reading {protocol}:// inputs", error) from error
    except ValueError:
        raise TokError(
            f"unknown kind of URL: {protocol}://", "Use s3://, gs://, hf:// or https://."
        ) from None


def _is_refusal(error: BaseException) -> bool:
    """Whether asking again cannot help. fsspec's HTTP back end reports any failure as a missing file."""
    cause = error.__cause__ or error
    status = getattr(cause, "status", None) or getattr(getattr(cause, "response", None), "status_code", None)
    if isinstance(status, int):
        return 400 <= status < 500 and status not in (408, 429)
    if isinstance(cause, ConnectionError | TimeoutError) or type(cause).__module__.startswith("aiohttp"):
        return False
    final = FileNotFoundError | PermissionError | ValueError | TokError
    return isinstance(error, final) or "Credentials" in type(error).__name__


def _ask(url: str, request: Callable[[Any], T]) -> T:
    system = _file_system(urlsplit(url).scheme)
    tenacity = import_extra("tenacity", "remote", "reading URLs")
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_random_exponential(multiplier=0.1, max=10),
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Exception) and not _is_refusal(error)
        ),
        reraise=True,
    )
    try:
        return retrying(request, system)  # type: ignore[no-any-return]
    except TokError:
        raise
    except Exception as error:
        cause = error.__cause__ or error
        status = getattr(cause, "status", None)
        if not _is_refusal(error):
            advice = f"It failed {ATTEMPTS} times. Run the same command again; finished work is kept."
            reason = f"cannot be read ({type(cause).__name__}: {cause})"
        elif isinstance(error, FileNotFoundError) and status not in (401, 403):
            reason, advice = "no such object", "Check the URL."
        else:
            reason = f"access was refused ({status or error})"
            advice = "Check the URL and your credentials, which are found as the store's own tools find them."
        raise TokError(public(f"{url}: {reason}".replace(url, public(url))), advice) from None


def _hint(info: dict[str, Any]) -> str:
    keys = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "LastModified", "mtime")
    version = next((info[key] for key in keys if info.get(key)), "")
    return f"{info['size']}:{str(version).strip(chr(34))}"


def _source(url: str, info: dict[str, Any]) -> Source:
    if info.get("size") is None:
        raise TokError(
            f"{public(url)}: the server does not give its size",
            "Pipe it in instead: curl -fL URL | tok ... -",
        )
    hint = _hint(info)
    return Source(url, public(url), size=info["size"], hint=hint, settled=not hint.endswith(":"))


def find_objects(url: str, not_data: re.Pattern[str], left_out: list[str]) -> Iterator[Source]:
    protocol = urlsplit(url).scheme
    _file_system(protocol).invalidate_cache()
    pattern = bool(re.search(r"[*\[]" if _is_web(url) else r"[*?\[]", public(url) if _is_web(url) else url))
    if not pattern:
        info = _ask(url, lambda system: system.info(url))
        if info["type"] != "directory":
            yield _source(url, info)
            return
    found = _ask(url, lambda system: (system.glob if pattern else system.find)(url, detail=True))
    fixed = re.split(r"[*?\[]", url)[0].rpartition("/")[0] if pattern else url.rstrip("/")
    urls = {path if "://" in path else f"{protocol}://{path}": info for path, info in found.items()}
    ours = tuple(path.removesuffix(MARKER) for path in urls if path.endswith(f"/{MARKER}"))
    urls = {
        path: info for path, info in urls.items() if info["type"] != "directory" and not path.endswith("/")
    }
    if not urls:
        raise TokError(f"{public(url)}: no object matches", "Check the URL.")
    for path in sorted(urls, key=lambda path: path.split("/")):
        if path.startswith(ours) or any(map(not_data.fullmatch, path[len(fixed) :].split("/"))):
            left_out.append(public(path))
        else:
            yield _source(path, _info(path) if urls[path].get("size") is None else urls[path])


def _info(url: str) -> dict[str, Any]:
    return _ask(url, lambda system: dict(system.info(url)))


def object_hints(urls: list[str]) -> list[str]:
    """As they are now. The hub's back end keeps its listings, whatever it is told."""
    for protocol in {urlsplit(url).scheme for url in urls}:
        _file_system(protocol).invalidate_cache()
    with Workers(REQUESTS_AT_ONCE) as workers:
        return [_hint(info) for info in workers.map(_info, urls)]


def read_range(url: str, shown: str, offset: int, count: int) -> bytes:
    def request(system: Any) -> bytes:
        exact = {"cache_type": "none"} if url.startswith("hf://") else {}  # or it fetches 5 MB more
        data: bytes = system.cat_file(url, start=offset, end=offset + count, **exact)
        if len(data) > count:
            raise TokError(
                f"{shown}: the server does not serve byte ranges",
                "Pipe it in instead: curl -fL URL | tok ... -",
            )
        if len(data) < count:
            raise ConnectionError(f"{len(data):,} of {count:,} bytes arrived")
        return data

    return _ask(url, request) if count > 0 else b""


def open_object(url: str, shown: str, size: int) -> BinaryIO:
    return io.BufferedReader(_Ranges(url, shown, size), BUFFER_BYTES)


class _Ranges(io.RawIOBase):
    def __init__(self, url: str, shown: str, size: int) -> None:
        self._url, self._shown, self._size = url, shown, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = read_range(
            self._url, self._shown, self._position, min(len(buffer), self._size - self._position)
        )
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
