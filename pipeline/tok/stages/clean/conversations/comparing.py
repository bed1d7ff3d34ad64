"""The subjects of conversations: one text to measure, one to hash, one to sign and one to search.

Near duplicates must have the same setting, which is their system prompt, their tools and the like. The signature is
of the rest alone, and a hash of the setting is XORed into each of its values. So two signatures with the same setting
agree as often as before, and two with different ones agree only by chance.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from tok import _native
from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.base.hashing import hashes, key_of
from tok.chat.messages.conversation import PAYLOAD_KEYS, REASONING_KEYS, RESULT_ROLES, Message
from tok.chat.messages.flags import FLAGS, LABEL, truth_of
from tok.chat.messages.tools import nested_tool
from tok.chat.messages.values import from_json_text
from tok.chat.records.selection import ChatSelection
from tok.corpus.fields import unread_names
from tok.corpus.formats.json.decoding import TOO_DEEP
from tok.corpus.records import MEND, BadRecord, Fault, Parsed, texts_of
from tok.stages.clean.conversations.reading import ComparedRecord, read_record
from tok.stages.clean.conversations.strings import strings_of, with_unescaped
from tok.stages.clean.subjects import Subjects, joined_parts

RULES = 2  # raise it with any change to what is compared, so that no rerun mixes jobs of two kinds
SETTING_ROLES = ("system", "developer")
NO_SUCH_CALL = -1
VALUES_IN_A_HASH = 4  # a signature's values have 16 bits

_as_json = msgspec.json.Encoder(order="deterministic").encode  # it sorts the keys of objects


@dataclass(frozen=True)
class ConversationSubjects(Subjects):
    """The subjects of a block of conversations. Their `texts` hold what the messages say."""

    records: Sequence[ComparedRecord] = ()
    spelled: Sequence[bytes] = ()  # all that is compared of each, as JSON

    def take(self, chosen: Int64s) -> Self:
        places = chosen.tolist()
        records, spelled = [self.records[at] for at in places], [self.spelled[at] for at in places]
        return replace(super().take(chosen), records=records, spelled=spelled)

    def identities(self) -> Texts:
        return texts_of(self.spelled)

    def signatures(self) -> Array:
        dialogues, _ = joined_parts(list(map(_dialogue, self.records)))
        settings = texts_of([_as_json(_setting(record)) for record in self.records])
        signatures = _native.min_hashes(dialogues)
        starts = settings.hashes(key_of("settings of conversations")).view(np.int64)
        counters = starts[:, None] + np.arange(_native.MIN_HASHES // VALUES_IN_A_HASH)
        masks = hashes(key_of("masks of settings"), counters).astype("<u8").view("<u2")
        masked: Array = signatures ^ masks.reshape(signatures.shape)
        return masked

    def searched(self) -> Texts:
        return joined_parts(list(map(_all_text, self.records)))[0]


@dataclass(frozen=True)
class ConversationText:
    """Records are conversations, and are compared by all that a template could read or that decides the loss."""

    selection: ChatSelection
    tested: frozenset[str] = frozenset()  # the folded names of the fields that --where reads

    def of(self, parsed: Parsed) -> Subjects:
        good, records, spelled, said, faults = [], [], [], [], list(parsed.faults)
        examples = {}  # one record for each layout and set of fields
        for index, text in zip(parsed.indices.tolist(), parsed.texts[0].strings(), strict=True):
            try:
                value = from_json_text(text, "the record")
                record = read_record(value, self.selection)
                identity, parts = _as_json(_identity(record)), _said(record)
            except BadRecord as bad:
                faults.append(Fault(index, bad.cause, bad.advice))
                continue
            except RecursionError:
                faults.append(Fault(index, TOO_DEEP, MEND))
                continue
            good.append(index)
            records.append(record)
            spelled.append(identity)
            said.append(parts)
            if isinstance(value, dict):
                examples[record.layout.name, *record.record] = value, record
        unread = {name for value, record in examples.values() for name in self._unread(value, record)}
        texts, joints = joined_parts(said)
        return ConversationSubjects(np.array(good, np.int64), texts, faults, joints, unread, records, spelled)

    def _unread(self, value: dict[str, Any], record: ComparedRecord) -> set[str]:
        filled = {key: item for key, item in value.items() if item is not None}
        return unread_names([filled], record.names_read() | self.tested)

    def recipe(self) -> dict[str, Any]:
        selection = self.selection
        where = {"train_on": selection.train_on, "column": selection.column, "pairs": selection.pairs}
        return {"conversations": where, "rules": RULES}


def _messages(record: ComparedRecord) -> list[Message]:
    return [message for conversation in record.conversations for message in conversation.messages]


def _said(record: ComparedRecord) -> list[str]:
    """Return each message's content, followed by its tool calls without their ids."""
    said = []
    for message in _messages(record):
        text = _as_text(message.get("content", ""))
        for call in message.get("tool_calls", ()):
            text += _as_text(call["function"])
        said.append(text)
    return said


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _beside_messages(record: ComparedRecord) -> list[Any]:
    """Return what the record gives a template or a trainer besides its messages. The sides of a pair share it."""
    first = record.conversations[0]
    tools = first.tools and list(map(nested_tool, first.tools))  # only some layouts nest them
    others = sorted(record.others, key=lambda named: named[0])
    return [tools, first.documents, first.variables, record.label, record.untrained_answers, others]


