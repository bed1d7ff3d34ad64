"""Choosing how a corpus's records are compared, from a look at the first of them.

Most corpora plainly hold text. The readers of conversations are slow to import, so they are asked only about the others.
"""

import contextlib
import dataclasses
from collections.abc import Iterable

import msgspec

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.corpus.fields import AmbiguousField, find_path
from tok.corpus.formats.interface import named_format
from tok.corpus.formats.registry import reader_of
from tok.corpus.options import DEFAULT_FIELD
from tok.corpus.reading.peeking import first_texts
from tok.corpus.selection.splits import Corpus
from tok.stages.clean.steps.interface import JsonObject
from tok.stages.clean.subjects import ComparedText, FieldsText


def find_subject(corpus: Corpus, reporter: Reporter) -> tuple[ComparedText, Corpus]:
    """Return how the records are compared, as the first of them show, and the corpus to read from now on."""
    reading, first = corpus.reading, corpus.sources[0]
    if len(reading.fields) > 1 or reading.words or first.partners or named_format(first, reading) == "text":
        return FieldsText(), corpus
    if reader_of(first, reading).is_slow and not reading.compose:  # web pages, which a look would extract
        return FieldsText(), corpus
    whole = dataclasses.replace(
        corpus, reading=msgspec.structs.replace(reading, fields=(), whole_records=True)
    )
    with contextlib.suppress(TokError, AmbiguousField):  # the jobs say what is wrong, and where
        records = _objects(first_texts(whole)[0])
        is_unnamed = not reading.fields and not reading.compose
        if records and not (is_unnamed and find_path(DEFAULT_FIELD, records[0]) is not None):
            from tok.stages.clean.conversations.recognizing import conversations_in

            if subject := conversations_in(records, corpus, reporter):
                return subject, whole
    return FieldsText(), corpus


def _objects(texts: Iterable[str]) -> list[JsonObject]:
    records = []
    for text in texts:
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            records.append(msgspec.json.decode(text, type=JsonObject))
    return records
