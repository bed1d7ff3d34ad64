"""Writing anchors, which are long numbers, into each part of a conversation.

The conversation is rendered a second time with them. If that text without them is the real text, then the template
carried them along: they tell where each part lies, and one that is missing tells that its part was left out.
Digits pass unchanged through `trim`, `tojson`, `upper` and the like.
"""

import enum
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from tok.chat.messages.conversation import PAYLOAD_KEYS, REASONING_KEYS, Conversation, Message
from tok.chat.messages.tools import ToolCall, schema_of
from tok.chat.messages.values import is_blank
from tok.chat.templates.sandbox import MARK_END, MARK_START

DIGITS = 7  # of an anchor's own number
# The keys of parts that a message has under no key of that name.
INLINE, BLANK, ARGUMENTS = "inline reasoning", "blank", "arguments"
NO_MESSAGE = -1


class RecordPart(NamedTuple):
    """Something in a conversation that should reach the text."""

    key: str
    message: int = NO_MESSAGE
    number: int = 0  # among those of its key


class AnchorKind(enum.Enum):
    """What an anchor stands beside."""

    START = enum.auto()  # of a text
    END = enum.auto()  # of a message's content
    WITHIN = enum.auto()  # somewhere in a call, a tool or another object
    SPELLED = enum.auto()  # after a character of the record with which a special token could begin
    MARK_START = enum.auto()  # of the text within {% generation %} tags
    MARK_END = enum.auto()


class Anchor(NamedTuple):
    """One number that was written into a conversation, as the place that it stands for."""

    kind: AnchorKind
    part: RecordPart | None = None


class Placed(NamedTuple):
    """An anchor, with its position in the text from which all anchors have been taken out."""

    position: int
    anchor: Anchor


class Spared(enum.Enum):
    """What is given no anchors. Templates look into some values, and an anchor there changes what they write."""

    SYSTEM = enum.auto()
    BLANKS = enum.auto()  # answers that are blank
    IDS = enum.auto()  # of calls, where they hold the tool's name
    OBJECTS = enum.auto()  # tools, documents, arguments and results
    NAMES = enum.auto()  # of the tools that are called
    OTHERS = enum.auto()  # all messages but the assistant's
    TAGS = enum.auto()  # around the assistant's reasoning, where they are special tokens
    SPELLED = enum.auto()  # all that could be a special token


