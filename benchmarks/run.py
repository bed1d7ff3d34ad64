"""Run the suites that are named, or all, and rewrite the tables and the chart of docs/performance.md."""

import importlib
import json
import sys
from dataclasses import asdict

from benchmarks.harness import HERE, WORK, Results

SUITES = (
    "exact",
    "vocab",
    "learn_bpe",
    "learn_text",
    "enough",
    "adapting",
    "shard",
    "families",
    "gigabyte",
    "long_documents",
    "sentences",
    "formats",
    "reading",
    "pack",
    "load",
    "tasks",
    "fine_tuning",
    "plans",
    "chat",
    "clean",
    "crawl",
    "quality",
    "build",
    "limits",
    "store",
    "scale",
    "cores",
    "stopwatch",
)
RESULTS, DOCS = HERE / "results.json", HERE.parent / "docs"
MARK = "<!-- `make benchmark` writes everything below. -->"


def markdown(rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def write_page(suites: list[Results]) -> None:
    targets = [
        ["what", "measured", "floor", "goal", "meets"],
        *(row for suite in suites for row in suite.targets),
    ]
    tables = {"Targets": targets} | {title: rows for suite in suites for title, rows in suite.tables.items()}
    page = DOCS / "performance.md"
    sections = (f"## {title}\n\n{markdown(rows)}\n" for title, rows in tables.items())
    page.write_text(page.read_text().partition(MARK)[0] + "\n".join([f"{MARK}\n", *sections]))


def draw_chart(panels: dict[str, dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 0.7 * len(panels) + 0.25 * sum(map(len, panels.values()))), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=[len(bars) for bars in panels.values()])
    for (axes,), (title, bars) in zip(grid, panels.items(), strict=True):
        drawn = axes.barh(
            list(bars), list(bars.values()), color=["#1f6feb" if n == "tok" else "#b0b7c0" for n in bars]
        )
        axes.bar_label(drawn, fmt=lambda value: f"{value:,.{int(value < 100)}f}", padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.set(xticks=[], frame_on=False, xmargin=0.1)
        axes.invert_yaxis()
    figure.savefig(DOCS / "performance.png", dpi=110)


def main(names: list[str]) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    for name in names or SUITES:
        print(f"== {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").measure(results := Results())
        saved = (json.loads(RESULTS.read_text()) if RESULTS.exists() else {}) | {name: asdict(results)}
        RESULTS.write_text(json.dumps(saved, indent=1, ensure_ascii=False) + "\n")
        suites = [Results(**saved[suite]) for suite in (*SUITES, "gpu") if suite in saved]
        write_page(suites)
        panels = {title: bars for suite in suites for title, bars in suite.bars.items()}
        if results.bars:
            draw_chart(panels)


if __name__ == "__main__":
    main(sys.argv[1:])
