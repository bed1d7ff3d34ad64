"""A command's --help, with its options in panels.

typer draws panels only through rich, which is slow to import and takes `[torch]` for markup. These are plain
sections, by each option's `rich_help_panel`.
"""

from typing import Any

from typer.core import TyperCommand

READING = "Reading the corpus"
SELECTING = "Choosing documents"
VOCABULARY = "Vocabulary"
TOKENS = "Special tokens"
RUNNING = "Running"
ORDER = ("Arguments", "Options", SELECTING, READING, VOCABULARY, TOKENS)  # then any others, and RUNNING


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
