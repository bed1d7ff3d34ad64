"""One request to a store or a server through fsspec: asked again while that can help, or explained."""

import email.utils
import functools
import os
import re
import time
from asyncio import sleep
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote

from tok.base.errors import TokError, import_extra, missing_extra
from tok.base.secrets import WEB_SCHEMES
from tok.storage.places import Url
from tok.storage.remote.services import Info, service_of
from tok.storage.store import Refusal

T = TypeVar("T")

ATTEMPTS = 8
LONGEST_PAUSE_SECONDS = 120
GIVE_UP_SECONDS = 300  # no attempt begins after this long
STALL_SECONDS = 30  # for an answer, and for each STALL_BYTES of it
STALL_BYTES = 4 << 20
CONNECTIONS = 128
MISUSE = TypeError | AttributeError | NotImplementedError  # the back end does not do what tok has asked of it


class NoSuchObject(Refusal):
    pass


def as_sent(url: Url) -> str:
    """Escapes only what a URL cannot hold. A signature covers the escapes that it has, so those must stay."""
    if not url.is_web:
        return url.with_secret()
    whole = re.sub(r"%(?![0-9a-fA-F]{2})", "%25", url.with_secret().partition("#")[0])
    return quote(whole, safe="%/:=&?~+!$,;'@()*[]")


def file_system(url: Url) -> Any:
    """Return fsspec's back end for a URL. Some take their account or their host from it."""
    root = "" if url.is_web else replace(url, parts=(url.parts[0], "")).with_secret()
    return _file_system(url.scheme, root)


@functools.cache
def _file_system(protocol: str, root: str) -> Any:
    fsspec = import_extra("fsspec", "remote", f"a {protocol}:// URL")
    options: dict[str, Any] = {"use_listings_cache": False}
    if protocol in ("s3", "s3a"):
        own = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"max_pool_connections": CONNECTIONS} | own
    if protocol in WEB_SCHEMES:
        options |= {
            "headers": {"Accept-Encoding": "identity"},  # ranges are of the stored bytes
            "encoded": True,
            "client_kwargs": {
                "trust_env": True,
                "requote_redirect_url": False,
                "raise_for_status": _pause_after_head,
            },
        }
    service = service_of(protocol)
    if protocol not in {*fsspec.available_protocols(), *fsspec.registry}:
        raise TokError(f"unknown kind of URL: {protocol}://", "Use s3://, gs://, abfs://, hf:// or https://.")
    try:
        return fsspec.url_to_fs(root, **options)[0] if root else fsspec.filesystem(protocol, **options)
    except ImportError as error:
        if service.is_in_extra:
            raise missing_extra("remote", f"a {protocol}:// URL", error) from error
        raise TokError(f"a {protocol}:// URL needs a package that is missing", f"{error}.") from error
    except Exception as error:  # each back end has its own for a setting that it lacks
        raise TokError(f"cannot open the {protocol}:// store: {error}", service.access_advice) from None


os.register_at_fork(after_in_child=_file_system.cache_clear)  # a child has none of their threads


def time_limit(system: Any, size: int = 0) -> dict[str, float]:
    """The keyword that ends a request which stalls. A back end without it has limits of its own."""
    return {"timeout": STALL_SECONDS * (1 + size / STALL_BYTES)} if system.async_impl else {}


def read_range(system: Any, url: str, start: int, stop: int | None) -> bytes:
    service_of(url.partition(":")[0]).prepare(system, url)
    exact = {"cache_type": "none"} if url.startswith("hf://") else {}  # or it fetches 5 MB more
    limit = time_limit(system, 8 * STALL_BYTES if stop is None else stop - start)
    data: bytes = system.cat_file(url, start=start, end=stop, **exact, **limit)
    return data


def info_of(url: Url) -> Info:
    def request(system: Any, sent: str) -> Info:
        service_of(url.scheme).prepare(system, sent)
        return dict(system.info(sent, **time_limit(system)))

    return ask(url, request)


