"""From a parsed record to its conversations, with the messages that are trained on.

A record gives one conversation or, if it is a preference pair, two that differ in their last answer. The layout
reads the messages. The system prompt, the tools and the documents are read here, since any layout may have them.
"""

import contextlib
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

from tok.chat.messages.conversation import Conversation
from tok.chat.messages.flags import is_flagged_out
from tok.chat.messages.omissions import SKIP_SUCH, Omissions
from tok.chat.messages.parts import names_media, omit_media, text_of
from tok.chat.messages.tools import tools_of
from tok.chat.messages.values import as_list, as_object, is_blank
from tok.chat.records.fields import NAME_THE_FIELDS, ChatRecord, RecordFields, Turns
from tok.chat.records.labels import MARKING_FIELDS, check_marks
from tok.chat.records.layouts import ChatLayout, layout_of, layout_of_column, record_of
from tok.chat.records.pairs import first_difference
from tok.corpus.fields import find_path, follow, listed
from tok.corpus.records import BadRecord

SYSTEM_KEYS = ("system", "system_prompt", "system_message", "systeminstruction", "system_instruction")
VARIABLES = "chat_template_kwargs"
ANY_LAYOUT = frozenset([*SYSTEM_KEYS, "tools", "functions", "toolconfig", "documents", VARIABLES])
NOTHING_TO_TRAIN_ON = "the conversation has nothing to train on"


class ReadRecord(NamedTuple):
    """What one record holds."""

    conversations: list[Conversation]
    layout: ChatLayout
    omitted: list[tuple[str, Any]]  # the parts that no conversation holds, each with its name
    prompt: int  # this many of the first conversation's messages come before its answer


@dataclass(frozen=True)
class ChatSelection:
    """Where each record's conversations are, and which of their messages are trained on."""

    train_on: str = "assistant"
    column: str | None = None  # that holds the messages, where the user named one
    pairs: bool = False
    ignore: frozenset[str] = frozenset()  # the folded names of the keys and roles that may go
    composed: frozenset[str] = frozenset()  # the folded names of the fields that --compose makes
    keeps_label: bool = False
    plain_end: str | None = None  # under the plain template, its end token

    def for_training(self, value: Any, record_bytes: int = 0) -> ReadRecord:
        """Return what a parsed record holds. Raise BadRecord if that is no conversation, or would teach wrongly."""
        record, omissions = record_of(value), Omissions(self.ignore)
        layout, by_side = self._turns(record, omissions)
        if not self.pairs and not MARKING_FIELDS.isdisjoint(record):
            check_marks(record, omissions, self.keeps_label)
        if self.plain_end:
            by_side = [_without_end(turns, self.plain_end) for turns in by_side]
        given = _given_to_template(record, layout)
        differ_at = first_difference(by_side[0].messages, by_side[1].messages) if self.pairs else None
        conversations = [
            Conversation(turns.messages, self._trained(turns, omissions, differ_at), *given, record_bytes)
            for turns in by_side
        ]
        return ReadRecord(conversations, layout, omissions.gone, by_side[0].prompt)

    def for_comparing(self, value: Any) -> ReadRecord:
        """Return what a parsed record holds, whether or not it could be trained on. Any part of it may be omitted."""
        record, omissions = record_of(value), Omissions(None)
        layout, by_side = self._turns(record, omissions)
        given = _given_to_template(record, layout)
        conversations = [Conversation(turns.messages, (), *given) for turns in by_side]
        return ReadRecord(conversations, layout, omissions.gone, by_side[0].prompt)

    def _turns(self, record: ChatRecord, omissions: Omissions) -> tuple[ChatLayout, list[Turns]]:
        if self.column is not None:
            layout = layout_of_column(self.column)
            values = record | {self.column: _column(record, self.column)}
        elif found := layout_of(record, self.pairs, self.composed):
            layout, values = found, record
        else:
            what = "preference pair, as the others do" if self.pairs else "conversation"
            raise BadRecord(
                f"the record holds no {what}; its fields are {listed(list(record))}", NAME_THE_FIELDS
            )
        by_side = layout.read(RecordFields(values, omissions, as_written=self.plain_end is not None))
        if not all(turns.messages for turns in by_side):
            raise BadRecord("the conversation has no messages")
        if _may_name_media(tuple(record)):
            omit_media(record, "the record", omissions)
        if not ANY_LAYOUT.isdisjoint(record):
            by_side = [_with_system(turns, record, omissions) for turns in by_side]
        return layout, by_side

    def _trained(self, turns: Turns, omissions: Omissions, differ_at: int | None) -> tuple[bool, ...]:
        """Return, for each message, whether it is trained on. In a pair, all from `differ_at` on is the last answer."""
        messages = turns.messages
        if self.train_on == "all":
            wanted = [True] * len(messages)
        else:
            wanted = [message["role"] == "assistant" for message in messages]
            first = turns.prompt
            if self.train_on == "last" and any(wanted):
                last_answer = len(wanted) - 1 - wanted[::-1].index(True)
                first = max(first, last_answer if differ_at is None else min(last_answer, differ_at))
            wanted[:first] = [False] * first
        if not any(wanted):
            raise BadRecord(f"{NOTHING_TO_TRAIN_ON}: no answer by the assistant", SKIP_SUCH)
        for index, message in enumerate(messages):
            if len(message) > 2 and is_flagged_out(message, index + 1, omissions):
                wanted[index] = False
        if not any(wanted):
            raise BadRecord(f"{NOTHING_TO_TRAIN_ON}: its flags leave every answer out of the loss", SKIP_SUCH)
        return tuple(wanted)


