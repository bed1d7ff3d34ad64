"""The functions that read a layout's fields as messages. layouts.py has the table of them.

Each takes a record whose keys are folded, and returns one list of turns, or two for a preference pair.
"""

from typing import Any, NamedTuple

from tok.chat.records.conversation import Message
from tok.chat.records.messages import messages_of
from tok.chat.records.omissions import Omissions
from tok.chat.records.tools import calls_of
from tok.chat.records.transcripts import transcript_in
from tok.chat.records.values import as_list, as_object, is_blank, strings_in
from tok.corpus.fields import listed
from tok.corpus.records import BadRecord, kind_of

ChatRecord = dict[str, Any]
PAIR = ("chosen", "rejected")
QUESTIONS = ("prompt", "instruction", "question", "query", "problem")
ANSWERS = ("completion", "output", "response", "answer", "solution")
BESIDE_QUESTION = ("input", "context", "history")
PROMPTS_OF_PAIR = ("prompt", "question", "conversations", "messages", "instruction", "query", "input")
CHOICES = ("choices", "options")
COMPOSE = "Say what they are with --compose 'prompt={%s}' --compose 'completion={%s}'."


class Turns(NamedTuple):
    """The messages that a layout reads from a record."""

    messages: list[Message]
    prompt: int = 0  # this many come before the answer, and are not trained on


class RecordFields(NamedTuple):
    """One record, as the layouts read it."""

    values: ChatRecord
    omissions: Omissions
    as_written: bool = False  # a prompt's text is never taken for a transcript

    def messages(self, name: str, first: int = 1) -> list[Message]:
        """Return the messages in a field that holds a whole conversation."""
        value = self.values[name]
        return transcript_in(value) or messages_of(value, name, self.omissions, first)

    def said_by(self, role: str, name: str, first: int = 1) -> list[Message]:
        """Return the messages in a field that holds what one side says: as text, as a message or as several."""
        value = self.values[name]
        if type(value) in (int, float):
            value = str(value)
        if isinstance(value, str) and not _spells_messages(value):
            return [{"role": role, "content": value}]
        return messages_of([value] if isinstance(value, dict) else value, name, self.omissions, first)

    def asked(self, name: str) -> list[Message]:
        """Return the history, and then the question in that field with its input and its context."""
        transcript = None if self.as_written else transcript_in(self.values[name])
        if transcript and transcript[-1]["role"] == "assistant" and not transcript[-1]["content"].strip():
            messages = transcript[:-1]
        else:
            messages = self.said_by("user", name)
        more = [self._text(key) for key in ("input", "context") if key != name and key in self.values]
        if any(more):
            at = max((n for n, message in enumerate(messages) if message["role"] == "user"), default=None)
            if at is None:
                raise BadRecord(
                    f"the field {name!r} has no message by the user, to which the context could go"
                )
            question = "\n\n".join(filter(None, [messages[at].get("content"), *more]))
            messages[at] = messages[at] | {"content": question}
        return [*self._history(), *messages] if "history" in self.values else messages

    def _text(self, name: str) -> str:
        value = self.values[name]
        if isinstance(value, list) and value == strings_in(value):
            return "\n\n".join(value)
        if not isinstance(value, str):
            advice = "Make a prompt of its parts with --compose 'prompt=...'."
            raise BadRecord(f"the field {name!r} is {kind_of(value)}, not a string", advice)
        return value

    def _history(self) -> list[Message]:
        history = as_list(self.values["history"], "the field 'history'")
        if all(isinstance(turn, list) and len(turn) == 2 for turn in history):
            sides = ("user", "assistant")
            history = [{"role": sides[n], "content": pair[n]} for pair in history for n in range(2)]
        elif not all(isinstance(turn, dict) for turn in history):
            raise BadRecord("the field 'history' is not a list of pairs of a question and its answer")
        return messages_of(history, "history", self.omissions)


