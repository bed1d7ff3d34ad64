"""The text by which a record is measured and compared: its field, several fields, or its messages."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s
from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.chat.records.layouts import ChatSelection, is_pair, layout_of
from tok.chat.records.messages import from_json_text
from tok.corpus.fields import AmbiguousField, find_path
from tok.corpus.formats.interface import named_format
from tok.corpus.options import DEFAULT_FIELD
from tok.corpus.reading.peeking import first_texts
from tok.corpus.records import BadRecord, Fault, Parsed
from tok.corpus.selection.splits import Corpus

BETWEEN_PARTS = "\x1f"
QUOTE_CHARACTERS = 80


class Subjects(NamedTuple):
    indices: Int64s  # of the records that were good
    texts: Texts
    joints: Int64s | int = 0  # the characters in each that only stand between its parts
    faults: Sequence[Fault] = ()

    def sizes(self) -> Int64s:
        return self.texts.sizes() - self.joints

    def characters(self) -> Int64s:
        return self.texts.characters() - self.joints


@dataclass(frozen=True)
class ComparedText:
    conversations: ChatSelection | None = None

    def of(self, parsed: Parsed) -> Subjects:
        if self.conversations is not None:
            return _messages_of(parsed, self.conversations)
        if len(parsed.texts) == 1:
            return Subjects(parsed.indices, parsed.texts[0])
        return _joined(parsed.indices, list(zip(*(texts.strings() for texts in parsed.texts), strict=True)))


def quoted(text: str) -> str:
    """Its start, on one line."""
    return " ".join(text[: 10 * QUOTE_CHARACTERS].split())[:QUOTE_CHARACTERS]


def _joined(indices: Int64s, parts: Sequence[Sequence[str]]) -> Subjects:
    joints = np.array([len(own) - 1 for own in parts], np.int64)
    return Subjects(indices, Texts.from_strings(map(BETWEEN_PARTS.join, parts)), joints)


def _messages_of(parsed: Parsed, selection: ChatSelection) -> Subjects:
    good, parts, faults = [], [], []
    for index, record in zip(parsed.indices.tolist(), parsed.texts[0].strings(), strict=True):
        try:
            conversations = selection.conversations(from_json_text(record, "the record"))
        except BadRecord as bad:
            faults.append(Fault(index, bad.cause, bad.advice))
            continue
        good.append(index)
        parts.append([_said(message) for one in conversations for message in one.messages])
    return _joined(np.array(good, np.int64), parts)._replace(faults=faults)


def _said(message: dict[str, Any]) -> str:
    calls = (call.get("function", call) for call in message.get("tool_calls", ()))  # without their ids
    return "".join([message.get("content", ""), *(msgspec.json.encode(call).decode() for call in calls)])


def find_subject(corpus: Corpus, reporter: Reporter) -> tuple[ComparedText, Corpus]:
    """Also returns the corpus to read from now on."""
    reading, first = corpus.reading, corpus.sources[0]
    if len(reading.fields) > 1 or first.partners or named_format(first, reading) == "text":
        return ComparedText(), corpus
    whole = replace(corpus, reading=msgspec.structs.replace(reading, fields=(), whole_records=True))
    with contextlib.suppress(TokError, AmbiguousField):  # the jobs say what is wrong, and where
        record = _first_object(first_texts(whole)[0])
        if selection := _selection_for(record, reading.fields):
            reporter.note("The records are conversations, and are compared by their messages' text.")
            return ComparedText(selection), whole
    return ComparedText(), corpus


def _first_object(texts: Iterable[str]) -> dict[str, Any]:
    for text in texts:
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text, type=dict[str, Any])
    return {}


def _selection_for(record: dict[str, Any], fields: tuple[str, ...]) -> ChatSelection | None:
    if fields:
        named = ChatSelection("all", column=fields[0])
        try:
            named.conversations(record)
        except BadRecord:
            return None
        return named
    if find_path(DEFAULT_FIELD, record) is None and (is_pair(record) or layout_of(record)):
        return ChatSelection("all", pairs=is_pair(record))
    return None
