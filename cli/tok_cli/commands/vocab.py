"""`tok vocab`: its options, and the summary of what was learned."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

import tok
from tok.base.printing import bar
from tok.stages.vocab.options import LearnOptions
from tok.vocab.learn.options import refuse_meaningless
from tok.vocab.options import USUAL_VOCAB
from tok_cli import hints
from tok_cli.console import Console, account_line
from tok_cli.flags import Inputs, Keywords, command

if TYPE_CHECKING:
    from tok.stages.vocab.report import InputResult, Score, VocabResult


@command(LearnOptions, out=USUAL_VOCAB)
def vocab(context: typer.Context, keywords: Keywords, console: Console, inputs: Inputs = None) -> None:
    """Learn a WordPiece or BPE vocabulary, or extend or prune one.

    \b
      tok vocab corpus/ --fraction 0.01 --size 30000
      tok vocab corpus/ --model bpe --size 65536 --fraction 0.01
      tok vocab data.jsonl --split 'train[:1%]' --cased --reserved '<a> <b>'
      tok vocab web/ code/ --weights 0.7,0.3 --fraction 0.01
      tok vocab corpus/ --extend HuggingFaceTB/SmolLM2-135M-Instruct --add 4000 --fraction 0.01
      tok vocab corpus/ --prune FacebookAI/xlm-roberta-base --size 32000
    """
    from tok_cli.inputs import given_or_default

    # In Python these may be passed at their defaults, whatever the model. A flag is only typed to have an effect.
    model = keywords.get("model", LearnOptions.model).lower()
    if keywords.get("cased") is False:
        refuse_meaningless(model, "--uncased")
    if "max_word_length" in keywords:
        refuse_meaningless(model, "--max-word-length")

    learned = tok.learn_vocab(given_or_default(inputs, keywords, context, console), **keywords)
    result = (next(iter(learned.values())) if isinstance(learned, dict) else learned).report
    console.finish(result, _summary(result, keywords, context))


def _summary(result: "VocabResult", keywords: Keywords, context: typer.Context) -> Iterator[str]:
    for report in result.fields.values() or [result]:
        yield from _learned(report, result.seconds)
    yield from _curve(result) if result.before is None else _curve_of_sizes(result)
    for_shard = (context.find_root().default_map or {}).get("shard", {})  # what tok.toml sets
    configured_vocab, *_ = for_shard.get("vocab", [USUAL_VOCAB])
    yield hints.after_vocab(keywords["out"], keywords.get("split", LearnOptions.split), configured_vocab)


def _learned(result: "VocabResult", seconds: float) -> Iterator[str]:
    from tok.base.sizes import counted, format_duration

    score = result.held_out
    sample = counted(result.documents, "document")
    done = f"Learned {result.size:,} pieces from"
    if result.old_size is not None:
        verb = "Extended" if result.requested_size > result.old_size else "Pruned"
        done = f"{verb} {result.old_size:,} pieces to {result.size:,} with"
    yield f"{done} {sample} in {format_duration(seconds)}: {result.out}"
    yield account_line(result.account)
    if result.size < result.requested_size and result.old_size is None:
        yield f"  This sample is too small to fill the {result.requested_size:,} pieces asked for."
    lossless = result.unused_pieces is not None
    is_mixed = score.in_sample and not all(one.held_out.in_sample for one in result.inputs)
    yield f"  {_fit(score, result.before, lossless, is_mixed)}"
    for one in result.inputs:
        yield f"  {_given(one)}"
        yield f"    {_fit(one.held_out, one.before, lossless)}"
    if result.sample:
        verdict = "enough" if result.sample.enough else "too small"
        yield f"  The sample is {verdict}: about {result.sample.extra_tokens:.1%} more tokens than from the whole corpus"
    if result.unused_pieces is not None:
        yield f"  Never used by the sample: {counted(result.unused_pieces, 'learned piece')}"
    if score.unknown_characters:
        yield f"  Commonest unknown characters: {' '.join(score.unknown_characters)}"
    if result.coverage < 1:
        yield f"  The alphabet of {result.alphabet:,} characters covers {result.coverage:.2%} of the text."
    if result.words_too_long:
        yield f"  Over the length limit, and so unknown: {counted(result.words_too_long, 'word')}"
    if result.special_spellings:
        yield f"  Not learned from: {counted(result.special_spellings, 'spelling')} of a special token"


def _given(one: "InputResult") -> str:
    from tok.base.sizes import counted, format_size

    text = f"{one.name}: {one.share:.1%} of the sample, from {counted(one.documents, 'document')}, {format_size(one.bytes)}"
    return text if round(one.repeats, 2) == 1 else f"{text}, counted {one.repeats:,.2f} times"


def _fit(score: "Score", before: "Score | None", lossless: bool, is_mixed: bool = False) -> str:
    from tok.base.sizes import counted

    where = "In-sample, as nothing was left out" if score.in_sample else "Held out"
    where = f"{'Partly in-sample' if is_mixed else where} ({counted(score.documents, 'document')})"
    if before is not None:
        return f"{where}: {_change(before, score)}"
    fit = f"{score.bytes_per_token:.2f} bytes per token" if lossless else f"{score.unknown_rate:.2%} unknown"
    return f"{where}: {score.tokens_per_word:.3f} tokens per word, {fit}"


def _change(before: "Score", after: "Score") -> str:
    ratio = before.bytes_per_token / max(after.bytes_per_token, 1e-9)
    tokens = f"{abs(ratio - 1):.1%} {'more' if ratio > 1 else 'fewer'} tokens"
    text = f"{before.bytes_per_token:.2f} bytes per token before, {after.bytes_per_token:.2f} after: {tokens}"
    if before.unknown_rate or after.unknown_rate:
        text += f"; {before.unknown_rate:.2%} unknown before, {after.unknown_rate:.2%} after"
    return text


def _curve_of_sizes(result: "VocabResult") -> Iterator[str]:
    if not result.curve:
        return
    best = max(point.bytes_per_token for point in result.curve)
    yield "     pieces    change  unknown  bytes per token"
    for point in result.curve:
        figures = f"{point.size:>9,} {point.size - (result.old_size or 0):>+9,} {point.unknown_rate:>8.2%}"
        yield f"  {figures}  {point.bytes_per_token:.3f} {bar(point.bytes_per_token / max(best, 1e-9))}"


def _curve(result: "VocabResult") -> Iterator[str]:
    if not result.curve:
        return
    worst = max(point.tokens_per_word for point in result.curve)
    yield "  fraction   documents  unknown  tokens per word"
    for point in result.curve:
        drawn = bar((point.tokens_per_word - 1) / max(worst - 1, 1e-9))
        figures = f"{point.fraction:>8g} {point.documents:>11,} {point.unknown_rate:>8.2%}"
        yield f"  {figures}  {point.tokens_per_word:.3f} {drawn}"
    yield f"  The smallest fraction within 1% of the best is {result.enough_fraction:g}."
