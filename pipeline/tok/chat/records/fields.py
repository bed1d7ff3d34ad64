"""Reading one field of a record as messages, which is what every layout is made of."""

from typing import Any, NamedTuple

from tok.chat.messages.conversation import Message
from tok.chat.messages.omissions import Omissions
from tok.chat.messages.reading import messages_of
from tok.chat.messages.transcripts import transcript_in
from tok.chat.messages.values import as_list
from tok.corpus.records import BadRecord, kind_of

ChatRecord = dict[str, Any]  # with folded keys, and no nulls
PAIR = ("chosen", "rejected")
BESIDE_QUESTION = ("input", "context", "history")
NAME_THE_FIELDS = (
    "Name the field of messages with --field, or make a prompt and a completion of other fields with "
    "--compose 'prompt={FIELD}' --compose 'completion={FIELD}'."
)


class Turns(NamedTuple):
    """The messages that a layout reads from a record."""

    messages: list[Message]
    prompt: int = 0  # this many come before the answer, and are not trained on


class RecordFields(NamedTuple):
    """One record, as the layouts read it."""

    values: ChatRecord
    omissions: Omissions
    as_written: bool = False  # a text is never taken for a transcript, or for messages

    def messages(self, name: str, first: int = 1) -> list[Message]:
        """Return the messages in a field that holds a whole conversation."""
        value = self.values[name]
        if transcript := transcript_in(value):
            return transcript
        if isinstance(value, str) and not value.lstrip().startswith("["):
            raise BadRecord(f"the field {name!r} is text, and not a list of messages", NAME_THE_FIELDS)
        return messages_of(value, name, self.omissions, first)

    def said_by(self, role: str, name: str, first: int = 1) -> list[Message]:
        """Return the messages in a field that holds what one side says: as text, as a message or as several."""
        value = self.values[name]
        if type(value) in (int, float):
            value = str(value)
        if isinstance(value, str) and not self._holds_messages(value, role, name):
            return [{"role": role, "content": value}]
        if isinstance(value, bool) or (
            isinstance(value, list) and not all(isinstance(m, dict) for m in value)
        ):
            path = f"{name}.0" if isinstance(value, list) else name
            side = "prompt" if role == "user" else "completion"
            advice = f"Make text of it with --compose '{side}={{{path}}}.', or the like."
            raise BadRecord(f"the field {name!r} is {kind_of(value)}, and neither text nor messages", advice)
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

    def _holds_messages(self, text: str, role: str, name: str) -> bool:
        """Tell whether a text is a list of messages as JSON, which is how a table holds one.

        An answer may itself be a chat in JSON. So it is read as messages only if the assistant's comes first.
        """
        if self.as_written or not text.startswith("[{"):
            return False
        try:
            items = as_list(text, "the text")
        except BadRecord:
            return False
        if not all(isinstance(item, dict) and {"role", "content"} <= item.keys() for item in items):
            return False
        return role == "user" or name in PAIR or items[0]["role"] == "assistant"

    def _text(self, name: str) -> str:
        value = self.values[name]
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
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


def continued(prompt: list[Message], rest: list[Message]) -> list[Message]:
    """Return the prompt and then the rest, which may begin by repeating the prompt or its last messages."""
    overlaps = (
        count for count in range(min(len(prompt), len(rest) - 1), 0, -1) if prompt[-count:] == rest[:count]
    )
    return prompt + rest[next(overlaps, 0) :]
