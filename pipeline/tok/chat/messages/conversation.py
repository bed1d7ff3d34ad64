"""A conversation as a value: what every layout is read into, and what a template renders."""

from typing import Any, NamedTuple

Message = dict[str, Any]

# In the order that `transformers` tries.
TEMPLATE_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
REASONING_KEYS = (*TEMPLATE_REASONING_KEYS, "reasoning_text", "think", "thought", "thoughts", "tool_plan")
# Some templates read calls, results or tools from these keys of a message.
PAYLOAD_KEYS = ("function_calls", "functions", "tools", "tool_responses", "refusal")
RESULT_ROLES = ("tool", "ipython", "environment")


class Conversation(NamedTuple):
    """The messages that a template renders as one document, with all else that the record gives the template."""

    messages: list[Message]
    trained: tuple[bool, ...] = ()  # by message
    tools: list[Any] | None = None
    documents: list[Any] | None = None
    variables: dict[str, Any] | None = None  # the record's own, for the template
    record_bytes: int = 0  # the template's limits are wider for a longer record
