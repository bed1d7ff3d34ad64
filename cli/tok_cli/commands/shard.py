"""`tok shard`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

import tok
from tok.stages.shard.options import ShardOptions
from tok_cli import hints
from tok_cli.console import Console, account_line, part_done, up_to_date
from tok_cli.flags import Inputs, Keywords, command
from tok_cli.head_start import preload_vocab
from tok_cli.inputs import (
    given_or_default,
    given_or_piped,
    names_its_files,
    refuse_unread_pipe,
)

if TYPE_CHECKING:
    from tok.stages.shard.command import ShardResult


@command(ShardOptions)
def shard(context: typer.Context, keywords: Keywords, console: Console, inputs: Inputs = None) -> None:
    """Tokenize a corpus into shards.

    \b
      tok shard                  # the corpus that `tok vocab` sampled
      tok shard corpus/ --vocab google-bert/bert-base-uncased --holdout 0.01
      zcat x.jsonl.gz | tok shard - --vocab v
      tok shard chats.jsonl --vocab HuggingFaceTB/SmolLM3-3B --chat
      tok shard ner.jsonl --field tokens --tags ner_tags --vocab google-bert/bert-base-cased
      tok shard news.jsonl --compose 'text={title}\\n\\n{body}'
    """
    vocab = keywords.get("vocab", ShardOptions.vocab)
    preload_vocab(vocab)
    from tok.stages.driver.origin import corpus_of_vocab, was_learned

    if keywords.get("chat"):
        corpus = given_or_default(inputs, keywords, context, console)
    elif not inputs and not names_its_files(keywords) and corpus_of_vocab(vocab):
        console.say("Taking the corpus that the vocabulary was sampled from.")
        refuse_unread_pipe(console, "the corpus that the vocabulary was sampled from")
        corpus = None
    elif was_learned(vocab):
        corpus = given_or_piped(inputs, keywords)
    else:
        corpus = given_or_default(inputs, keywords, context, console)
    result = tok.shard(corpus, **keywords)
    console.finish(
        result, _summary(result, keywords.get("out", ShardOptions.out), bool(keywords.get("chat")))
    )


def _summary(result: "ShardResult", out: str, chat: bool) -> Iterator[str]:
    from tok.base.sizes import counted, format_duration

    parts = [result, *result.splits.values()]
    noun = "document"
    if chat:
        noun = "conversation" if len(result.fields) == 1 else "pair"
    for part in parts:
        reused = f" ({part.shards_reused:,} reused)" if part.shards_reused else ""
        trained = "" if part.trained_share is None else f"{part.trained_share:.1%} trained on, "
        yield (
            f"{part.out}: {counted(part.documents, noun)}, {counted(part.tokens, 'token')}, {trained}"
            f"{part.unknown_rate:.2%} unknown, in {counted(part.shards, 'shard')}{reused}"
        )
        yield account_line(part.account)
    if result.jobs_missing:
        yield part_done(result.jobs_missing)
        return
    if all(part.shards_reused == part.shards for part in parts):
        yield up_to_date("the shards", result.stale)
    else:
        yield f"Sharded in {format_duration(result.seconds)}{_rates(parts, result.seconds)}; engine: {result.engine}"
    yield hints.after_shards(out)


def _rates(parts: list["ShardResult"], seconds: float) -> str:
    """Return the speeds as text, or nothing where reused shards would flatter them."""
    from tok.base.sizes import format_size

    if any(part.shards_reused for part in parts):
        return ""
    size, tokens = sum(part.input_bytes for part in parts), sum(part.tokens for part in parts)
    rate = tokens / seconds
    token_rate = f"{rate / 1e6:.1f}M tokens/s" if rate >= 1e6 else f"{rate:,.0f} tokens/s"
    return f" ({format_size(size / seconds)}/s, {token_rate})" if size else f" ({token_rate})"