def _identity(record: ComparedRecord) -> list[Any]:
    """Return the value that exact duplicates share."""
    sides = [_without_ids(one.messages) for one in record.conversations]
    return [sides, _beside_messages(record), record.as_written]


def _without_ids(messages: list[Message]) -> list[Message]:
    """Return the messages with no ids on their calls, and in each tool result the number of the call that it answers.

    A result that has no id answers the calls in their order.
    """
    if not any("tool_calls" in message for message in messages):
        return messages
    unanswered: dict[str, list[int]] = defaultdict(list)  # the numbers of the calls, by their ids
    plain, calls, results = [], 0, 0
    for message in map(dict, messages):
        if "tool_calls" in message:
            message["tool_calls"] = list(map(dict, message["tool_calls"]))
            for call in message["tool_calls"]:
                if "id" in call:
                    unanswered[str(call.pop("id"))].append(calls)
                calls += 1
        if message["role"] in RESULT_ROLES:
            answered = results
            if unanswered and "tool_call_id" in message:
                numbers = unanswered[str(message["tool_call_id"])]
                answered = numbers.pop(0) if numbers else NO_SUCH_CALL
            message["tool_call_id"] = answered
            results += 1
        plain.append(message)
    return plain


def _setting(record: ComparedRecord) -> list[Any]:
    """Return the value that near duplicates share."""
    messages = _messages(record)
    prompts = [message for message in messages if message["role"] in SETTING_ROLES]
    untrained = [number for number, message in enumerate(messages) if _is_marked_bad(message)]
    # A pair whose sides are swapped has the same words, so note which of the sides sorts first.
    sides = [_spoken(one.messages, "") for one in record.conversations] if record.layout.is_pair else []
    return [
        prompts,
        _instruction(record),
        _context(record),
        untrained,
        sides == sorted(sides),
        _beside_messages(record),
    ]


def _is_marked_bad(message: Message) -> bool:
    flags = FLAGS | {LABEL: False} if len(message) > 2 else {}
    return any(key in message and truth_of(message[key]) is marks_bad for key, marks_bad in flags.items())


def _context(record: ComparedRecord) -> str:
    """Return the passage that the layout has put after the question, if there is one."""
    has_context = "context" in record.record and "context" in record.layout.optional
    return "\n\n".join(strings_of(record.record["context"])) if has_context else ""


def _instruction(record: ComparedRecord) -> str:
    """Return Alpaca's instruction if an `input` follows it. Many records share one then, as they do a system prompt."""
    instruction, has_input = record.record.get("instruction"), bool(record.record.get("input"))
    return instruction if has_input and isinstance(instruction, str) and record.layout.optional else ""


def _dialogue(record: ComparedRecord) -> list[str]:
    """Return the texts that near duplicates nearly share."""
    context, instruction = _context(record), _instruction(record)
    texts = (text for one in record.conversations for text in _spoken(one.messages, context))
    return [text.removeprefix(instruction) for text in texts]


def _spoken(messages: list[Message], context: str) -> list[str]:
    """Return the reasoning, the content and the calls of all messages but the system's, without the context."""
    texts = []
    for message in messages:
        if message["role"] in SETTING_ROLES:
            continue
        content = _as_text(message.get("content", ""))
        if context and message["role"] == "user":
            content = content.removesuffix(f"\n\n{context}")
        if len(message) > 2:
            texts += [_as_text(message[key]) for key in (*REASONING_KEYS, *PAYLOAD_KEYS) if key in message]
        texts.append(content)
        texts += [_as_json(call["function"]).decode() for call in message.get("tool_calls", ())]
    return texts


def _all_text(record: ComparedRecord) -> list[str]:
    """Return every string of the record that is compared. The contents come first, as an item may span messages."""
    messages = _messages(record)
    contents = [message.get("content") for message in messages]
    rest = [value for message in messages for key, value in message.items() if key not in ("role", "content")]
    return with_unescaped(strings_of([contents, rest, _beside_messages(record)]))
