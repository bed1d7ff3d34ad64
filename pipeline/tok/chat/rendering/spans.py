"""The trained spans of one rendered conversation, and the special tokens that are the template's own.

Everything is found by position in that one text; anchors.py says how. A template's `{% generation %}` marks
give the spans. Without marks, a turn starts where the generation prompt would end, and runs through the token
that ends it.
"""

import collections
from typing import NamedTuple

from tok.chat.records.layouts import Conversation
from tok.chat.rendering.anchors import IGNORING_SPELLED, MANNERS, Anchored, AnchorKind, Placed
from tok.chat.rendering.habits import Habits, common_start
from tok.chat.rendering.printer import Printer, Span
from tok.corpus.records import BadRecord

OTHER_TEMPLATE = "Give --chat-template one that writes it, or pass --on-error skip to leave such records out."
ADD_MARKS = "Give --chat-template a copy with {% generation %} marks around what the assistant writes."
PARTS_IN_WORDS = {AnchorKind.CALL: "a tool call", AnchorKind.INLINE_REASONING: "the reasoning"}


class Rendered(NamedTuple):
    """One conversation's text, with the spans that decide its ids and its mask."""

    text: str
    special: list[Span]  # the special tokens that are to be tokens
    trained: list[Span]  # in order, and apart


class AnchoredText:
    """A conversation's text, with the place of each anchor in it."""

    def __init__(self, printer: Printer, habits: Habits, conversation: Conversation, text: str) -> None:
        self._printer, self._habits, self._text = printer, habits, text
        self._messages, self._trained = conversation.messages, conversation.trained
        self._anchored, self._placed = self._anchor(conversation)
        spelled = {p.position - 1 for p in self._placed if p.anchor.kind is AnchorKind.SPELLED}
        self._special = [span for span in printer.special_spans(text) if span[0] not in spelled]
        # A template may repeat something, such as a tool's name above its result. The first is the message's.
        self._first: dict[int, Placed] = {}  # by the anchor's number, in the order of the text
        self._of_message: dict[int, list[Placed]] = collections.defaultdict(list)
        for placed in self._placed:
            if placed.anchor.message >= 0 and placed.anchor.number not in self._first:
                self._first[placed.anchor.number] = placed
                self._of_message[placed.anchor.message].append(placed)
        self._leads: dict[tuple[str, str], str] = {}

    def rendered(self, everything: bool) -> Rendered:
        """Return the text with its spans. With `everything`, all of it is trained on but the messages that are not."""
        self._require_trained_messages()
        if not everything:
            return Rendered(self._text, self._special, self._spans(self._trained))
        left_out = self._spans(tuple(not trained for trained in self._trained))
        edges = [0, *(edge for span in left_out for edge in span), len(self._text)]
        spans = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
        return Rendered(self._text, self._special, spans)

    def _anchor(self, conversation: Conversation) -> tuple[Anchored, list[Placed]]:
        """Return the conversation anchored in the first manner that leaves its text unchanged, and the anchors."""
        printer = self._printer
        for manner in (*MANNERS, IGNORING_SPELLED):
            anchored = Anchored(conversation, self._text, manner, printer.openers)
            read = anchored.read(printer.try_write(anchored.conversation) or "")
            if read is None or read[0] != self._text:
                continue
            if manner.spelled or printer.parse_special:
                return anchored, read[1]
            raise BadRecord(
                "the chat template acts on a special token that a message spells",
                "Pass --parse-special if the messages can be trusted, or --on-error skip to leave such out.",
            )
        raise BadRecord(
            "cannot find the assistant's words in the text, because the chat template cuts or rewrites them",
            OTHER_TEMPLATE,
        )

    def _require_trained_messages(self) -> None:
        """Raise if the text lacks a part of a trained message, since templates drop what they do not know.

        Only reasoning may go, but not that which lies within the content of the last message.
        """
        for anchor in self._anchored.anchors:
            if anchor.message < 0 or anchor.number in self._first or not self._trained[anchor.message]:
                continue
            is_last = anchor.message == len(self._messages) - 1
            is_earlier_reasoning = anchor.kind is AnchorKind.INLINE_REASONING and not is_last
            if anchor.kind is AnchorKind.REASONING or is_earlier_reasoning:
                continue
            part = PARTS_IN_WORDS.get(anchor.kind, "the content")
            raise BadRecord(
                f"the chat template leaves out {part} of message {anchor.message + 1}", OTHER_TEMPLATE
            )

    def _spans(self, wanted: tuple[bool, ...]) -> list[Span]:
        """Return the spans of the wanted messages in order, with those that touch or overlap joined."""
        answers = {index for index, message in enumerate(self._messages) if message["role"] == "assistant"}
        chosen = {index for index, want in enumerate(wanted) if want}
        spans = [self._content(index) for index in chosen - answers]
        if self._printer.has_marks:
            spans += self._marked(chosen & answers, answers)
        else:
            spans += [self._turn(index) for index in sorted(chosen & answers) if self._of_message[index]]
        apart: list[Span] = []
        for start, end in sorted(span for span in spans if span[0] < span[1]):
            if apart and start <= apart[-1][1]:
                apart[-1] = apart[-1][0], max(end, apart[-1][1])
            else:
                apart.append((start, end))
        return apart

    def _content(self, index: int) -> Span:
        """Return the span of a message that is not the assistant's. It is empty if the template drops it."""
        if own := self._of_message[index]:
            return own[0].position, own[-1].position
        has_anchors = any(anchor.message == index for anchor in self._anchored.anchors)
        if self._messages[index].get("content", "").strip() and not has_anchors:
            raise self._lost(index)
        return 0, 0

    def _marked(self, chosen: set[int], answers: set[int]) -> list[Span]:
        """Return the spans that the template's `{% generation %}` marks give the chosen answers."""
        if not chosen:
            return []
        placed = [p for p in self._placed if p.anchor.kind is not AnchorKind.SPELLED]
        spans, start = [], 0
        for at, (position, anchor) in enumerate(placed):
            if anchor.kind is AnchorKind.MARK_START:
                start = at
            elif anchor.kind is AnchorKind.MARK_END:
                owners = answers if chosen == answers else _owners(placed, start, at, answers)
                if owners & chosen and owners - chosen:
                    raise self._lost(min(owners & chosen))
                if owners & chosen:
                    spans.append((placed[start].position, position))
        return spans

    def _turn(self, index: int) -> Span:
        """Return the span of an answer, in a template that has no marks."""
        own = self._of_message[index]
        start, end = self._start(index, own[0]), self._end(index, own[-1])
        others = (p.position for p in self._first.values() if p.anchor.message != index)
        if start > own[-1].position or any(start < position < end for position in others):
            raise self._lost(index)
        return start, end

    def _start(self, index: int, first: Placed) -> int:
        """Return where an answer starts, which is where the generation prompt for it would end."""
        text, habits = self._text, self._habits
        earlier = [
            p for p in self._first.values() if p.anchor.message < index and p.position <= first.position
        ]
        floor = earlier[-1].position if earlier else 0
        lead = self._lead(index, earlier[-1] if earlier else None)
        if lead is not None and text.startswith(lead, floor):
            start = floor + len(lead)
            unprompted = not habits.prompted and text.startswith(habits.header, start)
            return start + len(habits.header) if unprompted else start
        # This turn has less than the generation prompt supplies, or the template moved something.
        if habits.header.strip() and (found := text.rfind(habits.header, floor, first.position)) >= 0:
            return found + len(habits.header)
        if first.anchor.kind is AnchorKind.CALL:
            raise self._lost(index)
        return first.position

    def _lead(self, index: int, since: Placed | None) -> str | None:
        """Return what follows the anchor `since` when the template asks for message `index`.

        After the end of another speaker's message, that is rendered only once for each role and trailing space.
        """
        previous = self._messages[index - 1]
        ends_previous = since is not None and since.anchor[:2] == (AnchorKind.END, index - 1)
        if not ends_previous or previous["role"] == "assistant":
            return self._tail(index, since, prompt=True)
        content = previous["content"]
        key = previous["role"], content[len(content.rstrip()) :]
        if key not in self._leads and (lead := self._tail(index, since, prompt=True)) is not None:
            self._leads[key] = lead
        return self._leads.get(key)

    def _tail(self, count: int, since: Placed | None, prompt: bool) -> str | None:
        """Return what follows the anchor `since` in a rendering of the first `count` messages, if that can be told."""
        whole = self._anchored.conversation
        some = whole._replace(messages=whole.messages[:count])
        written = self._printer.try_write(some, prompt)
        if written is None or (read := self._anchored.read(written)) is None:
            return None
        text, placed = read
        if since is None:
            return text
        return next((text[p.position :] for p in placed if p.anchor == since.anchor), None)

    def _end(self, index: int, last: Placed) -> int:
        """Return where an answer ends, which is after the token that ends its turn."""
        text, position = self._text, last.position
        later = (p for p in self._first.values() if p.anchor.message > index and p.position >= position)
        following = next(later, None)
        limit = following.position if following else len(text)
        special = [(start, end) for start, end in self._special if position <= start < limit]
        next_message = following.anchor.message if following else len(self._messages)
        if last.anchor.kind is AnchorKind.END:
            after = limit - len(text[position:limit].lstrip())
            for closing in self._habits.closings:
                if text.startswith(closing, after):
                    return after + len(closing)
        elif next_message == index + 1:
            for start, end in special:
                if text[start:end] in self._habits.end_tokens:
                    return end
        # Another ending than the usual one: take what the template writes when this message is the last.
        if (tail := self._tail(index + 1, last, prompt=False)) is None:
            raise self._lost(index)
        stop = position + len(common_start(tail, text[position:limit]).rstrip())
        return next((end for start, end in special if end >= stop and not text[stop:start].strip()), stop)

    def _lost(self, index: int) -> BadRecord:
        return BadRecord(f"cannot tell where message {index + 1} starts and ends in the text", ADD_MARKS)


def _owners(placed: list[Placed], start: int, end: int, answers: set[int]) -> set[int]:
    """Return the answers whose words lie between two marks or, if none do, the answer next to the marks."""
    if inside := {p.anchor.message for p in placed[start:end]} & answers:
        return inside
    for side in (reversed(placed[:start]), placed[end:]):
        nearest = next((p.anchor.message for p in side if p.anchor.message >= 0), None)
        if nearest in answers:
            return {nearest}
    return set()
