"""`tok encode`."""

from tok.reports.options import EncodeOptions
from tok_cli.console import write
from tok_cli.flags import Inputs, Keywords, command
from tok_cli.head_start import preload_vocab
from tok_cli.inputs import given_or_piped


@command(EncodeOptions, has_json=False)
def encode(keywords: Keywords, inputs: Inputs = None) -> None:
    """Print a line of ids for each document.

    \b
      echo 'Hello, world' | tok encode --pieces
      tok encode corpus.jsonl --vocab v | head
    """
    preload_vocab(keywords.get("vocab", EncodeOptions.vocab))
    from tok.reports.streams import codec

    write(codec.encode(EncodeOptions(given_or_piped(inputs, keywords), **keywords)))
