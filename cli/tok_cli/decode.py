"""`tok decode`."""

from typing import Annotated, Any

from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, write


@o.command(vocabulary=o.vocabulary, console=o.streaming)
def decode(
    vocabulary: dict[str, Any],
    console: Console,
    inputs: o.Inputs = None,
    jsonl: Annotated[
        bool, Option("--jsonl", help="Print JSON Lines, which keep the text's newlines.")
    ] = False,
    skip_special: Annotated[bool, Option("--skip-special", help="Leave special tokens out.")] = False,
    field: o.Field = None,
) -> None:
    """Print a line of text for each line of ids.

    \b
      echo 'Hello, world' | tok encode | tok decode
    """
    from tok.base.errors import require
    from tok.base.progress import Reporter
    from tok.stages import streams
    from tok_cli.inputs import given_or_piped

    source = vocabulary.pop("vocab")
    require(
        isinstance(source, str), "`tok decode` takes one vocabulary", "Give --vocab once, with no FIELD=."
    )
    corpus = given_or_piped(inputs, {})
    write(
        streams.decode(
            corpus, tok.load_vocab(source, field=field, **vocabulary), jsonl, skip_special, Reporter(console)
        )
    )
