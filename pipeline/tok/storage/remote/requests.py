"""One request to a store or a server, through fsspec: a URL goes in, and an answer or a TokError comes out.

A request that fails is sent again, with growing pauses, for as long as the URL's service says that this can help.
"""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote

from tok.base.errors import TokError, import_extra, missing_extra
from tok.storage.places import Url
from tok.storage.remote.service import MISUSE, Info, Service
from tok.storage.remote.services import service_of
from tok.storage.store import Refusal

T = TypeVar("T")

ATTEMPTS = 8
GIVE_UP_SECONDS = 300  # no attempt begins after this long
STALL_SECONDS = 30  # for an answer, and for each STALL_BYTES of it
STALL_BYTES = 4 << 20


class NoSuchObject(Refusal):
    """The store has nothing under that URL."""


def as_sent(url: Url) -> str:
    """Return the URL with its secret, escaped only where it must be. A signature covers the escapes that it has."""
    if not url.is_web:
        return url.with_secret()
    whole = re.sub(r"%(?![0-9a-fA-F]{2})", "%25", url.with_secret().partition("#")[0])
    return quote(whole, safe="%/:=&?~+!$,;'@()*[]")


def file_system(url: Url) -> Any:
    """Return fsspec's back end for a URL. Some take their account or their host from it."""
    root = "" if url.is_web else replace(url, parts=(url.parts[0], "")).with_secret()
    return _file_system(service_of(url), url.scheme, root)


@functools.cache
def _file_system(service: Service, scheme: str, root: str) -> Any:
    fsspec = import_extra("fsspec", "remote", f"a {scheme}:// URL")
    if scheme not in {*fsspec.available_protocols(), *fsspec.registry}:
        raise TokError(f"unknown kind of URL: {scheme}://", "Use s3://, gs://, abfs://, hf:// or https://.")
    options = {"use_listings_cache": False} | service.options(fsspec)
    try:
        return fsspec.url_to_fs(root, **options)[0] if root else fsspec.filesystem(scheme, **options)
    except ImportError as error:
        if service.is_in_extra:
            raise missing_extra("remote", f"a {scheme}:// URL", error) from error
        raise TokError(f"a {scheme}:// URL needs a package that is missing", f"{error}.") from error
    except Exception as error:  # each back end has its own for a setting that it lacks
        raise TokError(f"cannot open the {scheme}:// store: {error}", service.access_advice) from None


os.register_at_fork(after_in_child=_file_system.cache_clear)  # a child has none of their threads


def forget_listings(url: Url) -> None:
    """Empty the back end's cache. The hub's keeps listings and sizes, whatever it is told."""
    file_system(url).invalidate_cache()


def _time_limit(system: Any, size: int = 0) -> dict[str, float]:
    """Return the keyword that ends a request which stalls. A back end without it has limits of its own."""
    return {"timeout": STALL_SECONDS * (1 + size / STALL_BYTES)} if system.async_impl else {}


def read_range(
    url: Url, start: int, stop: int | None, accepts: Callable[[int], bool] = lambda length: True
) -> bytes:
    """Return what the server sends for that range. An answer whose length `accepts` refuses is asked for again.

    A web server that serves no ranges sends the whole file.
    """
    service = service_of(url)
    size = 8 * STALL_BYTES if stop is None else stop - start

    def request(system: Any, sent: str) -> bytes:
        service.prepare(system, sent)
        keywords = {**service.read_keywords, **_time_limit(system, size)}
        data: bytes = system.cat_file(sent, start=start, end=stop, **keywords)
        if not accepts(len(data)):
            raise ConnectionError(f"{len(data):,} of {size:,} bytes arrived")
        return data

    return ask(url, request)


def info_of(url: Url) -> Info:
    def request(system: Any, sent: str) -> Info:
        service_of(url).prepare(system, sent)
        return dict(system.info(sent, **_time_limit(system)))

    return ask(url, request)


def ask(url: Url, request: Callable[[Any, str], T], to_be: str = "read") -> T:
    """Return `request(the back end, the URL to send)`. An error says that the object cannot be `to_be`."""
    system, service = file_system(url), service_of(url)
    tenacity = import_extra("tenacity", "remote", "a URL")
    growing = tenacity.wait_random_exponential(multiplier=0.1, max=10)
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_after_delay(GIVE_UP_SECONDS),
        wait=lambda state: growing(state) + service.answer_behind(state.outcome.exception()).pause_seconds(),
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Exception) and not service.is_final(error)
        ),
        reraise=True,
    )
    try:
        return retrying(request, system, as_sent(url))  # type: ignore[no-any-return]
    except TokError:
        raise
    except Exception as error:
        raise _explained(url, error, to_be) from None


def _explained(url: Url, error: Exception, to_be: str) -> TokError:
    service = service_of(url)
    if isinstance(error, MISUSE):
        return Refusal(
            f"{url}: cannot be {to_be} through {url.scheme}:// ({type(error).__name__}: {error})",
            "Use a local folder, and copy the files with the store's own tools.",
        )
    if not service.is_final(error):
        cause = error.__cause__ or error
        return TokError(
            f"{url}: cannot be {to_be} ({type(cause).__name__}: {str(cause) or 'no answer in time'})",
            "It was tried again, and still failed. Run the same command again; finished work is kept.",
        )
    status = service.answer_behind(error).status
    if isinstance(error, FileNotFoundError) and status not in (401, 403):
        missing = "bucket" if to_be == "written" else "object"
        return NoSuchObject(f"{url}: no such {missing}", "Check the URL.")
    return Refusal(f"{url}: access was refused ({status or error})", service.access_advice)
