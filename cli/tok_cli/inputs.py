"""Which input a command reads: its arguments, a default, or standard input."""

import fcntl
import os
import stat
import sys
import termios
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer

from tok.base.config import CONFIG_FILE
from tok.base.errors import UsageError, require
from tok_cli.console import Console

if TYPE_CHECKING:
    from tok.corpus.sources.discovery import Paths


def as_inputs(arguments: Sequence[str]) -> "Paths":
    from tok.corpus.sources.discovery import Paths  # it brings numpy, which preloading must not wait for

    require(arguments.count("-") <= 1, "standard input is named twice", "Give - once.")
    return Paths(sys.stdin.buffer if argument == "-" else argument for argument in arguments)


def as_split(arguments: list[str]) -> str:
    """Return the one value of --split. To take only the last of several would leave the others' documents out."""
    distinct = list(dict.fromkeys(arguments))
    require(
        len(distinct) == 1,
        "--split is given twice",
        f"To read them as one, write --split {'+'.join(distinct)}.",
    )
    return distinct[0]


def require_one_vocab(keywords: dict[str, Any], command: str) -> None:
    require(
        not isinstance(keywords.get("vocab"), dict),
        f"`tok {command}` takes one vocabulary",
        "Give --vocab once, with no FIELD=.",
    )


def names_its_files(keywords: dict[str, Any]) -> bool:
    return any("=" in field for field in keywords.get("field", ()))


def given_or_piped(arguments: list[str] | None, keywords: dict[str, Any]) -> "Paths":
    if arguments or names_its_files(keywords):
        return as_inputs(arguments or [])
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError(
            "no input was given", "Name a file, a folder or a glob, or pipe text in. See --help."
        )
    return as_inputs(["-"])


def given_or_default(
    arguments: list[str] | None, keywords: dict[str, Any], context: typer.Context, console: Console
) -> "Paths":
    configured = context.meta.get("input")
    if arguments or names_its_files(keywords) or not configured:
        return given_or_piped(arguments, keywords)
    console.say(f"From {CONFIG_FILE}: input = {', '.join(configured)}")
    if "-" not in configured:
        refuse_unread_pipe(console, f"the input in {CONFIG_FILE}")
    return as_inputs(configured)


def refuse_unread_pipe(console: Console, default: str) -> None:
    """Stop if data is waiting on standard input, now or at the commit, since a default input would ignore it."""

    def check() -> None:
        if _has_waiting_data():
            raise UsageError(
                f"data is waiting on standard input, but the default is to read {default}",
                "Pass - to read standard input, or name the input.",
            )

    check()
    console.before_commit = check


def _has_waiting_data() -> bool:
    try:
        mode = os.fstat(0).st_mode
        readable = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or stat.S_ISREG(mode)
        return sys.stdin is not None and readable and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def as_quality(arguments: list[str]) -> str:
    require(
        len(arguments) == 1, "--quality is given twice", "Give one; fineweb has the rules of gopher and c4."
    )
    return arguments[0]


def as_function(arguments: list[str]) -> str:
    require(len(arguments) == 1, "--apply is given twice", "Give one function, which calls the others.")
    return arguments[0]
