"""`tok decode`."""

from typing import Annotated, Any

from typer import Option

import tok
from tok_cli import options as o
from tok_cli import training
from tok_cli.chat import decoded_lines
from tok_cli.console import Console, write


@o.command(vocabulary=o.vocabulary, run=training.step_options, console=o.streaming)
def decode(
    vocabulary: dict[str, Any],
    run: dict[str, Any],
    console: Console,
    inputs: o.Inputs = None,
    jsonl: Annotated[
        bool, Option("--jsonl", help="Print JSON Lines, which keep the text's newlines.")
    ] = False,
    skip_special: Annotated[bool, Option("--skip-special", help="Leave special tokens out.")] = False,
    field: o.Field = None,
) -> None:
    """Print a line of text for each line of ids, each document of a folder, or each row of a training step.

    \b
      echo 'Hello, world' | tok encode | tok decode
      tok decode tok-out/shards | head      # marks what a conversation trains on
      tok decode plan.toml --step 1200 --batch-size 8 --world-size 4 --seed 0
      tok decode web=0.8 code=0.2 --step 1200 --batch-size 8
    """
    from tok.base.errors import require
    from tok.base.progress import Reporter
    from tok.reports.showing import shown_folder
    from tok.reports.streams import codec
    from tok.storage.folders.manifest import has_manifest
    from tok.storage.places import as_place
    from tok_cli.inputs import given_or_piped

    if run["step"] is not None:
        training.show_step(inputs or ["tok-out/packed"], run, field, skip_special, jsonl, console)
        return
    if inputs and len(inputs) == 1 and has_manifest(folder := as_place(inputs[0])):
        write(decoded_lines(shown_folder(folder, field, skip_special), jsonl))
        return
    source = vocabulary.pop("vocab")
    require(
        isinstance(source, str), "`tok decode` takes one vocabulary", "Give --vocab once, with no FIELD=."
    )
    corpus = given_or_piped(inputs, {})
    write(
        codec.decode(
            corpus, tok.load_vocab(source, field=field, **vocabulary), jsonl, skip_special, Reporter(console)
        )
    )
