"""`tok cat`."""

from tok.reports.options import CatOptions
from tok_cli.console import write
from tok_cli.flags import Inputs, Keywords, command


@command(CatOptions, has_json=False)
def cat(keywords: Keywords, inputs: Inputs = None) -> None:
    """Print the chosen documents as JSON Lines.

    \b
      tok cat corpus/ --split 'train[:1%]' | head
      tok cat reviews.csv --field body --keep stars --fraction 0.1 > sample.jsonl
    """
    from tok.reports.streams import cat as streams
    from tok_cli.inputs import given_or_piped

    write(streams.cat(CatOptions(given_or_piped(inputs, keywords), **keywords)))
