"""Finding public IP addresses: a text goes in, and the span of each address comes out.

Each pattern opens with the address's first dot or colon, because `re` finds a fixed character many times as fast as a
class. A version or a section may have the very form of an IPv4 address, so the words around it decide.
"""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network

from tok.stages.clean.steps.addresses.escapes import ESCAPE

CONTEXT = 28  # characters that are read on each side of an address
SMALL = 32  # the numbers of most versions and sections are below this, and those of few addresses
MOST_CHAPTERS = 100
ESCAPES = re.compile(ESCAPE)

BYTE = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4_REST = re.compile(rf"\.(?<=[0-9]\.){BYTE}\.{BYTE}\.{BYTE}(?![a-zA-Z0-9]|\.[0-9])")
IPV4_FIRST = re.compile(rf"(?<![a-zA-Z0-9])(?<![0-9]\.){BYTE}\Z")
# What `ipaddress` calls global differs between releases of Python, and the output must not.
NOT_PUBLIC = [
    range(int(network[0]), int(network[-1]) + 1)
    for network in map(
        IPv4Network,
        re.findall(
            r"\S+",
            "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 "
            "192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
        ),
    )
]

# These words mark any number as no address.
VERSION_OR_SECTION = re.compile(
    r"(?:versi[oóe]\w{0,3}|vers[ãõ]\w+|versj\w+|wersj\w|верси\w+|版本号?|バージョン|버전|§|"
    r"(?<![\w-])(?:v|ver|rev|revision|release|build|firmware|sections?|subsection|sec|chapter|clause|paragraph|"
    r"abschnitt|kapitel|secci[oó]n?|se[cç]+ão|sezione|раздел\w*))"
    r"(?:[ \t\xa0:：=.\"'(_>*\\]|is |was |number){0,8}\Z",
    re.IGNORECASE,
)
# These mark it as an address, whatever the signs below say.
NETWORK_WORD = re.compile(
    r"(?:(?<![a-z])(?:ip|ipv4|dns|src|dst|root|admin|user)|addr|address|host|server)[^\w\n]{0,5}\Z",
    re.IGNORECASE,
)
# These count only if the first two numbers are small: pkg-1.2.3.4, pkg==1.2.3.4, Name/1.2.3.4 and 1.2.3.4-beta.
BEFORE_VERSION = re.compile(r"(?:[a-zA-Z][0-9+]*[-_.@]|[=<>~!]= ?['\"]?|[~^]|\b[A-Z]\w+/)\Z")
AFTER_VERSION = re.compile(r"[-+~_.][a-z]|-[0-9]++(?!(?:\.[0-9]+){3})")
# These count only if all four are: a heading, a reference to one, or a name that opens no sentence.
BEFORE_HEADING = re.compile(r"(?:\A|\n)[ \t#*•-]*\Z")
AFTER_HEADING = re.compile(r"\.[ \t\xa0]+\S|[ \t\xa0]+[^\W0-9a-z_]")
AFTER_NUMBERED_HEADING = re.compile(r"\.[ \t\xa0]+\S")  # with this, the first number may be a late chapter's
BEFORE_REFERENCE = re.compile(r"(?:\b[sS]ee|[節节第]|RFC ?[0-9]+,?|[a-z:] ?[A-Z][a-z]+)[ \xa0]\Z")
IN_A_LIST = re.compile(r",? ?(?:and|or|to|through|->|[-–,]) ?")

GROUP = "[0-9a-f]{1,4}"
# Only 2000::/3 is public, and only these parts of it are given out. Two groups must come before a ::, or a[2400::2]
# would be an address. The last two may be written as an IPv4 address.
IPV6_REST = re.compile(
    rf":(?<=(?:200[1-3]|2[4-9a-f][0-9a-f][0-9a-f]):)(?<!2001:(?=0?db8:)){GROUP}"
    rf"(?:(?::{GROUP}){{6}}|(?::{GROUP}){{0,5}}::(?:{GROUP}(?::{GROUP}){{0,4}})?)"
    rf"(?:(?:\.{BYTE}){{3}})?+(?![a-z0-9]|:{GROUP}:[0-9a-f])",
    re.IGNORECASE | re.ASCII,
)
BEFORE_NO_IPV6 = re.compile(rf"(?:[a-z0-9]|\b{GROUP}:)\Z", re.IGNORECASE | re.ASCII)


def find_ipv4(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each public IPv4 address, in order."""
    last_version = None  # where it ended
    for rest in IPV4_REST.finditer(text):
        context = _before(text, rest.start())
        first = IPV4_FIRST.search(context, len(context) - 3)
        if first is None:
            continue
        start, end = rest.start() - len(first[0]), rest.end()
        numbers = bytes(map(int, text[start:end].split(".")))
        if not _is_public(numbers):
            continue
        follows_version = last_version is not None and IN_A_LIST.fullmatch(text, last_version, start)
        if follows_version or _is_version(numbers, context[: first.start()], text[end : end + CONTEXT]):
            last_version = end
        else:
            yield start, end


def find_ipv6(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each public IPv6 address, in order."""
    for rest in IPV6_REST.finditer(text):
        start = rest.start() - 4
        if not BEFORE_NO_IPV6.search(_before(text, start)):
            yield start, rest.end()


def _before(text: str, end: int) -> str:
    """Return the context that ends there, with white space for its escapes."""
    return ESCAPES.sub(" ", text[max(end - CONTEXT, 0) : end].replace("\\n", "\n"))


def _is_public(numbers: bytes) -> bool:
    address = int.from_bytes(numbers)
    return not any(address in network for network in NOT_PUBLIC)


def _is_version(numbers: bytes, before: str, after: str) -> bool:
    """Tell whether the four numbers are those of a version or of a section."""
    major, minor, *_ = numbers
    if not any(numbers[1:]):  # a browser's version, or else a whole network
        return True
    is_marked = (max(major, minor) < SMALL or minor == 0) and (
        BEFORE_VERSION.search(before) or AFTER_VERSION.match(after)
    )
    if not is_marked and max(numbers) < SMALL:
        is_marked = (BEFORE_HEADING.search(before) and AFTER_HEADING.match(after)) or BEFORE_REFERENCE.search(
            before
        )
    if not is_marked and major < MOST_CHAPTERS and max(numbers[1:]) < SMALL:
        is_marked = BEFORE_HEADING.search(before) and AFTER_NUMBERED_HEADING.match(after)
    return bool((is_marked and not NETWORK_WORD.search(before)) or VERSION_OR_SECTION.search(before))
