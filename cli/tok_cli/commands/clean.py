"""`tok clean`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, command_line
from tok_cli.help import RUNNING
from tok_cli.reading import reading_flags

if TYPE_CHECKING:
    from tok.corpus.sources.cleaned import Example
    from tok.stages.clean.report import CleanResult

REMOVING = "What to remove"
CAUSES = {
    "exact": "exact duplicates",
    "near": "near duplicates",
    "excluded": "overlap with --exclude",
    "length": "too short or too long",
    "where": "no match for --where",
}


def removing(
    dedup: Annotated[
        str, Option(metavar="none|exact|near", help="Which duplicates.", rich_help_panel=REMOVING)
    ] = "exact",
    similarity: Annotated[
        float | None,
        Option(metavar="F", help="From which a duplicate is near.  [default: 0.8]", rich_help_panel=REMOVING),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(
            metavar="CORPUS",
            help="What overlaps this, such as a benchmark; repeat for several.",
            rich_help_panel=REMOVING,
        ),
    ] = None,
    exclude_field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Of those records.  [default: every text field]", rich_help_panel=REMOVING
        ),
    ] = None,
    ngram: Annotated[
        int | None,
        Option(
            metavar="N", help="Words in a row that make an overlap.  [default: 13]", rich_help_panel=REMOVING
        ),
    ] = None,
    min_chars: Annotated[
        int | None, Option(metavar="N", help="What is shorter.", rich_help_panel=REMOVING)
    ] = None,
    max_chars: Annotated[
        int | None, Option(metavar="N", help="What is longer.", rich_help_panel=REMOVING)
    ] = None,
) -> dict[str, Any]:
    return o.given(locals())


@o.command(filters=removing, reading=reading_flags, console=o.reporting)
def clean(
    filters: dict[str, Any],
    reading: dict[str, Any],
    console: Console,
    inputs: o.Inputs = None,
    out: o.Out = "tok-out/clean",
    removed: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="List each record that goes, with its cause, as JSON Lines. --force replaces FILE.",
        ),
    ] = None,
    file_size: Annotated[str, Option(metavar="SIZE", help="Bytes of input for each file.")] = "256MB",
    split: o.SplitOrAll = None,
    fraction: o.Fraction = 1.0,
    seed: o.Seed = 0,
    memory: Annotated[str, Option(metavar="SIZE", help="The most to use.", rich_help_panel=RUNNING)] = "2GB",
    workers: o.Workers = None,
    part: o.Part = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Filter and deduplicate a corpus, and drop what overlaps a benchmark.

    \b
      tok clean crawl/ -o clean/
      tok clean crawl/ -o clean/ --dedup near --exclude benchmarks/ --min-chars 200
      tok clean crawl/ -o clean/ --where 'meta.lang == en' --removed removed.jsonl
    """
    from tok_cli.inputs import given_or_piped

    result = tok.clean(
        given_or_piped(inputs, reading),
        out=out,
        removed=removed,
        split=split,
        fraction=fraction,
        seed=seed,
        file_size=file_size,
        memory=memory,
        workers=workers,
        part=part,
        ray=ray,
        force=force,
        progress=console,
        **filters,
        **reading,
    )
    console.finish(result, _unfinished(result) if result.jobs_missing else _summary(result))


def _unfinished(result: "CleanResult") -> Iterator[str]:
    if result.grouped:
        yield f"The duplicates are known, and this part has written its share. Jobs still to do: {result.jobs_missing:,}."
        yield "Run the other parts again to write theirs; the one that finishes last commits."
    else:
        yield f"This part's signatures are done. Jobs still to do: {result.jobs_missing:,}."
        yield "The part that finishes last groups them; then run every part again, to write."


def _summary(result: "CleanResult") -> Iterator[str]:
    from tok.base.sizes import counted, format_size

    splits = ", ".join(f"{name} {count:,}" for name, count in result.splits.items())
    yield (
        f"{result.out}: kept {result.kept:,} of {counted(result.documents, 'document')} "
        f"({format_size(result.kept_bytes)} of text{f'; {splits}' if len(result.splits) > 1 else ''}), "
        f"in {counted(result.files, 'file')}"
    )
    for cause, count in result.removed.items():
        if count:
            yield f"  {CAUSES[cause]:24}{count:>12,}{format_size(result.removed_bytes[cause]):>10}"
    yield from _examples("The largest groups of duplicates:", result.groups)
    yield from _examples("The excluded items that matched most:", result.excluded_items)
    yield "The folder is up to date." if result.unchanged else f"Cleaned in {result.seconds:.1f} s"
    yield f"Next: {command_line('tok', 'vocab', result.out)}, or {command_line('tok', 'shard', result.out)} --vocab V"


def _examples(title: str, examples: list["Example"]) -> Iterator[str]:
    if examples:
        yield title
    for example in examples:
        yield f"  {example.documents:>9,} × {example.file}:{example.line}  {example.text}"
