"""What the parser prints: its errors, and a command's --help, with its options in panels.

typer draws panels only through rich, which is slow to import and takes `[torch]` for markup. These are plain
sections, by each option's `rich_help_panel`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperCommand, TyperGroup

from tok.base.secrets import public

READING = "Reading the corpus"
SELECTING = "Choosing documents"
VOCABULARY = "Vocabulary"
TOKENS = "Special tokens"
RUNNING = "Running"
ORDER = ("Arguments", "Options", SELECTING, READING, VOCABULARY, TOKENS)  # then any others, and RUNNING


class Commands(TyperGroup):
    """The parser quotes any argument that it cannot use, and that may be a URL with a secret."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _hiding_secrets():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _hiding_secrets():
            return super().invoke(ctx)


@contextmanager
def _hiding_secrets() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # typer does not export the classes of its parser's errors
        if isinstance(message := getattr(error, "message", None), str):
            error.message = public(message)  # type: ignore[attr-defined]
        raise


class PanelCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {title: [] for title in ORDER}
        for parameter in self.get_params(ctx):
            if (row := parameter.get_help_record(ctx)) is not None:
                panels.setdefault(_title(parameter), []).append(row)
        panels[RUNNING] = panels.pop(RUNNING, [])
        for title, rows in panels.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _title(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "Arguments"
    if parameter.name == "help":
        return RUNNING
    return parameter.rich_help_panel or "Options"
