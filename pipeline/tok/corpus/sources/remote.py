"""Objects behind URLs, as sources: the URL of an object, a folder or a pattern goes in, and its data files come out.

Every byte of data comes from a range read whose length is checked, and which is tried again if it fails.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from tok.base.errors import TokError
from tok.corpus.sources.cleaned import cleaned_files
from tok.corpus.sources.not_data import data_among
from tok.corpus.sources.ranges import LARGE_BYTES, open_by_ranges
from tok.corpus.sources.source import Source
from tok.storage.places import Url, exact_url
from tok.storage.remote.requests import NoSuchObject, ask, forget_listings, info_of, read_range
from tok.storage.remote.service import Info, version_of
from tok.storage.remote.services import service_of
from tok.storage.remote.together import together
from tok.storage.store import MARKER

PIPE_IT = "Pipe it in instead: curl -fL URL | tok ... -"
WILDCARD = re.compile(r"[*?\[]")
OPENS_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|pre|title|h1|meta|a |ul|!--|\?xml)", re.IGNORECASE
)


@dataclass(frozen=True)
class Listing:
    """A request for all objects below a folder, or for all that match a pattern."""

    url: Url
    is_pattern: bool

    @property
    def folder(self) -> Url:
        """Return the folder that all its objects lie below."""
        parts = self.url.parts
        if self.is_pattern:
            wild = (index for index, part in enumerate(parts) if index and WILDCARD.search(part))
            parts = parts[: next(wild, len(parts))]
        while len(parts) > 1 and not parts[-1]:
            parts = parts[:-1]
        return replace(self.url, parts=parts)

    def objects(self) -> dict[Url, Info]:
        def request(system: Any, sent: str) -> dict[Url, Info]:
            found = (system.glob if self.is_pattern else system.find)(sent, detail=True)
            listed_folder = service_of(self.url).listed_as(system, self.folder)
            return {
                self._url_of(path, listed_folder): info
                for path, info in found.items()
                if info["type"] != "directory" and not path.endswith("/")
            }

        return ask(self.url, request)

    def _url_of(self, path: str, listed_folder: str) -> Url:
        """Return the URL of a listed path. A store's own spelling may lack the account, or the kind of repository."""
        if self.url.is_web and (link := exact_url(path)):
            return link
        path, above = path.lstrip("/"), posixpath.join(listed_folder, "")
        if not path.startswith(above):
            raise TokError(
                f"the store lists {path} as part of {self.folder}, and it lies outside that folder",
                "Give the files' own URLs.",
            )
        return replace(self.url, parts=(*self.folder.parts, *path.removeprefix(above).split("/")))


@dataclass(frozen=True)
class RemoteAccess:
    """The way to the bytes of an object behind a URL."""

    listing: Listing | None = None  # that found the object, and can tell whether it has changed
    has_ranges = True

    def open(self, source: Source) -> BinaryIO:
        return open_by_ranges(source, LARGE_BYTES // 2)

    def read_at(self, source: Source, offset: int, count: int) -> bytes:
        assert source.url is not None
        if count <= 0:
            return b""
        data = read_range(source.url, offset, offset + count, accepts=lambda length: length >= count)
        if len(data) > count:
            raise TokError(f"{source.shown}: the server does not serve byte ranges", PIPE_IT)
        return data


def current_hints(sources: list[Source]) -> list[str | None]:
    """Return each object's hint as it is now, or None if it is gone. Each listing is asked for once."""
    urls = [source.url for source in sources if source.url]
    for url in {url.scheme: url for url in urls}.values():
        forget_listings(url)
    infos: dict[Url, Info] = {}
    listings = [source.access.listing for source in sources if isinstance(source.access, RemoteAccess)]
    for listing in dict.fromkeys(filter(None, listings)):
        infos |= listing.objects()
    unlisted = [url for url, listing in zip(urls, listings, strict=True) if listing is None]
    infos.update(zip(unlisted, together(info_of, unlisted), strict=True))
    return [_hint(infos[url]) if url in infos else None for url in urls]


def find_objects(url: Url, left_out: list[str]) -> Iterator[Source]:
    """Yield the data files that a URL names, in order, and add its other files to `left_out`."""
    info = _info_unless_pattern(url)
    if info is not None and info["type"] != "directory":
        yield _source(url, info, RemoteAccess())
        return
    listing = Listing(url, is_pattern=info is None)
    objects = listing.objects()
    if not objects:
        raise TokError(f"{url}: no object matches", "Check the URL.")
    above = f"{listing.folder}/"
    names = {found: str(found).removeprefix(above) for found in objects}
    wanted = _data_names({name: found for found, name in names.items()})
    for found in sorted(objects, key=lambda found: found.parts):
        if names[found] not in wanted:
            left_out.append(str(found))
        elif url.is_web or objects[found].get("size") is None:  # a page of links tells nothing of the files
            yield _source(found, info_of(found), RemoteAccess(), names[found])
        else:
            yield _source(found, objects[found], RemoteAccess(listing), names[found])


def _info_unless_pattern(url: Url) -> Info | None:
    """Return None for a pattern. As on a disk, a name with brackets is one only if nothing has that very name."""
    address = "/".join(url.parts[1:])
    if "*" in address or (url.is_web and "[" in address):
        return None
    try:
        return info_of(url)
    except NoSuchObject:
        if not WILDCARD.search(address):
            raise
        return None


def _data_names(urls: dict[str, Url]) -> set[str]:
    """Return the names of the objects that are data. `urls` has a listing's objects, by their paths in its folder."""
    wanted = data_among(list(urls), lambda name: ask(urls[name], lambda system, sent: system.cat_file(sent)))
    for name, url in urls.items():
        inside, base = posixpath.split(name)
        if base == MARKER:
            wanted.update(posixpath.join(inside, file) for file in cleaned_files(url.parent))
    return wanted


def _hint(info: Info) -> str:
    return f"{info['size']}:{version_of(info)}"


def _source(url: Url, info: Info, access: RemoteAccess, relative: str = "") -> Source:
    if _is_page(url, info):
        raise TokError(
            f"{url} is a web page, such as a folder's listing, and not a file of data",
            "Give the files' own URLs, or a pattern such as 'https://host/folder/*.jsonl'.",
        )
    if info.get("size") is None:
        raise TokError(f"{url}: the server does not give its size", PIPE_IT)
    # A query may choose the object and is not in its name, so then a size and a time do not identify it.
    is_identified = bool(info.get("ETag") if url.is_web and "?" in url.with_secret() else version_of(info))
    name, hint = str(url), _hint(info)
    return Source(
        name,
        name,
        size=info["size"],
        hint=hint,
        settled=is_identified,
        access=access,
        url=url,
        relative=relative,
    )


def _is_page(url: Url, info: Info) -> bool:
    """Tell whether a web server has answered with a page, such as a folder's listing, where data was asked for."""
    if not url.is_web or url.name.lower().endswith((".html", ".htm", ".xhtml")):
        return False
    redirected = exact_url(info.get("url", url)) or url
    names_folder = not url.name or not redirected.name
    if info.get("mimetype", "").lower() != "text/html":
        return names_folder and "?" not in url.with_secret()
    if names_folder:
        return True
    head = ask(url, lambda system, sent: system.cat_file(sent, 0, 256))  # some servers call everything HTML
    return bool(OPENS_PAGE.match(head))
