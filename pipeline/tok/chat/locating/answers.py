"""Where an answer starts and ends in the text, found from its anchors.

It starts where the generation prompt for it would end, and runs through the token that stops it. Both are found by
rendering the conversation up to that answer. If the last answer has no such token, it gets the one that would come next.
"""

import collections
from typing import NamedTuple

from tok.chat.locating.anchors import Anchor, AnchorKind, RecordPart
from tok.chat.locating.habits import NEXT_QUESTION, Habits, common_start
from tok.chat.locating.placing import AnchoredText
from tok.chat.messages.conversation import Message
from tok.chat.writing.printer import Span
from tok.corpus.records import BadRecord

ADD_MARKS = "Give --chat-template a copy with {% generation %} marks around what the assistant writes."
RESULTS = "tool_responses"  # the key under which an answer may hold what its tools gave


class PlacedPart(NamedTuple):
    """The anchor of a part, where the text first has it."""

    position: int
    kind: AnchorKind
    part: RecordPart
    order: int  # among the text's


AnchorRun = list[PlacedPart]  # the anchors of one message, with none of another between them


def cannot_tell(index: int) -> BadRecord:
    return BadRecord(f"cannot tell where message {index + 1} starts and ends in the text", ADD_MARKS)


class TurnFinder:
    """The turns in one conversation's text."""

    def __init__(self, placement: AnchoredText, habits: Habits, special: list[Span]) -> None:
        """`special` has the spans of the template's own special tokens."""
        self._printer, self._anchored, self._habits = placement.printer, placement.anchored, habits
        self._messages = placement.anchored.conversation.messages
        self.text, self.special = placement.text, special
        self._special_starts = {start for start, _ in special}
        # A template may repeat something, such as a tool's name above its result. The first is the message's.
        first: dict[Anchor, PlacedPart] = {}
        for position, anchor in placement.placed:
            if anchor.part is not None and anchor not in first:
                first[anchor] = PlacedPart(position, anchor.kind, anchor.part, len(first))
        self._found = list(first.values())
        self.runs: dict[int, list[AnchorRun]] = collections.defaultdict(list)  # by message
        for found in self._found:
            if found.part.key != RESULTS:
                runs = self.runs[found.part.message]
                if not runs or runs[-1][-1].order + 1 < found.order:
                    runs.append([])
                runs[-1].append(found)
        self._leads: dict[tuple[str, int, str], str | None] = {}
        # The texts that have run from a stop token to the next message's anchor, each with that token's length.
        self._endings: dict[str, int] = {}

    def add_stop(self) -> None:
        """Add to the text the token that would follow the last answer, if the template leaves that answer open."""
        index = len(self._messages) - 1
        if not self._habits.leaves_open or self._habits.trailer or not self.runs[index]:
            return
        last, calls = self.runs[index][-1][-1], self._messages[index].get("tool_calls")
        following: Message = {"role": "user", "content": NEXT_QUESTION}
        if calls:
            name, call_id = calls[0]["function"]["name"], calls[0].get("id", "")
            following |= {"role": "tool", "name": name, "tool_call_id": call_id}
        tail = self._tail([*self._messages, following], last, prompt=False) or ""
        shared = len(common_start(self.text[last.position :], tail))
        if token := self._printer.special.search(tail.partition(NEXT_QUESTION)[0], shared):
            self.text += tail[shared : token.end()]
            self.special.append((len(self.text) - len(token[0]), len(self.text)))

    def spans(self, index: int) -> list[Span]:
        """Return the spans of an answer. It has several if the template puts results between its calls and its text."""
        first, *others = self.runs[index]
        start = self._start(index, first[0])
        if start > first[-1].position:
            raise cannot_tell(index)
        return [(start, self.end(index, first)), *((run[0].position, self.end(index, run)) for run in others)]

    def _start(self, index: int, first: PlacedPart) -> int:
        """Return where an answer starts, which is where the generation prompt for it would end."""
        text, header = self.text, self._habits.header
        earlier = self._found[first.order - 1] if first.order else None
        floor = earlier.position if earlier else 0
        header_at = text.rfind(header, floor, first.position) if header.strip() else -1
        lead = self._lead(index, earlier, has_header=header_at >= 0)
        if lead is not None and text.startswith(lead, floor):
            start = floor + len(lead)
            is_unprompted = text.startswith(header, start, first.position)
            return start + len(header) if is_unprompted else start
        # This turn has less than the generation prompt supplies, or the template moved something.
        if header_at >= 0:
            return header_at + len(header)
        if first.kind is not AnchorKind.WITHIN:
            return first.position
        if lead is None:
            raise cannot_tell(index)
        return floor + len(common_start(lead, text[floor : first.position]))

    def _lead(self, index: int, since: PlacedPart | None, has_header: bool) -> str | None:
        """Return what follows the anchor `since` when the template asks for message `index`.

        After the end of a text, that is rendered once for each role and trailing space. It is rendered again only
        if it does not fit, and there is no header to go by.
        """
        before, role = self._messages[:index], self._messages[index - 1]["role"]
        if since is None or since.kind is not AnchorKind.END or role == "assistant":
            return self._tail(before, since, prompt=True)
        content = self._messages[since.part.message]["content"]
        key = role, index - since.part.message, content[len(content.rstrip()) :]
        lead = self._leads.get(key)
        if lead is None or not (has_header or self.text.startswith(lead, since.position)):
            lead = self._leads[key] = self._tail(before, since, prompt=True)
        return lead

    def _tail(self, messages: list[Message], since: PlacedPart | None, prompt: bool) -> str | None:
        """Return what follows the anchor `since` in a rendering of those messages, if that can be told."""
        written = self._printer.try_write(self._anchored.conversation._replace(messages=messages), prompt)
        if written is None or (read := self._anchored.read(written)) is None:
            return None
        text, placed = read
        if since is None:
            return text
        return next((text[at:] for at, anchor in placed if anchor == (since.kind, since.part)), None)

    def end(self, index: int, run: AnchorRun) -> int:
        """Return where a run of an answer ends: after the token that stops it, and an end token that ends the text."""
        end, eos = self._stop(index, run), self._printer.eos
        if self.special and eos:
            start, after = self.special[-1]
            if start >= end and self.text[end:].strip() == self.text[start:after] == eos:
                return after
        return end

    def _stop(self, index: int, run: AnchorRun) -> int:
        text, habits, last = self.text, self._habits, run[-1]
        following = self._found[last.order + 1] if last.order + 1 < len(self._found) else None
        limit = following.position if following else len(text)
        if last.kind is AnchorKind.END:
            after = limit - len(text[last.position : limit].lstrip())
            for closing in habits.closings:
                if text.startswith(closing, after):
                    return after + len(closing)
        is_followed = following is not None and following.part.message == index + 1
        for ending, length in self._endings.items() if is_followed else ():
            start = limit - len(ending)
            if start >= last.position and text.startswith(ending, start) and start in self._special_starts:
                return start + length
        stop = self._unusual_stop(index, run, limit)
        if is_followed and (token := next((span for span in self.special if span[1] == stop), None)):
            self._endings[text[token[0] : limit]] = stop - token[0]
        return stop

    def _unusual_stop(self, index: int, run: AnchorRun, limit: int) -> int:
        """Return where a run ends, from what the template writes when that run is the last thing said."""
        text, habits, last = self.text, self._habits, run[-1]
        tail = self._tail([*self._messages[:index], self._up_to(index, run)], last, prompt=False)
        if tail is None:
            raise cannot_tell(index)
        shared = common_start(tail.removesuffix(habits.trailer), text[last.position : limit])
        stop = last.position + len(shared.rstrip())
        for start, end in self.special:
            if not last.position <= start < limit or text[stop:start].strip():
                continue
            if text[start:end] in habits.end_tokens or (start >= stop and habits.leaves_open):
                return end
            if start >= stop:
                break
        return stop

    def _up_to(self, index: int, run: AnchorRun) -> Message:
        """Return a message without those of its parts that come after the run."""
        later = {found.part.key for found in self._found[run[-1].order + 1 :] if found.part.message == index}
        later -= {found.part.key for found in run}
        return {key: value for key, value in self._messages[index].items() if key not in later}
