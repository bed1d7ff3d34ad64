"""`tok shard`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import tok
from tok_cli import options as o
from tok_cli.chat import chat_flags
from tok_cli.console import Console, command_line, part_done
from tok_cli.help import SELECTING
from tok_cli.reading import reading_flags

if TYPE_CHECKING:
    from tok.stages.shard.command import ShardResult


@o.command(vocabulary=o.vocabulary, reading=reading_flags, conversations=chat_flags, console=o.reporting)
def shard(
    context: typer.Context,
    vocabulary: dict[str, Any],
    reading: dict[str, Any],
    conversations: dict[str, Any],
    console: Console,
    inputs: o.Inputs = None,
    out: o.Out = "tok-out/shards",
    split: o.SplitOrAll = None,
    fraction: o.Fraction = 1.0,
    seed: o.Seed = 0,
    holdout: Annotated[
        float,
        Option(
            metavar="F", help="Make a validation split of this share of train.", rich_help_panel=SELECTING
        ),
    ] = 0.0,
    shard_size: o.ShardSize = "256MB",
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also store this column, such as a label.")
    ] = None,
    workers: o.Workers = None,
    part: o.Part = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Tokenize a corpus into shards.

    \b
      tok shard                  # the corpus that `tok vocab` sampled
      tok shard corpus/ --vocab google-bert/bert-base-uncased --holdout 0.01
      zcat x.jsonl.gz | tok shard - --vocab v
      tok shard chats.jsonl --vocab HuggingFaceTB/SmolLM3-3B --chat
    """
    from tok.stages.driver.origin import corpus_of_vocab, was_learned
    from tok_cli.inputs import given_or_default, given_or_piped, names_its_files, refuse_unread_pipe

    vocab = vocabulary.pop("vocab")
    if conversations["chat"]:
        corpus = given_or_default(inputs, reading, context, console)
    elif not inputs and not names_its_files(reading) and corpus_of_vocab(vocab):
        console.say("Taking the corpus that the vocabulary was sampled from.")
        refuse_unread_pipe(console, "the corpus that the vocabulary was sampled from")
        corpus = None
    elif was_learned(vocab):
        corpus = given_or_piped(inputs, reading)
    else:
        corpus = given_or_default(inputs, reading, context, console)
    result = tok.shard(
        corpus,
        vocab,
        out=out,
        split=split,
        fraction=fraction,
        seed=seed,
        holdout=holdout,
        shard_size=shard_size,
        keep=keep or (),
        workers=workers,
        part=part,
        ray=ray,
        force=force,
        progress=console,
        **reading,
        **conversations,
        **vocabulary,
    )
    console.finish(result, _summary(result, bool(keep)))


def _summary(result: "ShardResult", has_columns: bool) -> Iterator[str]:
    from tok.base.sizes import counted

    parts = [result, *result.splits.values()]
    for part in parts:
        reused = f" ({part.shards_reused:,} reused)" if part.shards_reused else ""
        noun, trained = "document", ""
        if part.trained_share is not None:
            noun = "conversation" if len(part.fields) == 1 else "pair"
            trained = f"{part.trained_share:.1%} trained on, "
        yield (
            f"{part.out}: {counted(part.documents, noun)}, {counted(part.tokens, 'token')}, {trained}"
            f"{part.unknown_rate:.2%} unknown, in {counted(part.shards, 'shard')}{reused}"
        )
    if result.jobs_missing:
        yield part_done(result.jobs_missing)
        return
    if all(part.shards_reused == part.shards for part in parts):
        yield "Nothing to do: the shards are up to date."
    else:
        yield f"Sharded in {result.seconds:.1f} s{_rates(parts, result.seconds)}; engine: {result.engine}"
    if len(result.fields) > 1 and result.trained_share is not None:
        yield f"Next, in Python: tok.Loader({result.out!r}, 8, task=tok.Preference())"
    elif len(result.fields) > 1:
        source, target, *_ = result.fields
        task = f"Translation({source!r}, {target!r}, 128, 128)"
        yield f"Next, in Python: tok.Loader({result.out!r}, 32, task=tok.{task})"
    elif has_columns:
        yield f"Next, in Python: tok.Loader({result.out!r}, 32, task=tok.Documents(128))"
    else:
        yield f"Next: {command_line('tok', 'pack', None if result.out == 'tok-out/shards' else result.out)}"


def _rates(parts: list["ShardResult"], seconds: float) -> str:
    """Nothing, where reused shards would flatter them."""
    from tok.base.sizes import format_size

    if any(part.shards_reused for part in parts):
        return ""
    size, tokens = sum(part.input_bytes for part in parts), sum(part.tokens for part in parts)
    token_rate = f"{tokens / seconds / 1e6:.1f}M tokens/s"
    return f" ({format_size(size / seconds)}/s, {token_rate})" if size else f" ({token_rate})"
