"""Finding each part of a conversation in its text, or finding that it is not there.

As many parts as possible get anchors. Where that changes the text, the fewest kinds of part are spared that leave it as
it is. A spared part has no place then, but it counts as written if its anchor came through in an earlier try.
"""

import functools
import re
from typing import NamedTuple

from tok.chat.locating.anchors import BLANK, Anchor, Anchored, Part, Placed, Spared
from tok.chat.records.conversation import Conversation
from tok.chat.templates.sandbox import OTHER_TEMPLATE
from tok.chat.writing.forms import subsets
from tok.chat.writing.printer import Printer
from tok.corpus.records import BadRecord

THINK_TAGS = ("<think>", "</think>")  # a template may test for these with `in`, which cannot be seen
MOST_SPARED = 4


class Placement(NamedTuple):
    """A conversation's text, with the place of each anchor in it."""

    printer: Printer
    text: str
    marks: list[int]
    anchored: Anchored
    placed: list[Placed]
    missing: list[Part]  # in the order of the conversation


def place(printer: Printer, conversation: Conversation) -> Placement:
    """Return the conversation's text and where its parts lie. Raise BadRecord if the template refuses or alters it."""
    text, marks, sought = printer.write(conversation)
    tags = _pattern_of(frozenset(sought))
    seen: set[Anchor] = set()

    def attempt(spared: tuple[Spared, ...]) -> tuple[Anchored, list[Placed] | None]:
        anchored = Anchored(conversation, text, spared, printer.openers, tags)
        read = anchored.read(printer.try_write(anchored.conversation) or "")
        if read is None:
            return anchored, None
        seen.update(placed.anchor for placed in read[1])
        return anchored, read[1] if read[0] == text else None

    whole, placed = attempt(())
    anchored, choices = whole, [kind for kind in Spared if kind in whole.could_spare]
    for spared in subsets(choices, MOST_SPARED) if placed is None else ():
        anchored, placed = attempt(spared)
        if placed is not None:
            break
    if placed is None:
        anchored, placed = attempt((Spared.SPELLED, Spared.OTHERS, Spared.BLANKS))
        if placed is None:
            cause = "cannot find the assistant's words in the text, because the chat template cuts or rewrites them"
            raise BadRecord(cause, OTHER_TEMPLATE)
        if not printer.parse_special:
            raise BadRecord(
                "the chat template acts on a special token that a message spells",
                "Pass --parse-special if the messages can be trusted, or --on-error skip to leave such out.",
            )
    written = {one.anchor for one in placed} | seen.difference(anchored.anchors)
    lost = (anchor.part for anchor in whole.anchors if anchor not in written)
    missing = [part for part in dict.fromkeys(lost) if part is not None and part.key != BLANK]
    return Placement(printer, text, marks, anchored, placed, missing)


@functools.lru_cache(maxsize=64)
def _pattern_of(sought: frozenset[str]) -> re.Pattern[str]:
    """Return a pattern that splits an answer at the tags which the template looked for, and keeps them."""
    tags = {*THINK_TAGS, *(text for text in sought if len(text.strip()) > 1)}
    longest_first = sorted(tags, key=lambda tag: (-len(tag), tag))
    return re.compile(f"({'|'.join(map(re.escape, longest_first))})")
