"""Writing a conversation through one template.

Messages go in, and the template's text comes out. The variables are those that `transformers` passes, so the text
is that of its `apply_chat_template`.
"""

import copy
import re
from collections.abc import Iterable
from typing import Any

from tok.chat.messages.conversation import TEMPLATE_REASONING_KEYS, Conversation, Message
from tok.chat.templates.sandbox import OTHER_TEMPLATE, RenderedText, TemplateRefusal
from tok.chat.templates.template import ChatTemplate, compiled
from tok.chat.writing.forms import PRINTED_PART, Form
from tok.corpus.records import BadRecord

Span = tuple[int, int]  # a start and an end, in characters


class Printer:
    """One compiled template with its variables, ready to write conversations in one form."""

    def __init__(self, template: ChatTemplate, name: str) -> None:
        self._program = compiled(template.sources[name], template.date)
        self._variables = {"tools": None, **template.variables}
        self.form: Form = ()
        self.eos: str | None = template.variables.get("eos_token")
        self.has_marks = self._program.has_marks
        self.parse_special = template.parse_special
        self.openers = _openers_of(template.special, self._program.constants)
        longest_first = sorted(template.special, key=len, reverse=True)
        self.special = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def with_form(self, form: Form) -> "Printer":
        printer = copy.copy(self)
        printer.form = form
        return printer

    def write(self, conversation: Conversation, prompt: bool = False) -> RenderedText:
        """Return the conversation's text. `prompt` adds the generation prompt, which asks the model for its answer."""
        written = self._program.run(self._variables_for(conversation, prompt), conversation.record_bytes)
        if self.form and PRINTED_PART in written.text:
            raise TemplateRefusal("the chat template cannot write a list of parts", OTHER_TEMPLATE)
        return written

    def try_write(self, conversation: Conversation, prompt: bool = False) -> str | None:
        """Return the conversation's text, or None if the template refuses it."""
        try:
            return self.write(conversation, prompt).text
        except BadRecord:
            return None

    def keys_read(self, conversation: Conversation) -> list[set[str]]:
        """Return, for each message, the keys that the template looks up in it."""
        variables = self._variables_for(conversation, prompt=False)
        messages = variables["messages"] = list(map(_Watched, variables["messages"]))
        self._program.run(variables, conversation.record_bytes)
        return [message._read for message in messages]

    def special_spans(self, text: str) -> list[Span]:
        return [match.span() for match in self.special.finditer(text)]

    def _variables_for(self, conversation: Conversation, prompt: bool) -> dict[str, Any]:
        for rewriting in self.form:
            conversation = rewriting.apply(conversation)
        variables: dict[str, Any] = self._variables | (conversation.variables or {})
        variables["messages"] = [_with_aliases(message) for message in conversation.messages]
        variables["add_generation_prompt"] = prompt
        if conversation.tools is not None:
            variables["tools"] = conversation.tools
        if conversation.documents is not None:
            variables["documents"] = conversation.documents
        return variables


class _Watched(dict[str, Any]):
    """A message that notes the keys that are looked up in it."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self._read: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self._read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._read.add(key)
        return super().get(key, default)

    def items(self) -> Any:
        self._read.update(self)
        return super().items()


def _with_aliases(message: Message) -> Message:
    """Return the message with its reasoning under both of the names that templates read, as `transformers` does."""
    if len(message) == 2 and "content" in message:
        return message
    for key in TEMPLATE_REASONING_KEYS:
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message


def _openers_of(special: Iterable[str], constants: Iterable[str]) -> re.Pattern[str]:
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
