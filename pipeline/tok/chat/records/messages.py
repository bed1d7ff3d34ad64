"""One message of a record, in the form that chat templates read.

It comes as OpenAI's `role` and `content` or as ShareGPT's `from` and `value`. Keys that are null count as
absent, text parts are joined, and a tool call's arguments become an object.
"""

from typing import Any

import msgspec

from tok.corpus.records import BadRecord, kind_of

Message = dict[str, Any]

ROLES = ("system", "developer", "user", "assistant", "tool", "ipython")
SHAREGPT_ROLES = {
    **{role: role for role in ROLES},
    "human": "user",
    "gpt": "assistant",
    "function_call": "assistant",
    "observation": "tool",
}


def without_nulls(value: dict[str, Any]) -> dict[str, Any]:
    return {key: item for key, item in value.items() if item is not None}


def from_json_text(value: Any, subject: str) -> Any:
    """Return the value, parsed as JSON if it is text. `subject` names it in an error.

    Tables, and the API that many records were saved from, hold nested values as JSON text.
    """
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRecord(f"{subject} is text, but not JSON ({error})") from None


def message_of(value: Any, number: int) -> Message:
    """Return a record's message in the form that templates read. `number` counts from 1, and is for errors."""
    if type(value) is not dict:
        raise BadRecord(f"message {number} is {kind_of(value)}, not an object with a role and content")
    if len(value) == 2 and value.get("role") in ROLES and type(value.get("content")) is str:
        return value  # as most are
    message = without_nulls(value)
    if "role" not in message and "from" in message:
        message = _from_sharegpt(message, number)
    message["role"] = _known_role(message.get("role"), number, ROLES)
    if message.get("weight", 1) not in (0, 1):
        raise BadRecord(f"message {number} has the weight {message['weight']!r}, and not 0 or 1")
    if "content" in message:
        message["content"] = _text_of(message["content"], number)
    if calls := _calls_of(message, number):
        message["tool_calls"] = calls
    else:
        message.pop("tool_calls", None)
        if "content" not in message:
            raise BadRecord(f"message {number} has no content")
    return message


def _known_role(role: object, number: int, known: tuple[str, ...]) -> str:
    if isinstance(role, str) and (folded := role.strip().lower()) in known:
        return folded
    cause = "has no role" if role is None else f"has the unknown role {role!r}"
    raise BadRecord(f"message {number} {cause}; the roles are {', '.join(known)}")


def _from_sharegpt(turn: Message, number: int) -> Message:
    speaker, value = _known_role(turn.pop("from"), number, tuple(SHAREGPT_ROLES)), turn.pop("value", None)
    key = "function_call" if speaker == "function_call" else "content"
    return without_nulls({"role": SHAREGPT_ROLES[speaker], key: value, **turn})


def _text_of(content: Any, number: int) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise BadRecord(f"the content of message {number} is {kind_of(content)}, not text or a list of parts")
    return "".join(_text_of_part(part, number) for part in content)


def _text_of_part(part: Any, number: int) -> str:
    if isinstance(part, str):
        return part
    if not isinstance(part, dict):
        raise BadRecord(f"a part of message {number} is {kind_of(part)}, not text")
    part = without_nulls(part)
    implied_kind = "text" if "text" in part else next(iter(part), "text")  # its first key, such as "image"
    kind = part.get("type", implied_kind)
    if kind not in ("text", "input_text", "output_text"):
        raise BadRecord(f"message {number} has a part of type {kind!r}, and tok reads only text")
    text = part.get("text")
    if not isinstance(text, str):
        raise BadRecord(f"a text part of message {number} has no text")
    return text


def _calls_of(message: Message, number: int) -> list[dict[str, Any]]:
    subject = f"a tool call of message {number}"
    calls = from_json_text(message.get("tool_calls") or message.pop("function_call", None) or [], subject)
    return [_call_of(call, subject) for call in (calls if isinstance(calls, list) else [calls])]


def _call_of(value: Any, subject: str) -> dict[str, Any]:
    """Return a tool call with its name and its arguments under the key "function", as OpenAI nests them."""
    call = from_json_text(value, subject)
    if not isinstance(call, dict):
        raise BadRecord(f"{subject} is {kind_of(call)}, not an object")
    call = without_nulls(call)
    if "function" not in call:
        flat = {key: call.pop(key) for key in ("name", "arguments") if key in call}
        call = {"type": "function", "function": flat, **call}
    function = call["function"]
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadRecord(f"{subject} has no name")
    function = without_nulls(function)
    function["arguments"] = from_json_text(function.get("arguments") or {}, f"`arguments` in {subject}")
    return {**call, "function": function}
