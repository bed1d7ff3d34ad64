"""Reports, for `tok inspect plan.toml`, what each phase will draw from each source.

The counts of rows come from the loader's own schedule, so they are exact, and no row is read.
"""

import itertools
from typing import Any

from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.loader.data.doubts import overread
from tok.loader.data.sources import DataOptions, Sources, open_sources
from tok.loader.order.regimes import Share
from tok.reports.loading.data import task_for
from tok.stages.staleness import warn_if_stale
from tok.storage.places import Place
from tok.tokens.shards.reader import ShardReader


def open_plan(path: Place, reporter: Reporter) -> Sources:
    with reporter.relaying_warnings():
        return open_sources(path, task_for(path), DataOptions())


def inspect_plan(path: Place, reporter: Reporter) -> dict[str, Any]:
    sources = open_plan(path, reporter)
    plan = sources.schedule
    stale = warn_if_stale([rows.reader.path for rows in sources.rows], reporter)
    for warning in overread(sources):
        reporter.warn(warning)
    for regime in sources.regimes(Share(1)):  # the loader's own batch size is not known here
        if not regime.steps:
            rows, size = counted(regime.stop - regime.start, "row"), regime.share.batch_size
            reporter.warn(f"phase {plan.phase_at(regime.start)} has {rows}, and a batch takes {size:,}")
    return {
        "path": str(path),
        "kind": "plan",
        **forecast_of(sources),
        "stale": stale,
        "warnings": reporter.warnings,
    }


def forecast_of(sources: Sources) -> dict[str, Any]:
    """Return what the whole plan draws from each source, and under "phases" what each phase does."""
    plan = sources.schedule
    edges = [plan.counts(0, position) for position in (*plan.starts, plan.rows)]
    is_packed = not isinstance(sources.rows[0].reader, ShardReader)
    phases = [
        {
            "ramp": plan.phases[index].dealing == "ramp",
            "seq_len": sources.widths_in(index)[0] if is_packed else None,
            "batch_size": sources.batch_sizes.get(index),
            **_drawn(sources, (after - before).tolist()),
        }
        for index, (before, after) in enumerate(itertools.pairwise(edges))
    ]
    return {**_drawn(sources, edges[-1].tolist()), "phases": phases}


def _drawn(sources: Sources, counts: list[int]) -> dict[str, Any]:
    """Return what those counts of rows come to. In shards a row is a document, taken to be of mean length."""
    drawn = {}
    for name, rows, count in zip(sources.names, sources.rows, counts, strict=True):
        is_shards = isinstance(rows.reader, ShardReader)
        held = rows.reader.manifest.tokens if is_shards else rows.count * rows.widths[0]
        drawn[name] = {
            "tokens_held": held,
            "rows": count,
            "tokens": held * count // rows.count,
            "passes": count / rows.count,
        }
    # Where rows differ in length, a share of them would understate the long ones.
    measure = "rows" if isinstance(sources.rows[0].reader, ShardReader) else "tokens"
    whole = sum(source[measure] for source in drawn.values())
    for source in drawn.values():
        source["share"] = source[measure] / whole
    return {
        "rows": sum(counts),
        "tokens": sum(source["tokens"] for source in drawn.values()),
        "sources": drawn,
    }
