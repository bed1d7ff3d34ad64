"""`tok cat`: the chosen documents as JSON Lines."""

from collections.abc import Generator

import msgspec

from tok.base.arrays import Bytes
from tok.base.progress import Reporter
from tok.corpus.records import Parsed
from tok.corpus.selection.splits import open_corpus
from tok.reports.options import CatOptions
from tok.reports.streams.stream import stream


def cat(options: CatOptions) -> Generator[Bytes, None, None]:
    reporter = Reporter(options.progress)
    corpus = open_corpus(options.corpus, options, options.split, reporter, keep=tuple(options.keep))
    names, encoder = (*corpus.reading.names, *corpus.reading.keep), msgspec.json.Encoder()

    def render(parsed: Parsed) -> tuple[Bytes, None]:
        fields = [parsed.words.lists()] if parsed.words else [texts.strings() for texts in parsed.texts]
        rows = zip(*fields, *parsed.kept, strict=True)
        return encoder.encode_lines([dict(zip(names, row, strict=True)) for row in rows]), None

    return stream(corpus, render, options.workers, reporter, options.split, options.fraction, options.seed)
