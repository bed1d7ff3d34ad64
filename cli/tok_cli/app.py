"""The list of commands."""

from typing import Annotated

import typer

import tok
from tok_cli import bench, cat, decode, encode, export, inspect, pack, shard, verify, vocab
from tok_cli.config import apply_config
from tok_cli.console import guarded

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"tok {tok.__version__}")
        raise typer.Exit


@app.callback()
def root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From raw text to training batches.

    \b
      tok vocab corpus/ --fraction 0.01
      tok shard
      tok pack --seq-len 1024
      tok bench
    """
    with guarded():
        apply_config(context)


for command in (
    vocab.vocab,
    shard.shard,
    pack.pack,
    bench.bench,
    cat.cat,
    encode.encode,
    decode.decode,
    inspect.inspect,
    verify.verify,
    export.export,
):
    app.command()(command)
