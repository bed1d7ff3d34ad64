"""Where each message lies in the rendered text.

A conversation is rendered a second time with anchors, which are long numbers, written into its messages. If
that text without them is the real text, then the template carried them along and they tell the positions.
Digits pass unchanged through `trim`, `tojson`, `upper` and the like.
"""

import enum
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from tok.chat.records.layouts import Conversation
from tok.chat.records.messages import Message
from tok.chat.templates.sandbox import MARK_END, MARK_START

THINK_START, THINK_END = "<think>", "</think>"
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")  # in the order that `transformers` tries
DIGITS = 7  # of an anchor's own number


class AnchorKind(enum.Enum):
    """What an anchor stands beside."""

    START = enum.auto()  # of a message's content; for the assistant, of what follows its reasoning
    END = enum.auto()
    INLINE_REASONING = enum.auto()  # at its start
    REASONING = enum.auto()  # likewise, where it has a key of its own
    CALL = enum.auto()  # before a tool's name
    SPELLED = enum.auto()  # after a character of the record with which a special token could begin
    MARK_START = enum.auto()  # of the text within {% generation %} tags
    MARK_END = enum.auto()


class Anchor(NamedTuple):
    """One number that was written into a conversation, and the place that it stands for."""

    kind: AnchorKind
    message: int  # -1 if it stands for none
    number: int


class Manner(NamedTuple):
    """A choice of what gets anchors.

    Templates look into some contents, and an anchor there changes what they write. So several manners are tried.
    """

    roles: tuple[str, ...] | None  # None: all
    empty: bool  # answers that are blank
    think_tags: bool = True  # of the assistant's reasoning, where they are special tokens
    spelled: bool = True


_NOT_SYSTEM = ("user", "assistant", "tool", "ipython")
MANNERS = (  # in the order in which they are tried
    Manner(None, empty=True),
    Manner(_NOT_SYSTEM, empty=True),
    Manner(None, empty=False),
    Manner(_NOT_SYSTEM, empty=False),
    Manner(("assistant",), empty=True, think_tags=False),
    Manner(("assistant",), empty=False, think_tags=False),
)
IGNORING_SPELLED = Manner(("assistant",), empty=False, spelled=False)


class Placed(NamedTuple):
    """An anchor, with its position in the text from which all anchors have been taken out."""

    position: int
    anchor: Anchor


def openers_of(special: Iterable[str], constants: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern for the first character of any special token, but not of the tags that a template looks for.

    Whole spellings would not do: a template that cuts "/think" out of a message could close one up.
    """
    special = list(special)
    first = {token[0] for token in special}
    if not first:
        return re.compile("(?!)")
    tags = [
        re.escape(text)
        for text in constants
        if text[:1] in first and not any(token.startswith(text) or token in text for token in special)
    ]
    return re.compile(f"(?!{'|'.join(tags) or '(?!)'})[{re.escape(''.join(sorted(first)))}]")


class Anchored:
    """A conversation with anchors written into it."""

    def __init__(self, original: Conversation, text: str, manner: Manner, openers: re.Pattern[str]) -> None:
        # It begins with a digit that it does not repeat, so no two of its occurrences overlap.
        self._prefix = "70918263540"
        while self._prefix in text:
            self._prefix += "1"
        self._manner, self._openers = manner, openers
        self.anchors: list[Anchor] = []
        self._spelled = self._new(AnchorKind.SPELLED)
        marks = {MARK_START: self._new(AnchorKind.MARK_START), MARK_END: self._new(AnchorKind.MARK_END)}
        self.conversation = Conversation(
            [self._message(message, index) for index, message in enumerate(original.messages)],
            original.trained,
            self._flagged(original.tools),
            self._flagged(original.variables or {}) | marks,
            original.record_bytes + 2 * len(text),  # with room for the anchors
        )

    def read(self, rendered: str) -> tuple[str, list[Placed]] | None:
        """Return the text without its anchors, and where each stood; or None if the template cut one in two."""
        first, *rest = rendered.split(self._prefix)
        parts, placed, position = [first], [], len(first)
        for part in rest:
            number = part[:DIGITS]
            if len(number) < DIGITS or not number.isdecimal() or int(number) >= len(self.anchors):
                return None
            placed.append(Placed(position, self.anchors[int(number)]))
            parts.append(part[DIGITS:])
            position += len(part) - DIGITS
        return "".join(parts), placed

    def _new(self, kind: AnchorKind, message: int = -1) -> str:
        """Make an anchor, and return its digits."""
        number = len(self.anchors)
        self.anchors.append(Anchor(kind, message, number))
        return f"{self._prefix}{number:0{DIGITS}}"

    def _flagged(self, value: Any) -> Any:
        """Return a copy of a JSON value, with an anchor after each character that could begin a special token."""
        if isinstance(value, str):
            if not self._manner.spelled:
                return value
            return self._openers.sub(lambda match: match[0] + self._spelled, value)
        if isinstance(value, dict):
            return {self._flagged(key): self._flagged(item) for key, item in value.items()}
        return list(map(self._flagged, value)) if isinstance(value, list) else value

    def _message(self, original: Message, index: int) -> Message:
        message: Message = self._flagged(original)
        if self._manner.roles is not None and original["role"] not in self._manner.roles:
            return message
        for key in REASONING_KEYS:
            if isinstance(message.get(key), str):
                message[key] = self._opened(message[key], AnchorKind.REASONING, index)
        if "content" in original:
            message["content"] = self._content(original, index)
        for call in message.get("tool_calls", ()):
            call["function"]["name"] = self._new(AnchorKind.CALL, index) + call["function"]["name"]
        return message

    def _content(self, message: Message, index: int) -> str:
        """Return the content with anchors around its words, and at the start of any reasoning before them."""
        reasoning, answer = "", message["content"]
        if message["role"] == "assistant" and THINK_END in answer:
            thoughts, _, answer = answer.rpartition(THINK_END)
            before, tag, thoughts = thoughts.rpartition(THINK_START)
            tags = [tag, THINK_END]
            opening, closing = self._flagged(tags) if self._manner.think_tags else tags
            before = self._opened(self._flagged(before), AnchorKind.INLINE_REASONING, index)
            thoughts = self._opened(self._flagged(thoughts), AnchorKind.INLINE_REASONING, index)
            reasoning = before + opening + thoughts + closing
        answer = self._flagged(answer)
        may_be_blank = self._manner.empty and message["role"] == "assistant" and "tool_calls" not in message
        if not answer.strip() and not may_be_blank:
            return str(reasoning + answer)
        start, end = len(answer) - len(answer.lstrip()), len(answer.rstrip())
        core = self._new(AnchorKind.START, index) + answer[start:end] + self._new(AnchorKind.END, index)
        return str(reasoning + answer[:start] + core + answer[max(start, end) :])

    def _opened(self, text: str, kind: AnchorKind, index: int) -> str:
        """Return the text with an anchor before its first word, if it has one."""
        rest = text.lstrip()
        if not rest:
            return text
        return text[: len(text) - len(rest)] + self._new(kind, index) + rest
