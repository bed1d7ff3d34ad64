"""A short cut to the spans, which spares all renderings but the real one.

Most templates only put fixed text around each message. That wrapping, with the spans in it, is found once for each
sequence of roles, from made-up contents. A real text that is the wrapping around its own contents has the same spans.
"""

import bisect
import itertools
import re
from typing import NamedTuple

from tok.chat.locating.spans import Located
from tok.chat.messages.conversation import Message
from tok.chat.templates.sandbox import RenderedText
from tok.chat.writing.printer import Span

_SLOT = re.compile(r"Qzslot(\d+)Zq")
_Place = tuple[int, int]  # the number of one of a wrapping's fixed texts, and a position in it


def made_up(roles: tuple[str, ...]) -> list[Message]:
    """Return messages with those roles, whose contents are easy to find and tell each message's number."""
    return [{"role": role, "content": f"Qzslot{index}Zq"} for index, role in enumerate(roles)]


class Wrapping(NamedTuple):
    """The fixed texts that a template writes before, between and after the contents of some sequence of roles."""

    first: str
    rest: list[tuple[int, str]]  # the message whose content comes next, and the fixed text after it
    special: list[tuple[int, int, int]]  # the number of a fixed text, and a start and an end in it
    trained: list[tuple[_Place, _Place]]
    marks: list[_Place]
    stop: str  # what tok adds after the template's own text

    @staticmethod
    def of(located: Located, written: RenderedText) -> "Wrapping":
        """Return the wrapping that the rendering of made-up messages shows."""
        slots = list(_SLOT.finditer(written.text))
        starts = [0, *(slot.end() for slot in slots)]
        ends = [*(slot.start() for slot in slots), len(written.text)]
        first, *others = (written.text[start:end] for start, end in zip(starts, ends, strict=True))

        def place(position: int) -> _Place:
            number = bisect.bisect_right(starts, position) - 1
            return number, position - starts[number]

        return Wrapping(
            first,
            [(int(slot[1]), fixed) for slot, fixed in zip(slots, others, strict=True)],
            [(*place(start), place(start)[1] + end - start) for start, end in located.special],
            [(place(start), place(end)) for start, end in located.trained],
            list(map(place, written.marks)),
            located.text[len(written.text) :],
        )

    def fit(self, written: RenderedText, messages: list[Message]) -> Located | None:
        """Return the text with its spans, or None unless it is this wrapping around those contents, trimmed or not."""
        text = written.text
        if not text.startswith(self.first):
            return None
        starts, position = [0], len(self.first)  # where each fixed text starts in the real one
        for index, fixed in self.rest:
            content = messages[index]["content"]
            if not (text.startswith(content, position) and text.startswith(fixed, position + len(content))):
                content = _trimmed_to_fit(content, fixed, text, position)
                if content is None:
                    return None
            position += len(content)
            starts.append(position)
            position += len(fixed)
        if position != len(text) or written.marks != [starts[number] + at for number, at in self.marks]:
            return None
        special = [(starts[number] + start, starts[number] + end) for number, start, end in self.special]
        trained: list[Span] = [(starts[a] + start, starts[b] + end) for (a, start), (b, end) in self.trained]
        return Located(text + self.stop, special, trained)


def _trimmed_to_fit(content: str, fixed: str, text: str, position: int) -> str | None:
    """Return the content as the template trimmed it, if the text has that and then `fixed` at the position."""
    for trim, characters in itertools.product((str.strip, str.lstrip, str.rstrip), (None, "\n")):
        trimmed = trim(content, characters)
        if text.startswith(trimmed + fixed, position):
            return trimmed
    return None
