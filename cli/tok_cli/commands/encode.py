"""`tok encode`."""

from typing import Annotated, Any

from typer import Option

from tok_cli import options as o
from tok_cli.console import Console, write
from tok_cli.reading import reading_flags


@o.command(vocabulary=o.vocabulary, reading=reading_flags, console=o.streaming)
def encode(
    vocabulary: dict[str, Any],
    reading: Any,
    console: Console,
    inputs: o.Inputs = None,
    pieces: Annotated[bool, Option("--pieces", help="Print the pieces instead of their ids.")] = False,
    workers: o.Workers = None,
) -> None:
    """Print a line of ids for each document.

    \b
      echo 'Hello, world' | tok encode --pieces
      tok encode corpus.jsonl --vocab v | head
    """
    from tok.base.progress import Reporter
    from tok.reports.streams import codec
    from tok_cli.inputs import given_or_piped

    vocab = vocabulary.pop("vocab")
    write(
        codec.encode(
            given_or_piped(inputs, reading), reading, vocab, vocabulary, pieces, workers, Reporter(console)
        )
    )
