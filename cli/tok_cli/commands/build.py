"""`tok build`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import tok
from tok.base.config import CONFIG_FILE
from tok.building.options import USUAL_OUT, BuildOptions
from tok_cli.config import switches_for_build
from tok_cli.console import Console, account_line, command_line, show, show_json, show_table
from tok_cli.flags import Keywords, command

if TYPE_CHECKING:
    from tok.building.result import BuildResult


@command(BuildOptions)
def build(
    keywords: Keywords,
    console: Console,
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="A TOML file, with a [source.NAME] for each source.")
    ] = CONFIG_FILE,
) -> None:
    """Clean, tokenize and pack every source of one file, and write their plan.

    \b
      tok build                  # what ./tok.toml lists, or only what is missing or stale
      tok build --dry-run
      tok build data/run.toml -o s3://bucket/run --ray auto
    """
    from tok.building.result import UnfinishedBuild
    from tok_cli.board import Board

    switches = switches_for_build(file)
    console.quiet, console.json = console.quiet or "quiet" in switches, console.json or "json" in switches
    try:
        with Board(console) as board:
            keywords["progress"] = board
            result = tok.build(file, **keywords)
    except UnfinishedBuild as error:
        if console.json:
            show_json(error.result)
        raise
    if not result.dry_run:
        console.finish(result, _summary(result))
    elif console.json:
        show_json(result)
    else:
        _draw_foreseen(result)


def _summary(result: "BuildResult") -> Iterator[str]:
    from tok.base.sizes import counted, format_duration

    ran = [step for step in result.steps if step.ran]
    for step in ran:
        yield f"{step.out}: {'made' if step.state == 'missing' else f'made again, since {step.why}'}"
        if step.account:
            yield account_line(step.account)
    if not ran:
        yield f"Nothing to do: {result.out} is up to date."
    else:
        others = len(result.steps) - len(ran)
        fresh = f"; {others:,} more had nothing to do" if others else ""
        yield f"Ran {counted(len(ran), 'step')} in {format_duration(result.seconds)}{fresh}"
    yield f"Next: {command_line('tok', 'report', None if result.out == USUAL_OUT else result.out, '-o', 'card.html')}"
    yield f"Next, in Python: tok.Loader({result.plan!r}, batch_size=1)"


def _draw_foreseen(result: "BuildResult") -> None:
    from tok.base.sizes import counted

    rows = [
        [step.source or "", step.stage, "keep" if step.state == "fresh" else "run", step.why]
        for step in result.steps
    ]
    show_table(["source", "stage", "would", "why"], rows, left=range(4))
    to_run = sum(step.state != "fresh" for step in result.steps)
    show(
        f"\n{counted(to_run, 'step')} to run." if to_run else f"\nNothing to do: {result.out} is up to date."
    )
    if at_stake := [step.out for step in result.steps if step.needs_force]:
        show("\n  ".join(["It needs --force, since these are finished and may change:", *at_stake]))
