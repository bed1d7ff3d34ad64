"""The functions that read a layout of one conversation. layouts.py has the table of them."""

import re

from tok.chat.messages.tools import calls_of
from tok.chat.messages.values import is_blank
from tok.chat.records.fields import RecordFields, Turns, continued
from tok.corpus.fields import listed
from tok.corpus.records import BadRecord

QUESTIONS = ("prompt", "instruction", "question", "query", "problem")
ANSWERS = ("completion", "output", "response", "solution", "answer")  # the fuller ones first, for the advice
# The fields in which a question has its choices, such as `choices`, `option_1` or `A`.
CHOICES = re.compile(r"choices|options|(op|option_?|choice_?)?[a-e]|(option|choice)_?\d")
COMPOSE = "Say what they are with --compose 'prompt={%s}' --compose 'completion={%s}'."


def read_listed(name: str, fields: RecordFields) -> list[Turns]:
    return [Turns(fields.messages(name))]


def read_completion(fields: RecordFields) -> list[Turns]:
    prompt = fields.asked("prompt")
    return [Turns(continued(prompt, fields.said_by("assistant", "completion", len(prompt) + 1)), len(prompt))]


def read_awaited(fields: RecordFields) -> list[Turns]:
    """Read messages that end with the user's, and the answer to them from a field of its own."""
    messages, name = fields.messages("messages"), next(key for key in ANSWERS if key in fields.values)
    return [Turns(messages + fields.said_by("assistant", name, len(messages) + 1), len(messages))]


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
    if choices := [key for key in filter(CHOICES.fullmatch, values) if not is_blank(values[key])]:
        cause = f"the record has {listed(choices)}, which may be choices that its question needs"
        raise BadRecord(cause, COMPOSE % ("}\\n{".join([questions[0], *choices]), answers[0]))
    return [_answered(fields, questions[0], answers[0])]


def _answered(fields: RecordFields, question: str, answer: str) -> Turns:
    """Return the question and its answer. The answers of a history are trained on, and those in a prompt are not."""
    asked = fields.asked(question)
    prompt = 0 if "history" in fields.values else len(asked)
    return Turns(continued(asked, fields.said_by("assistant", answer, len(asked) + 1)), prompt)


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
