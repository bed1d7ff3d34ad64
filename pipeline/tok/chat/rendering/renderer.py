"""From a conversation to its text, its special tokens and its trained spans.

The text is always the template's own, but for a stop token that it may lack at the end. The spans come from a cached
wrapping where the text fits one, which shortcut.py explains, and otherwise from anchors.
"""

import functools
import json
from collections.abc import Collection
from typing import NamedTuple

from tok.chat.locating.habits import Habits, habits_of
from tok.chat.locating.shortcut import Wrapping, made_up
from tok.chat.locating.spans import Located, locate
from tok.chat.messages.conversation import PAYLOAD_KEYS, REASONING_KEYS, Conversation, Message
from tok.chat.messages.omissions import SKIP_SUCH
from tok.chat.records.selection import NOTHING_TO_TRAIN_ON
from tok.chat.rendering.left_out import write_whole
from tok.chat.templates.template import DEFAULT, WITH_TOOLS, ChatTemplate
from tok.chat.writing.doubling import without_doubled_tags, without_spelled_tools
from tok.chat.writing.forms import TEXT_PARTS
from tok.chat.writing.printer import Printer
from tok.chat.writing.results import with_results_in_order
from tok.corpus.records import BadRecord

MOST_CACHED = 1024  # habits, and wrappings
MOST_WRAPPED_MESSAGES = 200  # a longer conversation's roles are unlikely to come again
UNDOUBLED, REORDERED = "undoubled", "reordered"  # the account's causes
MORE_THAN_CONTENT = frozenset(["tool_calls", *REASONING_KEYS, *PAYLOAD_KEYS])
_SCHEMA = {
    "type": "object",
    "properties": {"qzkey": {"type": "string", "description": "Qzkey"}},
    "required": [],
}
MADE_UP_TOOLS = [
    {"type": "function", "function": {"name": "qztool", "description": "Qztool", "parameters": _SCHEMA}}
]
MADE_UP_DOCUMENTS = [{"title": "Qztitle", "text": "Qztext"}]


class Rendered(NamedTuple):
    """One conversation's text and spans, and how they came about."""

    located: Located
    conversation: Conversation  # as the template took it
    printer: Printer
    changes: frozenset[str]  # the causes under which the account counts it


class _ShortCut(NamedTuple):
    """What holds for every conversation with some sequence of roles, if its text fits the wrapping."""

    wrapping: Wrapping
    printer: Printer
    changes: frozenset[str]
    supplied: str  # the first character that the generation prompt may supply of an answer


class Renderer:
    """A model's compiled templates, with what has been learned of them so far."""

    def __init__(
        self, template: ChatTemplate, everything: bool = False, ignored: Collection[str] = ()
    ) -> None:
        """Compile the templates. With `everything`, their own text is trained on too."""
        self._printers = {name: _ready(Printer(template, name)) for name in template.sources}
        self._everything, self._ignored = everything, ignored
        # These take the record's own variables as JSON.
        self.habits = functools.lru_cache(MOST_CACHED)(self._find_habits)
        self._short_cut = functools.lru_cache(MOST_CACHED)(self._find_short_cut)

    def render(self, conversation: Conversation) -> Rendered:
        variables = json.dumps(conversation.variables) if conversation.variables else "null"
        rendered = self._by_wrapping(conversation, variables) or self._by_anchors(conversation, variables)
        located, printer = rendered.located, rendered.printer
        if not any(start < end for start, end in located.trained):
            cause = "the answers are blank or left out, or lie outside the chat template's marks"
            raise BadRecord(f"{NOTHING_TO_TRAIN_ON}: {cause}", SKIP_SUCH)
        if printer.parse_special:
            return rendered._replace(located=located._replace(special=printer.special_spans(located.text)))
        return rendered

    def _by_anchors(self, given: Conversation, variables: str) -> Rendered:
        conversation = without_spelled_tools(given)
        name = WITH_TOOLS if conversation.tools and WITH_TOOLS in self._printers else DEFAULT
        conversation = without_doubled_tags(conversation, self._printers[name])
        in_order = with_results_in_order(conversation, self._printers[name])
        mended = {UNDOUBLED: conversation != given, REORDERED: in_order is not conversation}
        conversation, placement, changes = write_whole(self._printers[name], in_order, self._ignored)
        habits = self.habits(name, variables, bool(conversation.tools), bool(conversation.documents))
        located = locate(placement, habits, conversation, self._everything)
        return Rendered(located, conversation, placement.printer, changes.union(filter(mended.get, mended)))

    def _by_wrapping(self, conversation: Conversation, variables: str) -> Rendered | None:
        """Return the text with the spans of its wrapping, or None where that short cut does not apply."""
        messages = conversation.messages
        if conversation.tools or conversation.documents or len(messages) > MOST_WRAPPED_MESSAGES:
            return None
        roles = tuple([message["role"] for message in messages if _is_plain(message)])
        short_cut = (
            self._short_cut(roles, conversation.trained, variables) if len(roles) == len(messages) else None
        )
        if short_cut is None:
            return None
        wrapping, printer, changes, supplied = short_cut
        if changes and not all(message["content"].strip() for message in messages):
            return None  # a blank message has nothing to lose
        answers = (message["content"] for message in messages if message["role"] == "assistant")
        if supplied and any(answer.lstrip().startswith(supplied) for answer in answers):
            return None
        try:
            located = wrapping.fit(printer.write(conversation), messages)
        except BadRecord:
            return None
        return located and Rendered(located, conversation, printer, changes)

    def _find_habits(self, name: str, variables: str, has_tools: bool, has_documents: bool) -> Habits:
        tools, documents = MADE_UP_TOOLS if has_tools else None, MADE_UP_DOCUMENTS if has_documents else None
        return habits_of(self._printers[name], Conversation([], (), tools, documents, json.loads(variables)))

    def _find_short_cut(
        self, roles: tuple[str, ...], trained: tuple[bool, ...], variables: str
    ) -> _ShortCut | None:
        conversation = Conversation(made_up(roles), trained, variables=json.loads(variables))
        try:
            located, taken, printer, changes = self._by_anchors(conversation, variables)
            wrapping = Wrapping.of(located, printer.write(taken))
        except BadRecord:
            return None
        if taken != conversation:
            return None
        extra = self.habits(DEFAULT, variables, False, False).extra
        return _ShortCut(wrapping, printer, changes, "" if printer.has_marks else extra.strip()[:1])


def _ready(printer: Printer) -> Printer:
    """Return the printer, set to give every content as parts if the template writes no conversation otherwise."""
    with_parts = printer.with_form((TEXT_PARTS,))
    working = (one for one in (printer, with_parts) if habits_of(one, Conversation([])) != Habits())
    return next(working, printer)


def _is_plain(message: Message) -> bool:
    """Tell whether a message has nothing to write but its text. A tool's result may have tags, so it is never plain."""
    if type(message.get("content")) is not str or message["role"] == "tool":
        return False
    return len(message) == 2 or MORE_THAN_CONTENT.isdisjoint(message)
