"""The step of --redact: texts go in, and come out with a stand-in for each email address or public IP address.

The stand-ins are reserved for documentation, so none is anyone's address. No address holds a line break, so each line
stays where it was.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tok._native import Texts
from tok.base.errors import require
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.addresses.emails import AT_DOMAIN, find_emails
from tok.stages.clean.steps.addresses.ips import IPV4_REST, IPV6_REST, find_ipv4, find_ipv6
from tok.stages.clean.steps.interface import CleaningStep, Edited, Effect, Lot

REVISION = 1  # raise it when any text is redacted differently


class Redaction(NamedTuple):
    """How one form of address is found, and what takes its place."""

    clue: re.Pattern[str]  # a text without it has no such address
    find: Callable[[str], Iterator[tuple[int, int]]]
    stand_in: str

    def applied_to(self, text: str) -> str:
        between, done = [], 0
        for start, end in self.find(text):
            between.append(text[done:start])
            done = end
        return self.stand_in.join([*between, text[done:]])


# By cause, in the order in which they are made. An IPv6 address may end in an IPv4 address.
REDACTIONS = {
    "email": [Redaction(AT_DOMAIN, find_emails, "email@example.com")],
    "ip": [Redaction(IPV6_REST, find_ipv6, "2001:db8::1"), Redaction(IPV4_REST, find_ipv4, "192.0.2.1")],
}


@dataclass(frozen=True)
class Redacting(CleaningStep):
    kinds: tuple[str, ...]

    edits_text = True

    def recipe(self) -> dict[str, Any]:
        return {"redact": list(self.kinds)}

    def revision(self) -> object:
        return REVISION

    def redacted(self, text: str) -> str:
        """Return the text with its stand-ins."""
        for kind in self.kinds:
            [text] = _redacted([text], kind)
        return text

    def run(self, lot: Lot) -> Effect:
        texts, edited = lot.texts.strings(), {}
        for kind in self.kinds:
            before, texts = texts, _redacted(texts, kind)
            if places := [place for place, text in enumerate(texts) if text != before[place]]:
                cut = sum(len(before[place].encode()) - len(texts[place].encode()) for place in places)
                edited[kind] = Edited(np.array(places, np.int64), cut)
        return Effect(edited=edited, texts=Texts.from_strings(texts) if edited else None)


def build(options: CleanOptions, reporter: Reporter) -> Redacting:
    given = ",".join(as_names(options.redact))
    kinds = {kind.removesuffix("s") for kind in given.lower().replace(",", " ").split()}
    require(
        kinds and kinds <= REDACTIONS.keys(), f"--redact cannot be {given!r}", "Give email, ip or email,ip."
    )
    return Redacting(tuple(kind for kind in REDACTIONS if kind in kinds))


def _redacted(texts: list[str], kind: str) -> list[str]:
    for redaction in REDACTIONS[kind]:
        has_clue = redaction.clue.search
        texts = [redaction.applied_to(text) if has_clue(text) else text for text in texts]
    return texts
