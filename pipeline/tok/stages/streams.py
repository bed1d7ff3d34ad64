"""`tok cat`, `tok encode` and `tok decode`: a corpus in, blocks of lines out, in constant memory."""

import functools
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from tok import _native
from tok.base.arrays import Bytes
from tok.base.errors import require
from tok.base.jobs import Runtime, Scheduler
from tok.base.progress import Reporter
from tok.base.workers import Workers
from tok.corpus.options import CorpusOptions
from tok.corpus.plan import ReadJob
from tok.corpus.reader import Item, fault_error, parse_chosen, read_job
from tok.corpus.records import Fault, Parsed, Records
from tok.corpus.selection import Planner
from tok.corpus.skips import Skips
from tok.corpus.slices import ENDLESS
from tok.corpus.splits import Corpus, open_corpus
from tok.vocab.loading import VocabLike, load_for_fields
from tok.vocab.vocabulary import Vocab

IDS = re.compile(r"[0-9\s]*", re.ASCII)
Render = Callable[[Parsed], tuple[Bytes, Fault | None]]  # a fault ends the run after those bytes


def cat(
    inputs: Any,
    options: CorpusOptions,
    split: str,
    fraction: float,
    seed: int,
    workers: int | None,
    reporter: Reporter,
) -> Generator[Bytes, None, None]:
    corpus = open_corpus(inputs, options, split, reporter)
    names, encoder = corpus.reading.names, msgspec.json.Encoder()

    def render(parsed: Parsed) -> tuple[Bytes, None]:
        rows = zip(*(texts.strings() for texts in parsed.texts), strict=True)
        return encoder.encode_lines([dict(zip(names, row, strict=True)) for row in rows]), None

    return _stream(corpus, render, workers, reporter, split, fraction, seed)


def encode(
    inputs: Any,
    options: CorpusOptions,
    vocab: VocabLike | Mapping[str, VocabLike],
    vocab_options: Mapping[str, Any],
    pieces: bool,
    workers: int | None,
    reporter: Reporter,
) -> Generator[Bytes, None, None]:
    corpus = _every_line(inputs, options, reporter)
    require(len(corpus.reading.names) == 1, "`tok encode` reads one field", "Run it once for each.")
    (loaded,) = load_for_fields(vocab, corpus.reading.names, vocab_options, reporter)
    spellings = map(_on_one_line, loaded.pieces) if pieces else map(str, range(len(loaded)))
    table = _native.Texts.from_strings(spellings)
    return _stream(
        corpus,
        lambda parsed: (_native.spell(table, *loaded._encode_block(parsed.texts[0])), None),
        workers,
        reporter,
    )


def decode(
    inputs: Any, vocab: Vocab, jsonl: bool, skip_special: bool, reporter: Reporter
) -> Generator[Bytes, None, None]:
    def render(parsed: Parsed) -> tuple[Bytes, Fault | None]:
        out = bytearray()
        for index, line in zip(parsed.indices.tolist(), parsed.texts[0].strings(), strict=True):
            words = line.split()
            ids = (
                list(map(int, words))
                if IDS.fullmatch(line) and max(map(len, words), default=0) < 20
                else None
            )
            if ids is None or max(ids, default=0) >= len(vocab):
                bad = next(
                    (w for w in words if not (IDS.fullmatch(w) and len(w) < 20 and int(w) < len(vocab))), line
                )
                cause = f"{bad[:40]!r} is not an id: the vocabulary has 0 to {len(vocab) - 1:,}"
                return out, Fault(
                    index, cause, "Give lines of ids with spaces between, and the --vocab that made them."
                )
            text = vocab.decode(ids, skip_special=skip_special)
            out += (msgspec.json.encode({"text": text}) if jsonl else _on_one_line(text).encode()) + b"\n"
        return out, None

    return _stream(_every_line(inputs, {"format": "text"}, reporter), render, 1, reporter)


def _on_one_line(text: str) -> str:
    return text.replace("\n", "\\n").replace("\r", "\\r")


def _every_line(inputs: Any, options: CorpusOptions, reporter: Reporter) -> Corpus:
    corpus = open_corpus(inputs, options, "all", reporter, split_by_name=False)
    return replace(corpus, reading=msgspec.structs.replace(corpus.reading, keep_blank=True))


def _stream(
    corpus: Corpus,
    render: Render,
    workers: int | None,
    reporter: Reporter,
    split: str = "all",
    fraction: float = 1.0,
    seed: int = 0,
) -> Generator[Bytes, None, None]:
    jobs = Planner(corpus, ENDLESS, Scheduler(workers), reporter).select(split, fraction, seed).jobs()
    skips = Skips(None)

    def work(job: ReadJob, records: Records, item: Item) -> tuple[Bytes, Sequence[Fault], Fault | None]:
        parsed = parse_chosen(records, item.first, job, corpus.reading)
        lines, fatal = render(parsed)
        return lines, parsed.faults, fatal and records.placed(fatal)

    with Workers(workers) as pool:
        runtime = Runtime(pool, lambda count: None)
        for job in jobs:
            for block in read_job(job, corpus.reading, runtime, functools.partial(work, job), live=True):
                lines, faults, fatal = block.value
                yield lines
                if fatal:
                    raise fault_error(block.place(fatal), fatal)
                for fault in faults:
                    skips.add(*block.place(fault), fault.cause)
    corpus.check_unchanged()
    skips.report(reporter)
