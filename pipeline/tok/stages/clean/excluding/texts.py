"""Reading the corpora of --exclude: their files go in, and the texts of their records come out.

They are read whole and by their suffixes, without the reading flags. A record's texts are all its strings, however
deep, or those under the fields that were named. In a conversation, they include those inside JSON text.
"""

import functools
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.chat.messages.values import strings_in
from tok.corpus.fields import AmbiguousField, all_names, find_path
from tok.corpus.formats.json.decoding import load
from tok.corpus.formats.opening import NoFields
from tok.corpus.options import CorpusOptions, Reading
from tok.corpus.reading.intake import parse_chosen
from tok.corpus.reading.jobs import ReadJob, divide_into_jobs
from tok.corpus.reading.reader import BadLine, PlacedChunk, read_job
from tok.corpus.records import BadRecord, Fault, Records
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.sources.discovery import Paths
from tok.corpus.sources.source import Source
from tok.corpus.spelled_lists import spelled_list
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.stages.clean.conversations.strings import holds_conversation, strings_of, with_unescaped

READING_FLAG = re.compile(f"--(?:no-)?(?:{'|'.join(CorpusOptions.declared).replace('_', '-')})\\b")


class ExcludedTexts(NamedTuple):
    """The texts in a block of excluded records, and the line of each."""

    texts: list[str]
    lines: list[int]
    fields: set[str]  # of those asked for, the ones that some record has
    names: list[str]  # the first record's


def open_excluded(inputs: Sequence[Any], reporter: Reporter) -> list[Corpus]:
    quiet = Reporter()
    with _advising_without_flags():
        corpora = [
            open_corpus(Paths([given]), CorpusOptions(), None, quiet, split_by_name=False) for given in inputs
        ]
    for warning in quiet.warnings:
        reporter.warn(warning)
    return corpora


@contextmanager
def _advising_without_flags() -> Iterator[None]:
    """Reword an error that advises a reading flag, since the flags of `tok clean` apply only to its input."""
    try:
        yield
    except TokError as error:
        if not READING_FLAG.search(error.advice):
            raise
        raise TokError(
            error.cause,
            "The reading flags do not apply to --exclude, so write its texts out with "
            f'`tok cat FILE > items.jsonl`, and exclude that. For `tok cat`: "{error.advice}"',
        ) from None


def excluded_texts(
    corpora: Sequence[Corpus], fields: Sequence[str], words: bool = False
) -> Iterator[tuple[Source, int, ExcludedTexts]]:
    """Yield each block's file, first line and texts. A table has a header only if a field is named by it.

    With `words`, a list of strings is one text.
    """
    has_header = not all(field.isdecimal() for field in fields)
    as_records = Reading(whole_records=True, header=has_header, every_row=not has_header)
    with _advising_without_flags():
        for source in (source for corpus in corpora for source in corpus.sources):
            try:
                yield from _blocks_of(source, as_records, fields, words)
            except NoFields:  # its first text shows that, so nothing has been yielded yet
                yield from _blocks_of(source, Reading(), fields, words)


def _blocks_of(
    source: Source, reading: Reading, fields: Sequence[str], words: bool
) -> Iterator[tuple[Source, int, ExcludedTexts]]:
    (job,) = divide_into_jobs([source], ENDLESS, reading)
    work = functools.partial(_texts_of, job, reading, fields, words)
    with Workers(1) as workers:
        for block in read_job(job, reading, Runtime(workers, lambda count: None), work):
            yield source, block.line + 1, block.value


def _texts_of(
    job: ReadJob, reading: Reading, fields: Sequence[str], words: bool, records: Records, chunk: PlacedChunk
) -> ExcludedTexts:
    parsed, _ = parse_chosen(records, None, job, reading)
    lines = records.lines[parsed.indices].tolist()
    if records.whole is None:  # plain text
        return ExcludedTexts(parsed.texts[0].strings(), lines, set(), [])
    found = ExcludedTexts([], [], set(), [])
    for index, (line, text) in enumerate(zip(lines, parsed.texts[0].strings(), strict=True)):
        try:
            record = load(text.encode(), reading)
            wanted = _fields_of(record, fields)
        except (BadRecord, AmbiguousField) as bad:
            raise BadLine(records.placed(Fault(index, str(bad.args[0]), "Mend the record."))) from None
        found.fields.update(wanted)
        if not found.names:
            found.names.extend(all_names(record))
        chosen = list(wanted.values()) if fields else record
        if holds_conversation(record):
            chosen = with_unescaped(strings_of(chosen, opens_json=True))
        own = _items_in(_with_words_joined(chosen) if words else chosen)
        found.texts.extend(own)
        found.lines.extend([line] * len(own))
    return found


def _fields_of(record: Any, fields: Sequence[str]) -> dict[str, Any]:
    paths = {field: find_path(field, record) for field in fields}
    return {field: functools.reduce(operator.getitem, path, record) for field, path in paths.items() if path}


def _with_words_joined(value: Any) -> list[Any]:
    """Return the members of a record or a list, with each list of strings, or cell that spells one, as one text."""
    members = (
        list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    )
    lists = (spelled_list(member) if isinstance(member, str) else member for member in members)
    return [
        " ".join(words) if isinstance(words, list) and set(map(type, words)) == {str} else member
        for member, words in zip(members, lists, strict=True)
    ]


def _items_in(value: Any) -> list[str]:
    """Return a value's strings that are not blank, without the lone surrogates that JSON can spell."""
    return [text.encode(errors="replace").decode() for text in strings_in(value) if text.strip()]
