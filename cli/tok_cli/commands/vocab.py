"""`tok vocab`: its options, and the summary of what was learned."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, bar, command_line
from tok_cli.help import RUNNING, SELECTING, TOKENS, VOCABULARY
from tok_cli.reading import reading_flags

if TYPE_CHECKING:
    from tok.stages.vocab.report import VocabResult


USUAL_OUT = "tok-out/vocab"
WORDPIECE = "WordPiece only"


@o.command(reading=reading_flags, console=o.reporting)
def vocab(
    context: typer.Context,
    reading: dict[str, Any],
    console: Console,
    inputs: o.Inputs = None,
    out: o.Out = USUAL_OUT,
    model: Annotated[
        str,
        Option(
            metavar="wordpiece|bpe",
            help="bpe is lossless, for models that write.",
            rich_help_panel=VOCABULARY,
        ),
    ] = "wordpiece",
    size: Annotated[
        int, Option(metavar="N", help="Pieces, special tokens included.", rich_help_panel=VOCABULARY)
    ] = 30_000,
    pattern: Annotated[
        str | None,
        Option(
            metavar="llama3|gpt2|qwen|o200k",
            help="How bpe splits text into words.  [default: llama3]",
            rich_help_panel=VOCABULARY,
        ),
    ] = None,
    min_count: Annotated[
        int,
        Option(metavar="N", help="Learn no piece from a word seen less often.", rich_help_panel=VOCABULARY),
    ] = 1,
    per_field: Annotated[
        bool,
        Option(
            "--per-field", help="A vocabulary for each field, in a subfolder.", rich_help_panel=VOCABULARY
        ),
    ] = False,
    split: o.Split = "train",
    fraction: o.Fraction = 1.0,
    seed: o.Seed = 0,
    curve: Annotated[
        bool,
        Option(
            "--curve", help="Also learn from growing fractions, and compare them.", rich_help_panel=SELECTING
        ),
    ] = False,
    reserved: Annotated[
        list[str] | None,
        Option(
            metavar="TOKENS",
            help="More special tokens; repeat it, or separate them by spaces or commas.",
            rich_help_panel=TOKENS,
        ),
    ] = None,
    pad: o.Pad = None,
    unk: o.Unk = None,
    bos: o.Bos = None,
    eos: o.Eos = None,
    mask: o.Mask = None,
    extra_ids: Annotated[
        int, Option(metavar="N", help="Sentinels, for span corruption.", rich_help_panel=TOKENS)
    ] = 0,
    cased: Annotated[
        bool | None,
        Option(
            "--cased/--uncased",
            help="Keep or fold letter case.  [default: uncased]",
            show_default=False,
            rich_help_panel=WORDPIECE,
        ),
    ] = None,
    strip_accents: Annotated[
        bool | None,
        Option(
            "--strip-accents/--keep-accents",
            help="[default: stripped unless cased]",
            show_default=False,
            rich_help_panel=WORDPIECE,
        ),
    ] = None,
    max_word_length: Annotated[
        int | None,
        Option(metavar="N", help="Longer words are unknown.  [default: 100]", rich_help_panel=WORDPIECE),
    ] = None,
    max_alphabet: Annotated[
        int | None, Option(metavar="N", help="Keep only the commonest characters.", rich_help_panel=WORDPIECE)
    ] = None,
    memory: Annotated[
        str,
        Option(metavar="SIZE", help="Drop the rarest words to stay within this.", rich_help_panel=RUNNING),
    ] = "2GB",
    workers: o.Workers = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Learn a WordPiece or BPE vocabulary.

    \b
      tok vocab corpus/ --fraction 0.01 --size 30000
      tok vocab corpus/ --model bpe --size 65536 --fraction 0.01
      tok vocab data.jsonl --split 'train[:1%]' --cased
    """
    from tok.vocab.learn.table import refuse_meaningless
    from tok_cli.inputs import given_or_default

    # The library cannot tell these from its defaults.
    if cased is False:
        refuse_meaningless(model, ["--uncased"])
    if max_word_length is not None:
        refuse_meaningless(model, ["--max-word-length"])

    learned: Any = tok.learn_vocab(
        given_or_default(inputs, reading, context, console),
        size,
        model=model,
        pattern=pattern,
        out=out,
        split=split,
        fraction=fraction,
        seed=seed,
        reserved_tokens=_tokens(reserved or []),
        pad=pad,
        unk=unk,
        bos=bos,
        eos=eos,
        mask=mask,
        extra_ids=extra_ids,
        strip_accents=strip_accents,
        min_count=min_count,
        max_alphabet=max_alphabet,
        memory=memory,
        per_field=per_field,
        curve=curve,
        workers=workers,
        ray=ray,
        force=force,
        progress=console,
        **o.given({"cased": cased, "max_word_length": max_word_length}),
        **reading,
    )
    result = (next(iter(learned.values())) if per_field else learned).report
    lines: list[str] = []
    for report in result.fields.values() if per_field else [result]:
        lines += _summary(report, result.seconds)
    console.finish(result, [*lines, *_curve(result), f"Next: {_next_command(out)}"])


def _tokens(arguments: list[str]) -> list[str]:
    tokens = []
    for argument in arguments:
        tokens += argument.replace(",", " ").split() or [argument]  # a blank one goes on, to be refused
    return tokens


def _next_command(out: str) -> str:
    from tok.stages.driver.origin import corpus_of_vocab

    words = ["tok", "shard"]
    if corpus_of_vocab(out) is None:
        words.append("INPUT")
    if out != USUAL_OUT:
        words += ["--vocab", out]
    return command_line(*words)


def _summary(result: "VocabResult", seconds: float) -> Iterator[str]:
    from tok.base.sizes import counted

    score = result.held_out
    yield f"Learned {result.size:,} pieces from {counted(result.documents, 'document')} in {seconds:.1f} s: {result.out}"
    if result.size < result.requested_size:
        yield f"  This sample is too small to fill the {result.requested_size:,} pieces asked for."
    where = "In-sample, as nothing was left out" if score.in_sample else "Held out"
    lossless = result.unused_pieces is not None
    fit = f"{score.bytes_per_token:.2f} bytes per token" if lossless else f"{score.unknown_rate:.2%} unknown"
    yield f"  {where} ({counted(score.documents, 'document')}): {score.tokens_per_word:.3f} tokens per word, {fit}"
    if result.unused_pieces is not None:
        yield f"  Never used by the sample: {counted(result.unused_pieces, 'learned piece')}"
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
