"""`tok vocab`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, bar, command_line

if TYPE_CHECKING:
    from tok.stages.vocab_run import VocabResult


@o.command(reading=o.reading, console=o.reporting)
def vocab(
    context: typer.Context,
    reading: dict[str, Any],
    console: Console,
    inputs: o.Inputs = None,
    out: o.Out = "tok-out/vocab",
    size: Annotated[int, Option(metavar="N", help="Pieces, special tokens included.")] = 30_000,
    split: Annotated[str, Option(metavar="SPEC", help=o.SPLIT_HELP)] = "train",
    fraction: o.Fraction = 1.0,
    seed: o.Seed = 0,
    curve: Annotated[
        bool, Option("--curve", help="Also learn from growing fractions, and compare them.")
    ] = False,
    cased: Annotated[bool, Option("--cased/--uncased", help="Keep or fold letter case.")] = False,
    strip_accents: o.StripAccents = None,
    reserved: Annotated[
        list[str] | None,
        Option(
            metavar="TOKENS", help="More special tokens; repeat it, or separate them by spaces or commas."
        ),
    ] = None,
    pad: o.Pad = None,
    unk: o.Unk = None,
    bos: o.Bos = None,
    eos: o.Eos = None,
    mask: o.Mask = None,
    extra_ids: Annotated[int, Option(metavar="N", help="Sentinels, for span corruption.")] = 0,
    min_count: Annotated[int, Option(metavar="N", help="Learn no piece from a word seen less often.")] = 1,
    max_word_length: Annotated[int, Option(metavar="N", help="Longer words are unknown.")] = 100,
    max_alphabet: Annotated[
        int | None, Option(metavar="N", help="Keep only the commonest characters.")
    ] = None,
    memory: Annotated[str, Option(metavar="SIZE", help="Drop the rarest words to stay within this.")] = "2GB",
    per_field: Annotated[
        bool, Option("--per-field", help="A vocabulary for each field, in a subfolder.")
    ] = False,
    workers: o.Workers = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Learn a WordPiece vocabulary.

    \b
      tok vocab corpus/ --fraction 0.01 --size 30000
      tok vocab data.jsonl --split 'train[:1%]' --cased
    """
    from tok.stages.origin import corpus_of_vocab
    from tok_cli.inputs import given_or_default

    learned: Any = tok.learn_vocab(
        given_or_default(inputs, reading, context, console),
        size,
        out=out,
        split=split,
        fraction=fraction,
        seed=seed,
        reserved_tokens=[
            token for item in reserved or () for token in item.replace(",", " ").split() or [item]
        ],
        pad=pad,
        unk=unk,
        bos=bos,
        eos=eos,
        mask=mask,
        extra_ids=extra_ids,
        cased=cased,
        strip_accents=strip_accents,
        min_count=min_count,
        max_word_length=max_word_length,
        max_alphabet=max_alphabet,
        memory=memory,
        per_field=per_field,
        curve=curve,
        workers=workers,
        ray=ray,
        force=force,
        progress=console,
        **reading,
    )
    result = (next(iter(learned.values())) if per_field else learned).report
    lines = [
        line
        for report in list(result.fields.values()) or [result]
        for line in _summary(report, result.seconds)
    ]
    own_place = out != "tok-out/vocab"
    following = command_line(
        "tok", "shard", corpus_of_vocab(out) is None and "INPUT", *("--vocab", out) * own_place
    )
    console.finish(result, [*lines, *_curve(result), f"Next: {following}"])


def _summary(result: "VocabResult", seconds: float) -> Iterator[str]:
    from tok.base.sizes import counted

    score = result.held_out
    yield f"Learned {result.size:,} pieces from {counted(result.documents, 'document')} in {seconds:.1f} s: {result.out}"
    if result.size < result.requested_size:
        yield f"  This sample is too small to fill the {result.requested_size:,} pieces asked for."
    where = "In-sample, as nothing was left out" if score.in_sample else "Held out"
    yield (
        f"  {where} ({counted(score.documents, 'document')}): {score.tokens_per_word:.3f} tokens per word, "
        f"{score.unknown_rate:.2%} unknown"
    )
    if score.unknown_characters:
        yield f"  Commonest unknown characters: {' '.join(score.unknown_characters)}"
    if result.coverage < 1:
        yield f"  The alphabet of {result.alphabet:,} characters covers {result.coverage:.2%} of the text."
    if result.words_too_long:
        yield f"  Over the length limit, and so unknown: {counted(result.words_too_long, 'word')}"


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
