"""`tok compare`: load the vocabularies, and measure them on each corpus or show how they split one text."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tok.base.errors import UsageError, require
from tok.base.keywords import takes
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.corpus.reading.dividing import Divider, nothing_chosen
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.reports.compare.fitting import single_bytes
from tok.reports.compare.held_out import Overlap, overlap_of, unused_seed
from tok.reports.compare.reading import Pass, Totals
from tok.reports.compare.report import Comparison, Fit, Splitting
from tok.reports.options import CompareOptions
from tok.run.scheduler import Scheduler
from tok.storage.places import shown
from tok.vocab.finding import load_for_fields, load_vocab
from tok.vocab.options import VocabLike, VocabOptions
from tok.vocab.vocabulary import Vocab, definition_of, piece_text


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison[Any]:
    """Measure each vocabulary on each corpus, or with `text` show how each splits it.

    `on` is a path, a list of corpora, or a dict of corpora by name. The result has the keys of `tok compare --json`.

        comparison = tok.compare(["tok-out/vocab", "openai-community/gpt2"], "corpus/", fraction=0.01)
        print([fit.bytes_per_token for fit in comparison.results])
    """
    reporter = Reporter(options.progress)
    named = _named_vocabs(options.vocabs)
    if options.text is not None:
        require(options.on is None, "--text does not combine with --on", "Give one of them.")
        field = next(iter(as_names(options.field)), None)
        splittings = [_split(name, load_vocab(vocab, field=field), options.text) for name, vocab in named]
        return Comparison(splittings, reporter.warnings)

    corpora = [
        (name, open_corpus(inputs, options, options.split, reporter))
        for name, inputs in _named_corpora(options)
    ]
    fields = corpora[0][1].reading.names
    loaded = [load_for_fields(vocab, fields, VocabOptions(), reporter) for _, vocab in named]
    by_field = [list(same_field) for same_field in zip(*loaded, strict=True)]
    fits = []
    for name, corpus in corpora:
        reader = Pass(name, corpus.reading, by_field, options.workers, reporter)
        fits += _fits(reader, corpus, [name for name, _ in named], options)
    return Comparison(fits, reporter.warnings)


def _named_vocabs(vocabs: Any) -> list[tuple[str, VocabLike]]:
    if isinstance(vocabs, Mapping):
        named = list(vocabs.items())
    else:
        listed = [vocabs] if isinstance(vocabs, str | os.PathLike | Vocab) else vocabs
        named = [(_name_of(vocab, number), vocab) for number, vocab in enumerate(listed, 1)]
    require(named, "no vocabulary was given", "Name one or more.")
    return [(_public_name(name), vocab) for name, vocab in named]


def _public_name(name: Any) -> Any:
    return shown(name) if isinstance(name, str | os.PathLike) else name


def _name_of(vocab: VocabLike, number: int) -> str:
    if isinstance(vocab, Vocab):
        return definition_of(vocab).origin or f"vocabulary {number}"
    return os.fspath(vocab)


def _named_corpora(options: CompareOptions) -> list[tuple[str, Any]]:
    on = options.on
    if isinstance(on, Mapping):
        named = list(on.items())
    elif on is None:
        paired = any("=" in field for field in as_names(options.field))
        named = [("the paired files", None)] if paired else []
    else:
        named = []
        for number, corpus in enumerate(on if isinstance(on, list | tuple) else [on], 1):
            named.append(
                (os.fspath(corpus) if isinstance(corpus, str | os.PathLike) else f"corpus {number}", corpus)
            )
    require(named, "there is nothing to compare on", "Name a corpus with --on, or give --text.")
    return [(_public_name(name), corpus) for name, corpus in named]


def _split(name: str, vocab: Vocab, text: str) -> Splitting:
    try:
        ids = vocab.encode(text)
    except UnicodeEncodeError:
        raise UsageError("--text is not valid UTF-8", "Check the terminal's encoding.") from None
    pieces = [piece_text(vocab, index) for index in ids]
    return Splitting(name, len(vocab), len(ids), ids, pieces, vocab.decode(ids) == text)


def _fits(reader: Pass, corpus: Corpus, names: list[str], options: CompareOptions) -> list[Fit]:
    divider = Divider(corpus, ENDLESS, Scheduler(reader.workers), reader.reporter, in_turn=True)
    sources = [source for name in divider.splits_of(options.split) for source in corpus.splits[name]]
    # One vocabulary's fields were learned in one run, from one sample.
    overlaps = [overlap_of(vocab, sources, corpus.reading) for vocab in reader.vocabs[0]]
    selection = divider.select(options.split, options.fraction, unused_seed(options.seed, overlaps))
    totals = reader.read(selection, overlaps)
    if not totals.documents and any(overlap.avoidable for overlap in overlaps):
        nothing_left = Overlap({}, True, "none of those chosen lie outside the samples")
        overlaps = [nothing_left if overlap.avoidable else overlap for overlap in overlaps]
        totals = reader.read(replace(selection, seed=options.seed), overlaps)
    corpus.check_unchanged()
    if not totals.documents:
        raise nothing_chosen(corpus, options.split, options.fraction, totals.records, totals.skipped)
    for name, overlap in zip(names, overlaps, strict=True):
        _tell_of(overlap, name, reader.name, reader.reporter)
    return [
        _fit(reader, totals, field, index, name, overlaps[index].in_sample)
        for field in range(len(reader.vocabs))
        for index, name in enumerate(names)
    ]


def _tell_of(overlap: Overlap, vocab: str, corpus: str, reporter: Reporter) -> None:
    if overlap.in_sample:
        reporter.warn(
            f"{vocab} was learned from {corpus}, and could not be measured on documents outside its sample: "
            f"{overlap.reason}. Its figures there are in-sample, and flatter it."
        )
    elif overlap.in_sample is None:
        reporter.warn(f"cannot tell whether {vocab} was learned from {corpus}: {overlap.reason}")
    elif overlap.avoidable:
        reporter.note(
            f"{vocab} was learned from {corpus}, so all are measured on documents outside its sample."
        )


def _fit(reader: Pass, totals: Totals, field: int, index: int, name: str, in_sample: bool | None) -> Fit:
    vocab, measured = reader.vocabs[field][index], totals.by_field[field]
    usage = measured.usages[index]
    tokens = int(usage.uses.sum())
    unknown = 0 if vocab.unk_id is None else int(usage.uses[vocab.unk_id])
    return Fit(
        vocab=name,
        corpus=reader.name,
        field=reader.reading.names[field],
        size=len(vocab),
        documents=measured.documents,
        bytes=measured.bytes,
        words=measured.words,
        tokens=tokens,
        bytes_per_token=measured.bytes / max(1, tokens),
        tokens_per_word=tokens / max(1, measured.words),
        unknown_rate=unknown / max(1, tokens),
        single_byte_rate=int(usage.uses[single_bytes(vocab)].sum()) / max(1, tokens),
        pieces_used=int(np.count_nonzero(usage.uses)) / len(vocab),
        lossless=usage.lossless / measured.documents,
        estimated_tokens=round(
            tokens * totals.records / (measured.documents + totals.skipped + totals.unmatched)
        ),
        in_sample=in_sample,
    )
