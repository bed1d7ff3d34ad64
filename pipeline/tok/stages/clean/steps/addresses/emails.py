"""Finding email addresses: a text goes in, and the span of each address comes out.

The search is for an @ with a domain behind it, which is quick. Only then is the name before it read. No name reaches
back past another @, so the time is linear.
"""

import re
from collections import deque
from collections.abc import Iterator

from tok.stages.clean.steps.addresses.escapes import ESCAPE

# Latin, Greek, Cyrillic, Armenian, Hebrew, Arabic and the Indic scripts, with their marks. In Chinese, Japanese, Korean
# and Thai, the words around an address touch it, so their letters end it.
FOREIGN = (
    r"[À-ÖØ-öø-ɏ\u1e00-\u1eff\u0300-\u0556\u0561-\u0587"
    r"\u05d0-\u05ea\u0620-\u0669\u0671-\u06d3\u0900-\u0963\u0966-\u0dff]"
)
ESCAPED_FOREIGN = r"\\u0(?:0[c-fC-F]|[1-4][0-9a-fA-F])[0-9a-fA-F]"
LETTER = rf"(?:[a-zA-Z0-9]|{FOREIGN}|{ESCAPED_FOREIGN})"

AT_DOMAIN = re.compile(
    rf"@(?:{LETTER}(?:{LETTER}|[_-])*+\.)+(?P<top>xn--[a-z0-9-]++|[a-zA-Z]{{2,24}}+|{FOREIGN}{{2,24}}+)(?![a-zA-Z0-9])"
)
# An apostrophe more often opens a string than stands in a name, but for those like O'Brien.
NAME_OR_ESCAPE = re.compile(rf"(?P<name>{LETTER}(?:{LETTER}|[_+-]|\.(?!\.)|(?<=\b[oOdD])'(?=\w))*+)|{ESCAPE}")
# What stands before the user or the password of a URL.
LOGIN = re.compile(r"(?<!mailto)://(?:[\w.-]*:)?\Z")
# A picture's scale, a package's version, and the product of two matrices.
NO_DOMAIN = re.compile(r"@(?:[0-9](?:\.[0-9])?x\.|v?[0-9]+\.[0-9]+\.[0-9]+[.-](?![0-9])|(?:self|np|torch)\.)")
# The suffixes of files and of systemd's units. None is a top-level domain.
SUFFIXES = frozenset(
    re.findall(
        r"\w+",
        "png jpg jpeg gif svg webp avif ico bmp tif tiff pdf mp css js mjs ts json yaml yml toml xml html htm php txt "
        "conf log gz tgz tar whl rb service socket timer mount slice",
    )
)


def find_emails(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each address, in order."""
    earliest = 0
    for domain in AT_DOMAIN.finditer(text):
        at = domain.start()
        start = _start_of_name(text, earliest, at)
        if start is not None and _is_address(text, start, domain):
            yield start, domain.end()
            earliest = domain.end()
        else:
            earliest = at + 1


def _start_of_name(text: str, earliest: int, at: int) -> int | None:
    earliest = max(earliest, text.rfind(" ", earliest, at))
    last = deque(NAME_OR_ESCAPE.finditer(text, earliest, at), maxlen=1)
    return last[0].start() if last and last[0].end("name") == at else None


def _is_address(text: str, start: int, domain: re.Match[str]) -> bool:
    if domain["top"].lower() in SUFFIXES or NO_DOMAIN.match(domain[0]):
        return False
    is_git_remote = text[start : domain.start()] == "git" and text.startswith(":", domain.end())
    return not is_git_remote and not LOGIN.search(text[max(start - 64, 0) : start])
