"""`tok encode`."""

from tok.reports.options import EncodeOptions
from tok_cli.console import write
from tok_cli.flags import Inputs, Keywords, command


@command(EncodeOptions, has_json=False)
def encode(keywords: Keywords, inputs: Inputs = None) -> None:
    """Print a line of ids for each document.

    \b
      echo 'Hello, world' | tok encode --pieces
      tok encode corpus.jsonl --vocab v | head
    """
    from tok.reports.streams import codec
    from tok_cli.inputs import given_or_piped

    write(codec.encode(EncodeOptions(given_or_piped(inputs, keywords), **keywords)))
