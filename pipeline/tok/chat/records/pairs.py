"""The functions that read a preference pair, as two conversations. layouts.py has the table of them."""

from tok.chat.messages.conversation import Message
from tok.chat.messages.omissions import Omissions
from tok.chat.messages.reading import messages_of
from tok.chat.messages.transcripts import transcript_in
from tok.chat.messages.values import as_object
from tok.chat.records.fields import BESIDE_QUESTION, PAIR, ChatRecord, RecordFields, Turns, continued
from tok.corpus.records import BadRecord

PROMPTS = ("prompt", "question", "conversations", "messages", "instruction", "query", "input")


def read_openai_pair(fields: RecordFields) -> list[Turns]:
    asked = as_object(fields.values["input"], "the field 'input'")
    prompt = messages_of(asked.get("messages"), "input.messages", fields.omissions)
    answers = [_side(fields, name) for name in ("preferred_output", "non_preferred_output")]
    return [Turns(prompt + answer) for answer in answers]


def read_pair(fields: RecordFields) -> list[Turns]:
    return [turns for name in PAIR for turns in read_side(name, fields)]


def read_side(name: str, fields: RecordFields) -> list[Turns]:
    """Read the whole conversation of one side. Its field may repeat the prompt, or be only the answer."""
    messages = _side(fields, name)
    if key := _prompt_for(messages, fields.values):
        return [Turns(continued(fields.asked(key), messages))]
    if messages[0]["role"] == "assistant":
        advice = "Name the field that holds it with --compose 'prompt={FIELD}'."
        raise BadRecord(f"{name!r} holds only an answer, and the record has no 'prompt'", advice)
    return [Turns(messages)]


def prompt_fields(name: str, record: ChatRecord) -> list[str]:
    """Return the fields from which that side's prompt is read. A side that is a whole conversation needs none."""
    try:
        key = _prompt_for(_side(RecordFields(record, Omissions(None)), name), record)
    except BadRecord:
        return []
    return [key, *BESIDE_QUESTION] if key else []


def first_difference(chosen: list[Message], rejected: list[Message]) -> int | None:
    """Return the index of the first message in which the sides differ, if both have an answer there."""
    for index, (one, other) in enumerate(zip(chosen, rejected, strict=False)):
        if one != other:
            return index if one["role"] == other["role"] == "assistant" else None
    return None


def _side(fields: RecordFields, name: str) -> list[Message]:
    transcript = None if fields.as_written else transcript_in(fields.values[name])
    messages = transcript or fields.said_by("assistant", name)
    if not messages or messages[-1]["role"] != "assistant":
        raise BadRecord(f"{name!r} does not end with an answer by the assistant")
    return messages


def _prompt_for(side: list[Message], record: ChatRecord) -> str | None:
    """Return the field whose messages go before that side's, if any do."""
    if side[0]["role"] == "assistant":
        return next((key for key in PROMPTS if key in record), None)
    return "prompt" if isinstance(record.get("prompt"), list) else None
