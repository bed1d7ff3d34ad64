"""What `tok inspect` and `tok decode` show of a training run: its plan, its sources, and one step's rows."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tok_cli.console import Console, bar, show, show_table, write

if TYPE_CHECKING:
    from tok.storage.places import Place

STEP = "A training step: give these as tok.Loader had them"


def step_options(
    step: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Print the rows of this step, counted from 0.", rich_help_panel=STEP),
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="B", min=1, help="Rows for each rank.", rich_help_panel=STEP)
    ] = None,
    world_size: Annotated[int, Option(metavar="W", min=1, help="Ranks.", rich_help_panel=STEP)] = 1,
    seed: Annotated[int, Option(metavar="S", help="The loader's seed.", rich_help_panel=STEP)] = 0,
    shuffle: Annotated[bool, Option(help="Whether it shuffled.", rich_help_panel=STEP)] = True,
    shuffle_buffer: Annotated[
        int, Option(metavar="N", min=1, help="Its window, in rows.", rich_help_panel=STEP)
    ] = 32_768,
    drop_last: Annotated[
        bool, Option(help="Whether it dropped an epoch's short last step.", rich_help_panel=STEP)
    ] = True,
    lanes: Annotated[int, Option(metavar="N", min=1, help="Its lanes.", rich_help_panel=STEP)] = 1,
) -> dict[str, Any]:
    return dict(locals())


def show_step(
    data: list[str], run: dict[str, Any], field: str | None, skip_special: bool, jsonl: bool, console: Console
) -> None:
    import msgspec

    from tok.base.errors import require
    from tok.base.progress import Reporter
    from tok.reports.loading.replay import OrderSettings, rows_of_step

    require(
        run["batch_size"],
        "--step needs the size of a step",
        "Give --batch-size, and --world-size if it was not 1.",
    )
    step = run.pop("step")
    for index, row in enumerate(
        rows_of_step(data, step, OrderSettings(**run), field, skip_special, Reporter(console))
    ):
        if jsonl:
            write([msgspec.json.encode(row) + b"\n"])
            continue
        if index:
            show()
        show(f"step {step}, rank {row.rank}: {row.source}, row {row.row}\n{row.text}")


def forecast(path: "Place", console: Console) -> dict[str, Any]:
    from tok.base.progress import Reporter
    from tok.reports.loading.forecast import inspect_plan

    return inspect_plan(path, Reporter(console))


def draw_plan(report: dict[str, Any]) -> None:
    from tok.base.sizes import counted

    for index, phase in enumerate(report["phases"]):
        _draw_drawn(f"phase {index}, a ramp" if phase["ramp"] else f"phase {index}", phase)
        show()
    _draw_drawn(f"{report['path']}, {counted(len(report['phases']), 'phase')}", report)


def _draw_drawn(title: str, drawn: dict[str, Any]) -> None:
    show(f"{title}: {drawn['tokens']:,} tokens in {drawn['rows']:,} rows")
    lines = [
        [
            name,
            f"{one['tokens_held']:,}",
            f"{one['tokens']:,}",
            f"{one['passes']:,.2f}",
            f"{one['share']:.1%}",
            bar(one["share"], 20),
        ]
        for name, one in drawn["sources"].items()
        if one["rows"]
    ]
    show_table(["source", "tokens it has", "tokens drawn", "passes", "share", ""], lines, left=(0, 5))


def draw_origins(sources: list[dict[str, Any]]) -> None:
    """Of a folder that was packed from several."""
    if len(sources) < 2:
        return
    lines = [
        [
            str(origin),
            one["shards"] or "(not found)",
            f"{one['tokens']:,}",
            f"{one['share']:.1%}",
            bar(one["share"], 20),
        ]
        for origin, one in enumerate(sources)
    ]
    show()
    show_table(["origin", "shards", "tokens", "share", ""], lines, left=(1, 4))
