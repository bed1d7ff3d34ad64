"""The messages of a record, in the form that chat templates read.

One comes as OpenAI's `role` and `content`, ShareGPT's `from` and `value`, or Gemini's `role` and `parts`. Keys that
are null count as absent, text parts are joined, and each tool result among the parts becomes a message of its own.
"""

from typing import Any

from tok.chat.messages.conversation import PAYLOAD_KEYS, REASONING_KEYS, RESULT_ROLES, Message
from tok.chat.messages.omissions import Omissions
from tok.chat.messages.parts import omit_media, read_parts, result_of
from tok.chat.messages.tools import calls_of, split_call_text
from tok.chat.messages.values import from_json_text, is_blank, without_nulls
from tok.corpus.records import BadRecord, kind_of

ROLES = ("system", "developer", "user", "assistant", *RESULT_ROLES)
CALLER = "function_call"  # ShareGPT's speaker for the assistant, when it calls a tool
ROLE_BY_SPEAKER = {
    **{role: role for role in ROLES},
    "human": "user",
    **dict.fromkeys(("gpt", "model", "chatbot", CALLER, "tool_call"), "assistant"),
    **dict.fromkeys(("function", "observation", "function_response", "tool_response"), "tool"),
}


def messages_of(value: Any, name: str, omissions: Omissions, first: int = 1) -> list[Message]:
    """Return the messages in the value of the field `name`. Errors number them from `first`."""
    value = from_json_text(value, f"the field {name!r}")
    if not isinstance(value, list):
        raise BadRecord(f"the field {name!r} is {kind_of(value)}, not a list of messages")
    messages = []
    for number, item in enumerate(value, first):
        if type(item) is not dict:
            raise BadRecord(f"message {number} is {kind_of(item)}, not an object with a role and content")
        if len(item) == 2 and item.get("role") in ROLES and type(item.get("content")) is str:
            messages.append(item)  # as most are
        else:
            messages += _read(without_nulls(item), f"message {number}", omissions)
    return messages


def _read(given: Message, subject: str, omissions: Omissions) -> list[Message]:
    """Return one message of the record as plain ones: any tool results that it holds, and then the rest of it."""
    speaker = _take(given, "role", "from")
    if not isinstance(speaker, str):
        cause = "has no role" if speaker is None else f"has the unknown role {speaker!r:.80}"
        raise BadRecord(f"{subject} {cause}; the roles are {', '.join(ROLES)}")
    role = ROLE_BY_SPEAKER.get(speaker.strip().lower())
    if role is None:
        cause = f"{subject} has the unknown role {speaker!r:.80}; the roles are {', '.join(ROLES)}"
        omissions.omit(speaker, given, cause)
        return []
    omit_media(given, subject, omissions)
    content, calls = _take(given, "content", "value", "parts", "text"), _take_calls(given)
    if speaker.strip().lower() in (CALLER, "tool_call") and calls is None:
        content, calls = split_call_text(content) if isinstance(content, str) else (None, content)
        content = content or None
    message: Message = {"role": role, "content": content, **given}
    message["tool_calls"] = calls_of(calls, f"a tool call of {subject}") or None
    results = _spread_content(message, subject, omissions)
    message = without_nulls(message)
    if any(key in message for key in ("content", "tool_calls", *REASONING_KEYS, *PAYLOAD_KEYS)):
        return [*results, message]
    if not results:
        raise BadRecord(f"{subject} has no content")
    return results


def _take(message: Message, *keys: str) -> Any:
    """Remove the first of those keys that the message has, and return its value."""
    return next((message.pop(key) for key in keys if key in message), None)


def _take_calls(message: Message) -> Any:
    calls = message.pop("tool_calls", None)
    return message.pop(CALLER, None) if is_blank(calls) else calls


def _spread_content(message: Message, subject: str, omissions: Omissions) -> list[Message]:
    """Make the content text, with its reasoning and calls under their own keys. Return the results among it."""
    content = message["content"]
    if content is None or isinstance(content, str):
        return []
    if message["role"] in RESULT_ROLES and not _holds_results(content):
        message["content"] = result_of(content, subject, omissions)
        return []
    if not isinstance(content, list):
        raise BadRecord(f"the content of {subject} is {kind_of(content)}, not text or a list of parts")
    found = read_parts(content, subject, omissions)
    has_only_others = not found.texts and (found.calls or found.results)
    message["content"] = None if has_only_others else "".join(found.texts)
    if found.calls:
        message["tool_calls"] = [*found.calls, *(message["tool_calls"] or ())]
    if found.reasoning:
        reasoning, own = "".join(found.reasoning), message.get("reasoning_content")
        if own and own != reasoning:
            raise BadRecord(
                f"{subject} has one reasoning among its parts, and another under 'reasoning_content'"
            )
        message["reasoning_content"] = reasoning
    return found.results


def _holds_results(content: Any) -> bool:
    """Tell whether a tool's message is Gemini's, whose parts each hold a result."""
    keys = ("functionResponse", "function_response")
    parts = content if isinstance(content, list) else ()
    return any(isinstance(part, dict) and any(map(part.get, keys)) for part in parts)
