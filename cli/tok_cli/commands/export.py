"""`tok export`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

import tok
from tok.base.sizes import counted, some_of
from tok.stages.export.options import SOURCE, ExportOptions
from tok_cli.console import Console, account_line
from tok_cli.flags import Keywords, command


@command(ExportOptions)
def export(
    keywords: Keywords,
    console: Console,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]", help=f"{SOURCE.help}  [default: {SOURCE.unset}]", show_default=False
        ),
    ] = None,
) -> None:
    """Write shards, rows or a vocabulary as another tool's files.

    \b
      tok export --to megatron -o data/corpus
      tok export tok-out/shards-validation --to nanogpt -o data/val
      tok export tok-out/packed --to parquet -o rows/
      tok export tok-out/vocab --to tiktoken -o mine.tiktoken
    """
    result = tok.export(source, **keywords)
    to, out = keywords["to"].lower(), keywords["out"]
    summary = {"parquet": _of_parquet, "tiktoken": _of_ranks}.get(to, _of_tokens)
    first, *rest = summary(result, to, out)
    console.finish(result, [first, account_line(result["account"]), *rest])


def _of_tokens(result: dict[str, Any], to: str, out: str) -> Iterator[str]:
    tokens = f"{counted(result['tokens'], 'token')} as {result['dtype']}, with id {result['eos_id']} after each document"
    yield f"Wrote {some_of(result['files'])}: {tokens}"
    if to == "nanogpt":
        yield f"Set vocab_size = {result['vocab_size']} in nanoGPT's train.py: tok writes no meta.pkl."
    elif result["dtype"] == "uint32":
        yield "This is llm.c's format for Llama 3, which train_llama3.py reads; its GPT-2 trainers do not."


def _of_parquet(result: dict[str, Any], to: str, out: str) -> Iterator[str]:
    rows = ", ".join(f"{split} {counted(count, 'row')}" for split, count in result["rows"].items())
    yield f"Wrote {counted(len(result['files']), 'file')} with {', '.join(result['columns'])}: {rows}"
    yield f"Open them with datasets.load_dataset({out!r})."
    for name, labels in result.get("labels", {}).items():
        yield f"The labels of {name!r}, numbered from 0, are {some_of(labels, 20)}; --json gives them in full."
    if result["sft_config"]:
        settings = ", ".join(f"{name}={value}" for name, value in result["sft_config"].items())
        yield f"For TRL, give SFTConfig({settings}), so that it takes the rows as they are."


def _of_ranks(result: dict[str, Any], to: str, out: str) -> Iterator[str]:
    special = [f"{piece} {index}" for piece, index in result["special_tokens"].items()]
    yield f"Wrote {some_of(result['files'])}: {result['ranks']:,} ranks"
    yield "tiktoken.Encoding also takes these, which --json gives in full:"
    yield f"  pat_str         {result['pat_str']}"
    yield f"  special_tokens  {some_of(special) or 'none'}"
