"""The flags of `tok shard --chat`, and showing which part of a conversation is trained on."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from typer import Option

from tok_cli.console import printable

PANEL = "Conversations"
HIGHLIGHT = ("\x1b[1;32m", "\x1b[0m")
BRACKETS = ("⟦", "⟧")


def chat_flags(
    chat: Annotated[
        bool,
        Option(
            "--chat", help="Read conversations or preference pairs, with a loss mask.", rich_help_panel=PANEL
        ),
    ] = False,
    chat_template: Annotated[
        str | None,
        Option(metavar="FILE|chatml", help="[default: the vocabulary's own]", rich_help_panel=PANEL),
    ] = None,
    chat_option: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE",
            help="A variable of the template, such as enable_thinking=false or date=2025-06-01.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    train_on: Annotated[
        str | None,
        Option(
            metavar="assistant|last|all",
            help="What the loss covers.  [default: assistant]",
            rich_help_panel=PANEL,
        ),
    ] = None,
) -> dict[str, Any]:
    return {"chat": chat, "chat_template": chat_template, "chat_option": chat_option, "train_on": train_on}


def marked(shown: dict[str, Any]) -> str:
    """The text, made printable, with what is trained on highlighted or, without colour, in brackets."""
    start, end = HIGHLIGHT if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else BRACKETS
    text, parts, position = shown["text"], [], 0
    for first, last in shown.get("trained", ()):
        parts += [printable(text[position:first]), start, printable(text[first:last]), end]
        position = last
    return "".join([*parts, printable(text[position:])])


def decoded_lines(documents: Iterable[dict[str, Any]], jsonl: bool) -> Iterator[bytes]:
    import msgspec

    for shown in documents:
        yield (msgspec.json.encode(shown) if jsonl else marked(shown).replace("\n", "\\n").encode()) + b"\n"
