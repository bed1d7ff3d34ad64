"""From a conversation to its text, its special tokens and its trained spans.

The text is always the template's own. The spans come from a cached wrapping where the text fits one, which
shortcut.py explains, and otherwise from anchors.
"""

import contextlib
import functools
import json
from typing import Any

from tok.chat.records.layouts import Conversation
from tok.chat.records.messages import Message
from tok.chat.rendering.habits import Habits, habits_of
from tok.chat.rendering.printer import Printer
from tok.chat.rendering.shortcut import Wrapping, made_up
from tok.chat.rendering.spans import ADD_MARKS, AnchoredText, Rendered
from tok.chat.templates.sandbox import RenderedText
from tok.chat.templates.template import DEFAULT, WITH_TOOLS, ChatTemplate
from tok.corpus.records import BadRecord

MOST_CACHED = 1024  # habits, and wrappings
MOST_WRAPPED_MESSAGES = 200  # a longer conversation's roles are unlikely to come again


class Renderer:
    """A model's compiled templates, with what has been learned of them so far."""

    def __init__(self, template: ChatTemplate, everything: bool = False) -> None:
        """Compile the templates. With `everything`, their own text is trained on too."""
        self._printers = {name: Printer(template, name) for name in template.sources}
        self._eos = template.variables.get("eos_token")
        self._everything = everything
        # By a template's name, and the record's own variables as JSON.
        self.habits = functools.lru_cache(MOST_CACHED)(self._find_habits)
        self._wrapping = functools.lru_cache(MOST_CACHED)(self._find_wrapping)

    def render(self, conversation: Conversation) -> Rendered:
        name = WITH_TOOLS if conversation.tools and WITH_TOOLS in self._printers else DEFAULT
        printer = self._printers[name]
        variables = json.dumps(conversation.variables) if conversation.variables else "null"
        conversation, written = _write(printer, conversation)
        text, rendered = written.text, self._by_wrapping(conversation, variables, written)
        if rendered is None:
            located = AnchoredText(printer, self.habits(name, variables), conversation, text)
            rendered = located.rendered(self._everything)
        if not any(start < end for start, end in rendered.trained):
            raise BadRecord("the chat template writes nothing to train on", ADD_MARKS)
        return rendered._replace(special=printer.special_spans(text)) if printer.parse_special else rendered

    def _by_wrapping(
        self, conversation: Conversation, variables: str, written: RenderedText
    ) -> Rendered | None:
        """Return the text with the spans of its wrapping, or None where that short cut does not apply."""
        messages = conversation.messages
        if conversation.tools or len(messages) > MOST_WRAPPED_MESSAGES:
            return None
        roles = tuple([message["role"] for message in messages if "tool_calls" not in message])
        has_calls = len(roles) < len(messages)
        wrapping = None if has_calls else self._wrapping(roles, conversation.trained, variables)
        if wrapping is None:
            return None
        # The generation prompt may supply the start of an answer, which is then not trained on.
        extra = self.habits(DEFAULT, variables).extra.strip()[:1]
        if extra and not self._printers[DEFAULT].has_marks:
            answers = (message["content"] for message in messages if message["role"] == "assistant")
            if any(answer.lstrip().startswith(extra) for answer in answers):
                return None
        return wrapping.fit(written, messages)

    def _find_habits(self, name: str, variables: str) -> Habits:
        return habits_of(self._printers[name], self._eos, json.loads(variables))

    def _find_wrapping(
        self, roles: tuple[str, ...], trained: tuple[bool, ...], variables: str
    ) -> Wrapping | None:
        printer = self._printers[DEFAULT]
        conversation = Conversation(made_up(roles), trained, None, json.loads(variables))
        try:
            text, marks = printer.write(conversation)
            located = AnchoredText(printer, self.habits(DEFAULT, variables), conversation, text)
            return Wrapping.of(located.rendered(self._everything), marks)
        except BadRecord:
            return None


def _write(printer: Printer, conversation: Conversation) -> tuple[Conversation, RenderedText]:
    """Return the conversation as the template took it, and its text.

    Some templates take a tool call's arguments only as JSON text. If that fails too, the first error is raised.
    """
    try:
        return conversation, printer.write(conversation)
    except BadRecord:
        other = conversation._replace(messages=list(map(_with_text_arguments, conversation.messages)))
        if other != conversation:
            with contextlib.suppress(BadRecord):
                return other, printer.write(other)
        raise


def _with_text_arguments(message: Message) -> Message:
    def rewritten(call: dict[str, Any]) -> dict[str, Any]:
        arguments = json.dumps(call["function"]["arguments"], ensure_ascii=False)
        return call | {"function": call["function"] | {"arguments": arguments}}

    if "tool_calls" not in message:
        return message
    return message | {"tool_calls": list(map(rewritten, message["tool_calls"]))}
