"""Reading a record as a conversation that is to be compared, and not trained on.

A parsed record goes in, and all that could reach a template or decide the loss comes out, in one form for every
layout. Cleaning renders nothing, so what `tok shard --chat` would refuse, such as an image, is compared too.
"""

import contextlib
from typing import Any, NamedTuple

from tok.chat.messages.conversation import REASONING_KEYS, Conversation
from tok.chat.messages.flags import LABEL, truth_of
from tok.chat.messages.parts import names_media
from tok.chat.messages.values import LEAST_PROSE, word_count
from tok.chat.records.fields import BESIDE_QUESTION, ChatRecord
from tok.chat.records.labels import MARKING_FIELDS
from tok.chat.records.layouts import ChatLayout, record_of
from tok.chat.records.selection import ANY_LAYOUT, VARIABLES, ChatSelection, ReadRecord
from tok.corpus.fields import dotted, find_path, folded, follow
from tok.corpus.records import BadRecord

# Records use these names for other things too. Such a field that is not what a layout expects is compared as it is.
LOOSE_FIELDS = (ANY_LAYOUT - {"system", "tools", VARIABLES}) | {
    *BESIDE_QUESTION,
    "contents",
    "conversation",
    "message_tree_id",
}


class ComparedRecord(NamedTuple):
    """One record's conversation, or the two of a preference pair, with all else that sets it apart from others."""

    record: ChatRecord
    layout: ChatLayout
    conversations: list[Conversation]
    label: Any  # True or False, however the record spells that
    untrained_answers: int  # the assistant's messages that belong to a prompt
    others: list[tuple[str, Any]]  # the parts that no conversation holds, such as images, each with its name
    as_written: list[Any]  # the layout's fields, if such a part lay in a message, since only they say where

    def names_read(self) -> set[str]:
        """Return the folded names of the fields that are compared."""
        names = [*ANY_LAYOUT, LABEL, *filter(names_media, self.record), *(name for name, _ in self.others)]
        for name in self.layout.names_read(self.record):
            names.append(name if name in self.record else dotted(find_path(name, self.record) or (name,)))
        return set(map(folded, names))


def read_record(value: Any, selection: ChatSelection) -> ComparedRecord:
    """Return what is compared of a parsed record. Raise BadRecord if it holds no conversation."""
    record = record_of(value)
    loose: list[str] = []
    try:
        read = selection.for_comparing(record)
    except BadRecord:
        if (found := _without_loose_fields(record, selection)) is None:
            raise
        read, loose = found
    as_written = []
    if any(record.get(name) is not part for name, part in read.omitted):
        paths = (find_path(name, record) for name in read.layout.names_read(record))
        as_written = [follow(record, path) for path in paths if path]
    truth = truth_of(record.get(LABEL))
    return ComparedRecord(
        record,
        read.layout,
        read.conversations,
        record.get(LABEL) if truth is None else truth,
        _untrained_answers(read),
        [*read.omitted, *((name, record[name]) for name in (*loose, *_telling_fields(record, read, loose)))],
        as_written,
    )


def _telling_fields(record: ChatRecord, read: ReadRecord, loose: list[str]) -> list[str]:
    """Return the unread fields that set a record apart even so, since --compose may yet put them in the text.

    They are its reasoning and its flags and, beside a question and its answer, any other prose, such as a passage.
    """
    said = [message.get("content") for message in read.conversations[0].messages]

    def is_prose(value: Any) -> bool:
        return isinstance(value, str) and value not in said and word_count(value) >= LEAST_PROSE

    telling = [
        name
        for name, value in record.items()
        if name in REASONING_KEYS or name in MARKING_FIELDS or (read.layout.optional and is_prose(value))
    ]
    if not telling:  # as in most records, which are spared the search for what was read
        return []
    known = {*ANY_LAYOUT, LABEL, *loose, *read.layout.names_read(record), *(name for name, _ in read.omitted)}
    return [name for name in telling if name not in known]


def _without_loose_fields(
    record: ChatRecord, selection: ChatSelection
) -> tuple[ReadRecord, list[str]] | None:
    """Return the record as it reads without one of its loose fields, or else without all, and those that were left."""
    loose = sorted(LOOSE_FIELDS.intersection(record))
    for names in [*([name] for name in loose), loose]:
        with contextlib.suppress(BadRecord):
            return selection.for_comparing(_without(record, names)), names
    return None


def _without(record: ChatRecord, names: list[str]) -> ChatRecord:
    return {key: value for key, value in record.items() if key not in names} if names else record


def _untrained_answers(read: ReadRecord) -> int:
    """Return how many of the assistant's messages lie in the prompt, in a layout that has a prompt and an answer."""
    if read.layout.is_pair or not read.layout.optional:
        return 0
    prompt = read.conversations[0].messages[: read.prompt]
    return sum(message["role"] == "assistant" for message in prompt)
