"""`tok export`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer
from typer import Option

import tok
from tok.base.sizes import counted, some_of
from tok_cli import options as o
from tok_cli.console import Console


@o.command(console=o.reporting)
def export(
    console: Console,
    to: Annotated[str, Option(metavar="megatron|llmc|nanogpt|parquet|tiktoken", help="Whose files.")],
    out: Annotated[
        str,
        Option(
            "--out",
            "-o",
            metavar="PREFIX",
            help="The files' path, without a suffix; for parquet, their folder.",
        ),
    ],
    shards: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="Shards; for parquet, also packed rows; for tiktoken, a vocabulary.  "
            "[default: tok-out/shards, tok-out/vocab]",
            show_default=False,
        ),
    ] = None,
    field: o.Field = None,
    eos: o.Eos = None,
    force: o.Force = False,
) -> None:
    """Write shards as another trainer's files, shards or rows as Parquet, or a vocabulary as tiktoken's.

    \b
      tok export --to megatron -o data/corpus
      tok export tok-out/shards-validation --to nanogpt -o data/val
      tok export tok-out/packed --to parquet -o rows/
      tok export tok-out/vocab --to tiktoken -o mine.tiktoken
    """
    to = to.lower()
    result = tok.export(shards, to=to, out=out, field=field, eos=eos, force=force, progress=console)
    summary = {"parquet": _of_parquet, "tiktoken": _of_ranks}.get(to, _of_tokens)
    console.finish(result, summary(result, to, out))


def _of_tokens(result: dict[str, Any], to: str, out: str) -> Iterator[str]:
    tokens = f"{counted(result['tokens'], 'token')} as {result['dtype']}, with id {result['eos_id']} after each document"
    yield f"Wrote {some_of(result['files'])}: {tokens}"
    if to == "nanogpt":
        yield f"Set vocab_size = {result['vocab_size']} in nanoGPT's train.py: tok writes no meta.pkl."
    elif result["dtype"] == "uint32":
        yield "This is llm.c's format for Llama 3, which train_llama3.py reads; its GPT-2 trainers do not."


def _of_parquet(result: dict[str, Any], to: str, out: str) -> Iterator[str]:
    rows = ", ".join(f"{split} {counted(count, 'row')}" for split, count in result["rows"].items())
    settings = ", ".join(f"{name}={value}" for name, value in result["sft_config"].items())
    yield f"Wrote {counted(len(result['files']), 'file')} with {', '.join(result['columns'])}: {rows}"
    yield f"Open them with datasets.load_dataset({out!r})."
    yield f"For TRL, give SFTConfig({settings}), so that it takes the rows as they are."


def _of_ranks(result: dict[str, Any], to: str, out: str) -> Iterator[str]:
    special = [f"{piece} {index}" for piece, index in result["special_tokens"].items()]
    yield f"Wrote {some_of(result['files'])}: {result['ranks']:,} ranks"
    yield "tiktoken.Encoding also takes these, which --json gives in full:"
    yield f"  pat_str         {result['pat_str']}"
    yield f"  special_tokens  {some_of(special) or 'none'}"
