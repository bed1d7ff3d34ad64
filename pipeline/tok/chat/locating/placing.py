"""Finding each part of a conversation in its text, or finding that it is not there.

As many parts as possible get anchors. Where that changes the text, the fewest kinds of part are spared that leave it as
it is. A spared part has no place then, but it counts as written if its anchor came through in an earlier try.
"""

import functools
import itertools
import re
from typing import NamedTuple

from tok.chat.locating.anchors import BLANK, Anchor, Anchored, Placed, RecordPart, Spared
from tok.chat.messages.conversation import Conversation
from tok.chat.templates.sandbox import OTHER_TEMPLATE
from tok.chat.writing.printer import Printer
from tok.corpus.records import BadRecord

THINK_TAGS = ("<think>", "</think>")  # a template may test for these with `in`, which cannot be seen
MOST_SPARED = 4
UNGUARDED = [(Spared.SPELLED,), (Spared.SPELLED, Spared.OTHERS, Spared.BLANKS)]  # the last resort


class AnchoredText(NamedTuple):
    """A conversation's text, with the place of each anchor in it."""

    printer: Printer
    text: str
    sought: set[str]  # the tags that the template looked for, and found
    anchored: Anchored
    placed: list[Placed]
    missing: list[RecordPart]  # in the order of the conversation


class _Attempt(NamedTuple):
    """One rendering with anchors."""

    anchored: Anchored
    written: str
    placed: list[Placed] | None  # None if the anchors changed the text


def place(printer: Printer, conversation: Conversation) -> AnchoredText:
    """Return the conversation's text and where its parts lie. Raise BadRecord if the template refuses or alters it."""
    text, _, sought = printer.write(conversation)
    tags = _pattern_of(frozenset(sought))
    seen: set[Anchor] = set()

    # A special token that the template looks for in an answer is its mark for reasoning, and so stays a token.
    own_tags = [Spared.TAGS] if any(map(printer.special.search, sought)) else []

    def attempt(spared: tuple[Spared, ...]) -> _Attempt:
        anchored = Anchored(conversation, text, [*own_tags, *spared], printer.openers, tags)
        written = printer.try_write(anchored.conversation) or ""
        bare, placed = anchored.read(written) or (None, [])
        seen.update(one.anchor for one in placed)
        return _Attempt(anchored, written, placed if bare == text else None)

    whole = attempt(())
    choices = [kind for kind in Spared if kind in whole.anchored.could_spare]
    by_size = (itertools.combinations(choices, size) for size in range(MOST_SPARED + 1))
    for spared in itertools.chain(*by_size, UNGUARDED):
        anchored, _, placed = attempt(spared) if spared else whole
        if placed is not None:
            break
    else:
        cause = (
            "cannot find the assistant's words in the text, because the chat template cuts or rewrites them"
        )
        raise BadRecord(cause, OTHER_TEMPLATE)
    # The first attempt has only the template's own special tokens, so any more in the text came from the record.
    may_be_forged = Spared.SPELLED in spared and not printer.parse_special
    if may_be_forged and printer.special.findall(text) != printer.special.findall(whole.written):
        raise BadRecord(
            "the chat template acts on a special token that a message spells",
            "Pass --parse-special if the messages can be trusted, or --on-error skip to leave such out.",
        )
    written = {one.anchor for one in placed} | seen.difference(anchored.anchors)
    lost = (anchor.part for anchor in whole.anchored.anchors if anchor not in written)
    missing = [part for part in dict.fromkeys(lost) if part is not None and part.key != BLANK]
    return AnchoredText(printer, text, sought, anchored, placed, missing)


@functools.lru_cache(maxsize=64)
def _pattern_of(sought: frozenset[str]) -> re.Pattern[str]:
    """Return a pattern that splits an answer at the tags which the template looked for, and keeps them."""
    tags = {*THINK_TAGS, *(text for text in sought if len(text.strip()) > 1)}
    longest_first = sorted(tags, key=lambda tag: (-len(tag), tag))
    return re.compile(f"({'|'.join(map(re.escape, longest_first))})")
