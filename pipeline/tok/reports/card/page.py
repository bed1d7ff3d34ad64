"""The card as one HTML page, which has no script and fetches nothing. The template escapes every value."""

import itertools
from collections.abc import Iterable
from importlib import resources

import jinja2

from tok.base.printing import printable
from tok.reports.card.outline import CardBlock, MixturePicture


def as_html(blocks: Iterable[CardBlock]) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    return printable(
        template.render(blocks=[(type(block).__name__, block) for block in blocks], bands=_bands)
    )


def _bands(picture: MixturePicture) -> list[str]:
    """Return the corners of each source's band, in a square of 100 with the first source on top."""
    edges = [0, *itertools.accumulate(picture.widths)]
    columns = []  # for each start and end of a phase: its x, and the y of each line between two sources
    for phase, (start, end) in enumerate(zip(picture.starts, picture.ends, strict=True)):
        columns += [
            (edges[phase], [0, *itertools.accumulate(start)]),
            (edges[phase + 1], [0, *itertools.accumulate(end)]),
        ]
    bands = []
    for source in range(len(picture.names)):
        corners = [(x, lines[source]) for x, lines in columns] + [
            (x, lines[source + 1]) for x, lines in reversed(columns)
        ]
        bands.append(" ".join(f"{100 * x:.2f},{100 * y:.2f}" for x, y in corners))
    return bands
