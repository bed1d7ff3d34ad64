"""Where a folder is: a path, or a URL that can be joined and shown as one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

Location = str | os.PathLike[str]  # as a user gives it

SCHEME = re.compile(r"([a-z][a-z0-9]+)://?", re.IGNORECASE)  # `Path` leaves only one of the slashes


def public(text: str) -> str:
    """Without the user, password and query of any URL in it."""
    return re.sub(r"(://[^\s?#]*)[?#][^\s'\"]*", r"\1", re.sub(r"(?<=://)[^/\s]*@", "", text))


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


@dataclass(frozen=True, order=True, repr=False)
class Url:
    """As text it has no credentials. `os.fspath` gives it whole."""

    scheme: str
    parts: tuple[str, ...]  # the bucket or host, and the names below it
    query: str = ""  # with its "?"

    def __fspath__(self) -> str:
        return f"{self.scheme}://{'/'.join(self.parts)}{self.query}"

    def __str__(self) -> str:
        return public(os.fspath(self))

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> "Url":
        return Url(self.scheme, (*self.parts, *filter(None, name.split("/"))), self.query)

    @property
    def name(self) -> str:
        return self.parts[-1] if len(self.parts) > 1 else ""

    @property
    def parent(self) -> "Url":
        return Url(self.scheme, self.parts[:-1] or self.parts, self.query)

    def with_name(self, name: str) -> "Url":
        return self.parent / name

    def absolute(self) -> "Url":
        return self


Place = Path | Url


def is_url(location: Location) -> bool:
    return isinstance(as_place(location), Url)


def as_place(location: Location) -> Place:
    """With `~` expanded, as a shell would have done."""
    if isinstance(location, Url):
        return location
    text = os.fspath(location)
    if not (match := SCHEME.match(text)):
        return Path(os.path.expanduser(text))
    scheme, rest = match[1].lower(), text[match.end() :]
    if scheme == "file":
        return Path("/", rest)
    rest, mark, query = rest.partition("?") if is_web(f"{scheme}://") else (rest, "", "")
    return Url(scheme, tuple(filter(None, rest.split("/"))) or ("",), mark + query)


def absolute(location: Location) -> Place:
    place = as_place(location)
    return place if isinstance(place, Url) else Path(os.path.abspath(place))


def seen_from(base: Place, location: Location) -> Place:
    """As a file in `base` means it."""
    place = as_place(location)
    if isinstance(place, Url) or place.is_absolute():
        return place
    for name in place.parts:
        base = base.parent if name == ".." and isinstance(base, Url) else base / name
    return base


def sibling(folder: Place, split: str) -> Place:
    """Where that split of a folder is."""
    return folder.with_name(f"{folder.name}-{split}")


def are_in_one_store(first: Place, second: Place) -> bool:
    if isinstance(first, Url) and isinstance(second, Url):
        return (first.scheme, first.parts[0]) == (second.scheme, second.parts[0])
    return isinstance(first, Path) and isinstance(second, Path)
