"""`tok cat`: the chosen documents as JSON Lines."""

from collections.abc import Generator, Sequence
from typing import Any

import msgspec

from tok.base.arrays import Bytes
from tok.base.progress import Reporter
from tok.corpus.options import CorpusOptions
from tok.corpus.records import Parsed
from tok.corpus.selection.splits import open_corpus
from tok.reports.streams.stream import stream


def cat(
    inputs: Any,
    options: CorpusOptions,
    split: str,
    fraction: float,
    seed: int,
    workers: int | None,
    reporter: Reporter,
    keep: Sequence[str] = (),
) -> Generator[Bytes, None, None]:
    corpus = open_corpus(inputs, options, split, reporter, keep=tuple(keep))
    names, encoder = (*corpus.reading.names, *corpus.reading.keep), msgspec.json.Encoder()

    def render(parsed: Parsed) -> tuple[Bytes, None]:
        rows = zip(*(texts.strings() for texts in parsed.texts), *parsed.kept, strict=True)
        return encoder.encode_lines([dict(zip(names, row, strict=True)) for row in rows]), None

    return stream(corpus, render, workers, reporter, split, fraction, seed)
