"""Writing a conversation through one template.

Messages go in, and the template's text comes out. The variables are those that `transformers` passes, so the text
is that of its `apply_chat_template`.
"""

import re
from typing import Any

from tok.chat.records.layouts import Conversation
from tok.chat.records.messages import Message
from tok.chat.rendering.anchors import REASONING_KEYS, openers_of
from tok.chat.templates.sandbox import RenderedText
from tok.chat.templates.template import ChatTemplate, compiled
from tok.corpus.records import BadRecord

Span = tuple[int, int]  # a start and an end, in characters


class Printer:
    """One compiled template with its variables, ready to write conversations."""

    def __init__(self, template: ChatTemplate, name: str) -> None:
        self._program = compiled(template.sources[name], template.date)
        self._variables = {"tools": None, **template.variables}
        self.has_marks = self._program.has_marks
        self.parse_special = template.parse_special
        self.openers = openers_of(template.special, self._program.constants)
        longest_first = sorted(template.special, key=len, reverse=True)
        self.special = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def write(self, conversation: Conversation, prompt: bool = False) -> RenderedText:
        """Return the conversation's text. `prompt` adds the generation prompt, which asks the model for its answer."""
        variables: dict[str, Any] = self._variables | (conversation.variables or {})
        # A message with two keys has only a role and its content.
        variables["messages"] = [m if len(m) == 2 else _with_aliases(m) for m in conversation.messages]
        variables["add_generation_prompt"] = prompt
        if conversation.tools is not None:
            variables["tools"] = conversation.tools
        return self._program.run(variables, conversation.record_bytes)

    def try_write(self, conversation: Conversation, prompt: bool = False) -> str | None:
        """Return the conversation's text, or None if the template refuses it."""
        try:
            return self.write(conversation, prompt).text
        except BadRecord:
            return None

    def special_spans(self, text: str) -> list[Span]:
        return [match.span() for match in self.special.finditer(text)]


def _with_aliases(message: Message) -> Message:
    """Return the message with its reasoning under both of the names that templates read, as `transformers` does."""
    for key in REASONING_KEYS:
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message
