"""The layouts that conversations are saved in, and which of their messages are trained on.

A record gives one conversation or, if it is a preference pair, two that differ in their last answer.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from tok.chat.records.messages import Message, from_json_text, message_of, without_nulls
from tok.corpus.fields import find_path, listed
from tok.corpus.records import BadRecord, kind_of

ChatRecord = dict[str, Any]
PAIR = ("chosen", "rejected")
PROMPTS_OF_PAIR = ("prompt", "question", "conversations", "messages")
ALPACA_OPTIONAL = ("input", "history")
ANY_LAYOUT = ("system", "tools", "chat_template_kwargs")  # the keys that are read whatever the layout
NOTHING_TO_TRAIN_ON = "the conversation has nothing to train on"


class Conversation(NamedTuple):
    """The messages that a template renders as one document, with all else that the record gives the template."""

    messages: list[Message]
    trained: tuple[bool, ...]  # by message
    tools: list[Any] | None = None
    variables: dict[str, Any] | None = None  # the record's own, for the template
    record_bytes: int = 0  # the template's limits are wider for a longer record


class Turns(NamedTuple):
    """The messages that a layout reads from a record."""

    messages: list[Message]
    prompt: int = 0  # this many come before the answer, and are not trained on


def _messages(value: Any, name: str, first: int = 1) -> list[Message]:
    """Return the messages in the value of the field `name`. Errors number them from `first`."""
    value = from_json_text(value, f"the field {name!r}")
    if not isinstance(value, list):
        raise BadRecord(f"the field {name!r} is {kind_of(value)}, not a list of messages")
    return [message_of(item, number) for number, item in enumerate(value, first)]


def _said_by(role: str, record: ChatRecord, name: str, first: int = 1) -> list[Message]:
    """Return the messages in a field that holds what one side says: as text, as a message or as several."""
    value = record[name]
    if isinstance(value, str):
        return [{"role": role, "content": value}]
    return _messages([value] if isinstance(value, dict) else value, name, first)


def _text(record: ChatRecord, name: str) -> str:
    value = record.get(name, "")
    if not isinstance(value, str):
        raise BadRecord(f"the field {name!r} is {kind_of(value)}, not a string")
    return value


def _instruction(record: ChatRecord) -> list[Message]:
    """Return the messages of Alpaca's record that come before its answer: the history, and then the question."""
    history = from_json_text(record.get("history") or [], "the field 'history'")
    if not isinstance(history, list) or any(not isinstance(turn, list) or len(turn) != 2 for turn in history):
        raise BadRecord("the field 'history' is not a list of pairs of a question and its answer")
    turns = [
        {"role": role, "content": text}
        for pair in history
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    question = "\n\n".join(filter(None, (_text(record, "instruction"), _text(record, "input"))))
    return [*_messages(turns, "history"), {"role": "user", "content": question}]


def _completed(record: ChatRecord) -> Turns:
    prompt = _said_by("user", record, "prompt")
    return Turns(prompt + _said_by("assistant", record, "completion", len(prompt) + 1), len(prompt))


def _instructed(record: ChatRecord) -> Turns:
    return Turns(_instruction(record) + _said_by("assistant", record, "output"))


def _listed_in(name: str) -> Callable[[ChatRecord], Turns]:
    return lambda record: Turns(_messages(record[name], name))


@dataclass(frozen=True)
class ChatLayout:
    """One way to save a conversation in a record."""

    name: str
    keys: tuple[str, ...]  # a record with all of these has this layout
    read: Callable[[ChatRecord], Turns]
    optional: tuple[str, ...] = ()  # the other keys that it reads


LAYOUTS = (
    ChatLayout("messages", ("messages",), _listed_in("messages")),
    ChatLayout("ShareGPT's conversations", ("conversations",), _listed_in("conversations")),
    ChatLayout("prompt and completion", ("prompt", "completion"), _completed),
    ChatLayout(
        "Alpaca's instruction, input and output", ("instruction", "output"), _instructed, ALPACA_OPTIONAL
    ),
)


def is_pair(keys: Collection[str]) -> bool:
    return all(key in keys for key in PAIR)


def layout_of(keys: Collection[str]) -> ChatLayout | None:
    """Return the first layout that a record with those keys has, if any."""
    for layout in LAYOUTS:
        if all(map(keys.__contains__, layout.keys)):
            return layout
    return None


@dataclass(frozen=True)
class ChatSelection:
    """Where each record's conversations are, and which of their messages are trained on."""

    train_on: str = "assistant"
    column: str | None = None  # that holds the messages, where the user named one
    pairs: bool = False

    def conversations(self, value: Any, record_bytes: int = 0) -> list[Conversation]:
        """Return the conversation of a parsed record, or the two of a pair. Raise BadRecord if it has none."""
        record = record_of(value)
        tools, variables = _tools(record), _variables(record)
        conversations = []
        for turns in self._turns(record):
            if not turns.messages:
                raise BadRecord("the conversation has no messages")
            turns = _with_system(turns, record)
            trained = self._trained(turns)
            conversations.append(Conversation(turns.messages, trained, tools, variables, record_bytes))
        return conversations

    def names_read(self, keys: Collection[str]) -> tuple[str, ...]:
        """Return the fields that are read from a record with those keys."""
        if self.pairs:
            prompts = [(key,) for key in PROMPTS_OF_PAIR if key in keys]
            return (*ANY_LAYOUT, *PAIR, *next(iter(prompts), ("instruction", *ALPACA_OPTIONAL)))
        if self.column is not None:
            return (*ANY_LAYOUT, self.column)
        layout = layout_of(keys)
        return (*ANY_LAYOUT, *layout.keys, *layout.optional) if layout else ANY_LAYOUT

    def _turns(self, record: ChatRecord) -> list[Turns]:
        if self.pairs:
            return [_answered(record, name) for name in PAIR]
        if self.column is not None:
            return [Turns(_messages(_column(record, self.column), self.column))]
        if (layout := layout_of(record)) is None:
            raise BadRecord(f"the record holds no conversation; its fields are {listed(list(record))}")
        return [layout.read(record)]

    def _trained(self, turns: Turns) -> tuple[bool, ...]:
        """Return, for each message, whether it is trained on."""
        messages = turns.messages
        if self.train_on == "all":
            wanted = [True] * len(messages)
        else:
            wanted = [message["role"] == "assistant" for message in messages]
            first = turns.prompt
            if self.train_on == "last" and any(wanted):
                last_answer = len(wanted) - 1 - wanted[::-1].index(True)
                first = max(first, last_answer)
            wanted[:first] = [False] * first
        if not any(wanted):
            raise BadRecord(f"{NOTHING_TO_TRAIN_ON}: no answer by the assistant")
        trained = [want and m.get("weight", 1) == 1 for want, m in zip(wanted, messages, strict=True)]
        if not any(trained):
            raise BadRecord(f"{NOTHING_TO_TRAIN_ON}: every message that would be has the weight 0")
        return tuple(trained)


def record_of(value: Any) -> ChatRecord:
    """Return a parsed record as an object without nulls. A bare list is taken for its messages."""
    if isinstance(value, dict):
        return without_nulls(value)
    if isinstance(value, list):
        return {"messages": value}
    raise BadRecord(f"the record is {kind_of(value)}, not a conversation")


def _column(record: ChatRecord, name: str) -> Any:
    """Return the value of the field that the user named, which may be a path into nested values."""
    if name in record:
        return record[name]
    if (path := find_path(name, record)) is None:
        raise BadRecord(f"the record has no field {name!r}; its fields are {listed(list(record))}")
    value: Any = record
    for step in path:
        value = value[step]
    return value


def _answered(record: ChatRecord, name: str) -> Turns:
    """Return the whole conversation of one side of a pair. Its field may repeat the prompt, or be only the answer."""
    if name not in record:
        raise BadRecord(f"the record has no field {name!r}, and the others are preference pairs")
    messages = _said_by("assistant", record, name)
    if not messages or messages[-1]["role"] != "assistant":
        raise BadRecord(f"{name!r} does not end with an answer by the assistant")
    if messages[0]["role"] == "assistant":
        return Turns(_prompt_of_pair(record, name) + messages)
    if isinstance(record.get("prompt"), list):
        prompt = _messages(record["prompt"], "prompt")
        if messages[: len(prompt)] != prompt:
            return Turns(prompt + messages)
    return Turns(messages)


def _prompt_of_pair(record: ChatRecord, name: str) -> list[Message]:
    for key in PROMPTS_OF_PAIR:
        if key in record:
            return _said_by("user", record, key)
    if "instruction" in record:
        return _instruction(record)
    raise BadRecord(f"{name!r} holds only an answer, and the record has no 'prompt'")


def _with_system(turns: Turns, record: ChatRecord) -> Turns:
    """Return the turns after the record's `system` field, unless they begin with a system message already."""
    if not record.get("system") or turns.messages[0]["role"] == "system":
        return turns
    return Turns([{"role": "system", "content": _text(record, "system")}, *turns.messages], turns.prompt + 1)


def _tools(record: ChatRecord) -> list[Any] | None:
    if not record.get("tools"):
        return None
    tools = from_json_text(record["tools"], "the field 'tools'")
    if not isinstance(tools, list):
        raise BadRecord(f"the field 'tools' is {kind_of(tools)}, not a list")
    return [from_json_text(tool, "a tool") for tool in tools] or None


def _variables(record: ChatRecord) -> dict[str, Any] | None:
    if not record.get("chat_template_kwargs"):
        return None
    variables = from_json_text(record["chat_template_kwargs"], "the field 'chat_template_kwargs'")
    if not isinstance(variables, dict):
        raise BadRecord(f"the field 'chat_template_kwargs' is {kind_of(variables)}, not an object")
    return without_nulls(variables) or None
