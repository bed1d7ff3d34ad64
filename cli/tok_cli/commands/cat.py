"""`tok cat`."""

from typing import Annotated, Any

from typer import Option

from tok_cli import options as o
from tok_cli.console import Console, write
from tok_cli.reading import reading_flags


@o.command(reading=reading_flags, console=o.streaming)
def cat(
    reading: Any,
    console: Console,
    inputs: o.Inputs = None,
    split: Annotated[str, Option(metavar="SPEC", help=o.SPLIT_HELP)] = "train",
    fraction: o.Fraction = 1.0,
    seed: o.Seed = 0,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also print this column, such as a label.")
    ] = None,
    workers: o.Workers = None,
) -> None:
    """Print the chosen documents as JSON Lines.

    \b
      tok cat corpus/ --split 'train[:1%]' | head
      tok cat reviews.csv --field body --keep stars --fraction 0.1 > sample.jsonl
    """
    from tok.base.progress import Reporter
    from tok.reports.streams import cat as streams
    from tok_cli.inputs import given_or_piped

    corpus = given_or_piped(inputs, reading)
    write(streams.cat(corpus, reading, split, fraction, seed, workers, Reporter(console), keep or ()))
