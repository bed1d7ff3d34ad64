"""`tok compare`: vocabularies and corpora go in, and figures for each pair of them come out.

All vocabularies are measured on the same documents, which none of them was learned from, where that can be had.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from tok.base.account import Account, total
from tok.base.arrays import Array
from tok.base.errors import TokError, UsageError, require
from tok.base.keywords import takes
from tok.base.losses import warn_of_losses
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.base.sizes import counted, format_size, some_of
from tok.corpus.fields import listed
from tok.corpus.reading.dividing import Divider, nothing_chosen
from tok.corpus.reading.intake import (
    Intake,
    as_inputs,
    matches_of,
    require_documents,
    require_fields,
    require_matches,
)
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.slices import ENDLESS, RecordChoice
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.selection.where import report_matches
from tok.reports.compare.counts import Measured, Totals, Usage, as_bits
from tok.reports.compare.grouping import NO_VALUE, Group, grouped_by
from tok.reports.compare.held_out import known_sample, unused_seed
from tok.reports.compare.measuring import Avoidance, Measuring, Pass
from tok.reports.compare.report import Comparison, Fit, Splitting
from tok.reports.options import CompareOptions
from tok.run.scheduler import Scheduler
from tok.storage.places import shown
from tok.vocab.finding import load_for_fields, load_vocab
from tok.vocab.options import VocabLike, VocabOptions
from tok.vocab.vocabulary import Vocab, definition_of, piece_text


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Measure each vocabulary on each corpus, or with `text` show how each splits it.

    `on` is a path, a list of corpora, or a dict of corpora by name. The result has the keys of `tok compare --json`.
    With `by`, such as "lang", there is a result for each value of that field.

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
        (name, grouped_by(options.by, open_corpus(inputs, options, options.split, reporter)))
        for name, inputs in _named_corpora(options)
    ]
    fields = corpora[0][1].reading.names
    loaded = [load_for_fields(vocab, fields, VocabOptions(), reporter) for _, vocab in named]
    by_field = [list(same_field) for same_field in zip(*loaded, strict=True)]
    samples = [list(map(known_sample, vocabs)) for vocabs in by_field]
    fits = []
    for name, corpus in corpora:
        measuring = Measuring(name, corpus.reading, options.by, by_field, samples, options.workers, reporter)
        fits += _fits(measuring, corpus, [name for name, _ in named], options)
    return Comparison(fits, reporter.warnings)


def _named_vocabs(vocabs: Any) -> list[tuple[str, VocabLike]]:
    is_one = isinstance(vocabs, str) or not isinstance(vocabs, Iterable)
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
    """Return the fit of each vocabulary on each field of one corpus, for each value of --by."""
    divider = Divider(corpus, ENDLESS, Scheduler(measuring.workers), measuring.reporter, in_turn=True)
    sources = [source for name in divider.splits_of(options.split) for source in corpus.splits[name]]
    samples = measuring.samples[0]  # one run learned all of a vocabulary's fields
    selection = divider.select(options.split, options.fraction, unused_seed(options.seed, samples))
    outside_all = Avoidance(frozenset(range(len(names))))
    can_read_again = not any(source.once for source in sources)
    skips = Skips(None)
    first = measuring.read(selection, [outside_all] if can_read_again else [outside_all, Avoidance()], skips)
    totals = first.totals
    records = sum(intake.records for intake in first.intakes)
    account = _checked_account(first.intakes, skips, measuring)
    if not account.kept:
        require_documents(account)
        raise nothing_chosen(corpus, options.split, options.fraction, records, account.count("skipped"))
    if options.by is not None and list(first.by_group) == [NO_VALUE]:
        raise TokError(
            f"--by: no record of {measuring.name} has a value for {options.by!r}; "
            f"the fields are {listed(first.field_names)}",
            "Name one of those.",
        )

    # One avoidance serves all values, so that their rows add up to those of the whole corpus.
    last, avoidance = first, 0
    is_fair = totals.figures[0].documents and not _may_hide_sampled(totals, account.kept).any()
    if can_read_again and not is_fair:
        # A vocabulary that has seen every document is given up on, so that the others still get a fair test.
        has_unseen = frozenset(np.flatnonzero(totals.in_samples < totals.looked_up).tolist())
        last = measuring.read(selection, [Avoidance(has_unseen, only_if_sure=True), Avoidance()])
        avoidance = 0 if last.totals.figures[0].documents else 1
    elif not is_fair:
        avoidance = 1
    corpus.check_unchanged()

    def standing(totals: Totals, index: int) -> tuple[bool | None, str]:
        figures = totals.figures[avoidance]
        counts = int(figures.found[index]), int(figures.looked_up[index]), figures.documents
        return samples[index].standing(*counts, sources, corpus.reading)

    for index, name in enumerate(names):
        _tell_of(*standing(last.totals, index), int(totals.in_samples[index]), name, measuring)
    _tell_of_unmeasured(last, avoidance, measuring)

    is_random = all(
        choice.ranges == RecordChoice().ranges for choice in map(selection.choice_in, selection.splits)
    )
    has_error = is_random or account.read == records
    fits = []
    for field in range(len(corpus.reading.names)):
        for group, of_group in last.by_group.items():
            by_field = of_group.figures[avoidance].by_field
            measured = by_field[field] if by_field else Measured(0, 0, 0, [Usage()] * len(names))
            for index, (name, sums) in enumerate(zip(names, of_group.sums[field], strict=True)):
                in_sample, _ = standing(of_group, index)
                estimate = sums.estimate(), sums.error() if has_error else None
                fits.append(_fit(measuring, measured, field, group, index, name, in_sample, estimate))
    return fits


def _checked_account(intakes: list[Intake], skips: Skips, measuring: Measuring) -> Account:
    """Return the account of what was read, after the checks and the warnings that every reading gets."""
    skips.report(measuring.reporter)
    require_fields(intakes)
    require_matches(matches_of(intakes))
    report_matches(matches_of(intakes), measuring.reporter, measuring.name)
    warn_of_losses(as_inputs(intakes), measuring.reporter)
    return total(intake.account for intake in intakes)


def _may_hide_sampled(totals: Totals, documents: int) -> Array:
    """Return, by vocabulary, whether some documents are in its sample, and others could not be looked up there."""
    may_hide: Array = (totals.in_samples > 0) & (totals.looked_up < documents)
    return may_hide


def _tell_of(in_sample: bool | None, reason: str, sampled: int, vocab: str, measuring: Measuring) -> None:
    """Tell the user if a vocabulary was learned from this corpus, and what that means for its figures."""
    corpus, reporter = measuring.name, measuring.reporter
    if in_sample:
        reporter.warn(
            f"{vocab} was learned from {corpus}, and could not be measured on documents outside its sample: "
            f"{reason}. Its figures there are in-sample, and flatter it."
        )
    elif in_sample is None:
        reporter.warn(f"cannot tell whether {vocab} was learned from {corpus}: {reason}")
    elif sampled:
        reporter.note(
            f"{vocab} was learned from documents of {corpus}, so all are measured on those outside its sample."
        )


def _tell_of_unmeasured(found: Pass, avoidance: int, measuring: Measuring) -> None:
    """Warn of the values whose rows have no figures, and say why."""
    unmeasured = {group: one for group, one in found.by_group.items() if not one.figures[avoidance].documents}
    missed = {group: one for group, one in unmeasured.items() if not one.sums[0][0].chosen.count}
    avoided = [group for group in unmeasured if group not in missed]

    def subject(groups: Collection[Group]) -> str:
        values = some_of(["no value" if group == NO_VALUE else repr(group.value) for group in groups], 10)
        return f"{measuring.name} has no figures for {counted(len(groups), 'value')} of {measuring.by!r} ({values})"

    if missed:
        size = sum(by_vocab[0].others.total for one in missed.values() for by_vocab in one.sums)
        measuring.reporter.warn(
            f"{subject(missed)}: none of that text, {format_size(int(size))} in all, was chosen. "
            "Raise --fraction, or widen --split."
        )
    if avoided:
        measuring.reporter.warn(
            f"{subject(avoided)}: none of those documents is known to lie outside the vocabularies' samples. "
            "Add other documents, or choose such a value with --where for in-sample figures."
        )


def _fit(
    measuring: Measuring,
    measured: Measured,
    field: int,
    group: Group,
    index: int,
    name: str,
    in_sample: bool | None,
    estimate: tuple[int | None, int | None],
) -> Fit:
    def ratio(count: int, whole: int) -> float | None:
        return count / max(1, whole) if measured.documents else None

    vocab = measuring.vocabs[field][index]
    usage = measured.usages[index]
    return Fit(
        vocab=name,
        corpus=measuring.name,
        field=measuring.reading.names[field],
        value=group.value,
        size=len(vocab),
        documents=measured.documents,
        bytes=measured.bytes,
        words=measured.words,
        tokens=usage.tokens,
        bytes_per_token=ratio(measured.bytes, usage.tokens),
        tokens_per_word=ratio(usage.tokens, measured.words),
        unknown_rate=ratio(usage.unknown, usage.tokens),
        single_byte_rate=ratio(usage.single_bytes, usage.tokens),
        pieces_used=ratio(as_bits(usage.pieces).bit_count(), len(vocab)),
        lossless=ratio(usage.lossless, measured.documents),
        estimated_tokens=estimate[0],
        estimated_tokens_error=estimate[1],
        in_sample=in_sample,
    )
