"""`tok export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tok_cli import options as o
from tok_cli.console import Console


@o.command(console=o.reporting)
def export(
    console: Console,
    to: Annotated[str, Option(metavar="megatron|llmc|nanogpt", help="The trainer.")],
    out: Annotated[str, Option("--out", "-o", metavar="PREFIX", help="The files' path, without a suffix.")],
    shards: Annotated[Path, typer.Argument(metavar="[SHARDS]")] = Path("tok-out/shards"),
    field: o.Field = None,
    eos: o.Eos = None,
    force: o.Force = False,
) -> None:
    """Write shards as another trainer's files.

    \b
      tok export --to megatron -o data/corpus
      tok export tok-out/shards-validation --to nanogpt -o data/val
    """
    from tok.base.progress import Reporter
    from tok.base.sizes import counted, some_of
    from tok.stages import exporting

    result = exporting.export(shards, to.lower(), out, field, eos, force, Reporter(console))
    tokens = f"{counted(result['tokens'], 'token')} as {result['dtype']}, with id {result['eos_id']} after each document"
    console.finish(result, [f"Wrote {some_of(result['files'])}: {tokens}"])