@functools.lru_cache(maxsize=256)
def _may_name_media(keys: tuple[str, ...]) -> bool:
    return any(map(names_media, keys))


def _column(record: ChatRecord, name: str) -> Any:
    """Return the value of the field that the user named, which may be a path into nested values."""
    if name in record:
        return record[name]
    if (path := find_path(name, record)) is None:
        raise BadRecord(f"the record has no field {name!r}; its fields are {listed(list(record))}")
    return follow(record, path)


def _without_end(turns: Turns, end_token: str) -> Turns:
    """Return the turns without an end token that the completion spells itself, since the template adds the real one."""
    *before, last = turns.messages
    if not isinstance(last.get("content"), str):
        return turns
    return turns._replace(messages=[*before, last | {"content": last["content"].removesuffix(end_token)}])


def _with_system(turns: Turns, record: ChatRecord, omissions: Omissions) -> Turns:
    """Return the turns after the record's system prompt, unless they begin with it already."""
    for key in SYSTEM_KEYS:
        if is_blank(record.get(key)):
            continue
        text, first = text_of(_parts_in(record[key]), f"the field {key!r}", omissions), turns.messages[0]
        if first["role"] != "system":
            turns = Turns([{"role": "system", "content": text}, *turns.messages], turns.prompt + 1)
        elif text.strip() not in first.get("content", ""):
            omissions.omit(key, text, f"the record has a system message, and another in the field {key!r}")
    return turns


def _parts_in(value: Any) -> Any:
    """Return the parts of a system prompt if a table holds them as JSON text, or else the value as it is."""
    if isinstance(value, str) and value.startswith(("[{", "{")):
        with contextlib.suppress(BadRecord):
            parts = as_list(value, "the system prompt")
            if parts and all(isinstance(part, dict) and part.keys() & {"text", "parts"} for part in parts):
                return parts[0] if "parts" in parts[0] else parts
    return value


def _given_to_template(
    record: ChatRecord, layout: ChatLayout
) -> tuple[list[Any] | None, list[Any] | None, dict[str, Any] | None]:
    """Return the record's tools, its documents and its own variables."""
    if layout.is_pair and "preferred_output" in record:
        record = record | as_object(record.get("input"), "the field 'input'")
    if ANY_LAYOUT.isdisjoint(record):
        return None, None, None
    variables = as_object(record.get(VARIABLES), f"the field {VARIABLES!r}")
    own_tools, own_documents = variables.pop("tools", None), variables.pop("documents", None)
    bedrock = as_object(record.get("toolconfig"), "the field 'toolConfig'")
    tools = tools_of(record.get("tools") or own_tools, "the field 'tools'", nested=layout.nests_tools)
    tools += tools_of(record.get("functions"), "the field 'functions'", nested=True)
    tools += tools_of(bedrock.get("tools"), "the field 'toolConfig.tools'", nested=True)
    return tools or None, _documents(record.get("documents") or own_documents) or None, variables or None


def _documents(value: Any) -> list[Any]:
    """Return documents as the objects that templates read. A plain text becomes an object's "text"."""
    is_one_text = isinstance(value, str) and not is_blank(value) and not value.lstrip().startswith(("[", "{"))
    documents = [value] if is_one_text else as_list(value, "the field 'documents'")
    return [document if isinstance(document, dict) else {"text": document} for document in documents]
