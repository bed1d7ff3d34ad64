"""`tok compare`: vocabularies and corpora go in, and figures for each pair of them come out.

All vocabularies are measured on the same documents, which none of them was learned from, where that can be had.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import UsageError, require
from tok.base.keywords import takes
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.corpus.reading.dividing import Divider, nothing_chosen
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.reports.compare.held_out import Overlap, overlap_of, unused_seed
from tok.reports.compare.measuring import Measuring, Totals
from tok.reports.compare.report import Comparison, Fit, Splitting
from tok.reports.options import CompareOptions
from tok.run.scheduler import Scheduler
from tok.storage.places import shown
from tok.vocab.finding import load_for_fields, load_vocab
from tok.vocab.options import VocabLike, VocabOptions
from tok.vocab.vocabulary import Vocab, definition_of, piece_bytes, piece_text


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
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
        measuring = Measuring(name, corpus.reading, by_field, options.workers, reporter)
        fits += _fits(measuring, corpus, [name for name, _ in named], options)
    return Comparison(fits, reporter.warnings)


def _named_vocabs(vocabs: Any) -> list[tuple[str, VocabLike]]:
    is_one = isinstance(vocabs, str | os.PathLike | Vocab)
    named = _named([vocabs] if is_one else vocabs, "vocabulary")
    require(named, "no vocabulary was given", "Name one or more.")
    return named


def _named_corpora(options: CompareOptions) -> list[tuple[str, Any]]:
    on = options.on
    if on is None:
        paired = any("=" in field for field in as_names(options.field))
        on = {"the paired files": None} if paired else {}
    named = _named(on if isinstance(on, Mapping | list | tuple) else [on], "corpus")
    require(named, "there is nothing to compare on", "Name a corpus with --on, or give --text.")
    return named


def _named(items: Any, kind: str) -> list[tuple[str, Any]]:
    """Return each item with a name to show: its key in a dict, or its path, or else its kind and number."""
    if isinstance(items, Mapping):
        named = list(items.items())
    else:
        named = [(_path_of(item) or f"{kind} {number}", item) for number, item in enumerate(items, 1)]
    return [(shown(name) if isinstance(name, str | os.PathLike) else name, item) for name, item in named]


def _path_of(item: Any) -> str | None:
    if isinstance(item, Vocab):
        return definition_of(item).origin
    return os.fspath(item) if isinstance(item, str | os.PathLike) else None


def _split(name: str, vocab: Vocab, text: str) -> Splitting:
    try:
        ids = vocab.encode(text)
    except UnicodeEncodeError:
        raise UsageError("--text is not valid UTF-8", "Check the terminal's encoding.") from None
    pieces = [piece_text(vocab, index) for index in ids]
    return Splitting(name, len(vocab), len(ids), ids, pieces, vocab.decode(ids) == text)


def _fits(measuring: Measuring, corpus: Corpus, names: list[str], options: CompareOptions) -> list[Fit]:
    """Return the fit of each vocabulary on each field of one corpus."""
    divider = Divider(corpus, ENDLESS, Scheduler(measuring.workers), measuring.reporter, in_turn=True)
    sources = [source for name in divider.splits_of(options.split) for source in corpus.splits[name]]
    # One vocabulary's fields were learned in one run, from one sample.
    overlaps = [overlap_of(vocab, sources, corpus.reading) for vocab in measuring.vocabs[0]]
    selection = divider.select(options.split, options.fraction, unused_seed(options.seed, overlaps))
    totals = measuring.read(selection, overlaps)
    if not totals.documents and any(overlap.avoidable for overlap in overlaps):
        nothing_left = Overlap({}, True, "none of those chosen lie outside the samples")
        overlaps = [nothing_left if overlap.avoidable else overlap for overlap in overlaps]
        totals = measuring.read(replace(selection, seed=options.seed), overlaps)
    corpus.check_unchanged()
    if not totals.documents:
        raise nothing_chosen(corpus, options.split, options.fraction, totals.records, totals.skipped)
    for name, overlap in zip(names, overlaps, strict=True):
        _tell_of(overlap, name, measuring.name, measuring.reporter)
    return [
        _fit(measuring, totals, field, index, name, overlaps[index].in_sample)
        for field in range(len(measuring.vocabs))
        for index, name in enumerate(names)
    ]


def _tell_of(overlap: Overlap, vocab: str, corpus: str, reporter: Reporter) -> None:
    """Tell the user if a vocabulary was learned from this corpus, and what that means for its figures."""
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


def _fit(
    measuring: Measuring, totals: Totals, field: int, index: int, name: str, in_sample: bool | None
) -> Fit:
    vocab, measured = measuring.vocabs[field][index], totals.by_field[field]
    usage = measured.usages[index]
    tokens = int(usage.uses.sum())
    unknown = 0 if vocab.unk_id is None else int(usage.uses[vocab.unk_id])
    chosen_records = measured.documents + totals.skipped + totals.unmatched
    return Fit(
        vocab=name,
        corpus=measuring.name,
        field=measuring.reading.names[field],
        size=len(vocab),
        documents=measured.documents,
        bytes=measured.bytes,
        words=measured.words,
        tokens=tokens,
        bytes_per_token=measured.bytes / max(1, tokens),
        tokens_per_word=tokens / max(1, measured.words),
        unknown_rate=unknown / max(1, tokens),
        single_byte_rate=int(usage.uses[_single_bytes(vocab)].sum()) / max(1, tokens),
        pieces_used=int(np.count_nonzero(usage.uses)) / len(vocab),
        lossless=usage.lossless / measured.documents,
        estimated_tokens=round(tokens * totals.records / chosen_records),
        in_sample=in_sample,
    )


def _single_bytes(vocab: Vocab) -> Array:
    """Return, for each id, whether it stands for one byte of text."""
    model, pieces = definition_of(vocab).file.spec.model, piece_bytes(vocab)
    if model.is_wordpiece:
        prefix = model.prefix.encode()
        pieces = [piece.removeprefix(prefix) for piece in pieces]
    return np.array([len(piece) == 1 for piece in pieces])
