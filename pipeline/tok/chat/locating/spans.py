"""The trained spans of one rendered conversation, and the special tokens that are the template's own.

Everything is found by position in that one text. A template's `{% generation %}` marks give the spans, and
without marks answers.py does. Either way, an answer's span takes in the token that stops it.
"""

import contextlib
from typing import NamedTuple

from tok.chat.locating.anchors import AnchorKind, Placed
from tok.chat.locating.answers import TurnFinder, cannot_tell
from tok.chat.locating.habits import Habits
from tok.chat.locating.placing import AnchoredText
from tok.chat.messages.conversation import Conversation
from tok.chat.writing.printer import Span
from tok.corpus.records import BadRecord


class Located(NamedTuple):
    """One conversation's text, with the spans that decide its ids and its mask."""

    text: str
    special: list[Span]  # the special tokens that are to be tokens
    trained: list[Span]  # in order, and apart


def locate(placement: AnchoredText, habits: Habits, conversation: Conversation, everything: bool) -> Located:
    """Return the text with its spans. With `everything`, all of it is trained on but the messages that are not."""
    spelled = {at - 1 for at, anchor in placement.placed if anchor.kind is AnchorKind.SPELLED}
    special = [span for span in placement.printer.special_spans(placement.text) if span[0] not in spelled]
    turns = TurnFinder(placement, habits, special)
    if conversation.trained[-1] and conversation.messages[-1]["role"] == "assistant":
        turns.add_stop()
    chosen = {index for index, trained in enumerate(conversation.trained) if trained != everything}
    spans = _joined(_spans_of(chosen, placement, turns, conversation))
    if everything:
        edges = [0, *(edge for span in spans for edge in span), len(turns.text)]
        spans = _joined(list(zip(edges[::2], edges[1::2], strict=True)))
    return Located(turns.text, turns.special, spans)


def _spans_of(
    chosen: set[int], placement: AnchoredText, turns: TurnFinder, conversation: Conversation
) -> list[Span]:
    """Return the spans of the chosen messages. One that the template left out has none."""
    answers = {index for index, message in enumerate(conversation.messages) if message["role"] == "assistant"}
    left_out = {part.message for part in placement.missing}
    spans = []
    for index in chosen - answers:
        if runs := turns.runs[index]:
            spans.append((runs[0][0].position, runs[-1][-1].position))
        elif index not in left_out and str(conversation.messages[index].get("content", "")).strip():
            raise cannot_tell(index)
    if not placement.printer.has_marks:
        return spans + [
            span for index in chosen & answers if turns.runs[index] for span in turns.spans(index)
        ]
    written = {index for index in chosen & answers if turns.runs[index] or index not in left_out}
    return spans + [_with_stop(span, turns, written) for span in _marked(placement.placed, written, answers)]


def _joined(spans: list[Span]) -> list[Span]:
    """Return the spans that are not empty in order, with those that touch or overlap joined."""
    apart: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        else:
            apart.append((start, end))
    return apart


def _with_stop(span: Span, turns: TurnFinder, answers: set[int]) -> Span:
    """Return a marked span, drawn out to the token that stops the answer in it if the marks end before that."""
    start, end = span
    for index in answers:
        for run in turns.runs[index]:
            if start <= run[-1].position <= span[1]:
                with contextlib.suppress(BadRecord):  # the marks are then all that is known
                    end = max(end, turns.end(index, run))
    return start, end


def _marked(all_placed: list[Placed], chosen: set[int], answers: set[int]) -> list[Span]:
    """Return the spans that the template's `{% generation %}` marks give the chosen answers."""
    if not chosen:
        return []
    placed = [one for one in all_placed if one.anchor.kind is not AnchorKind.SPELLED]
    spans, start = [], 0
    for at, (position, anchor) in enumerate(placed):
        if anchor.kind is AnchorKind.MARK_START:
            start = at
        elif anchor.kind is AnchorKind.MARK_END:
            owners = answers if chosen == answers else _owners(placed, start, at, answers)
            if owners & chosen and owners - chosen:
                raise cannot_tell(min(owners & chosen))
            if owners & chosen:
                spans.append((placed[start].position, position))
    return spans


def _owners(placed: list[Placed], start: int, end: int, answers: set[int]) -> set[int]:
    """Return the answers whose words lie between two marks or, if none do, the answer next to the marks."""
    if inside := {one.anchor.part.message for one in placed[start:end] if one.anchor.part} & answers:
        return inside
    for side in (reversed(placed[:start]), placed[end:]):
        nearest = next((one.anchor.part.message for one in side if one.anchor.part), None)
        if nearest in answers:
            return {nearest}
    return set()