def is_failed_condition(error: BaseException) -> bool:
    """Whether S3 has answered 412."""
    response = getattr(error.__cause__, "response", None)
    return isinstance(response, dict) and response.get("ResponseMetadata", {}).get("HTTPStatusCode") == 412


async def _pause_after_head(response: Any) -> None:
    """fsspec follows a HEAD that failed with a GET at once, before the retrying below can see it."""
    if response.method == "HEAD" and response.status in (429, 503):
        await sleep(_retry_after(response.headers))


def _retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks for, as a number or as a date."""
    value = str(headers.get("Retry-After") or headers.get("retry-after") or "0").strip()
    try:
        seconds = (
            int(value)
            if value.isdecimal()
            else email.utils.parsedate_to_datetime(value).timestamp() - time.time()
        )
    except ValueError:
        return 0
    return max(0, min(seconds, LONGEST_PAUSE_SECONDS))


def _answer_in(error: BaseException) -> tuple[int | None, Mapping[str, str]]:
    """The status and headers of the HTTP answer behind an error. Each back end keeps them in its own way."""
    for cause in (error, error.__cause__):
        response = getattr(cause, "response", None)
        if isinstance(response, dict) and (meta := response.get("ResponseMetadata")):  # S3
            return None, meta.get("HTTPHeaders", {})  # its 400s may pass, so s3fs's own class decides
        if hasattr(response, "status_code"):  # the hub, and Azure
            return response.status_code, response.headers  # type: ignore[union-attr]
        if isinstance(status := getattr(cause, "status", None), int):  # aiohttp
            return status, getattr(cause, "headers", None) or {}
        is_of_google = type(cause).__module__.startswith(("gcsfs", "google."))
        if is_of_google and isinstance(code := getattr(cause, "code", None), int):
            return int(code), {}
        if type(cause) is OSError and str(cause).startswith("Forbidden"):  # gcsfs
            return 403, {}
    return None, {}


def _is_refusal(error: BaseException) -> bool:
    """Whether asking again cannot help. fsspec's HTTP back end reports any failure as a missing file."""
    cause = error.__cause__ or error
    if status := _answer_in(error)[0]:
        return 400 <= status < 500 and status not in (408, 429)
    if isinstance(cause, ConnectionError | TimeoutError) or type(cause).__module__.startswith("aiohttp"):
        return False
    final = FileNotFoundError | PermissionError | ValueError | TokError | MISUSE
    return isinstance(error, final) or bool(re.search("Credential|Authentication", type(error).__name__))


def ask(url: Url, request: Callable[[Any, str], T], to_be: str = "read") -> T:
    """request(the file system, the URL to send)."""
    system = file_system(url)
    tenacity = import_extra("tenacity", "remote", "a URL")
    growing = tenacity.wait_random_exponential(multiplier=0.1, max=10)
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_after_delay(GIVE_UP_SECONDS),
        wait=lambda state: growing(state) + _retry_after(_answer_in(state.outcome.exception())[1]),
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Exception) and not _is_refusal(error)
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
    cause, status = error.__cause__ or error, _answer_in(error)[0]
    access_advice = service_of(url.scheme).access_advice
    if isinstance(error, MISUSE):
        return Refusal(
            f"{url}: cannot be {to_be} through {url.scheme}:// ({type(error).__name__}: {error})",
            "Use a local folder, and copy the files with the store's own tools.",
        )
    if not _is_refusal(error):
        return TokError(
            f"{url}: cannot be {to_be} ({type(cause).__name__}: {str(cause) or 'no answer in time'})",
            "It was tried again, and still failed. Run the same command again; finished work is kept.",
        )
    if isinstance(error, FileNotFoundError) and status not in (401, 403):
        return NoSuchObject(
            f"{url}: no such {'bucket' if to_be == 'written' else 'object'}", "Check the URL."
        )
    return Refusal(f"{url}: access was refused ({status or error})", access_advice)
