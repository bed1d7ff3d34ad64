"""Knowing CoNLL by its content, where tags are wanted of files whose names say only text or TSV.

Most such data is named train.txt or train.tsv. Plain text has no tags, and a table has them only as lists in its cells,
so a file of lines with neither JSON nor lists can be nothing else.
"""

import re
from dataclasses import replace

import msgspec

from tok.base.errors import TokError
from tok.corpus.formats.conll.inferring import HEAD_BYTES
from tok.corpus.formats.interface import named_format
from tok.corpus.formats.lines import PARAGRAPH_END
from tok.corpus.formats.opening import OPENS_OBJECT, OPENS_RECORDS
from tok.corpus.reading.peeking import looked_into
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Source

CELL_WITH_LIST = re.compile(rb"""(?m)(?:^|[\t,;|])"?\[\s*(?:'[^'\t\n]*'|"+[^"\t\n]*"+)\s*[,\]'"]""")


def with_conll_found(corpus: Corpus) -> Corpus:
    """Return the corpus to read from now on, whose format is CoNLL if its first file is that."""
    reading, split = corpus.reading, next(iter(corpus.splits))
    formats = {"" if source.is_in_memory else named_format(source, reading) for source in corpus.sources}
    if reading.format or not formats <= {None, "text", "tsv"}:
        return corpus
    first, *others = corpus.splits[split]
    head, first = looked_into(first, lambda copy: _head_of(copy, reading.encoding))
    corpus = replace(corpus, splits=corpus.splits | {split: [first, *others]})
    if not head or OPENS_OBJECT.match(head) or OPENS_RECORDS.match(head) or CELL_WITH_LIST.search(head):
        return corpus
    if not PARAGRAPH_END.search(head):
        raise TokError(
            f"{first.shown} has no lists of words and tags, and no blank line to end a sentence",
            "If it has a word and its tags on each line, pass --format conll. In a table, write each list whole, "
            'such as ["a", "b"].',
        )
    return replace(corpus, reading=msgspec.structs.replace(reading, format="conll"))


def _head_of(source: Source, encoding: str) -> bytes:
    with source.open(encoding) as stream:
        return stream.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").strip()
