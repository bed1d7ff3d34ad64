"""`tok report`."""

from typing import Annotated

import typer

import tok
from tok.reports.options import ReportOptions
from tok_cli.console import Console, show_json, write
from tok_cli.flags import Keywords, command


@command(ReportOptions)
def report(
    keywords: Keywords,
    console: Console,
    location: Annotated[
        str, typer.Argument(metavar="[DIR]", help="A build's output, a plan, a folder or a URL.")
    ] = str(ReportOptions.path),
) -> None:
    """Write a data card: what each source holds, what it lost, and how to make it again.

    \b
      tok report -o card.html
      tok report >> README.md          # as Markdown, for a model card
      tok report plan.toml --examples -o card.md
    """
    card = tok.report(location, **keywords)
    console.clear()
    if "out" in keywords:
        console.finish(card, [f"Wrote {keywords['out']}"])
    elif console.json:
        show_json(card)
    else:
        write([(card.html() if keywords.get("html") else card.markdown()).encode()])
