"""The host and the page of a URL, in one spelling, so that a list's entry and a record's URL can be compared."""

import re
import unicodedata
from typing import NamedTuple
from urllib.parse import unquote

LONGEST_HOST = 253
# As in a browser, a backslash ends the host. `urlsplit` finds no host in a URL without a scheme.
URL = re.compile(
    r"(?P<scheme>(?:[a-z][a-z0-9+.-]*+:)?//)?(?:[^/\\?#]*@)?"
    r"(?P<host>\[[0-9a-f:.]++\]|[^/\\?#:@\s]++)(?::[0-9]*+)?(?=[/\\?#]|\Z)(?P<path>[^?#]*+)(?P<query>[^#]*+)"
)


class WebAddress(NamedTuple):
    """The parts of a URL that a list can name, in lower case."""

    host: str  # in ASCII, with no dot at its end
    path: str  # with no slash at its end, so empty for a site's root
    query: str  # with its ?


def web_address(url: str) -> WebAddress | None:
    """Return the parts of a URL, or None if it has no host. Without a scheme, a host must have a dot."""
    url = url.encode(errors="replace").decode()  # JSON can spell a lone surrogate
    parts = URL.match(url.strip("<> \t\r\n").lower())
    if parts is None:
        return None
    host = ascii_host(parts["host"][-LONGEST_HOST - 1 :])
    if not host or not (parts["scheme"] or "." in host):
        return None
    return WebAddress(host, unquote(parts["path"]).lower().rstrip("/"), parts["query"].rstrip("?"))


def ascii_host(host: str) -> str:
    """Return a host as DNS has it. The standard library's IDNA would take straße.de for strasse.de, which is another."""
    if not host.isascii():
        labels = unicodedata.normalize("NFKC", host).lower().replace("。", ".").split(".")
        host = ".".join(
            label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels
        )
    return host.strip(".")
