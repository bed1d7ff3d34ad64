"""A message's content as a list of parts, which Anthropic, Bedrock and Gemini call blocks.

The parts go in, and are sorted into text, reasoning, tool calls and tool results. Any other kind, such as an image,
cannot reach the text.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from tok.chat.messages.conversation import Message
from tok.chat.messages.flags import FLAGS, speaks_of_training, truth_of
from tok.chat.messages.omissions import Omissions
from tok.chat.messages.tools import ToolCall, call_of
from tok.chat.messages.values import as_object, is_blank, without_nulls
from tok.corpus.records import BadRecord, kind_of

# What each kind of part is. A part names its kind under "type", or else has it as a key.
KINDS = {
    **dict.fromkeys(("text", "input_text", "output_text"), "text"),
    **dict.fromkeys(("thinking", "reasoning", "reasoningContent"), "reasoning"),
    **dict.fromkeys(("tool_use", "tool_call", "toolUse", "functionCall", "function_call"), "call"),
    **dict.fromkeys(("tool_result", "toolResult", "functionResponse", "function_response"), "result"),
    "cachePoint": "nothing",
}
ID_KEYS = ("id", "toolUseId", "tool_use_id")
_MEDIA = re.compile(
    r"(image|img|photo|picture|video|audio)s?_?(url|uri|path|file|name|id|bytes|data|base64|\d+)?s?",
    re.IGNORECASE,
)


@dataclass
class SortedParts:
    """What one message's parts hold."""

    texts: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[Message] = field(default_factory=list)


def omit_media(holder: dict[str, Any], subject: str, omissions: Omissions) -> None:
    """Account for each key of a record or a message that names an image, a video or a sound."""
    for key in filter(names_media, holder):
        if not is_blank(holder[key]):
            omissions.omit(key, holder[key], f"{subject} names media under {key!r}, and tok reads only text")


def names_media(key: str) -> bool:
    return bool(_MEDIA.fullmatch(key))


def read_parts(parts: list[Any], subject: str, omissions: Omissions) -> SortedParts:
    """Return what the parts hold. `subject` names their message in an error."""
    content = SortedParts()
    for given in parts:
        if isinstance(given, str):
            content.texts.append(given)
            continue
        if not isinstance(given, dict):
            raise BadRecord(f"a part of {subject} is {kind_of(given)}, not text")
        part = without_nulls(given)
        _omit_flags(part, subject, omissions)
        name = _name_of(part)
        body = part[name] if isinstance(part.get(name), dict) else part
        match KINDS.get(name):
            case "text":
                omit_media(part, f"a part of {subject}", omissions)
                texts = content.reasoning if part.get("thought") is True else content.texts
                texts.append(_text_in(part, ("text", "value", "content"), subject, omissions))
            case "reasoning":
                body = body.get("reasoningText") or body
                keys = ("thinking", "reasoning", "text", "value")
                content.reasoning.append(_text_in(body, keys, subject, omissions))
            case "call":
                content.calls.append(_call_in(body, subject))
            case "result":
                content.results.append(_result_in(body, subject, omissions))
            case None:
                omissions.omit(name, part, f"{subject} has a part of type {name!r}, and tok reads only text")
    return content


def text_of(content: Any, subject: str, omissions: Omissions) -> str:
    """Return content that may hold nothing but text, such as a system prompt."""
    if isinstance(content, str):
        return content
    if isinstance(content, dict):
        content = content.get("parts", [content])
    if not isinstance(content, list):
        raise BadRecord(f"{subject} is {kind_of(content)}, not text")
    found = read_parts(content, subject, omissions)
    if found.reasoning or found.calls or found.results:
        raise BadRecord(f"{subject} has a part that is not text")
    return "".join(found.texts)


def result_of(content: Any, subject: str, omissions: Omissions) -> Any:
    """Return what a tool gave: the text of its parts, or else the JSON value as it is."""
    if not isinstance(content, list) or not any(map(_is_part, content)):
        return content
    if len(content) == 1 and "json" in content[0]:  # Bedrock's
        return content[0]["json"]
    if any(isinstance(part, dict) and "json" in part for part in content):
        return [result_of([part], subject, omissions) for part in content]
    return text_of(content, subject, omissions)


def _is_part(value: Any) -> bool:
    """Tell a part from an object of the tool's own, which may have a "type" or a "text" too."""
    if not isinstance(value, dict):
        return False
    part = without_nulls(value)
    if (name := part.get("type")) is None:
        return len(part) == 1 and next(iter(part)) in ("text", "json", "image", "video", "document")
    return isinstance(name, str) and (KINDS.get(name) == "text" or names_media(name.removeprefix("input_")))


def _name_of(part: dict[str, Any]) -> str:
    if "type" in part:
        return str(part["type"])
    return next((key for key in part if key in KINDS), next(iter(part), "text"))


def _omit_flags(part: dict[str, Any], subject: str, omissions: Omissions) -> None:
    for key in filter(speaks_of_training, part):
        is_trained_anyway = key in FLAGS and truth_of(part[key]) is (not FLAGS[key])
        if not is_trained_anyway:
            cause = f"a part of {subject} has the key {key!r}, and tok trains on whole messages or not at all"
            omissions.omit(key, part[key], cause)


def _text_in(part: Any, keys: tuple[str, ...], subject: str, omissions: Omissions) -> str:
    for key in keys if isinstance(part, dict) else ():
        if isinstance(part.get(key), str | list):
            return text_of(part[key], subject, omissions)
    raise BadRecord(f"a part of {subject} has no text")


def _id_in(body: dict[str, Any], key: str) -> dict[str, Any]:
    return next(({key: body[own]} for own in ID_KEYS if body.get(own) is not None), {})


def _call_in(body: dict[str, Any], subject: str) -> ToolCall:
    call = {key: item for key, item in body.items() if key not in ("type", "cache_control", *ID_KEYS)}
    return _id_in(body, "id") | call_of(call, f"a tool call of {subject}")


def _result_in(given: dict[str, Any], subject: str, omissions: Omissions) -> Message:
    body = as_object(given, f"a result in {subject}")
    content = result_of(body.get("content", body.get("response", "")), subject, omissions)
    name = {"name": body["name"]} if "name" in body else {}
    failed = {"is_error": True} if body.get("is_error") or body.get("status") == "error" else {}
    return {"role": "tool", "content": content, **name, **failed, **_id_in(body, "tool_call_id")}