def _spells_messages(text: str) -> bool:
    """Tell whether a text is a list of messages as JSON, which is how a table holds one."""
    if not text.startswith("[{"):
        return False
    try:
        items = as_list(text, "the text")
    except BadRecord:
        return False
    return all(isinstance(item, dict) and {"role", "content"} <= item.keys() for item in items)


def read_listed(name: str, fields: RecordFields) -> list[Turns]:
    return [Turns(fields.messages(name))]


def read_completion(fields: RecordFields) -> list[Turns]:
    prompt = fields.asked("prompt")
    return [Turns(prompt + fields.said_by("assistant", "completion", len(prompt) + 1), len(prompt))]


def read_alpaca(fields: RecordFields) -> list[Turns]:
    return [_answered(fields, "instruction", "output")]


def read_question(fields: RecordFields) -> list[Turns]:
    """Read a question and its answer, under any of their usual names, unless the record has two of either."""
    values = fields.values
    questions = [key for key in QUESTIONS if key in values] or ["input"]
    answers = [key for key in ANSWERS if key in values]
    for names, what in ((questions, "question"), (answers, "answer")):
        if len(names) > 1:
            cause = f"the record's {what} could be any of {listed(names)}"
            raise BadRecord(cause, COMPOSE % (questions[0], answers[0]))
    for key in CHOICES:
        if not is_blank(values.get(key)):
            cause = f"the record has {key!r}, without which its question makes no sense"
            raise BadRecord(cause, COMPOSE % (f"{questions[0]}}}\\n{{{key}", answers[0]))
    return [_answered(fields, questions[0], answers[0])]


def _answered(fields: RecordFields, question: str, answer: str) -> Turns:
    """Return the question and its answer. The answers of a history are trained on, and those in a prompt are not."""
    asked = fields.asked(question)
    prompt = 0 if "history" in fields.values else len(asked)
    return Turns(asked + fields.said_by("assistant", answer, len(asked) + 1), prompt)


def read_calls(fields: RecordFields) -> list[Turns]:
    """Read xLAM's record, whose answers are tool calls."""
    calls = calls_of(fields.values["answers"], "a call in 'answers'")
    if not calls:
        raise BadRecord("the field 'answers' holds no tool call")
    return [Turns([*fields.asked("query"), {"role": "assistant", "tool_calls": calls}])]


def refuse_tree(fields: RecordFields) -> list[Turns]:
    raise BadRecord(
        "the record is a tree of replies, or one message of such a tree, and not one conversation",
        "Choose the paths to train on, and save each as a record with a list of messages.",
    )


def read_openai_pair(fields: RecordFields) -> list[Turns]:
    asked = as_object(fields.values["input"], "the field 'input'")
    prompt = messages_of(asked.get("messages"), "input.messages", fields.omissions)
    answers = [_side(fields, name) for name in ("preferred_output", "non_preferred_output")]
    return [Turns(prompt + answer) for answer in answers]


def read_pair(fields: RecordFields) -> list[Turns]:
    return [_whole_side(fields, name) for name in PAIR]


def _side(fields: RecordFields, name: str) -> list[Message]:
    transcript = None if fields.as_written else transcript_in(fields.values[name])
    messages = transcript or fields.said_by("assistant", name)
    if not messages or messages[-1]["role"] != "assistant":
        raise BadRecord(f"{name!r} does not end with an answer by the assistant")
    return messages


def _whole_side(fields: RecordFields, name: str) -> Turns:
    """Return the whole conversation of one side of a pair. Its field may repeat the prompt, or be only the answer."""
    messages = _side(fields, name)
    key = next((key for key in PROMPTS_OF_PAIR if key in fields.values), None)
    if messages[0]["role"] == "assistant":
        if key is None:
            advice = "Name the field that holds it with --compose 'prompt={FIELD}'."
            raise BadRecord(f"{name!r} holds only an answer, and the record has no 'prompt'", advice)
        return Turns(fields.asked(key) + messages)
    if key == "prompt" and isinstance(fields.values[key], list):
        prompt = fields.messages(key)
        if messages[: len(prompt)] != prompt:
            return Turns(prompt + messages)
    return Turns(messages)
