"""Taking out of a conversation what its template would write a second time.

Some data sets, such as Hermes's, were saved half rendered. The system message spells the tools out, and each result
has its tags. A template that adds both would teach a model text that it never sees in use.
"""

import json
import re

from tok.chat.messages.conversation import RESULT_ROLES, Conversation, Message
from tok.chat.messages.tools import schema_of
from tok.chat.writing.printer import Printer

_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]|[^\x00-\x7f]")  # JSON and Python spell these in several ways
_TAGGED = re.compile(r"\s*(<(\w+)>)(.*)</\2>\s*", re.DOTALL)


def without_spelled_tools(conversation: Conversation) -> Conversation:
    """Return the conversation without its tools, if its system message has every word of their schemas."""
    first = conversation.messages[0]
    if not conversation.tools or first["role"] != "system" or "{" not in first.get("content", ""):
        return conversation
    schemas = json.dumps(list(map(schema_of, conversation.tools)), ensure_ascii=False)
    is_spelled = _words(schemas) - {"true", "false", "null"} <= _words(first["content"])
    return conversation._replace(tools=None) if is_spelled else conversation


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_ESCAPE.sub(" ", text)))


def without_doubled_tags(conversation: Conversation, printer: Printer) -> Conversation:
    """Return the conversation without the tags around each result that the template puts in the same tags."""
    tagged = {
        index: found
        for index, message in enumerate(conversation.messages)
        if message["role"] in RESULT_ROLES and (found := _tagged(message))
    }
    text = (printer.try_write(conversation) or "") if tagged else ""
    messages = list(conversation.messages)
    for index, found in tagged.items():
        if re.search(rf"{found[1]}\s*{found[1]}", text):
            messages[index] = messages[index] | {"content": found[3].strip()}
    return conversation._replace(messages=messages)


def _tagged(message: Message) -> re.Match[str] | None:
    content = message.get("content")
    return _TAGGED.fullmatch(content) if isinstance(content, str) and content.rstrip().endswith(">") else None
