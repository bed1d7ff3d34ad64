"""A short cut to the spans, which spares all renderings but the real one.

Most templates only put fixed text around each message. That frame, with the spans in it, is found once for each
sequence of roles, from made-up contents. A real text that is the frame around its own contents has the same spans.
"""

import bisect
import itertools
import re
from typing import NamedTuple

from tok.chat.records.messages import Message
from tok.chat.rendering.printer import Span
from tok.chat.rendering.spans import Rendered
from tok.chat.templates.sandbox import RenderedText

_SLOT = re.compile(r"Qzslot(\d+)Zq")
_Place = tuple[int, int]  # a piece of the frame, and a position in it


def made_up(roles: tuple[str, ...]) -> list[Message]:
    return [{"role": role, "content": f"Qzslot{index}Zq"} for index, role in enumerate(roles)]


class Wrapping(NamedTuple):
    first: str
    rest: list[tuple[int, str]]  # a message, whose content comes next, and the fixed piece after it
    special: list[tuple[int, int, int]]  # a piece, and a start and an end in it
    trained: list[tuple[_Place, _Place]]
    marks: list[_Place]

    @staticmethod
    def of(rendered: Rendered, marks: list[int]) -> "Wrapping":
        """From the rendering of made-up messages."""
        slots = list(_SLOT.finditer(rendered.text))
        starts = [0, *(slot.end() for slot in slots)]
        ends = [*(slot.start() for slot in slots), len(rendered.text)]
        first, *pieces = (rendered.text[start:end] for start, end in zip(starts, ends, strict=True))

        def place(position: int) -> _Place:
            piece = bisect.bisect_right(starts, position) - 1
            return piece, position - starts[piece]

        return Wrapping(
            first,
            [(int(slot[1]), piece) for slot, piece in zip(slots, pieces, strict=True)],
            [(*place(start), place(start)[1] + end - start) for start, end in rendered.special],
            [(place(start), place(end)) for start, end in rendered.trained],
            list(map(place, marks)),
        )

    def fit(self, written: RenderedText, messages: list[Message]) -> Rendered | None:
        """None unless the text is this frame around those messages, which may have been trimmed."""
        text = written.text
        if not text.startswith(self.first):
            return None
        starts, position = [0], len(self.first)
        for index, piece in self.rest:
            content = messages[index]["content"]
            if not (text.startswith(content, position) and text.startswith(piece, position + len(content))):
                content = _trimmed_to_fit(content, piece, text, position)
                if content is None:
                    return None
            position += len(content)
            starts.append(position)
            position += len(piece)
        if position != len(text) or written.marks != [starts[piece] + at for piece, at in self.marks]:
            return None
        special = [(starts[piece] + start, starts[piece] + end) for piece, start, end in self.special]
        trained: list[Span] = [(starts[a] + start, starts[b] + end) for (a, start), (b, end) in self.trained]
        return Rendered(text, special, trained)


def _trimmed_to_fit(content: str, piece: str, text: str, position: int) -> str | None:
    for trim, characters in itertools.product((str.strip, str.lstrip, str.rstrip), (None, "\n")):
        if text.startswith((trimmed := trim(content, characters)) + piece, position):
            return trimmed
    return None
