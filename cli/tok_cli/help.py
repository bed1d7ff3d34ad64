"""What the parser prints: its errors, and --help, with commands and options in sections.

typer draws sections only through rich, which is slow to import and takes `[torch]` for markup. These are plain
text, by each command's or option's `rich_help_panel`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperCommand, TyperGroup

from tok.base.options import READING, RUNNING, SELECTING, TOKENS, VOCABULARY
from tok.base.secrets import public
from tok_cli.console import wrapped

ORDER = ("Arguments", "Options", SELECTING, READING, VOCABULARY, TOKENS)  # then any others, and RUNNING
WIDEST_NAME = 30  # the help of a longer one starts on the next line

Sections = dict[str, list[tuple[str, str]]]  # the names and their help, by title


class Commands(TyperGroup):
    """The `tok` command. The parser quotes any argument that it cannot use, which may be a URL with a secret."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _hiding_secrets():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _hiding_secrets():
            return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: Sections = {}
        commands: dict[str, Any] = dict(self.commands)
        for name, command in commands.items():
            summary = command.help.partition("\n")[0]
            sections.setdefault(command.rich_help_panel, []).append((name, summary))
        rows = (parameter.get_help_record(ctx) for parameter in self.get_params(ctx))
        _write_sections(formatter, sections | {"Options": [row for row in rows if row]})


@contextmanager
def _hiding_secrets() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # typer does not export the classes of its parser's errors
        if isinstance(message := getattr(error, "message", None), str):
            error.message = public(message)  # type: ignore[attr-defined]
        raise


class PanelCommand(TyperCommand):
    """One of tok's commands, whose options are listed in sections."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: Sections = {title: [] for title in ORDER}
        for parameter in self.get_params(ctx):
            if (row := parameter.get_help_record(ctx)) is not None:
                sections.setdefault(_title(parameter), []).append(row)
        sections[RUNNING] = sections.pop(RUNNING, [])
        _write_sections(formatter, {title: rows for title, rows in sections.items() if rows})


def _title(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "Arguments"
    if parameter.name == "help":
        return RUNNING
    return parameter.rich_help_panel or "Options"


def _write_sections(formatter: Any, sections: Sections) -> None:
    """Write each section in two columns. The parser's own columns would break words at their hyphens."""
    for title, rows in sections.items():
        formatter.write(f"\n{title}:\n")
        width = min(WIDEST_NAME, max(len(name) for name, _ in rows))
        margin = " " * (width + 4)
        for name, text in rows:
            start = f"  {name:{width}}  " if len(name) <= width else f"  {name}\n{margin}"
            lines = wrapped(text, formatter.width - len(margin)).splitlines()
            formatter.write((start + f"\n{margin}".join(lines)).rstrip() + "\n")
