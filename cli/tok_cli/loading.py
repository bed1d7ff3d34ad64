"""What `tok inspect` and `tok decode` show of a training run: its plan, its sources, and one step's rows."""

from typing import Any

from tok.base.printing import bar, printable
from tok.reports.options import DecodeOptions
from tok_cli.console import show, show_table, write


def show_step(data: list[str], options: DecodeOptions) -> None:
    import msgspec

    from tok.reports.loading.replay import rows_of_step

    for index, row in enumerate(rows_of_step(data, options)):
        if options.jsonl:
            write([msgspec.json.encode(row) + b"\n"])
            continue
        if index:
            show()
        show(f"step {options.step}, rank {row.rank}: {row.source}, row {row.row}")
        print(printable(row.text))


def draw_plan(report: dict[str, Any]) -> None:
    from tok.base.sizes import counted

    lengths_differ = len({phase["seq_len"] for phase in report["phases"]}) > 1
    for index, phase in enumerate(report["phases"]):
        title = [f"phase {index}"]
        if phase["ramp"]:
            title.append("a ramp")
        if lengths_differ:
            title.append(f"rows of {phase['seq_len']:,}")
        if phase["batch_size"]:
            title.append(f"batches of {phase['batch_size']:,}")
        _draw_drawn(", ".join(title), phase)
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
    """Show each source's share of a folder that was packed from several."""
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
