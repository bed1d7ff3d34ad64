"""The card as Markdown, for a model card. Its pictures are drawn with characters, since hubs take no inline SVG."""

import re
from collections.abc import Iterable

import numpy as np

from tok.base.printing import bar, printable
from tok.reports.card.facts import Quotation
from tok.reports.card.outline import (
    CardBlock,
    CardTable,
    CodeListing,
    Heading,
    KeyFigures,
    MixturePicture,
    Paragraph,
)

BAR_WIDTH, PICTURE_WIDTH = 20, 48
LEVELS = " ▁▂▃▄▅▆▇█"
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# What could begin markup within a line, or a link. An underscore between two letters cannot.
MARKUP = re.compile(r"[&<>\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.")


def as_markdown(blocks: Iterable[CardBlock]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n\n"


def _escaped(text: str) -> str:
    """Return text that is shown as it is, on one line."""
    one_line = printable(text).replace("\n", "\\n").replace("\t", "\\t")
    return MARKUP.sub(lambda found: ENTITIES.get(found[0], f"\\{found[0]}"), one_line)


def _sentence(text: str) -> str:
    """Return the same for text that begins a line, where a dash or a number would begin a list."""
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _escaped(text.strip()))


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def _block(block: CardBlock) -> str:
    match block:
        case Heading(level, text):
            return f"{'#' * level} {_escaped(text)}"
        case Paragraph(text, is_warning):
            return f"**Note:** {_escaped(text)}" if is_warning else _sentence(text)
        case KeyFigures(values):
            return _table(CardTable(list(values), [list(values.values())])) if values else ""
        case CardTable():
            return _table(block)
        case CodeListing(text, language):
            return _fenced(text, language)
        case MixturePicture():
            return _picture(block)
        case Quotation(what, text):
            lines_of_text = "\n>\n".join(f"> {_sentence(line)}" for line in text.split("\n") if line.strip())
            return f"{_sentence(what)}:\n\n{lines_of_text}"


def _table(table: CardTable) -> str:
    def cell(value: str | float, is_bold: bool) -> str:
        if not isinstance(value, str):
            return bar(value, BAR_WIDTH)
        return f"**{_escaped(value)}**" if is_bold and value else _escaped(value)

    rule = ["---:" if column in table.right else "---" for column in range(len(table.header))]
    rows = [[cell(value, index in table.bold) for value in row] for index, row in enumerate(table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (list(map(_escaped, table.header)), rule, *rows))


def _picture(picture: MixturePicture) -> str:
    """Return a line for each source, whose height at each point of the run is its share there."""
    edges = np.cumsum([0, *picture.widths])
    points = np.repeat(edges, 2)[1:-1]  # the start and the end of each phase
    shares = np.array([one for pair in zip(picture.starts, picture.ends, strict=True) for one in pair])
    columns = (np.arange(PICTURE_WIDTH) + 0.5) / PICTURE_WIDTH
    lines = []
    for name, own in zip(picture.names, shares.T, strict=True):
        heights = np.ceil(np.interp(columns, points, own).round(6) * (len(LEVELS) - 1)).astype(int)
        lines.append(f"{''.join(LEVELS[height] for height in heights)}  {name}")
    return _fenced("\n".join([*lines, f"0{picture.length:>{PICTURE_WIDTH - 1}}"]), "text")
