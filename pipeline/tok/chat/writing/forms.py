"""The forms in which templates want a conversation.

Templates disagree on how the same thing is given: arguments as an object or as text, content as text or as parts.
A form is a set of rewritings, none of which changes what is said. tok uses the smallest that the template writes whole.
"""

import itertools
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from tok.chat.messages.conversation import (
    REASONING_KEYS,
    RESULT_ROLES,
    TEMPLATE_REASONING_KEYS,
    Conversation,
    Message,
)
from tok.chat.messages.tools import ToolCall, nested_tool

# A key of each part that tok makes, which shows if a template prints the list itself.
PRINTED_PART = "qzprinted_part"
SHORT_ID = 9  # characters, which Mistral's templates insist on


class Rewriting(NamedTuple):
    """One difference between a conversation as tok reads it and as some templates want it."""

    apply: Callable[[Conversation], Conversation]
    subject: str  # what it rewrites; a form has one rewriting of each at most


Form = tuple[Rewriting, ...]


def _of_messages(rewrite: Callable[[Message], Message], subject: str) -> Rewriting:
    return Rewriting(lambda one: one._replace(messages=list(map(rewrite, one.messages))), subject)


def _of_calls(rewrite: Callable[[ToolCall], ToolCall], subject: str) -> Rewriting:
    def with_calls(message: Message) -> Message:
        if "tool_calls" not in message:
            return message
        return message | {"tool_calls": list(map(rewrite, message["tool_calls"]))}

    return _of_messages(with_calls, subject)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _text_arguments(call: ToolCall) -> ToolCall:
    return call | {"function": call["function"] | {"arguments": _as_json(call["function"]["arguments"])}}


def _blank_content(message: Message) -> Message:
    return message if "content" in message else message | {"content": ""}


def _null_content(message: Message) -> Message:
    has_only_calls = "tool_calls" in message and not message.get("content")
    return message | {"content": None} if has_only_calls else message


def _text_result(message: Message) -> Message:
    is_object = message["role"] in RESULT_ROLES and not isinstance(message.get("content", ""), str)
    return message | {"content": _as_json(message["content"])} if is_object else message


def _tool_role(message: Message) -> Message:
    return message | {"role": "tool"} if message["role"] in RESULT_ROLES else message


def _usual_reasoning_key(message: Message) -> Message:
    keys = [key for key in REASONING_KEYS if isinstance(message.get(key), str)]
    if not keys or keys[0] in TEMPLATE_REASONING_KEYS:
        return message
    return message | {"reasoning_content": message[keys[0]]}


def _part(kind: str, text: str) -> dict[str, Any]:
    return {"type": kind, kind: text, PRINTED_PART: None}


def _text_parts(message: Message) -> Message:
    content = message.get("content")
    return message | {"content": [_part("text", content)]} if isinstance(content, str) else message


def _thinking_parts(message: Message) -> Message:
    reasoning = next((message[key] for key in REASONING_KEYS if isinstance(message.get(key), str)), None)
    if not reasoning:
        return message
    text = [_part("text", message["content"])] if message.get("content") else []
    others = {key: value for key, value in message.items() if key not in REASONING_KEYS}
    return others | {"content": [_part("thinking", reasoning), *text]}


def _nested_tools(conversation: Conversation) -> Conversation:
    return conversation._replace(tools=conversation.tools and list(map(nested_tool, conversation.tools)))


def _new_ids(id_of: Callable[[ToolCall, int], str]) -> Rewriting:
    """Return the rewriting that gives each call a new id, and each result that of its call."""

    def apply(conversation: Conversation) -> Conversation:
        messages, numbers = [], itertools.count()
        waiting: list[tuple[Any, str]] = []  # the old and the new id of each call that has no result yet
        for message in conversation.messages:
            if calls := message.get("tool_calls"):
                renamed = [call | {"id": id_of(call, next(numbers))} for call in calls]
                waiting = [(old.get("id"), new["id"]) for old, new in zip(calls, renamed, strict=True)]
                messages.append(message | {"tool_calls": renamed})
            elif message["role"] in RESULT_ROLES and waiting:
                at = next((n for n, (old, _) in enumerate(waiting) if old == message.get("tool_call_id")), 0)
                messages.append(message | {"tool_call_id": waiting.pop(at)[1]})
            else:
                messages.append(message)
        return conversation._replace(messages=messages)

    return Rewriting(apply, IDS)


IDS, PARTS = "ids", "parts"
TEXT_PARTS = _of_messages(_text_parts, PARTS)
REWRITINGS = (  # in the order in which they are tried and applied
    _of_calls(_text_arguments, "arguments"),
    _of_calls(lambda call: {"type": "function"} | call, "type"),
    _of_messages(_blank_content, "no content"),
    _of_messages(_null_content, "no content"),
    _of_messages(_text_result, "results"),
    _of_messages(_tool_role, "role"),
    _of_messages(_usual_reasoning_key, "reasoning"),
    _of_messages(_thinking_parts, PARTS),
    TEXT_PARTS,
    Rewriting(_nested_tools, "tools"),
    _new_ids(lambda call, number: f"call{number:0{SHORT_ID - 4}}"),
    # Kimi's templates write a call's id and not its name, since its models put the name in the id.
    _new_ids(lambda call, number: f"functions.{call['function']['name']}:{number}"),
)


def rewritings_for(conversation: Conversation) -> list[Rewriting]:
    """Return the rewritings that change something in this conversation."""
    return [rewriting for rewriting in REWRITINGS if rewriting.apply(conversation) != conversation]


def larger_forms(form: Form, rewritings: list[Rewriting]) -> list[Form]:
    """Return the forms that have one of those rewritings more."""
    return [
        tuple(sorted((*form, rewriting), key=REWRITINGS.index))
        for rewriting in rewritings
        if not rewrites(form, rewriting.subject)
    ]


def rewrites(form: Form, subject: str) -> bool:
    return any(rewriting.subject == subject for rewriting in form)
