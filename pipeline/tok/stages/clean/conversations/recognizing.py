"""Deciding from a corpus's first records whether `tok clean` compares them as conversations or as plain text.

No flag says which, and one record may be read either way. So a field named `text` is always plain, and so is a
record's only text field, unless the names of the fields say that it belongs to a conversation.
"""

import contextlib

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.chat.messages.transcripts import transcript_in
from tok.chat.records.fields import ChatRecord
from tok.chat.records.layouts import ChatLayout, layout_of, record_of
from tok.chat.records.selection import ChatSelection
from tok.chat.records.turns import read_question, refuse_tree
from tok.corpus.compositions import is_within
from tok.corpus.fields import AmbiguousField, find_path, folded, follow
from tok.corpus.options import DEFAULT_FIELD, Reading
from tok.corpus.reading.peeking import first_texts
from tok.corpus.records import BadRecord
from tok.corpus.selection.splits import Corpus
from tok.stages.clean.conversations.comparing import ConversationText
from tok.stages.clean.conversations.reading import ComparedRecord, read_record
from tok.stages.clean.steps.interface import JsonObject
from tok.stages.clean.subjects import ComparedText


def conversations_in(records: list[JsonObject], corpus: Corpus, reporter: Reporter) -> ComparedText | None:
    """Return how to compare the records if these first ones are conversations, and otherwise None."""
    reading = corpus.reading
    if (found := _by_field(records[0], reading) or _by_layout(records, corpus)) is None:
        return None
    selection, layout = found
    reporter.note(f"The records are compared as conversations: {layout.name}.")
    return ConversationText(selection, frozenset(map(folded, reading.kept_or_tested)))


def _by_field(record: JsonObject, reading: Reading) -> tuple[ChatSelection, ChatLayout] | None:
    """Return the selection if --field names a list of messages. A transcript is text, as the next record's may be."""
    path = find_path(reading.fields[0], record) if reading.fields else None
    value = follow(record, path) if path else ""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return None
    selection = ChatSelection("all", column=reading.fields[0])
    read = _first_readable([record], selection)
    return (selection, read.layout) if read else None


def _by_layout(records: list[JsonObject], corpus: Corpus) -> tuple[ChatSelection, ChatLayout] | None:
    """Return the selection if no field was named, and the first record's own fields make a conversation."""
    reading, first = corpus.reading, record_of(records[0])
    composed = frozenset(_composed_to_read(reading))
    if reading.fields or DEFAULT_FIELD in composed or (layout := layout_of(first, composed=composed)) is None:
        return None
    selection = ChatSelection("all", pairs=layout.is_pair, composed=composed)
    read = _first_readable(records, selection)
    found = selection, read.layout if read else layout
    if composed:  # the user has said what matters, whatever else the records have
        names = read.names_read() if read else layout.names_read(first)
        return None if composed.isdisjoint(names) else found
    if find_path(DEFAULT_FIELD, records[0]) is not None:
        return None
    if read is None:
        # The reader's error lists the fields. A layout's own is better only where their names leave no doubt.
        is_unclear = layout.read in (read_question, refuse_tree)
        return None if is_unclear or _has_one_text_field(corpus) else found
    return None if _may_be_plain(layout, first) and _has_one_text_field(corpus) else found


def _composed_to_read(reading: Reading) -> set[str]:
    """Return the folded names of the fields that --compose makes, but for those that are made for --where."""
    made = [one.name for one in reading.compose]
    return {
        folded(name)
        for name in made
        if folded(name) == DEFAULT_FIELD or not any(is_within(used, name) for used in reading.kept_or_tested)
    }


def _first_readable(records: list[JsonObject], selection: ChatSelection) -> ComparedRecord | None:
    for record in records:
        with contextlib.suppress(BadRecord, RecursionError):
            return read_record(record, selection)
    return None


def _may_be_plain(layout: ChatLayout, record: ChatRecord) -> bool:
    """Tell whether the layout reads no list of messages, but only a transcript, or fields such as `question`."""
    values = [record.get(name) for name in layout.names_read(record)]
    if any(isinstance(value, list | dict) for value in values):
        return False
    return layout.read is read_question or any(map(transcript_in, values))


def _has_one_text_field(corpus: Corpus) -> bool:
    """Tell whether the readers find a field to read as plain text, as they would for any other command."""
    try:
        return bool(first_texts(corpus)[0])
    except (TokError, AmbiguousField):
        return False
