"""Showing which part of a conversation is trained on: highlighted on a terminal, and otherwise in brackets."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tok.base.printing import printable
from tok_cli.console import has_colour

HIGHLIGHT = ("\x1b[1;32m", "\x1b[0m")
BRACKETS = ("⟦", "⟧")


def marked(shown: dict[str, Any]) -> str:
    """Return a document's text, made printable, with its trained spans marked."""
    start, end = HIGHLIGHT if has_colour(sys.stdout) else BRACKETS
    text, parts, position = shown["text"], [], 0
    for first, last in shown.get("trained", ()):
        parts += [printable(text[position:first]), start, printable(text[first:last]), end]
        position = last
    return "".join([*parts, printable(text[position:])])


def decoded_lines(documents: Iterable[dict[str, Any]], jsonl: bool) -> Iterator[bytes]:
    import msgspec

    for shown in documents:
        yield (msgspec.json.encode(shown) if jsonl else marked(shown).replace("\n", "\\n").encode()) + b"\n"