class Anchored:
    """A conversation with anchors written into it."""

    def __init__(
        self,
        original: Conversation,
        text: str,
        spared: Collection[Spared],
        openers: re.Pattern[str],
        tags: re.Pattern[str],
    ) -> None:
        """`openers` finds where a special token could begin, and `tags` where the template may cut an answer."""
        # It begins with a digit that it does not repeat, so no two of its occurrences overlap.
        self._prefix = "70918263540"
        while self._prefix in text:
            self._prefix += "1"
        self._spared, self._openers, self._tags = spared, openers, tags
        self.anchors: list[Anchor] = []
        self.could_spare: set[Spared] = set()  # what would make a difference in this conversation
        self._ids: dict[str, str] = {}  # the calls' ids that have an anchor, by the id without it
        self._spelled = self._new(AnchorKind.SPELLED)
        marks = {MARK_START: self._new(AnchorKind.MARK_START), MARK_END: self._new(AnchorKind.MARK_END)}
        self.conversation = Conversation(
            [self._message(message, index) for index, message in enumerate(original.messages)],
            original.trained,
            original.tools and [self._tool(tool, number) for number, tool in enumerate(original.tools)],
            original.documents
            and [self._document(one, number) for number, one in enumerate(original.documents)],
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

    def _new(self, kind: AnchorKind, part: RecordPart | None = None) -> str:
        """Make an anchor, and return its digits."""
        self.anchors.append(Anchor(kind, part))
        return f"{self._prefix}{len(self.anchors) - 1:0{DIGITS}}"

    def _spares(self, what: Spared) -> bool:
        self.could_spare.add(what)
        return what in self._spared

    def _flagged(self, value: Any) -> Any:
        """Return a copy of a JSON value, with an anchor after each character that could begin a special token."""
        if isinstance(value, str):
            if Spared.SPELLED in self._spared:
                return value
            return self._openers.sub(lambda match: match[0] + self._spelled, value)
        if isinstance(value, dict):
            return {self._flagged(key): self._flagged(item) for key, item in value.items()}
        return list(map(self._flagged, value)) if isinstance(value, list) else value

    def _message(self, original: Message, index: int) -> Message:
        role = original["role"]
        message: Message = self._flagged(original | {"content": None} if "content" in original else original)
        if isinstance(message.get("tool_call_id"), str):
            message["tool_call_id"] = self._ids.get(message["tool_call_id"], message["tool_call_id"])
        is_spared = role != "assistant" and self._spares(Spared.OTHERS)
        is_spared |= role in ("system", "developer") and self._spares(Spared.SYSTEM)
        if "content" in original:
            message["content"] = (
                self._flagged(original["content"]) if is_spared else self._content(original, index)
            )
        if is_spared or (len(original) == 2 and "content" in original):
            return message
        anchored: dict[str, str] = {}  # some APIs give the same reasoning under two keys
        for key in REASONING_KEYS:
            if isinstance(text := message.get(key), str):
                anchored[text] = message[key] = anchored.get(text) or self._opened(
                    text, RecordPart(key, index)
                )
        for key in PAYLOAD_KEYS:
            if not is_blank(message.get(key)):
                message[key] = self._within(message[key], RecordPart(key, index))
        for number, call in enumerate(message.get("tool_calls", ())):
            self._anchor_call(call, index, number)
        return message

    def _content(self, message: Message, index: int) -> Any:
        """Return the content with anchors around its words. In an answer, one follows each tag as well."""
        content, before = message["content"], []
        if not isinstance(content, str):
            return self._within(self._flagged(content), RecordPart("content", index))
        if message["role"] == "assistant":
            *pieces, content = self._tags.split(content)
            for number, (text, tag) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
                flagged = self._flagged(tag)
                before.append(self._opened(self._flagged(text), RecordPart(INLINE, index, number)))
                before.append(tag if flagged != tag and self._spares(Spared.TAGS) else flagged)
        content, part = self._flagged(content), RecordPart("content", index)
        if not content.strip():
            is_bare_answer = message["role"] == "assistant" and "tool_calls" not in message
            if not is_bare_answer or self._spares(Spared.BLANKS):
                return "".join([*before, content])
            part = RecordPart(BLANK, index)
        start, end = len(content) - len(content.lstrip()), len(content.rstrip())
        core = self._new(AnchorKind.START, part) + content[start:end] + self._new(AnchorKind.END, part)
        return "".join([*before, content[:start], core, content[max(start, end) :]])

    def _opened(self, text: str, part: RecordPart) -> str:
        """Return the text with an anchor before its first word, if it has one."""
        return _before_first_word(text, self._new(AnchorKind.START, part)) if text.strip() else text

    def _anchor_call(self, call: ToolCall, index: int, number: int) -> None:
        function, name = call["function"], call["function"]["name"]
        if not self._spares(Spared.NAMES):
            function["name"] = self._new(AnchorKind.WITHIN, RecordPart("tool_calls", index, number)) + name
            # A template may write the id in place of the name, which is as good if the id holds it.
            if (
                name
                and isinstance(old := call.get("id"), str)
                and name in old
                and not self._spares(Spared.IDS)
            ):
                call["id"] = self._ids[old] = function["name"].join(old.rsplit(name, 1))
        function["arguments"] = self._within(function["arguments"], RecordPart(ARGUMENTS, index, number))

    def _tool(self, original: Any, number: int) -> Any:
        tool = self._flagged(original)
        schema = schema_of(tool)
        if not isinstance(schema, dict) or not isinstance(schema.get("name"), str):
            return self._within(tool, RecordPart("tools", NO_MESSAGE, number))
        schema["name"] = self._within(schema["name"], RecordPart("tools", NO_MESSAGE, number))
        return tool

    def _document(self, original: dict[str, Any], number: int) -> dict[str, Any]:
        """Return a document with an anchor in its longest value, since a title alone may be all that is written."""
        document: dict[str, Any] = self._flagged(original)
        if key := max(document, key=lambda key: len(str(document[key])), default=None):
            document[key] = self._within(document[key], RecordPart("documents", NO_MESSAGE, number))
        return document

    def _within(self, value: Any, part: RecordPart) -> Any:
        """Return a JSON value with an anchor in its first text or whole number, or else in its first key."""
        if value in ({}, [], "") or self._spares(Spared.OBJECTS):
            return value
        anchor = self._new(AnchorKind.WITHIN, part)
        for in_keys in (False, True):
            if (anchored := _with_anchor(value, anchor, in_keys)) is not None:
                return anchored
        self.anchors.pop()
        return value


def _before_first_word(text: str, anchor: str) -> str:
    rest = text.lstrip()
    return text[: len(text) - len(rest)] + anchor + rest


def _with_anchor(value: Any, anchor: str, in_keys: bool) -> Any:
    """Return a copy of a JSON value with the anchor in the first place that can hold it, or None if there is none."""
    if isinstance(value, str) and value.strip():
        return _before_first_word(value, anchor)
    if type(value) is int and value > 0:
        return int(f"{anchor}{value}")
    if isinstance(value, dict) and value and in_keys:
        return {key + ("" if number else anchor): item for number, (key, item) in enumerate(value.items())}
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if (anchored := _with_anchor(item, anchor, in_keys)) is not None:
            copy = value.copy()
            copy[key] = anchored
            return copy
    return None
