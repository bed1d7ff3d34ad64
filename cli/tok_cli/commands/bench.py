"""`tok bench`, and the table that it draws."""

import math
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tok.base.printing import bar
from tok.reports.options import BenchOptions
from tok_cli.console import Console, show, show_json, show_table
from tok_cli.flags import Keywords, command

if TYPE_CHECKING:
    from tok.reports.bench.report import BenchResult

# By the stage's name, which is its key in --json.
LABELS = {
    "disk": "read the files only",
    "read": "read and parse",
    "vocab": "tok vocab",
    "shard": "tok shard",
    "tokenizers": "  with `tokenizers`",
    "pack": "tok pack",
    "load-cold": "load from disk",
    "load-cold-unshuffled": "  without shuffling",
    "load-cold-rows": "  a row at a time",
    "load": "load from memory",
    "load-unshuffled": "  without shuffling",
    "load-rows": "  a row at a time",
    "torch": "  with torch's DataLoader",
    "device": "load to the device",
}


@command(BenchOptions)
def bench(
    keywords: Keywords,
    console: Console,
    folder: Annotated[
        str,
        typer.Argument(metavar="[DIR]", help="tok-out, one shards or packed folder, a plan.toml, or a URL."),
    ] = "tok-out",
) -> None:
    """Measure each stage on your own data. Your outputs are left alone.

    \b
      tok bench
      tok bench tok-out/packed --step-ms 50 --batch-size 64
      tok bench plan.toml
    """
    from tok.reports.bench.command import bench as measure
    from tok.storage.places import as_place

    result = measure(as_place(folder), [sys.executable, "-m", "tok_cli"], BenchOptions(**keywords))
    console.clear()
    if console.json:
        show_json(result)
    else:
        _draw(result)


def _draw(result: "BenchResult") -> None:
    from tok.base.sizes import format_duration, format_size

    of_plan = any(stage.name.startswith("phase-") for stage in result.stages)
    top = max((math.sqrt(stage.tokens_per_second) for stage in result.stages), default=1)
    show_table(
        ["stage", "MB/s", "M tokens/s", "", "spread", "memory", "whole phase" if of_plan else "whole corpus"],
        (
            [
                LABELS.get(stage.name, stage.name),
                format(stage.megabytes_per_second, ",.1f" if stage.megabytes_per_second < 10 else ",.0f"),
                f"{stage.tokens_per_second / 1e6:,.1f}",
                bar(math.sqrt(stage.tokens_per_second) / top, 8),
                "" if stage.spread is None else f"{stage.spread:.0%}",
                format_size(stage.peak_memory_bytes) if stage.peak_memory_bytes else "",
                format_duration(stage.projected_seconds) if stage.projected_seconds else "",
            ]
            for stage in result.stages
        ),
        left=(0, 3),
    )
    show("")
    _draw_cores(result)
    described = {stage.name: stage.what for stage in result.stages}
    if of_plan:
        show(
            f"\nEach is tok.Loader from that phase's start, in batches of its batch_size, or else of {result.batch_size}."
        )
    else:
        show("\nCommands are timed as whole processes. Bars are on a square-root scale.")
        show(
            f"Loading is tok.Loader, shuffled, in batches of {result.batch_size}. Indented rows are for comparison."
        )
    if result.engine:
        show(f"The vocabulary runs on the {result.engine} engine.")
    sentences = {
        "disk": "Reading the files is {}.",
        "tokenizers": "The baseline is {}.",
        "device": "The last row is {}.",
    }
    for name, sentence in sentences.items():
        if name in described:
            show(sentence.format(described[name]))
    for note in (*result.comparisons, *result.notes):
        show(note)
    if result.wait_fraction is not None:
        show(
            f"With a step of {result.step_ms:g} ms, the trainer waits {result.wait_fraction:.2%} of the time."
        )
    show(f"\n{result.bottleneck}")


def _draw_cores(result: "BenchResult") -> None:
    """Draw how many cores each of tok's own stages kept busy, and what held it back."""
    labelled = ((LABELS.get(stage.name, stage.name), stage) for stage in result.stages)
    show_table(
        ["stage", "busy cores", "held back by"],
        (
            [label, f"{stage.cores_busy:.1f} of {stage.cores_allowed}", stage.held_back or "not seen"]
            for label, stage in labelled
            if not label.startswith(" ")
        ),
        left=(0, 2),
    )
