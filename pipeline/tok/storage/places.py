"""Where a file or a folder is: what a user typed goes in, and a `Path` or a `Url` comes out.

A `Url` is joined and shown as a `Path` is, so most code needs no case for either. It keeps its secret apart from its
address, so that no message or manifest can show it.
"""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from tok.base.secrets import AZURE_SCHEMES, WEB_SCHEMES, public, split_secret

Location = str | os.PathLike[str]  # as a user gives it

SCHEME = re.compile(r"([a-z][a-z0-9]+)://?", re.IGNORECASE)  # `Path` leaves only one of the slashes
USUAL_SCHEME = {"s3a": "s3", "gcs": "gs"} | dict.fromkeys(AZURE_SCHEMES, "abfs")


class Secret:
    """A URL's user, password and query. It has no text, and no encoder of JSON takes it."""

    def __init__(self, user: str = "", query: str = "") -> None:
        self._parts = user, query

    def around(self, address: str) -> str:
        user, query = self._parts
        return f"{user}{address}{query}"

    def __bool__(self) -> bool:
        return any(self._parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(self._parts)


@dataclass(frozen=True, repr=False)
class Url:
    """The place of an object or a folder behind a URL. Only `with_secret` turns it into text with its secret."""

    scheme: str
    parts: tuple[str, ...]  # the bucket or host, and the names below it
    secret: Secret

    def with_secret(self) -> str:
        """Return the whole URL. It is only for sending a request."""
        return f"{self.scheme}://{self.secret.around('/'.join(self.parts))}"

    def __str__(self) -> str:
        return f"{self.scheme}://{'/'.join(self.parts)}"

    __fspath__ = __str__

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> "Url":
        return replace(self, parts=(*self.parts, *filter(None, name.split("/"))))

    @property
    def usual_scheme(self) -> str:
        """Return one scheme for all that name the same service, such as s3 for s3a."""
        return USUAL_SCHEME.get(self.scheme, self.scheme)

    @property
    def is_web(self) -> bool:
        return self.scheme in WEB_SCHEMES

    @property
    def name(self) -> str:
        return self.parts[-1] if len(self.parts) > 1 else ""

    @property
    def parent(self) -> "Url":
        return replace(self, parts=self.parts[:-1] or self.parts)

    def with_name(self, name: str) -> "Url":
        return self.parent / name

    def absolute(self) -> "Url":
        return self


Place = Path | Url


def exact_url(location: Location) -> Url | None:
    """Return the URL with every slash that it was given, as an object's key needs, or None for a local path."""
    if isinstance(location, Url):
        return location
    text = os.fspath(location)
    match = SCHEME.match(text)
    if not match or match[1].lower() == "file":
        return None
    scheme = match[1].lower()
    user, address, query = split_secret(scheme, text[match.end() :])
    return Url(scheme, tuple(address.split("/")), Secret(user, query))


def is_url(location: Location) -> bool:
    return exact_url(location) is not None


def local_path(location: Location) -> str:
    """Return the path with `~` expanded, as a shell would have done, and without any file:// before it."""
    text = os.fspath(location)
    if match := SCHEME.match(text):
        return os.path.join("/", text[match.end() :])
    return os.path.expanduser(text)


def as_place(location: Location) -> Place:
    """Return a folder's place, in which spare slashes mean nothing."""
    url = exact_url(location)
    if url is None:
        return Path(local_path(location))
    return replace(url, parts=tuple(filter(None, url.parts)) or ("",))


def shown(location: Location) -> str:
    """Return the location as the user wrote it, but without any secret."""
    return os.fspath(exact_url(location) or location)


def publishable_path(location: str) -> str:
    """Return a location without any secret, and if it is an absolute path, without the folders above its last name."""
    if is_url(location) or not os.path.isabs(local_path(location)):
        return public(shown(location))
    return f".../{os.path.basename(location.rstrip('/'))}"


def from_here(location: Location) -> str:
    """Return a location for a message: from the working folder if it lies below that, and else in full."""
    if is_url(location):
        return str(as_place(location))
    return os.path.abspath(location).removeprefix(os.path.join(os.getcwd(), ""))


def absolute_path(path: str | Path) -> str:
    """Return the file that the system would open. After a link, `..` is the folder above the link's target."""
    above, dots, below = f"/{path}/".rpartition("/../")
    if not dots:
        return os.path.abspath(path)
    up_to_last_dots = f"{above}/..".removeprefix("/")  # without the slash that was added above
    return os.path.abspath(f"{os.path.realpath(up_to_last_dots)}/{below}")


def absolute(location: Location) -> Place:
    place = as_place(location)
    return place if isinstance(place, Url) else Path(absolute_path(place))


def seen_from(base: Place, location: Location) -> Place:
    """Return the place that a location names when it is written in a file of the folder `base`."""
    place = as_place(location)
    if isinstance(place, Url) or place.is_absolute():
        return place
    for name in place.parts:
        base = base.parent if name == ".." and isinstance(base, Url) else base / name
    return base


def sibling(folder: Place, split: str) -> Place:
    """Return the place of a folder's split, such as shards-validation beside shards."""
    return folder.with_name(f"{folder.name}-{split}")


def lies_in(location: Location, folder: Place) -> bool:
    """Tell whether a location is that folder or below it, once links are followed. Neither need exist."""
    inner, outer = (
        os.path.join(str(place) if isinstance(place, Url) else os.path.realpath(place), "")
        for place in (as_place(location), folder)
    )
    return inner.startswith(outer)


def are_in_one_store(first: Place, second: Place) -> bool:
    """Tell whether both are local, or both are in one bucket."""
    if isinstance(first, Url) and isinstance(second, Url):
        return (first.scheme, first.parts[0]) == (second.scheme, second.parts[0])
    return isinstance(first, Path) and isinstance(second, Path)
