"""The text by which `tok clean` measures a record and compares it with others, which is called its subject.

Parsed records go in, and one text for each comes out. `ComparedText` is the one interface, with a record's fields
and a conversation's messages behind it, so the rest of the stage sees only text.
"""

import contextlib
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.chat.records.layouts import layout_of, record_of
from tok.chat.records.selection import ChatSelection
from tok.chat.records.values import from_json_text
from tok.corpus.fields import AmbiguousField, find_path
from tok.corpus.formats.interface import named_format
from tok.corpus.options import DEFAULT_FIELD
from tok.corpus.reading.peeking import first_texts
from tok.corpus.records import BadRecord, Fault, Parsed
from tok.corpus.selection.splits import Corpus

BETWEEN_PARTS = "\x1f"  # joins the fields or the messages of a record
QUOTE_CHARACTERS = 80


class Subjects(NamedTuple):
    """The subjects of a block of records."""

    indices: Int64s  # of the records that have one
    texts: Texts
    faults: Sequence[Fault]  # of the records that could not be parsed, or make no sense
    joints: Int64s | int = 0  # the characters in each text that only stand between its parts

    def sizes(self) -> Int64s:
        return self.texts.sizes() - self.joints

    def characters(self) -> Int64s:
        return self.texts.characters() - self.joints


class ComparedText(Protocol):
    """A way to find the subject of one kind of record. It pickles, so that jobs can carry it."""

    def of(self, parsed: Parsed) -> Subjects:
        """Return the subjects of those records."""

    def recipe(self) -> dict[str, Any]:
        """Return the entries that it adds to the folder's recipe."""


class FieldsText:
    """Records are compared by the text of their fields."""

    def of(self, parsed: Parsed) -> Subjects:
        if len(parsed.texts) == 1:
            return Subjects(parsed.indices, parsed.texts[0], parsed.faults)
        by_field = [texts.strings() for texts in parsed.texts]
        return _joined(parsed.indices, list(zip(*by_field, strict=True)), parsed.faults)

    def recipe(self) -> dict[str, Any]:
        return {"conversations": None}


@dataclasses.dataclass(frozen=True)
class MessagesText:
    """Records are conversations, and are compared by what their messages say."""

    selection: ChatSelection

    def of(self, parsed: Parsed) -> Subjects:
        good, parts, faults = [], [], list(parsed.faults)
        for index, record in zip(parsed.indices.tolist(), parsed.texts[0].strings(), strict=True):
            try:
                conversations = self.selection.for_comparing(
                    from_json_text(record, "the record")
                ).conversations
            except BadRecord as bad:
                faults.append(Fault(index, bad.cause, bad.advice))
                continue
            good.append(index)
            parts.append([_said(message) for one in conversations for message in one.messages])
        return _joined(np.array(good, np.int64), parts, faults)

    def recipe(self) -> dict[str, Any]:
        return {
            "conversations": {
                "train_on": "all",
                "column": self.selection.column,
                "pairs": self.selection.pairs,
            }
        }


def quoted(text: str) -> str:
    """Return the start of a text, on one line."""
    return " ".join(text[: 10 * QUOTE_CHARACTERS].split())[:QUOTE_CHARACTERS]


def _joined(indices: Int64s, parts: Sequence[Sequence[str]], faults: Sequence[Fault]) -> Subjects:
    joints = np.array([len(own) - 1 for own in parts], np.int64)
    return Subjects(indices, Texts.from_strings(map(BETWEEN_PARTS.join, parts)), faults, joints)


def _said(message: dict[str, Any]) -> str:
    """Return a message's content, followed by its tool calls without their ids."""
    calls = (call["function"] for call in message.get("tool_calls", ()))
    return "".join([message.get("content", ""), *(msgspec.json.encode(call).decode() for call in calls)])


def find_subject(corpus: Corpus, reporter: Reporter) -> tuple[ComparedText, Corpus]:
    """Return how the records are compared, as the first of them shows, and the corpus to read from now on."""
    reading, first = corpus.reading, corpus.sources[0]
    if len(reading.fields) > 1 or first.partners or named_format(first, reading) == "text":
        return FieldsText(), corpus
    whole = dataclasses.replace(
        corpus, reading=msgspec.structs.replace(reading, fields=(), whole_records=True)
    )
    with contextlib.suppress(TokError, AmbiguousField):  # the jobs say what is wrong, and where
        record = _first_object(first_texts(whole)[0])
        if selection := _selection_for(record, reading.fields):
            reporter.note("The records are conversations, and are compared by their messages' text.")
            return MessagesText(selection), whole
    return FieldsText(), corpus


def _first_object(texts: Iterable[str]) -> dict[str, Any]:
    for text in texts:
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text, type=dict[str, Any])
    return {}


def _selection_for(record: dict[str, Any], fields: tuple[str, ...]) -> ChatSelection | None:
    """Return where records like this one hold their conversations, or None if they are plain text."""
    if fields:
        named = ChatSelection("all", column=fields[0])
        try:
            named.for_comparing(record)
        except BadRecord:
            return None
        return named
    if find_path(DEFAULT_FIELD, record) is None and (layout := layout_of(record_of(record))):
        return ChatSelection("all", pairs=layout.is_pair)
    return None
