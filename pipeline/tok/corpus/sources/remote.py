"""Objects behind URLs, through fsspec. Every byte comes from one length-checked, retried range read."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from tok.base.errors import TokError
from tok.corpus.sources.cleaned import cleaned_files
from tok.corpus.sources.not_data import data_among
from tok.corpus.sources.ranges import LARGE_BYTES, open_by_ranges
from tok.corpus.sources.source import Source
from tok.run.workers import Workers
from tok.storage.places import is_web, public
from tok.storage.remote.requests import ask, file_system, read_range
from tok.storage.remote.services import version_of
from tok.storage.store import MARKER

REQUESTS_AT_ONCE = 16
PIPE_IT = "Pipe it in instead: curl -fL URL | tok ... -"
OPENS_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|pre|title|h1|meta|a |ul|!--|\?xml)", re.IGNORECASE
)


@dataclass(frozen=True)
class RemoteAccess:
    has_ranges = True

    def open(self, source: Source) -> BinaryIO:
        return open_by_ranges(source, LARGE_BYTES // 2)

    def read_at(self, source: Source, offset: int, count: int) -> bytes:
        def request(system: Any, url: str) -> bytes:
            data = read_range(system, url, offset, offset + count)
            if len(data) > count:
                raise TokError(f"{source.shown}: the server does not serve byte ranges", PIPE_IT)
            if len(data) < count:
                raise ConnectionError(f"{len(data):,} of {count:,} bytes arrived")
            return data

        return ask(source.path, request) if count > 0 else b""

    def hints(self, sources: list[Source]) -> list[str | None]:
        urls = [source.path for source in sources]
        for protocol in {urlsplit(url).scheme for url in urls}:
            file_system(protocol).invalidate_cache()  # the hub's back end keeps listings, whatever it is told
        with Workers(REQUESTS_AT_ONCE) as workers:
            return [_hint(info) for info in workers.map(_info, urls)]


def find_objects(url: str, left_out: list[str]) -> Iterator[Source]:
    file_system(urlsplit(url).scheme).invalidate_cache()
    is_pattern = bool(re.search(r"[*\[]", public(url)) if is_web(url) else re.search(r"[*?\[]", url))
    if not is_pattern and (info := _info(url))["type"] != "directory":
        yield _source(url, info)
        return
    files = _listing(url, is_pattern)
    folder = re.split(r"[*?\[]", url)[0].rpartition("/")[0] if is_pattern else url.rstrip("/")
    by_name = {
        path[len(folder) :].lstrip("/"): path for path in sorted(files, key=lambda path: path.split("/"))
    }
    wanted = data_among(
        list(by_name), lambda name: ask(by_name[name], lambda system, sent: system.cat_file(sent))
    )
    for inside, base in map(posixpath.split, by_name):
        if base == MARKER:
            wanted.update(posixpath.join(inside, name) for name in cleaned_files(f"{folder}/{inside}"))
    for name, path in by_name.items():
        if name in wanted:
            yield _source(path, _info(path) if files[path].get("size") is None else files[path])
        else:
            left_out.append(public(path))


def _listing(url: str, is_pattern: bool) -> dict[str, dict[str, Any]]:
    found = ask(url, lambda system, sent: (system.glob if is_pattern else system.find)(sent, detail=True))
    files = {
        path if "://" in path else f"{urlsplit(url).scheme}://{path}": info
        for path, info in found.items()
        if info["type"] != "directory" and not path.endswith("/")
    }
    if not files:
        raise TokError(f"{public(url)}: no object matches", "Check the URL.")
    return files


def _info(url: str) -> dict[str, Any]:
    return ask(url, lambda system, sent: dict(system.info(sent)))


def _hint(info: dict[str, Any]) -> str:
    return f"{info['size']}:{version_of(info)}"


def _source(url: str, info: dict[str, Any]) -> Source:
    if _is_page(url, info):
        raise TokError(
            f"{public(url)} is a web page, such as a folder's listing, and not a file of data",
            "Give the files' own URLs, or a pattern such as 'https://host/folder/*.jsonl'.",
        )
    if info.get("size") is None:
        raise TokError(f"{public(url)}: the server does not give its size", PIPE_IT)
    hint = _hint(info)
    return Source(
        url, public(url), size=info["size"], hint=hint, settled=not hint.endswith(":"), access=RemoteAccess()
    )


def _is_page(url: str, info: dict[str, Any]) -> bool:
    if not is_web(url) or urlsplit(url).path.lower().endswith((".html", ".htm")):
        return False
    names_folder = any(urlsplit(address).path[-1:] in ("", "/") for address in (url, info.get("url", url)))
    if info.get("mimetype", "").lower() != "text/html":
        return names_folder and not urlsplit(url).query
    # Some servers call everything HTML.
    return names_folder or bool(
        OPENS_PAGE.match(ask(url, lambda system, sent: system.cat_file(sent, 0, 256)))
    )
