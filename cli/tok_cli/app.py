"""The list of commands, and the parser that is built from it."""

import importlib
import keyword
import os
from typing import Annotated

import typer

import tok
from tok.base.config import CONFIG_FILE
from tok_cli.config import apply_config
from tok_cli.console import guarded
from tok_cli.help import Commands, PanelCommand

GROUPS = {
    "From text to training rows": ("build", "clean", "vocab", "shard", "pack"),
    "Look and measure": ("report", "inspect", "verify", "compare", "bench"),
    "Print text and ids": ("cat", "encode", "decode"),
    "Exchange with other tools": ("import", "export"),
}
COMMANDS = {name: group for group, names in GROUPS.items() for name in names}


def _version(wanted: bool) -> None:
    if wanted:
        print(f"tok {tok.__version__}")
        raise typer.Exit


def root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From raw text to training batches.

    \b
      tok vocab corpus/ --fraction 0.01
      tok shard
      tok pack --seq-len 1024
      tok bench
      tok build      # all stages, for each source in tok.toml
    """
    with guarded():
        apply_config(context)


def make_app(first_argument: list[str]) -> typer.Typer:
    """Return the parser. To start quickly it has only the command being run, unless tok.toml must be checked."""
    app = typer.Typer(
        cls=Commands,
        callback=root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    needs_all = os.path.isfile(CONFIG_FILE) and first_argument != ["build"]  # which checks its file itself
    wanted = [name for name in first_argument if name in COMMANDS and not needs_all]
    for name in wanted or COMMANDS:
        in_python = f"{name}_" if keyword.iskeyword(name) else name
        module = importlib.import_module(f"tok_cli.commands.{in_python}")
        app.command(name, cls=PanelCommand, rich_help_panel=COMMANDS[name])(getattr(module, in_python))
    return app
