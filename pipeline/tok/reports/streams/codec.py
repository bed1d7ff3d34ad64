"""`tok encode` and `tok decode`: a line of ids for each document, and back."""

import re
from collections.abc import Generator, Iterator
from typing import Any

import msgspec

from tok import _native
from tok.base.arrays import Bytes
from tok.base.errors import require
from tok.base.labels import NO_LABEL
from tok.base.progress import Reporter
from tok.corpus.options import CorpusOptions
from tok.corpus.records import Fault, Parsed
from tok.reports.options import DecodeOptions, EncodeOptions
from tok.reports.streams.stream import every_line, stream
from tok.stages.named_tokens import warn_of_spelled_specials
from tok.stages.pretokenized import refuse_whole_words
from tok.vocab.engines.decoding import is_byte_level
from tok.vocab.finding import load_for_fields, load_vocab
from tok.vocab.options import VocabOptions
from tok.vocab.vocabulary import Vocab, definition_of, documents_spelling_special, encode_block, piece_text

SIGNS = {code: repr(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0))} | {ord(" "): "␣"}
IDS = re.compile(r"[0-9\s]*", re.ASCII)
NO_LABELS = re.compile(rf"(?<!\S){NO_LABEL}(?!\S)")


def encode(options: EncodeOptions) -> Generator[Bytes, None, None]:
    reporter = Reporter(options.progress)
    corpus = every_line(options.corpus, options, reporter)
    require(len(corpus.reading.names) == 1, "`tok encode` reads one field", "Run it once for each.")
    (loaded,) = load_for_fields(options.vocab, corpus.reading.names, options, reporter)
    table = _native.Texts.from_strings(
        _shown_pieces(loaded) if options.pieces else map(str, range(len(loaded)))
    )
    spelling_special: list[int] = []  # documents, for each block

    def render(parsed: Parsed) -> tuple[Bytes, None]:
        spelling_special.append(len(documents_spelling_special(loaded, parsed.texts[0])))
        return _native.spell(table, *encode_block(loaded, parsed.texts[0])), None

    def check_first(parsed: Parsed) -> None:
        refuse_whole_words(loaded, parsed.texts[0])

    yield from stream(corpus, render, options.workers, reporter, check_first=check_first)
    warn_of_spelled_specials(sum(spelling_special), reporter)


def _shown_pieces(vocab: Vocab) -> Iterator[str]:
    """Return each piece as it is printed. Spaces separate pieces, so a space within one is shown as a sign."""
    if not is_byte_level(definition_of(vocab).file):
        return map(_on_one_line, vocab.pieces)
    texts = (piece_text(vocab, index) for index in range(len(vocab)))
    return (text.translate(SIGNS) for text in texts)


def decode(inputs: Any, options: DecodeOptions) -> Generator[Bytes, None, None]:
    reporter = Reporter(options.progress)
    vocab = load_vocab(options.vocab, field=options.field, **options.keywords(VocabOptions))

    def render(parsed: Parsed) -> tuple[Bytes, Fault | None]:
        out = bytearray()
        for index, line in zip(parsed.indices.tolist(), parsed.texts[0].strings(), strict=True):
            line = NO_LABELS.sub("", line) if "-" in line else line
            words = line.split()
            ids = list(map(int, words)) if IDS.fullmatch(line) and _are_short(words) else None
            if ids is None or max(ids, default=0) >= len(vocab):
                bad = next((word for word in words if not _is_id(word, len(vocab))), line)
                cause = f"{bad[:40]!r} is not an id: the vocabulary has 0 to {len(vocab) - 1:,}"
                return out, Fault(
                    index, cause, "Give lines of ids with spaces between, and the --vocab that made them."
                )
            text = vocab.decode(ids, skip_special=options.skip_special)
            out += (
                msgspec.json.encode({"text": text}) if options.jsonl else _on_one_line(text).encode()
            ) + b"\n"
        return out, None

    return stream(every_line(inputs, CorpusOptions(format="text"), reporter), render, 1, reporter)


def _are_short(words: list[str]) -> bool:
    """Return whether these could be ids by their lengths. `int` refuses a number of thousands of digits."""
    return max(map(len, words), default=0) < 20


def _is_id(word: str, vocab_size: int) -> bool:
    return bool(IDS.fullmatch(word)) and _are_short([word]) and int(word) < vocab_size


def _on_one_line(text: str) -> str:
    return text.replace("\n", "\\n").replace("\r", "\\r")
